"""A game as a tree of positions, in which chance moves in the open and each seat recalls its past.

The deal is a run of chance moves, a card each. A position never changes, so a copy costs nothing.
"""

import hashlib
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from parlour.engine import CHANCE, Array, Game, Settings, bits, compiled, offsets
from parlour.support import IllegalActionError

OVER = -1  # In place of the seat to move.
MAX_POSITIONS = 100_000  # The largest tree that is walked.


class Position(NamedTuple):
    seat: int  # The seat to move, CHANCE or OVER.
    legal: tuple[int, ...]
    deal: tuple[int, ...]  # The cards dealt so far.
    state: bytes  # Empty until the deal is complete.
    paid: tuple[float, ...]  # Each seat's rewards up to the last move of a seat.
    rewards: tuple[float, ...]  # Those earned by that move, and by chance's moves after it.
    recollections: tuple[bytes, ...]  # For each seat, a digest of all that it has seen and done.
    views: tuple[bytes, ...]  # For each seat, a digest of the last observation that it recalls.

    @property
    def is_decision(self) -> bool:
        return self.seat not in (CHANCE, OVER)

    @property
    def returns(self) -> list[float]:
        return [paid + reward for paid, reward in zip(self.paid, self.rewards, strict=True)]

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Node(NamedTuple):
    """A position with the way to it."""

    position: Position
    history: tuple[int, ...]  # The cards dealt, and then the moves.
    chance: float  # The probability of chance's part in that history.


