"""What a learner is given: its games, its networks and its share of the work."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import VectorEnv

from parlour.agents import Agent, AgentFile
from parlour.engine import RANDOM_BOT, Games, as_keywords
from parlour.players import seating
from parlour.players.batch import Batch
from parlour.support import checks, options, seeds
from parlour.support.generators import seed_everything
from parlour.training.episodes import CountingEnv, CountingRunner, Episodes

if TYPE_CHECKING:  # They need torch, and `import parlour` must not.
    import torch

    from parlour.agents.networks import Blueprint
    from parlour.training.experiment import Experiment
    from parlour.training.ranks import Ranks

EVEN_ENOUGH = 8  # From so many for each rank, rounding changes a count by a sixteenth at most.


@dataclasses.dataclass
class Ledger:
    """What a learner has taken from its task, which the run reads."""

    episodes: Episodes = dataclasses.field(default_factory=Episodes)
    networks: list["torch.nn.Module"] = dataclasses.field(default_factory=list)
    took_initial: bool = False


class Task:
    """What a `Learner` is to learn. It makes games that are seeded and that no score is taken on.

    Attributes:
        game: The game, as `kit.Game` describes it.
        settings: Its settings. `settings.actions` is the number of actions.
        layout: The `Layout` of an observation, which has its `size`.
        device: The torch device of the networks.
        seed: The run's.
        rng: A NumPy generator. It and the global generators are seeded anew for each iteration.
        iteration: The number of the iteration that is under way or comes next, from 1.
        self_play: Whether the learner plays every seat of a game that has several.
        ranks: How many processes `torchrun` has started for this run, or 1.
        rank: Which of them this is, from 0.
    """

    def __init__(
        self, experiment: "Experiment", ranks: "Ranks", iteration: int, ledger: Ledger, /
    ) -> None:
        self.game = experiment.game
        self.settings = experiment.settings
        self.layout = self.game.layout(self.settings)
        self.device = ranks.device(experiment.device)
        self.seed = experiment.config.seed
        self.self_play = experiment.opponent is None and self.settings.players > 1
        self.ranks = ranks.size
        self.rank = ranks.rank
        self.iteration = iteration
        self.rng = np.random.default_rng(self._seed(0))
        self._experiment = experiment
        self._ranks = ranks
        self._ledger = ledger
        self._batches = itertools.count()

    def envs(self, games: int, **keywords: Any) -> VectorEnv[Any, Any, Any]:
        """Make a Gymnasium vector environment of so many `games`, against the run's opponent.

        It is seeded, so reset it with no seed. A game that ends is dealt again in the same step,
        and an illegal action raises, unless the `keywords` of `VectorEnv` say otherwise. Under
        `torchrun` it has this rank's share of the games, so read its `num_envs`.
        """
        if self.self_play:
            raise ValueError(
                f"--opponent self does not apply to {self._experiment.config.algorithm}, which "
                "plays one seat. A learner plays every seat through task.batch"
            )
        usual: dict[str, Any] = {
            "game": self.game.address,
            "opponent": self._experiment.opponent or RANDOM_BOT,
            "autoreset_mode": "SameStep",
            "on_illegal": "raise",
        }
        envs = CountingEnv(self.share(games), **usual | as_keywords(self.settings) | keywords)
        envs.count_into(self._ledger.episodes)
        envs.reset(seed=self._seed(next(self._batches)))
        return envs

    def batch(self, games: int, *, autoreset: bool = True, **perception: Any) -> Batch:
        """Make a seeded `Batch` of so many `games`, in which the run's opponent moves by itself.

        You move for `turn.seat`, which in self-play is every seat in turn. `autoreset` is the
        batch's, and `perception` is what your seats perceive, as in `view="history"`. Under
        `torchrun` it has this rank's share of the games, so read its `len`.
        """
        checks.known_names("perception", perception, self.game.perception)
        settings = dataclasses.replace(self.settings, **perception)
        engine = Games(self.game, settings, self.share(games))
        engine.seed(self._seed(next(self._batches)))
        plan = None
        if opponent := self._experiment.opponent:
            engine.seat_agent(None)
            plan = seating.against(opponent, self.game, self.settings)
        runner = CountingRunner(engine, plan)
        runner.count_into(self._ledger.episodes, self_play=plan is None)
        return Batch(runner, autoreset)

    def network(self) -> "torch.nn.Module":
        """Make a new network of the kind that `--network` names, on the run's device.

        It returns a score for each action, and a value. It has the `--initial` weights, if any.
        """
        from parlour.agents import networks, probes
        from parlour.agents.neural import PolicyAgent

        blueprint = self._experiment.network
        assert blueprint, "only a learner that made none when it was first built has no blueprint"
        network = blueprint.build(self.settings)
        if initial := self.initial():
            networks.load_weights(network, initial.weights)
        network.to(self.device)
        agent = PolicyAgent(blueprint, self.settings, network, None)
        agent.probed(probes.observations(self.game, self.settings))  # It checks the shapes.
        self._ledger.networks.append(network)
        return network

    def initial(self) -> AgentFile | None:
        """Return the agent that `--initial` names, if any, whose `weights` are arrays by name."""
        self._ledger.took_initial = True
        initial = self._experiment.initial
        return initial.stored if initial else None

    def policy_agent(
        self,
        network: "torch.nn.Module",
        *,
        has_critic: bool = True,
        value_offset: float = 0.0,
        value_scale: float = 1.0,
        discount: float = 1.0,
    ) -> Agent:
        """Return the agent whose logits are the first output of this `network`.

        If it `has_critic`, its value is `value_offset` plus `value_scale` times the second output.
        `discount` is the one that those values were learned with.
        """
        from parlour.agents.neural import Critic, PolicyAgent

        critic = Critic(value_offset, value_scale, discount) if has_critic else None
        return PolicyAgent(self._blueprint_of(network), self.settings, network, critic)

    def q_agent(self, network: "torch.nn.Module", *, discount: float = 1.0) -> Agent:
        """Return the agent whose action values are the first output of this `network`.

        It takes the best legal action. `discount` is the one that the values were learned with.
        """
        from parlour.agents.neural import Critic, QAgent

        return QAgent(self._blueprint_of(network), self.settings, network, Critic(0, 1, discount))

    def update(
        self,
        optimizer: "torch.optim.Optimizer",
        loss: "torch.Tensor | None",
        max_grad_norm: float | None = None,
    ) -> float:
        """Step this `optimizer` down the gradient of the `loss`, and return the gradient's norm.

        The gradient is averaged over the ranks, and then clipped to `max_grad_norm`. A rank with
        nothing to learn from passes None as its loss. A gradient that is not finite stops the run.
        """
        return self._ranks.update(optimizer, loss, max_grad_norm)

    def share(self, count: int) -> int:
        """Return this rank's share of a `count`, such as a minibatch's size. All get the same."""
        count = checks.integer("a count to share", count, 1)
        if count % self.ranks == 0 or count >= EVEN_ENOUGH * self.ranks:
            return round(count / self.ranks)
        values = vars(self._experiment.options).items()
        flags = [options.flag(name) for name, value in values if value == count]
        raise ValueError(
            f"{count:,} cannot be shared evenly among {self.ranks} ranks: raise "
            f"{' and '.join(flags) or 'it'} to a multiple of {self.ranks}, or start fewer ranks"
        )

    def total(self, numbers: Sequence[float]) -> list[float]:
        """Return the sum of each of these `numbers` over the ranks, which must all call this."""
        return self._ranks.total(numbers)

    def begin(self, iteration: int) -> None:
        """The run calls this before each `iteration`, so that nothing else can affect its luck."""
        if iteration != self.iteration:
            self.iteration = iteration
            self._batches = itertools.count()
        self.rng.bit_generator.state = np.random.PCG64(self._seed(0)).state
        seed_everything(hash((self.seed, self.rank, iteration)))

    def _seed(self, batch: int) -> int:
        """No other run, iteration, batch or rank has it, since each has its own bits."""
        position = (self.seed << 64) + (self.iteration << 32) + (batch << 16) + self.rank
        return seeds.TRAINING + position

    def _blueprint_of(self, network: "torch.nn.Module") -> "Blueprint":
        from parlour.agents.networks import Blueprint

        if self._experiment.network and type(network) in map(type, self._ledger.networks):
            return self._experiment.network
        return Blueprint(self.game, type(network))
