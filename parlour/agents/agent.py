"""The interface of every agent, and what an agent says of some positions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from parlour.agents import agent_file
from parlour.agents.agent_file import AgentFile
from parlour.engine import Array, Game, Settings, as_keywords
from parlour.support import DivergedError, FilePath, checks, files

KINDS: dict[str, type["Agent"]] = {}  # The classes that can be read from a file, by their kinds.


@dataclass(frozen=True)
class Prediction:
    """What an agent makes of some positions. Each array has a row for each game."""

    probabilities: Array
    """Of each action, and 0 where it is illegal. An agent that only ranks its moves puts 1 on the
    best."""
    values: Array | None = None
    """The return that the mover expects from here on, in the game's own units. It is None for an
    agent with no critic."""
    action_values: Array | None = None
    """The same after each action, and -inf where it is illegal. Not every agent has them. The
    value of one that does is that of its best action."""


def softmax(logits: Array, masks: Array) -> Array:
    """Return the probabilities that these logits give to the legal actions."""
    legal = _legal_only(logits, masks)
    odds: Array = np.exp(legal - legal.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    return odds


def greedy(action_values: Array, masks: Array) -> Prediction:
    """Return the prediction of an agent that always takes the legal action of the most value."""
    legal = _legal_only(action_values, masks)
    return Prediction(np.eye(legal.shape[1])[legal.argmax(1)], legal.max(1), legal)


def _legal_only(scores: Array, masks: Array) -> Array:
    legal = np.where(masks, np.asarray(scores, np.float64), -np.inf)
    if not np.isfinite(legal.max(1)).all():
        raise DivergedError(
            "it scores its actions as NaN or infinite, as after training that has diverged"
        )
    return legal


class Agent(ABC):
    """A player that has a network or exact values. `parlour.load_agent` gives one.

    A subclass writes `predict`. One that can be saved also writes `stored` and `restored`, and
    names its kind of file, as in `class Table(Agent, kind="table")`.

    Args:
        game: The game that it plays.
        settings: Those that it learned on, which say what it perceives.

    Attributes:
        name: What results call it.
        has_memory: Whether it remembers a game from one call to the next.
        has_policy: Whether it has probabilities to `sample` from, and does not only rank its moves.
        thread_safe: Whether several threads may call `predict` at once, each with some of the
            games. An agent with a memory is always called from one.
        discount: The discount in its values, or None if its file does not say.
        perception: What it perceives at any table, as the keywords of `Player`.
        algorithm: The name of the algorithm that trained it, if that is known.
        sha256: The hash of the file that it was read from, by its path.
    """

    has_memory: bool = False
    has_policy: bool = False
    thread_safe: bool = False
    discount: float | None = 1.0
    perception: ClassVar[Mapping[str, Any]] = {}
    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if kind:
            cls._kind = kind
            KINDS[kind] = cls

    def __init__(self, game: Game, settings: Settings) -> None:
        self.game = game
        self.settings = settings
        self.name = type(self).__name__
        self.algorithm: str | None = None
        self.sha256: dict[str, str] = {}
        self._size = game.layout(settings).size

    def evaluate(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        ids: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> Prediction:
        """Say what it makes of these `observations` and `masks`, which have a row for each game.

        An agent with a memory must be shown every step of its seat, in order. It also takes `ids`,
        a small integer for each game, and `starts`, which marks the seat's first step of a game.
        """
        return self.predict(*self._checked(observations, masks, ids, starts))

    def act(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        ids: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> Array:
        """Return its likeliest actions. `observations`, `masks`, `ids` and `starts` are as for
        `evaluate`."""
        return np.asarray(self.policy(observations, masks, ids, starts).argmax(1))

    def policy(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        ids: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> Array:
        """Return only the probabilities that `evaluate` gives for these `observations`, `masks`,
        `ids` and `starts`. That is faster, since a forced move needs no thought."""
        observations, masks, ids, starts = self._checked(observations, masks, ids, starts)
        if self.has_memory:
            return self._probabilities(observations, masks, ids, starts)
        probabilities: Array = masks.astype(np.float64)
        rows = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        if len(rows):
            choices = observations[rows], masks[rows], ids[rows], starts[rows]
            probabilities[rows] = self._probabilities(*choices)
        return probabilities

    @abstractmethod
    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        """Do the work of `evaluate`, whose `observations`, `masks`, `ids` and `starts` are now
        checked arrays."""

    def _probabilities(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return self.predict(observations, masks, ids, starts).probabilities

    def misfit(self, game: Game, settings: Settings, transfer: bool) -> str | None:
        """Say why it cannot play this `game` with these `settings`, or return None if it can.

        With `transfer`, any settings will do that keep the shapes of its inputs and outputs.
        """
        if game.name != self.game.name:
            return f"was trained for {self.game.name}, not {game.name}"
        if settings == self.settings:
            return None
        then, now = as_keywords(self.settings), as_keywords(settings)
        fixed = [name for name in now if name not in game.transferable]
        changed = [name for name in fixed if then[name] != now[name]]
        shapes = game.layout(settings).size, settings.actions
        has_same_shapes = shapes == (self._size, self.settings.actions)
        if not changed or (transfer and has_same_shapes):
            return None

        cure = "Choose the id that it learned on, or give those settings"
        if set(changed) <= set(game.perception):
            option = ",".join(f"{name}={then[name]}" for name in changed)
            cure += f", or give it its own perception with the option {option}"
        if has_same_shapes:
            cure += ". To play it here all the same, add the option transfer: FILE,transfer or "
            cure += "Player(..., transfer=True)"
        else:
            cure += ". Even transfer cannot help, since its observations or actions have another "
            cure += "shape"
        return f"was trained for {_listed(then, changed)}, not {_listed(now, changed)}. {cure}"

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write it to an `.npz` at `path`, which must be new unless you ask to `overwrite` it."""
        stored = self.stored()
        with files.creating(path, overwrite) as temporary:
            agent_file.write(temporary, stored)

    def stored(self) -> AgentFile:
        """Return what its file holds."""
        raise TypeError(f"{self.name} is not a kind of agent that Parlour's file can hold")

    @classmethod
    def restored(cls, game: Game, stored: AgentFile) -> Self:
        """Make an agent of this `game` from what was `stored`."""
        raise NotImplementedError

    def as_file(self, details: dict[str, Any], weights: dict[str, Array]) -> AgentFile:
        """Return a file of its kind with these `details` and `weights`, for `stored` to return."""
        settings = as_keywords(self.settings)
        return AgentFile(self._kind, self.game.name, settings, details, weights, self.algorithm)

    def _checked(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        ids: ArrayLike | None,
        starts: ArrayLike | None,
    ) -> tuple[Array, Array, Array, Array]:
        observations = np.asarray(observations, np.float32)
        masks = np.asarray(masks) != 0
        shapes = observations.shape, masks.shape
        games = observations.shape[:1]
        if shapes != ((*games, self._size), (*games, self.settings.actions)):
            seen = _listed(as_keywords(self.settings), self.game.perception)
            is_a_batch = observations.ndim == 2
            raise ValueError(
                f"{self.name} takes observations of (games, {self._size}) and masks of (games, "
                f"{self.settings.actions}), not {shapes[0]} and {shapes[1]}"
                + (f": it perceives {seen}" if seen and is_a_batch else "")
            )
        if not masks.any(1).all():
            raise ValueError(f"the mask of game {masks.any(1).argmin()} has no legal action")
        if not self.has_memory:
            return observations, masks, np.arange(len(masks)), np.ones(len(masks), np.bool_)
        if ids is None or starts is None:
            raise ValueError(f"{self.name} has a memory, so it needs ids and starts too")
        ids, starts = checks.integers("ids", ids, games), np.asarray(starts, np.bool_)
        if starts.shape != games or ids.min(initial=0) < 0:
            raise ValueError("each game needs an id of 0 or more, and a flag in starts")
        return observations, masks, ids, starts


def _listed(settings: Mapping[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name}={checks.shown(settings[name])}" for name in names)
