"""The exact value of every legal move. `solver.py` says what its tables and lines are."""

import math

import numpy as np

from olympics_env.exact import solver
from olympics_env.observe import layout
from olympics_env.settings import Settings
from olympics_env.state import OFFERED
from parlour.kit import Array


class MoveValues:
    """Keeps the worth of every trade, and works out the rest for the tables that it is asked."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pairs, self.children = solver.all_tables(settings)
        self.worth = [later for later, _ in solver.work_back(settings, self.children)][::-1]

    def __call__(self, observations: Array, masks: Array) -> Array:
        """Games x actions: the mover's return with best play from there on. NaN if illegal."""
        seen = layout(self.settings).split(observations)
        trades, *places = solver.locate(self.settings, self.pairs, seen)
        places.append(seen["phase"].argmax(1))
        left = np.rint((1 - seen["passes"][:, 0]) * self.settings.max_passes).astype(np.int64)
        left = np.minimum(left, math.lcm(self.settings.loose, 2) + 1)
        values = np.empty(masks.shape)
        for k, passes_left in np.unique(np.column_stack([trades, left]), axis=0).tolist():
            these = (trades == k) & (left == passes_left)
            values[these] = self._values(k, passes_left, *(part[these] for part in places))
        return np.where(masks, values, np.nan)

    def _values(
        self, k: int, passes_left: int, lengths: Array, tables: Array, lines: Array, phases: Array
    ) -> Array:
        slots, ranks = self.settings.slots, self.settings.cards - k
        values = np.empty((len(tables), self.settings.actions))
        # From here on, tables are numbered among the pairs that were asked for.
        pairs, pair_of = np.unique(tables >> 1, return_inverse=True)
        children = self.children[k][(2 * pairs[:, None] + [0, 1]).ravel()]
        tables = 2 * pair_of + (tables & 1)
        for part in solver.in_parts(len(children), ranks, self.settings.loose):
            inside = (part.start <= tables) & (tables < part.stop)
            found = solver.line_values(children[part], self.worth[k], passes_left)
            for n, _, _, refused, passed in found:
                these = np.flatnonzero(inside & (lengths == n))
                table, line = tables[these] - part.start, lines[these]
                hand, stack = np.divmod(line, math.perm(ranks - 1, n - 1))
                values[these, :slots] = self.worth[k][n][
                    children[part][table, hand], stack[:, None]
                ]
                offered = phases[these] == OFFERED
                values[these, slots] = np.where(offered, refused[table, line], passed[table, line])
                values[these, slots + 1] = -refused[table ^ 1, line]
        return values
