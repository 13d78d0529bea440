"""Hand-written players with no notebook, which read nothing but their observations."""

import numpy as np

from parlour.kit import Array, Layout
from tropico_env.deck import SWAP_PLACES
from tropico_env.state import GUESS

UNKNOWN = -1


class Tracker:
    """Remembers where each animal was last shown, and picks covers at random.

    If it follows the swaps it is always right. If not, it may find another animal on the place
    where it had one; it then guesses that one among the places that it has no animal on.
    """

    def __init__(self, layout: Layout, *, follows_swaps: bool, seed: int) -> None:
        self.layout, self.follows_swaps = layout, follows_swaps
        self.rng = np.random.default_rng(seed)
        covers = len(layout.split(np.empty(layout.size))["places"])
        self.beliefs = np.empty((0, covers), np.int64)  # By id, the animal on each place.

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        if (lacking := ids.max() + 1 - len(self.beliefs)) > 0:
            self.beliefs = np.pad(self.beliefs, [(0, lacking), (0, 0)])
        seen = self.layout.split(observations)
        beliefs = np.where(starts[:, None], UNKNOWN, self.beliefs[ids])

        games, places = np.nonzero(seen["known"])
        animals = seen["counter"][games, places].argmax(1)
        stale, where = np.nonzero(beliefs[games] == animals[:, None])
        beliefs[games[stale], where] = UNKNOWN
        beliefs[games, places] = animals
        if self.follows_swaps:
            games, places = np.nonzero(seen["in_event"] * seen["event"][:, SWAP_PLACES, None])
            beliefs[games, places] = beliefs[games, places.reshape(-1, 2)[:, ::-1].ravel()]
        self.beliefs[ids] = beliefs

        liking = masks * (1 + self.rng.random(masks.shape))
        there = beliefs == seen["card_animal"].argmax(1)[:, None]
        liking[:, :-1] += seen["step"][:, GUESS, None] * (2 * there + (beliefs == UNKNOWN))
        return np.asarray(liking.argmax(1))


class TouchTracker:
    """Remembers how each animal was last shown, and which places a swap has touched since.

    It never carries a fact through a swap. If the animal's place has been touched, it guesses among
    the other touched places whose cover has the colour that the animal's had.
    """

    def __init__(self, layout: Layout, *, seed: int) -> None:
        self.layout = layout
        self.rng = np.random.default_rng(seed)
        covers = len(layout.split(np.empty(layout.size))["places"])
        self.notes = np.empty((0, 3, covers), np.int64)  # By id. The study resets them.

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        if (lacking := ids.max() + 1 - len(self.notes)) > 0:
            self.notes = np.pad(self.notes, [(0, lacking), (0, 0), (0, 0)])
        seen = self.layout.split(observations)
        colours = seen["colour"].argmax(2)
        notes = self.notes[ids]
        shown, touched, cover_of = notes.swapaxes(0, 1)  # By place, by place and by animal.

        touched[seen["in_event"] > 0] = True
        games, places = np.nonzero(seen["known"])
        animals = seen["counter"][games, places].argmax(1)
        shown[games, places] = animals
        touched[games, places] = False
        cover_of[games, animals] = colours[games, places]
        self.notes[ids] = notes

        wanted = seen["card_animal"].argmax(1)[:, None]
        there = shown == wanted
        same_colour = colours == np.take_along_axis(cover_of, wanted, 1)
        preference = np.where(touched, same_colour * (2 - there), 3 * there)
        liking = masks * (1 + self.rng.random(masks.shape))
        liking[:, :-1] += seen["step"][:, GUESS, None] * preference
        return np.asarray(liking.argmax(1))
