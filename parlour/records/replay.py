"""Plays recorded actions through a game's rules. No randomness is involved."""

import functools
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import Array, Game, Settings, bits, compiled, forfeit, kernel


class Replay(NamedTuple):
    states: Array  # The state at each stop, with all the rewards earned so far.
    movers: Array  # Who made each action. Actions past the game's end are left out.
    forfeit: bool  # The last of those was illegal.


def replay(game: Game, settings: Settings, deal: Array, actions: Any, stops: Any) -> Replay:
    """Play checked `actions`, and keep the game as it is after each rising number of them."""
    box, actions, stops = _box(game, settings), np.array(actions, "i8"), np.array(stops, "i8")
    states, movers = np.empty(len(stops), box.dtype), np.empty(len(actions), np.int8)
    play_through, _ = _loops(game, box.dtype)
    played, illegal = play_through(states, box, deal, actions, stops, movers)
    return Replay(states, movers[:played], illegal)


def reperceive(
    game: Game, old: Settings, new: Settings, seats: int, deal: Array, actions: Any
) -> list[int]:
    """A whole game's actions, if `seats` perceived as `new` says; none if that cannot be told."""
    if game.remembering is None:
        raise ValueError(f"a record of {game.name} cannot be replayed in another perception")
    boxes = np.concatenate([_box(game, old), _box(game, new)], dtype=_box(game, old).dtype)
    out = np.empty(len(actions) * (new.players + 1), np.int64)
    _, play_both = _loops(game, boxes.dtype)
    count = play_both(boxes.copy(), boxes, seats, deal, np.array(actions, "i8"), out)
    return list(out[:count].tolist())


@functools.lru_cache(maxsize=64)
def _box(game: Game, settings: Settings) -> Array:
    box = game.box(settings)
    box["memory"][0, : settings.players] = list(map(settings.memory, range(settings.players)))
    return box


@functools.cache
def _loops(game: Game, state_type: np.dtype[Any]) -> tuple[Any, Any]:
    rules = game.rules
    remembering: Any = game.remembering

    @kernel
    def play_through(
        states: Array, box: Array, deal: Array, actions: Array, stops: Array, movers: Array
    ) -> tuple[int, bool]:
        states[0] = box[0]
        rules.start(states[0], box[0], deal)
        played, illegal = 0, False
        for k in range(len(stops)):
            if k:
                states[k] = states[k - 1]
            state = states[k]
            while played < stops[k] and not state.over:
                movers[played] = state.seat
                illegal = not bits.has(rules.legal(state), actions[played])
                if illegal:
                    forfeit(state)
                else:
                    rules.step(state, actions[played])
                played += 1
        return played, illegal

    @kernel
    def play_both(
        states: Array, boxes: Array, seats: int, deal: Array, actions: Array, out: Array
    ) -> int:
        """Skip the old steps in which those seats remember, and make the new if they are forced."""
        old, new = states[0], states[1]
        rules.start(old, boxes[0], deal)
        rules.start(new, boxes[1], deal)
        used, count = 0, 0
        while used < len(actions):
            if bits.has(seats, old.seat) and remembering(old):
                rules.step(old, actions[used])
                used += 1
                continue
            legal = 0 if new.over or count == len(out) else rules.legal(new)
            same_step = new.seat == old.seat and remembering(new) == remembering(old)
            if bits.has(seats, new.seat) and remembering(new) and bits.count(legal) == 1:
                out[count] = bits.lowest(legal)
            elif same_step and bits.has(legal, actions[used]):
                out[count] = actions[used]
                rules.step(old, actions[used])
                used += 1
            else:
                return 0
            rules.step(new, out[count])
            count += 1
        return count

    return compiled(play_through, state_type), compiled(play_both, state_type)
