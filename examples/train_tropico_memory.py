"""Masked, recurrent PPO for Mémo Tropico, with a choice of memory.

    python examples/train_tropico_memory.py --memory gru --id TropicoShuffle-v0

The agent learns from rewards and its own observations alone. Each round of training plays a batch
of whole games, and gradients run back through the whole of each. To try a memory of your own,
write a subclass of `Memory`: its name joins the choices of `--memory`.
"""

import argparse
import itertools
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

import parlour
import tropico_env

IDS = [id for id in gymnasium.registry if id.startswith("Tropico")]
NOTES = 12  # How many of a memory's outputs go to each place.
FORMAT = 1  # Of saved agents.
EVALUATION_SEED = 2**32  # Training seeds are lower, so no agent has trained on its deals.


@dataclass(frozen=True)
class Training:
    games: int = 8192  # Rounded up to whole batches.
    batch: int = 256  # Games played between rounds of updates...
    minibatch: int = 16  # ...and games in one update.
    epochs: int = 1
    learning_rate: float | None = None  # By default, the memory's own. It falls to 0.
    discount: float | None = None  # Per decision. By default 0 if each guess is paid, else 1.
    gae_lambda: float = 0.8
    clip: float = 0.2
    entropy_bonus: float = 0.01
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "games", "batch", "minibatch", "epochs", "learning_rate":
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be above 0 and finite, not {value}")
        if not 0 <= self.seed < EVALUATION_SEED:
            raise ValueError(f"seed must be from 0 to {EVALUATION_SEED - 1}, not {self.seed}")


# Memories


MEMORIES: dict[str, type["Memory"]] = {}


