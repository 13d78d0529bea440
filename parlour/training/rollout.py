"""Plays games against bots, pools or itself. Credit goes to the seat that acted."""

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

Seen = tuple[Array, Array, Array]  # The times, lanes and observations of one step.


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


@dataclass
class Rollout:
    decisions: Decisions
    rewards: Array  # What each decision's seat earned until its next.
    successors: Array  # The row of that next decision, or OVER or PENDING.
    bounds: list[int]  # Where each step's rows start and end.
    histories: Array | None  # Of whole games: all that each lane saw, by (time, lane).
    steps: int

    def returns(self, values: Array, gamma: float, gae_lambda: float) -> Array:
        """Each decision's lambda-return. A pending one has only its value, for those before it."""
        returns = values.copy()
        for start, end in reversed(list(itertools.pairwise(self.bounds))):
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


class Ledger:
    """Links each decision to its seat's next one, and credits it with the rewards in between."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.latest = np.full(shape, NONE)  # By game and seat: the row of the last decision.
        self.parts: list[Decisions] = []
        self.rewards, self.successors = np.zeros(0), np.zeros(0, np.int64)
        self.bounds = [0]

    def add(self, decisions: Decisions, rewards: Any = 0) -> None:
        rows = len(self.rewards) + np.arange(len(decisions))
        self.parts.append(decisions)
        self.bounds.append(self.bounds[-1] + len(rows))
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

    def rollout(self, steps: int, histories: Array | None) -> Rollout:
        columns = zip(*(vars(part).values() for part in self.parts), strict=True)
        decisions = Decisions(*map(np.concatenate, columns))
        return Rollout(decisions, self.rewards, self.successors, self.bounds, histories, steps)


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
        self.ledger = Ledger(self.times.shape)

    def some_steps(self, n_steps: int) -> Rollout:
        """So many steps of each game, going on from the last rollout."""
        everyone = np.arange(len(self.times))
        for _ in range(n_steps):
            ended, _ = self._step(everyone)
            self.runner.deal_again(ended, self.turn)
            self.times[ended] = 0
        rollout = self.ledger.rollout(n_steps * len(everyone), None)
        # A decision whose seat has not had another is learned from in the next rollout.
        pending = rollout.successors == PENDING
        self.ledger = Ledger(self.times.shape)
        self.ledger.add(rollout.decisions[pending], rollout.rewards[pending])
        return rollout

    def whole_games(self) -> Rollout:
        playing, seen = np.arange(len(self.times)), list[Seen]()
        while len(playing):
            check_size(len(seen) + 1, len(self.times), self.runner.games.layout.size)
            seen.append(self._step(playing)[1])
            playing = playing[~self.turn.done[playing]]
        rollout = self.ledger.rollout(int(self.times.sum()), self._by_lane(seen))
        self._deal()
        return rollout

    def _step(self, playing: Array) -> tuple[Array, Seen]:
        actions, decisions, seen = self._choose(playing)
        self.ledger.add(decisions)
        self.turn = self.runner.step(actions)
        ended = playing[self.turn.done[playing]]
        self.ledger.pay(self.turn.rewards, ended)
        return ended, seen

    def _choose(self, playing: Array) -> tuple[Array, Decisions, Seen]:
        """An action for every game, the decisions among them, and what each lane saw when."""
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
        return actions, decisions, (times, lanes, obs)

    def _by_lane(self, seen: list[Seen]) -> Array:
        shape = self.times.max(), self.times.size, self.runner.games.layout.size
        histories = np.zeros(shape, np.float32)
        for times, lanes, obs in seen:
            histories[times, lanes] = obs
        return histories
