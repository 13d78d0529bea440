"""Any game on the kit as an OpenSpiel game, which steps one game at a time."""

import bisect
import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyspiel

from parlour import registry
from parlour.engine import CHANCE, MAX_ACTIONS, as_keywords, keys
from parlour.interfaces import openspiel_outline as outlines
from parlour.interfaces.openspiel_outline import Outline
from parlour.interfaces.positions import OVER, Node, Position, Tree

_PLAYER_IDS = {CHANCE: int(pyspiel.PlayerId.CHANCE), OVER: int(pyspiel.PlayerId.TERMINAL)}
_DECIMALS = 10  # Of returns and their bounds, so that rounding takes no sum past its bound.


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """`parlour.openspiel_game` makes one. A small game is walked whole, unless it is declared."""

    def __init__(self, id: str, tree: Tree, nodes: list[Node] | None = None) -> None:
        game, settings = tree.game, tree.settings
        if nodes is None and not outlines.is_declared(game, settings):
            nodes = tree.walk()
        outline = outlines.measured(nodes) if nodes else outlines.declared(game, settings)
        info = pyspiel.GameInfo(
            num_distinct_actions=settings.actions,
            max_chance_outcomes=max([MAX_ACTIONS, *settings.piles]),
            num_players=settings.players,
            min_utility=round(outline.least, _DECIMALS),
            max_utility=round(outline.most, _DECIMALS),
            utility_sum=0.0 if outline.zero_sum else None,
            max_game_length=outline.longest_game,
        )
        # Quoted, since OpenSpiel splits a game's string at its commas and brackets.
        parameters = {"id": id, "settings": quote(json.dumps(as_keywords(settings)))}
        game_type = _game_type(settings.players, outline.zero_sum, outline.paid_at_the_end)
        super().__init__(game_type, info, parameters)
        self.tree = tree
        self.outline: Outline = outline
        self.nodes = nodes

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.tree.root)

    def max_chance_nodes_in_history(self) -> int:
        return self.outline.most_chance_moves

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "_Observer | _Recall":
        if not isinstance(
            kind, pyspiel.IIGObservationType
        ):  # Then OpenSpiel passes `params` alone.
            kind, params = pyspiel.IIGObservationType(perfect_recall=False), params or kind
        one_seat = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or not one_seat:
            raise ValueError("Parlour's games show only what one seat sees, with no parameters")
        return _Recall() if kind.perfect_recall else _Observer(self.tree)

    def resample(self, position: Position, seat: int, fraction: float) -> "SpielState":
        """A state that `seat` cannot tell from this position, drawn by a `fraction` in [0, 1)."""
        if self.nodes is None:
            key = keys.from_seed(int(fraction * 2**53))
            return SpielState(self, self.tree.redealt(position, seat, key))
        alike = self._alike[seat, position.recollections[seat], position.seat]
        totals = list(itertools.accumulate(node.chance for node in alike))
        drawn = alike[bisect.bisect_left(totals, fraction * totals[-1])]
        state = self.new_initial_state()
        for action in drawn.history:
            state.apply_action(action)
        return state

    @functools.cached_property
    def _alike(self) -> dict[tuple[int, bytes, int], list[Node]]:
        """The nodes by a seat, what it recalls, and the seat to move."""
        alike = defaultdict(list)
        for node in self.nodes or ():
            for seat, recollection in enumerate(node.position.recollections):
                alike[seat, recollection, node.position.seat].append(node)
        return alike

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loader, (self.get_parameters(),)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """OpenSpiel copies and pickles a state's attributes, so its position is the only one."""

    def __init__(self, game: SpielGame, position: Position) -> None:
        super().__init__(game)
        self.position = position

    def current_player(self) -> int:
        return _PLAYER_IDS.get(self.position.seat, self.position.seat)

    def is_terminal(self) -> bool:
        return self.position.seat == OVER

    def chance_outcomes(self) -> list[tuple[int, float]]:
        probability = 1 / len(self.position.legal)
        return [(action, probability) for action in self.position.legal]

    def rewards(self) -> list[float]:
        return list(self.position.rewards)

    def returns(self) -> list[float]:
        return [round(each, _DECIMALS) for each in self.position.returns]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state with the same information state for `player`, and the rest drawn afresh."""
        game: SpielGame = self.get_game()
        if not self.position.is_decision:
            raise ValueError("a state can be resampled only where a seat is to move")
        if player not in range(game.num_players()):
            raise ValueError(f"there is no player {player} among {game.num_players()}")
        return game.resample(self.position, player, sampler())

    def _legal_actions(self, player: int) -> tuple[int, ...]:
        return self.position.legal

    def _apply_action(self, action: int) -> None:
        self.position = self.get_game().tree.after(self.position, action)

    def _action_to_string(self, player: int, action: int) -> str:
        return f"chance {action}" if player == pyspiel.PlayerId.CHANCE else f"action {action}"

    def __str__(self) -> str:
        if self.position.seat == CHANCE:
            return f"chance moves after {self.history()}"
        tree: Tree = self.get_game().tree
        state = tree.states(self.position).view(np.recarray)[0]
        return tree.game.text(tree.settings, state, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _deserialize, (self.get_game(), self.serialize())


class _Observer:
    """Parlour's own observation, as a tensor or in writing."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.tensor = np.zeros(tree.layout.size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = self.tree.observation(state.position, player)

    def string_from(self, state: SpielState, player: int) -> str:
        observation = self.tree.observation(state.position, player)
        return " ".join(f"{value:.9g}" for value in observation.tolist())


class _Recall:
    """An information state: a digest of a seat's observations and actions, of a constant length."""

    tensor = None

    def set_from(self, state: SpielState, player: int) -> None:
        raise ValueError("Parlour's games have no information-state tensor: use the observation's")

    def string_from(self, state: SpielState, player: int) -> str:
        return f"seat {player}: {state.position.recollections[player].hex()}"


def _game_type(players: int, zero_sum: bool, paid_at_the_end: bool) -> Any:
    utility, rewards = pyspiel.GameType.Utility, pyspiel.GameType.RewardModel
    return pyspiel.GameType(
        short_name="parlour",
        long_name="A game on Parlour's kit",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=utility.ZERO_SUM if zero_sum else utility.GENERAL_SUM,
        reward_model=rewards.TERMINAL if paid_at_the_end else rewards.REWARDS,
        max_num_players=players,
        min_num_players=players,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={"id": "Olympics-v0", "settings": quote("{}")},
    )


@functools.lru_cache(maxsize=8)  # OpenSpiel loads the game again for each state that it reads.
def _loaded(id: str, settings: str) -> SpielGame:
    return SpielGame(id, Tree(*registry.configure_id(id, json.loads(unquote(settings)))))


def _deserialize(game: SpielGame, text: str) -> SpielState:
    state: SpielState = game.deserialize_state(text)
    return state


class _Loader:
    """OpenSpiel lets go of its loader after Python has shut down, which only a class survives."""

    def __new__(cls, parameters: dict[str, str]) -> Any:
        return _loaded(parameters["id"], parameters["settings"])


pyspiel.register_game(_game_type(2, zero_sum=True, paid_at_the_end=True), _Loader)