class Memory(nn.Module):
    """Turns a seat's observations into notes: `NOTES` numbers about each place."""

    learning_rate: ClassVar[float] = 0.003
    state_shape: tuple[int, ...]  # Of one game's state, which starts as zeros.

    def __init_subclass__(cls, name: str) -> None:
        MEMORIES[name] = cls

    def __init__(self, layout: Any) -> None:
        super().__init__()
        self.layout = layout
        self.covers, self.place_size = layout.split(np.empty(layout.size))["places"].shape
        self.width = self.covers * NOTES

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From (steps, games, layout.size) and the state before those steps, make the notes
        (steps, games, width) and the state after them."""
        raise NotImplementedError


class NoMemory(Memory, name="none"):
    state_shape = (0,)

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.net = mlp(layout.size, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.net(observations), state


class GRU(Memory, name="gru"):
    learning_rate = 0.01

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.width,)
        self.gru = nn.GRU(layout.size, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        notes, _ = self.gru(observations, state[None])
        return notes, notes[-1]


class Diagonal(Memory, name="diagonal"):
    """A linear recurrence in which each number fades alone, at a rate that the input sets."""

    learning_rate = 0.01

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.width,)
        self.gate = nn.Linear(layout.size, self.width)
        self.news = nn.Linear(layout.size, self.width)
        self.mix = mlp(self.width, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gates, states = (self.gate(observations) - 2).sigmoid(), []
        for gate, news in zip(gates, self.news(observations), strict=True):
            state = state.lerp(news, gate)
            states.append(state)
        notes = torch.stack(states)
        return notes + self.mix(notes), state


class Attention(Memory, name="attention"):
    """A block of causal attention over the last `WINDOW` steps. Their embeddings are the keys, the
    values and the state, and each head has its own preference for recent steps (ALiBi)."""

    HEADS, SIZE, WINDOW = 2, 64, 48

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.WINDOW, self.SIZE)
        self.embed = nn.Sequential(nn.Linear(layout.size, self.SIZE), nn.LayerNorm(self.SIZE))
        self.ask = nn.Linear(self.SIZE, self.HEADS * self.SIZE)
        self.out = nn.Linear(self.HEADS * self.SIZE, self.width)
        self.mix = mlp(self.width, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(observations).transpose(0, 1)
        queries, past = self.ask(embedded), torch.cat([state, embedded], 1)
        found = [  # In blocks, so that the cost grows with the steps and not their square.
            self.attend(queries[:, t : t + 32], past[:, None, t : t + 32 + self.WINDOW])
            for t in range(0, len(observations), 32)
        ]
        notes = self.out(torch.cat(found, 1)).transpose(0, 1)
        return notes + self.mix(notes), past[:, -self.WINDOW :]

    def attend(self, queries: Tensor, past: Tensor) -> Tensor:
        games, steps, _ = queries.shape
        ago = torch.arange(steps)[:, None, None] + self.WINDOW - torch.arange(past.shape[2])
        slopes = 4.0 ** -torch.arange(1, self.HEADS + 1)[:, None]
        bias = torch.where((ago < 0) | (ago > self.WINDOW), -torch.inf, -slopes * ago)
        found = functional.scaled_dot_product_attention(
            queries.reshape(games, 1, -1, self.SIZE), past, past, bias.flatten(0, 1)
        )
        return found.reshape(queries.shape)


class PerPlace(Memory, name="per-place"):
    """One cell, shared by the places. It is built with knowledge of the game: it runs only at the
    places of an event, and gets a message from the other place in that event.

    It learns what to write, and when to keep its notes, take the message, or write afresh.
    """

    SHARPNESS = 10  # Of the gates. One that leaks a little at each swap loses all in a long game.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.covers, NOTES)
        self.gates = nn.Linear(self.place_size, 2)
        self.news = nn.Linear(self.place_size, NOTES)
        for weights in self.gates.parameters():
            nn.init.zeros_(weights)  # Half open: it starts with no idea what a swap does.

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.layout.split(observations)
        places, in_event = seen["places"].contiguous(), seen["in_event"][..., None].contiguous()
        take, write = ((self.SHARPNESS * self.gates(places)).sigmoid() * in_event).chunk(2, -1)
        itself = torch.eye(self.covers)
        others = in_event.mT * (1 - itself)
        routes = (1 - write) * itself.lerp(others, take)  # How much each place gets from each.
        states = []
        for route, news in zip(routes, write * self.news(places), strict=True):
            state = torch.baddbmm(news, route, state)
            states.append(state)
        return torch.stack(states).flatten(2), state


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


# The agent


class Agent(nn.Module):
    """A memory, and a head that is the same for every memory. It is a Parlour player."""

    def __init__(self, memory: str, id: str, settings: dict[str, Any]) -> None:
        super().__init__()
        for name, allowed in (memory, list(MEMORIES)), (id, IDS):
            if name not in allowed:
                raise ValueError(f"expected one of {', '.join(allowed)}, not {name!r}")
        self.recipe = {"memory": memory, "id": id, "settings": settings}
        self.__name__ = memory  # What matches and reports call it.
        self.memory = MEMORIES[memory](parlour.batch(id, 1, **settings).layout)
        place_size = self.memory.place_size
        self.table_starts = self.memory.covers * place_size  # The places come first.
        table_size = self.memory.layout.size - self.table_starts
        self.question = nn.Linear(table_size, NOTES + place_size)
        self.nuance = mlp(table_size + place_size, 64, NOTES + place_size)
        self.critic = mlp(table_size + place_size, 64, 1)
        self.states = self.blank(0)  # Of the games that `act` is playing, by id.

    def blank(self, games: int) -> Tensor:
        return torch.zeros(games, *self.memory.state_shape)

    def forward(self, notes: Tensor, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Each place's log-probability, and the value. The table (the card, the kind of step...)
        makes a question, and a place scores by how well its notes and features answer it."""
        places = self.memory.layout.split(observations)["places"]
        table = observations[:, self.table_starts :]
        summary = torch.cat([table, places.amax(1)], 1)
        question = self.question(table) + self.nuance(summary)
        answers = torch.cat([torch.unflatten(notes, 1, (-1, NOTES)), places], 2)
        scores = (answers * question[:, None]).sum(2)
        # PASS needs no score, as it is never one of several legal actions.
        scores = scores.masked_fill(masks[:, :-1] == 0, -1e9)
        return scores.log_softmax(1), self.critic(summary)[:, 0]

    @torch.no_grad()
    def act(self, observations: Any, masks: Any, ids: Any, starts: Any) -> NDArray[np.int64]:
        """The likeliest legal action in each game."""
        seen, masks, ids = map(torch.as_tensor, (observations, masks, ids))
        if (lacking := int(ids.max()) + 1 - len(self.states)) > 0:
            self.states = torch.cat([self.states, self.blank(lacking)])
        self.memory.layout.split(seen)  # A clear error, if this is another game than it learned.
        self.states[ids[torch.as_tensor(starts)]] = 0
        notes, self.states[ids] = self.memory(seen[None], self.states[ids])
        actions, free = masks.argmax(1), masks.sum(1) > 1
        actions[free] = self(notes[0, free], seen[free], masks[free])[0].argmax(1)
        return np.asarray(actions.numpy())