class Tree:
    """The positions of one game. `seats` has each seat's own settings, if they differ."""

    def __init__(self, game: Game, settings: Settings, seats: Sequence[Settings] = ()) -> None:
        self.game = game
        self.settings = settings
        self.layout = game.layout(settings)
        self._at = offsets(self.layout)[0]
        self._box = game.box(settings).copy()
        for seat, perceived in enumerate(seats or [settings] * settings.players):
            self._box["memory"][0, seat] = perceived.memory(seat)
        starts = itertools.accumulate(settings.piles, initial=0)
        self._pile_from = dict(zip(starts, settings.piles, strict=False))
        self._cards = sum(settings.piles)
        self._start = compiled(game.rules.start, self._box.dtype)
        self._legal = compiled(game.rules.legal, self._box.dtype)
        self._step = compiled(game.rules.step, self._box.dtype)
        self._observe = compiled(game.observe, self._box.dtype)

        nothing, blank = (0.0,) * settings.players, (b"",) * settings.players
        self._undealt = Position(CHANCE, (), (), b"", nothing, nothing, blank, blank)
        self.root = self._go_on_dealing((), ())

    def after(self, position: Position, action: int) -> Position:
        """The position that follows a card of the deal, or a move."""
        if action not in position.legal:  # Compiled rules check nothing.
            legal = list(position.legal)
            raise IllegalActionError(f"action {action} is illegal; the legal actions are {legal}")
        action = int(action)
        if not position.state:
            place = position.legal.index(action)
            rest_of_pile = position.legal[:place] + position.legal[place + 1 :]
            return self._go_on_dealing((*position.deal, action), rest_of_pile)

        states = self.states(position)
        if position.is_decision:
            states["rewards"] = 0
            recollections = list(position.recollections)
            recollections[position.seat] = _digest(recollections[position.seat] + bytes([action]))
            paid = tuple(position.returns)
            position = position._replace(paid=paid, recollections=tuple(recollections))
        self._step(states[0], action)
        return self._arrive(position, states)

    def dealt(self, deal: Sequence[int]) -> Position:
        """The position that follows a whole deal, which is not checked."""
        # By its bytes, since a copy leaves the padding to chance, and equal states would differ.
        states = np.frombuffer(bytearray(self._box.tobytes()), self._box.dtype)
        self._start(states[0], self._box[0], np.array(deal, np.int16))
        return self._arrive(self._undealt._replace(deal=tuple(deal)), states)

    def states(self, *positions: Position) -> Array:
        """Copies of the states of these positions, as the engine holds them."""
        joined = bytearray().join(position.state for position in positions)
        return np.frombuffer(joined, self._box.dtype)

    def observation(self, position: Position, seat: int) -> Array:
        """What a seat sees. Nobody is shown a game while chance is to move."""
        if position.seat == CHANCE:
            return np.zeros(self.layout.size, np.float32)
        return self._look(self.states(position), seat)

    def redeal(self, position: Position, seat: int, key: int) -> Array:
        """The state of this position after the game's `redeal`, as if `seat` were to move."""
        if self.game.redeal is None:
            raise ValueError(f"{self.game.name} has no redeal, so it cannot be resampled")
        states = self.states(position)
        states["seat"] = seat
        compiled(self.game.redeal, self._box.dtype)(states[0], key)
        states["seat"] = position.seat
        return states

    def redealt(self, position: Position, seat: int, key: int) -> Position:
        """A position that `seat` cannot tell from this one, by the game's `redeal`.

        No known history leads there, so the other seats' past is replaced by that of `seat`. It
        would otherwise tell of the cards that they really hold.
        """
        states = self.redeal(position, seat, key)
        if _digest(self._look(states, seat)) != position.views[seat]:
            raise ValueError(f"the redeal of {self.game.name} changes what seat {seat} sees")

        own, players = position.recollections[seat], self.settings.players
        forgotten = self._undealt._replace(paid=position.paid, recollections=(own,) * players)
        redealt = self._arrive(forgotten, states)
        recollections = list(redealt.recollections)
        recollections[seat] = own
        return redealt._replace(recollections=tuple(recollections))

    def walk(self) -> list[Node] | None:
        """Every node of the tree, or None if there are more than `MAX_POSITIONS`."""
        deals = math.prod(map(math.factorial, self.settings.piles))
        if 2 * deals > MAX_POSITIONS:  # Each has a position before its last card, and one after.
            return None
        nodes = [Node(self.root, (), 1.0)]
        for position, history, chance in nodes:
            if len(nodes) + len(position.legal) > MAX_POSITIONS:
                return None
            if position.seat == CHANCE:
                chance /= len(position.legal)
            for action in position.legal:
                nodes.append(Node(self.after(position, action), (*history, action), chance))
        return nodes

    def _go_on_dealing(self, deal: tuple[int, ...], rest_of_pile: tuple[int, ...]) -> Position:
        if len(deal) == self._cards:
            return self.dealt(deal)
        cards = rest_of_pile or tuple(range(self._pile_from[len(deal)]))
        return self._undealt._replace(deal=deal, legal=cards)

    def _arrive(self, before: Position, states: Array) -> Position:
        """The position of this state, in which each seat adds what it now sees to its past."""
        state = states[0]
        mover = OVER if state["over"] else int(state["seat"])
        legal = () if mover == OVER else tuple(bits.listed(self._legal(state)))
        rewards = tuple(state["rewards"][: self.settings.players].tolist())
        recollections, views = list(before.recollections), list(before.views)
        if mover != CHANCE:
            for seat in range(self.settings.players):
                view = _digest(self._look(states, seat))
                if seat == mover:
                    recollections[seat] = _digest(recollections[seat] + view + bytes(legal))
                elif view != views[seat]:  # A seat cannot count the moves that show it nothing.
                    recollections[seat] = _digest(recollections[seat] + view)
                views[seat] = view
        return Position(
            seat=mover,
            legal=legal,
            deal=before.deal,
            state=states.tobytes(),
            paid=before.paid,
            rewards=rewards,
            recollections=tuple(recollections),
            views=tuple(views),
        )

    def _look(self, states: Array, seat: int) -> Array:
        observation = np.zeros(self.layout.size, np.float32)
        self._observe(states[0], seat, observation, self._at)
        return observation


def _digest(content: Any) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
