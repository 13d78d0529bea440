"""What every interface shares, and what those that play one seat share."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from parlour import checks, registry
from parlour.engine import layout
from parlour.engine.games import Engine, Turn
from parlour.engine.state import Array
from parlour.interfaces.screen import METADATA, Screen
from parlour.players import seating
from parlour.players.player import Player, Pool, as_players


class Interface:
    """An engine and its screen. `settings` and `layout` describe the game being played."""

    render_mode: str | None
    _one_seat = False

    def _open(
        self,
        size: int,
        engine_options: Mapping[str, Any],
        /,
        *,
        game: str,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        spectator: bool = False,
        diagnostics: bool = False,
        **settings: Any,
    ) -> None:
        spec, self.settings = registry.configure(game, settings, _options_of(type(self)))
        self._screen = Screen(render_mode, spectator)
        self.render_mode = render_mode
        self._diagnose = spec.diagnose if checks.flag("diagnostics", diagnostics) else None
        if diagnostics and not spec.diagnose:
            raise ValueError(f"{spec.name} has no diagnostics; hidden_state() shows what is true")
        options = {"on_illegal": on_illegal, "one_seat": self._one_seat, **engine_options}
        self._engine = Engine(spec, self.settings, size, **options)
        self.layout = self._engine.layout

    def bot_actions(self, bot: str | Player) -> Any:
        """What this bot would do for the seat to move in each game. No game changes."""
        return self._engine.bot_actions(bot)

    def hidden_state(self) -> Array:
        """All that is true of each game, within [0, 1]: for probes and centralised critics."""
        self._engine.check_ready()
        return self._engine.game.hidden_state(self.settings, self._engine.games)

    def _close(self) -> None:
        self._screen.close()
        self._engine.id_ranges.clear()  # The next environment may give a policy the same ids.

    def _fixed_deal(self, options: Mapping[str, Any] | None) -> Array | None:
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dict, not {checks.shown(options)}")
        deal = options.get("deal") if options else None
        return None if deal is None else self.settings.read_deal(deal)

    def _diagnostics(self, seats: Array) -> dict[str, Array]:
        return self._diagnose(self.settings, self._engine.games, seats) if self._diagnose else {}

    def _observation_space(self, with_mask: bool) -> spaces.Space[Any]:
        box = layout.space(self.layout)
        mask = spaces.Box(0, 1, (self.settings.actions,), np.int8)
        return spaces.Dict({"observation": box, "action_mask": mask}) if with_mask else box

    def _frame(self, index: int = 0) -> Any:
        if self.render_mode is None:
            warnings.warn("render() draws nothing without a render_mode", stacklevel=3)
            return None
        self._engine.check_ready()
        fps = getattr(self, "metadata", METADATA)["render_fps"]
        return self._screen.render(self._engine, index, self._engine.viewer(index), fps)

    def _frames(self) -> tuple[Any, ...] | None:
        """A frame of each game; or, in a window, the first game."""
        if self.render_mode in (None, "human"):
            self._frame()
            return None
        return tuple(map(self._frame, range(len(self._engine.games))))

    def _show(self) -> None:
        if self.render_mode == "human":
            self._frame()


class OneSeat(Interface):
    """The caller plays one seat, against opponents."""

    _one_seat = True
    _spec: EnvSpec | None = None

    def _open_seat(
        self,
        size: int,
        engine_options: Mapping[str, Any],
        /,
        *,
        opponent: Any = "random",
        seat: int | None = None,
        dict_observations: bool = False,
        **keywords: Any,
    ) -> None:
        self._dict = checks.flag("dict_observations", dict_observations)
        self._open(size, engine_options, **keywords)
        self._rivals = self.settings.players > 1
        if seat is not None:
            seat = checks.integer("seat", seat, 0, self.settings.players - 1)
        self._engine.seat_agent(seat)
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Any) -> None:
        """Play against this player, sequence of players or pool, from each game's next deal."""
        if isinstance(opponent, _Live):
            opponent = opponent.opponent
        self._engine.sit(*seating.against(opponent, self._engine.game, self.settings))

    def action_masks(self) -> Array:
        """The legal actions of each game, as int8. A seat that cannot move has PASS alone."""
        self._engine.check_ready()
        return self._engine.masks()

    def _observations(self, turn: Turn) -> Any:
        if self._dict:
            return {"observation": turn.observation, "action_mask": turn.mask.copy()}
        return turn.observation

    def _info(self, turn: Turn) -> dict[str, Array]:
        info = {"action_mask": turn.mask, "seat": turn.seat, "illegal": turn.illegal}
        if self._rivals:
            info |= {"is_success": turn.won[:, 0], "opponent": turn._opponent}
        return info | self._diagnostics(turn.seat)

    @property
    def spec(self) -> EnvSpec | None:
        """What Gymnasium made this from. Its copies share the opponent."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # Wrappers deep-copy the spec's keywords, which a model in training does not survive.
        opponent = spec.kwargs.get("opponent", ()) if spec else ()
        entries = opponent if checks.is_sequence(opponent) else [opponent]
        if spec and not all(isinstance(entry, str | _Live) for entry in entries):
            spec.kwargs = spec.kwargs | {"opponent": _Live(opponent)}
        self._spec = spec


class _Live:
    """An opponent that copies of a spec share."""

    def __init__(self, opponent: Any) -> None:
        self.opponent = opponent if isinstance(opponent, Pool) else as_players(opponent)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def _options_of(interface: type) -> list[str]:
    """The keywords that an interface takes besides the game's settings."""
    openers = (getattr(interface, name, None) for name in ("__init__", "_open_seat", "_open"))
    parameters = [p for f in openers if f for p in inspect.signature(f).parameters.values()]
    return [p.name for p in parameters if p.kind == p.KEYWORD_ONLY and p.name != "game"]


def row(info: Mapping[str, Any], index: Any) -> dict[str, Any]:
    """One game's part of a batch of infos: plain numbers, and arrays of its own."""
    return {k: v[index].copy() if v.ndim > 1 else v.item(index) for k, v in info.items()}
