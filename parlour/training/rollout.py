"""Plays games against bots, pools or itself. Credit goes to the seat that acted."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parlour.agents import States, networks, neural
from parlour.agents.modes import eval_mode
from parlour.engine import Array
from parlour.support import DivergedError
from parlour.training.task import Task

ILLEGAL = -1e9  # The logit of an illegal action. With -inf, the entropy would be NaN.
MAX_BYTES = 4 << 30  # Of one rollout's observations.
OVER, PENDING = -1, -2  # In place of a seat's next decision.
NONE = -1  # In place of a seat's last decision.


@dataclass
class Decisions:
    """The steps with a choice, a row each, in order. A forced step passes its reward back."""

    obs: Array
    masks: Array
    actions: Array
    logprobs: Array
    values: Array
    lanes: Array  # A lane is one seat of one of the batch's games.
    times: Array  # How many steps its seat had made before, in this game.

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: Any) -> "Decisions":
        return Decisions(*(column[rows] for column in vars(self).values()))


class Rollout:
    """Links each decision to its seat's next one, and credits it with the rewards in between."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.latest = np.full(shape, NONE)  # By game and seat: the row of the last decision.
        self.parts: list[Decisions] = []  # One for each step.
        self.rewards = np.zeros(0)  # What each decision's seat earned until its next.
        self.successors = np.zeros(0, np.int64)  # The row of that next one, or OVER or PENDING.
        self.seen = np.zeros((0, 0, 0), np.float32)  # For a memory: by time and lane.
        self.lengths = np.zeros(0, np.int64)  # How many steps each lane has there.
        self.steps = 0

    def add(self, decisions: Decisions, rewards: Any = 0) -> None:
        rows = len(self.rewards) + np.arange(len(decisions))
        self.parts.append(decisions)
        self.rewards = np.append(self.rewards, np.zeros(len(rows)) + rewards)
        self.successors = np.append(self.successors, np.full(len(rows), PENDING))
        before = self.latest.flat[decisions.lanes]
        self.successors[before[before != NONE]] = rows[before != NONE]
        self.latest.flat[decisions.lanes] = rows

    def pay(self, rewards: Array, ended: Array) -> None:
        """Take one step's rewards, by game and seat, and close the games that it `ended`."""
        acted = self.latest != NONE
        self.rewards[self.latest[acted]] += rewards[acted]
        self.successors[self.latest[ended][acted[ended]]] = OVER
        self.latest[ended] = NONE

    @functools.cached_property
    def decisions(self) -> Decisions:
        columns = zip(*(vars(part).values() for part in self.parts), strict=True)
        return Decisions(*map(np.concatenate, columns))

    def histories(self, lanes: Array, steps: int) -> Array:
        """Return what these lanes saw, by time and lane. One whose game has ended repeats its last
        observation, since a network may not be able to take one that no game gives."""
        times = np.minimum(np.arange(steps)[:, None], self.lengths[lanes] - 1)
        return np.asarray(self.seen[times, lanes])

    def returns(self, values: Array, gamma: float, gae_lambda: float) -> Array:
        """Return each decision's lambda-return. A pending one has only its value."""
        returns = values.copy()
        bounds = np.cumsum([0, *map(len, self.parts)])
        for start, end in reversed(list(itertools.pairwise(bounds))):
            rows = start + np.flatnonzero(self.successors[start:end] != PENDING)
            after = self.successors[rows]
            ahead = (1 - gae_lambda) * values[after] + gae_lambda * returns[after]
            returns[rows] = self.rewards[rows] + gamma * np.where(after == OVER, 0, ahead)
        return returns


def check_size(steps: int, games: int, observation_size: int) -> None:
    if 4 * steps * games * observation_size > MAX_BYTES:
        raise ValueError(
            f"a rollout of {steps:,} steps of {games:,} games needs more than the limit of "
            f"{MAX_BYTES >> 30} GiB: lower --n-envs or --n-steps"
        )


def masked_logprobs(logits: Tensor, masks: Tensor) -> Tensor:
    return logits.where(masks, ILLEGAL).log_softmax(1)


