"""What the interfaces share in which the caller plays one seat, against opponents."""

import enum
import os
from typing import Any, Self

import numpy as np
from gymnasium.envs.registration import EnvSpec

from parlour.engine import RANDOM_BOT, Array, Turn
from parlour.interfaces.base import Interface, row
from parlour.players import Player, PlayerLike, Pool, as_players, seating
from parlour.support import checks


class OneSeat(Interface):
    """An environment in which you play one seat has these too.

    Args:
        opponent: A player, one for each other seat, or a `Pool`. By default it is the id's.
        seat: Yours. With None, each deal draws it.
        dict_observations: Give `{"observation", "action_mask"}` in place of the flat array.
        **keywords: Those of every `Interface`.
    """

    _spec: EnvSpec | None = None
    _limit: int | None = None  # A batch's `max_episode_steps`.

    def __init__(
        self,
        size: int,
        games_options: dict[str, Any],
        /,
        *,
        opponent: PlayerLike = RANDOM_BOT,
        seat: int | None = None,
        dict_observations: bool = False,
        **keywords: Any,
    ) -> None:
        super().__init__(size, games_options | {"one_seat": True}, **keywords)
        self._dict = checks.flag("dict_observations", dict_observations)
        self._rivals = self.settings.players > 1
        self._games.seat_agent(checks.integer_or_none("seat", seat, 0, self.settings.players - 1))
        self.set_opponent(opponent)

    def set_opponent(self, opponent: PlayerLike) -> None:
        """Play against this `opponent` from each game's next deal."""
        self._runner.seat(seating.against(from_spec(opponent), self._games.game, self.settings))
        self._opponent = for_spec("opponent", opponent)

    @property
    def opponent(self) -> Any:
        """Who plays from the next deal. Setting it, as `set_attr` does, calls `set_opponent`."""
        return from_spec(self._opponent)

    @opponent.setter
    def opponent(self, opponent: PlayerLike) -> None:
        self.set_opponent(opponent)

    def action_masks(self) -> Array:
        """The legal actions of each game, as int8. A seat that cannot move has PASS alone."""
        self._runner.check_ready()
        return self._games.masks()

    def _observations(self, turn: Turn) -> Any:
        if self._dict:
            return {"observation": turn.observation, "action_mask": turn.mask.copy()}
        return turn.observation

    def _info(self, turn: Turn) -> dict[str, Array]:
        info = {"action_mask": turn.mask, "seat": turn.seat, "illegal": turn.illegal}
        if self._rivals:
            info["is_success"] = turn.won[:, 0]
            info["opponent"] = self._games.opponents()
        return info | self._diagnostics(turn.seat)

    def _truncated(self) -> Array:
        if self._limit is None:
            return np.zeros(len(self._games), np.bool_)
        return self._games.truncate(self._limit)

    def _deal_again(self, ended: Array, turn: Turn) -> list[Any]:
        """Bring `turn` on to these games' next deals, and return their last observations."""
        last = self._observations(turn)
        finals = [row(last, i) if self._dict else last[i].copy() for i in ended.tolist()]
        self._runner.deal_again(ended, turn)
        turn.illegal[ended] = turn.won[ended] = False
        return finals

    @property
    def spec(self) -> EnvSpec | None:
        """What Gymnasium made this from. Its copies share the opponent."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec:
            spec.kwargs = {key: for_spec(key, value) for key, value in spec.kwargs.items()}
        self._spec = spec


class FollowsNpRandom(OneSeat):
    """In Gymnasium's interfaces the deals follow `np_random`, as CartPole's starts do."""

    np_random: np.random.Generator
    np_random_seed: int
    _followed: np.random.Generator | None = None

    def _follow_np_random(self, which: Any = ...) -> None:
        """Restart the deals if the generator is new: just seeded, made at need, or the user's."""
        if self.np_random is not self._followed:
            self._followed = self.np_random
            seed = self.np_random_seed  # It is -1 for the user's own generator.
            seed = seed if seed >= 0 else int(self.np_random.integers(2**63))
            self._games.seed(seed, which=which)


class _Live:
    """An opponent that the copies of a spec share, since a model in training cannot be copied."""

    def __init__(self, opponent: PlayerLike) -> None:
        self.opponent = opponent if isinstance(opponent, Pool) else as_players(opponent)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def for_spec(key: str, value: Any) -> Any:
    """A keyword as a spec should hold it: as plain data where it can be, for `to_json`."""
    if isinstance(value, np.generic):
        return value.item()
    if key != "opponent":
        return value.value if isinstance(value, enum.Enum) else value
    try:
        return _as_data(value)
    except TypeError:
        return value if isinstance(value, _Live) else _Live(value)


def _as_data(opponent: PlayerLike) -> Any:
    """Named players, as the keywords of `Player` and `Pool`. Any other is a TypeError."""
    if isinstance(opponent, str | dict):
        return opponent
    if isinstance(opponent, os.PathLike):
        opponent = Player(opponent)
    if checks.is_sequence(opponent):
        return list(map(_as_data, opponent))
    if isinstance(opponent, Pool):
        return {"players": _as_data(opponent.players), "weights": list(opponent.weights)}
    if not (isinstance(opponent, Player) and isinstance(opponent.policy, str)):
        raise TypeError("not a named player")
    return {"player": opponent.policy, "name": opponent.given_name, **opponent.options}


def from_spec(opponent: PlayerLike) -> Any:
    if isinstance(opponent, _Live):
        return opponent.opponent
    if isinstance(opponent, dict) and opponent.keys() == {"players", "weights"}:
        return Pool(from_spec(opponent["players"]), opponent["weights"])
    if isinstance(opponent, dict) and "player" in opponent:
        return Player(**opponent)
    return list(map(from_spec, opponent)) if isinstance(opponent, list) else opponent
