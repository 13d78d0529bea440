"""Plays games against bots, pools or itself. Credit goes to the seat that acted."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from parlour.engine import Array, Games
from parlour.players import Runner, seating
from parlour.training.agent import ILLEGAL, Agent
from parlour.training.config import SELF
from parlour.training.task import Task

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
        self.histories: Array | None = None  # Of whole games: what each lane saw, by (time, lane).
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

    def returns(self, values: Array, gamma: float, gae_lambda: float) -> Array:
        """Each decision's lambda-return. A pending one has only its value, for those before it."""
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


class Collector:
    """A batch of games, in which `agent` plays one seat, or all of them in self-play."""

    def __init__(self, task: Task, agent: Agent, n_envs: int, seed: int) -> None:
        one_seat = task.opponent != SELF
        games = Games(task.game, task.settings, n_envs, one_seat=one_seat)
        games.seed(seed)
        plan = None
        if one_seat:
            games.seat_agent(None)
            plan = seating.against(task.opponent or "random", task.game, task.settings)
        self.runner, self.agent = Runner(games, plan), agent
        self.seats = 1 if one_seat else task.settings.players
        self._deal()

    def _deal(self) -> None:
        self.turn = self.runner.reset()
        self.times = np.zeros((len(self.turn.seat), self.seats), np.int64)
        self.rollout = Rollout(self.times.shape)

    def some_steps(self, n_steps: int) -> Rollout:
        """So many steps of each game, going on from the last rollout. It is not for a memory."""
        for _ in range(n_steps):
            self._step(self.runner.games.everyone)
            self.runner.deal_again(np.flatnonzero(self.turn.done), self.turn)
        rollout, self.rollout = self.rollout, Rollout(self.times.shape)
        # A decision whose seat has not had another is learned from in the next rollout.
        pending = rollout.successors == PENDING
        self.rollout.add(rollout.decisions[pending], rollout.rewards[pending])
        return rollout

    def whole_games(self) -> Rollout:
        rollout, playing = self.rollout, self.runner.games.everyone
        size = self.runner.games.layout.size
        seen: list[tuple[Array, Array, Array]] = []
        while len(playing):
            check_size(len(seen) + 1, len(self.times), size)
            seen.append(self._step(playing))
            playing = playing[~self.turn.done[playing]]
        rollout.histories = np.zeros((self.times.max(), self.times.size, size), np.float32)
        for times, lanes, obs in seen:
            rollout.histories[times, lanes] = obs
        self._deal()
        return rollout

    def _step(self, playing: Array) -> tuple[Array, Array, Array]:
        """Make a move in these games, and return the movers' times, lanes and observations."""
        obs, masks = self.turn.observation, self.turn.mask
        actions = masks.argmax(1)
        if len(playing) < len(obs):
            obs, masks = obs[playing], masks[playing]
        lanes = playing * self.seats + (self.turn.seat[playing] if self.seats > 1 else 0)
        times = self.times.flat[lanes]
        self.times.flat[lanes] = times + 1

        choosing = np.flatnonzero(masks.sum(1) > 1)
        legal = masks[choosing] != 0
        logits, values = self.agent.evaluate(obs, choosing, lanes, times == 0)
        logprobs = logits.cpu().where(torch.from_numpy(legal), ILLEGAL).log_softmax(1)
        gumbel = -torch.log(-torch.log(torch.rand_like(logprobs)))
        drawn = (logprobs + gumbel).argmax(1)
        actions[playing[choosing]] = drawn.numpy()
        chosen = logprobs.gather(1, drawn[:, None])[:, 0]
        outputs = drawn.numpy(), chosen.numpy(), values.cpu().numpy()
        decisions = Decisions(obs[choosing], legal, *outputs, lanes[choosing], times[choosing])

        self.turn = self.runner.step(actions)
        self.rollout.add(decisions)
        self.rollout.pay(self.turn.rewards, playing[self.turn.done[playing]])
        self.rollout.steps += len(playing)
        return times, lanes, obs