def save(agent: Agent, path: Path) -> None:
    weights: dict[str, Any] = {name: value.numpy() for name, value in agent.state_dict().items()}
    with open(path, "xb") as file:
        np.savez(file, format=FORMAT, recipe=json.dumps(agent.recipe), **weights)


def load(path: Path | str) -> Agent:
    """The file holds arrays and JSON, so loading it runs no code."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        if (found := arrays.pop("format").item()) != FORMAT:
            raise ValueError(f"it has format {found!r}, and this script reads format {FORMAT}")
        agent = Agent(**json.loads(arrays.pop("recipe").item()))
        agent.load_state_dict({name: torch.from_numpy(value) for name, value in arrays.items()})
    except (ValueError, TypeError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot load {path} as a saved agent: {error}") from error
    return agent


# PPO


class Games(NamedTuple):
    """Whole games, as (steps, games, ...). A game that ends early has no more decisions."""

    observations: Tensor
    masks: Tensor
    decisions: Tensor  # The steps with a choice of actions. Only these have a loss.
    actions: Tensor
    log_chances: Tensor
    values: Tensor
    rewards: Tensor


@torch.no_grad()
def play(agent: Agent, envs: Any) -> Games:
    observations, info = envs.reset()
    state, playing, steps = agent.blank(envs.num_envs), np.ones(envs.num_envs, bool), []
    while playing.any():
        seen, masks = torch.from_numpy(observations), torch.from_numpy(info["action_mask"])
        notes, state = agent.memory(seen[None], state)
        free = torch.from_numpy(playing & (info["action_mask"].sum(1) > 1))
        actions = torch.from_numpy(info["action_mask"].argmax(1))
        log_chances, values = torch.zeros(2, envs.num_envs)
        if free.any():
            policy, values[free] = agent(notes[0, free], seen[free], masks[free])
            drawn = torch.multinomial(policy.exp(), 1)
            actions[free], log_chances[free] = drawn[:, 0], policy.gather(1, drawn)[:, 0]
        observations, rewards, done, _, info = envs.step(actions)
        rewards = torch.from_numpy(rewards * playing).float()
        steps.append((seen, masks, free, actions, log_chances, values, rewards))
        playing &= ~done
    return Games(*map(torch.stack, zip(*steps, strict=True)))


def advantages(games: Games, discount: float, gae_lambda: float) -> Tensor:
    """GAE from decision to decision: a forced step passes its reward back, and takes no time."""
    found, ahead = torch.zeros_like(games.values), torch.zeros_like(games.values[0])
    for t in reversed(range(len(found))):
        ahead = ahead + games.rewards[t]
        found[t] = ahead - games.values[t]
        ahead = ahead.where(~games.decisions[t], discount * games.values[t].lerp(ahead, gae_lambda))
    return found


def loss(agent: Agent, games: Games, advantage: Tensor, how: Training) -> Tensor:
    steps, columns = at = games.decisions.nonzero(as_tuple=True)
    observations = games.observations[: int(steps[-1]) + 1]
    notes, _ = agent.memory(observations, agent.blank(observations.shape[1]))
    notes = notes.flatten(0, 1).index_select(0, steps * notes.shape[1] + columns)
    policy, values = agent(notes, observations[at], games.masks[at])
    ratio = (policy.gather(1, games.actions[at][:, None])[:, 0] - games.log_chances[at]).exp()
    gain, target = advantage[at], advantage[at] + games.values[at]
    gain = (gain - gain.mean()) / (gain.std(correction=0) + 1e-3)
    clipped = torch.minimum(ratio * gain, ratio.clamp(1 - how.clip, 1 + how.clip) * gain)
    entropy = -(policy.exp() * policy).sum(1)
    return torch.mean(0.5 * (values - target) ** 2 - clipped - how.entropy_bonus * entropy)


def train(
    memory: str,
    id: str,
    how: Training,
    *,
    opponent: Any = None,
    log: Callable[[int, float], object] = lambda games, mean_return: None,
    **settings: Any,
) -> Agent:
    """`log` gets the games played so far and the last batch's mean return."""
    torch.manual_seed(how.seed)
    agent = Agent(memory, id, settings)
    keywords = settings | ({"opponent": opponent} if opponent else {})
    envs: Any = gymnasium.make_vec(id, min(how.batch, how.games), **keywords)
    envs.reset(seed=how.seed)
    discount = float(envs.settings.reward == "win") if how.discount is None else how.discount
    rate = how.learning_rate or agent.memory.learning_rate
    optimizer = torch.optim.Adam(agent.parameters(), rate, betas=(0.9, 0.99), foreach=True)
    for played in range(0, how.games, envs.num_envs):
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - played / how.games))
        games = play(agent, envs)
        advantage = advantages(games, discount, how.gae_lambda)
        for _ in range(how.epochs):
            for some in torch.split(torch.randperm(envs.num_envs), how.minibatch):
                minibatch = Games(*(part.index_select(1, some) for part in games))
                if not minibatch.decisions.any():
                    continue
                optimizer.zero_grad()
                torch.autograd.backward(loss(agent, minibatch, advantage[:, some], how))
                nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
                optimizer.step()
        log(played + envs.num_envs, games.rewards.sum(0).mean().item())
    return agent