class Collector:
    """A batch of games, in which a network plays one seat, or all of them in self-play."""

    def __init__(self, task: Task, network: nn.Module, n_envs: int) -> None:
        self.games = task.batch(n_envs)
        self.network = network
        self.rng = task.rng
        self.seats = task.settings.players if task.self_play else 1  # That it plays in each game.
        self.lanes = len(self.games) * self.seats
        state_shape = networks.state_shape_of(network)
        self.states = None if state_shape is None else States(state_shape)
        self._deal()

    def _deal(self) -> None:
        self.turn = self.games.reset()
        self.times = np.zeros((len(self.games), self.seats), np.int64)
        self.rollout = Rollout(self.times.shape)

    def some_steps(self, n_steps: int) -> Rollout:
        """Play so many steps of each game, going on from the last rollout. No memory can."""
        self.games.autoreset = True
        with torch.no_grad(), eval_mode(self.network):
            for _ in range(n_steps):
                self._step(np.arange(len(self.games)))
        rollout, self.rollout = self.rollout, Rollout(self.times.shape)
        # A decision whose seat has not had another is learned from in the next rollout.
        pending = rollout.successors == PENDING
        self.rollout.add(rollout.decisions[pending], rollout.rewards[pending])
        return rollout

    def whole_games(self) -> Rollout:
        self.games.autoreset = False
        rollout, playing = self.rollout, np.arange(len(self.games))
        size = self.games.layout.size
        steps: list[tuple[Array, Array, Array]] = []
        with torch.no_grad(), eval_mode(self.network):
            while len(playing):
                check_size(len(steps) + 1, len(self.games), size)
                steps.append(self._step(playing))
                playing = playing[~self.turn.done[playing]]
        rollout.lengths = self.times.ravel()
        rollout.seen = np.empty((self.times.max(), self.lanes, size), np.float32)
        for times, lanes, obs in steps:
            rollout.seen[times, lanes] = obs
        self._deal()
        return rollout

    def _step(self, playing: Array) -> tuple[Array, Array, Array]:
        """Make a move in these games, and return the movers' times, lanes and observations."""
        turn = self.turn
        obs, masks = turn.observation, turn.mask
        actions = masks.argmax(1)
        if len(playing) < len(obs):
            obs, masks = obs[playing], masks[playing]
        lanes = playing * self.seats + (turn.seat[playing] if self.seats > 1 else 0)
        times = self.times.flat[lanes]
        self.times.flat[lanes] = times + 1

        choosing = np.flatnonzero(masks.sum(1) > 1)
        legal = masks[choosing] != 0
        logits, values = self._outputs(obs, choosing, lanes, times == 0)
        logprobs = masked_logprobs(logits, torch.from_numpy(legal))
        if logprobs.isnan().any():
            raise DivergedError("its network's logits are NaN")
        gumbel = torch.from_numpy(self.rng.gumbel(size=logprobs.shape))
        drawn = (logprobs + gumbel).argmax(1)
        actions[playing[choosing]] = drawn.numpy()
        chosen = logprobs.gather(1, drawn[:, None])[:, 0]
        outputs = drawn.numpy(), chosen.numpy(), values.numpy()
        self.rollout.add(
            Decisions(obs[choosing], legal, *outputs, lanes[choosing], times[choosing])
        )

        self.turn = self.games.step(actions)
        rewards = self.turn.rewards
        if self.seats == 1:
            rewards = np.take_along_axis(rewards, turn.seat[:, None], 1)
        self.rollout.pay(rewards, playing[self.turn.done[playing]])
        self.rollout.steps += len(playing)
        return times, lanes, obs

    def _outputs(
        self, obs: Array, choosing: Array, lanes: Array, starts: Array
    ) -> tuple[Tensor, Tensor]:
        """Return the logits and values of the `choosing` rows. Only a memory sees the others."""
        if self.states is not None:
            before = self.states.get(lanes, starts)
            logits, values, after = neural.forward(self.network, obs[None], before)
            assert after is not None
            self.states.put(lanes, after.cpu().numpy())
            return logits[0].cpu()[choosing], values[0].cpu()[choosing]
        if not len(choosing):
            return torch.zeros(0, 1), torch.zeros(0)
        logits, values, _ = neural.forward(self.network, obs[choosing])
        return logits.cpu(), values.cpu()