# The command


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--memory", choices=MEMORIES, default="per-place", help="(default: %(default)s)")
    add("--id", choices=IDS, default="TropicoShuffle-v0", help="(default: %(default)s)")
    add("--notebook", type=int, help="the agent's, in entries (default: the id's)")
    add("--opponent", default="recent", help="a bot, if the id has two seats (default: recent)")
    add("--games", type=int, default=Training.games, help="to train on (default: %(default)s)")
    add("--learning-rate", type=float, help="(default: the memory's own)")
    add("--seed", type=int, default=0, help="of the network and the training deals (default: 0)")
    add("--out", type=Path, help="a new or empty folder (default: a new runs/MEMORY-N)")
    options = parser.parse_args()
    memory, id, opponent = options.memory, options.id, options.opponent
    settings = {} if options.notebook is None else {"notebook": options.notebook}
    folders = (Path(f"runs/{memory}-{n}") for n in itertools.count(1))
    out = options.out or next(folder for folder in folders if not folder.exists())
    try:
        how = Training(options.games, learning_rate=options.learning_rate, seed=options.seed)
        env: Any = gymnasium.make(id, opponent=opponent, **settings).unwrapped
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise ValueError(f"{out} is not empty: choose another --out")
    except (ValueError, OSError) as error:
        parser.error(str(error))

    torch.set_num_threads(1)  # The networks are too small to gain from more.
    with tqdm(desc=memory, total=how.games, unit=" games", disable=None) as bar:

        def log(games: int, mean_return: float) -> None:
            bar.set_postfix_str(f"return {mean_return:.2f}", refresh=False)
            bar.update(min(games, how.games) - bar.n)

        agent = train(memory, id, how, opponent=opponent, log=log, **settings)
    save(agent, out / "agent.npz")

    settings["seed"] = EVALUATION_SEED
    report = tropico_env.memory_report(agent, id, opponent=opponent, **settings)
    text = str(report)
    if env.settings.players > 1:
        result = parlour.match(id, [agent, opponent], **settings)
        text += f"\nWins {result.win_rate[0]:.1%} of {result.games:,} games against {opponent}."
    (out / "report.txt").write_text(text + "\n", encoding="utf-8")
    report.draw().savefig(out / "report.png")
    print(f"{text}\nThe agent and its report are in {out}")


if __name__ == "__main__":
    main()
