"""Animal Olympics in plain Python, as docs/olympics.md states it. Slow, and easy to check."""

import math

PHASES = "opening", "offered", "drawn", "traded"


class Olympics:
    def __init__(self, deal, *, players=2, cards=39, slots=8, advanced=False, view="table"):
        self.players, self.cards, self.slots, self.advanced = players, cards, slots, advanced
        self.PASS, self.DISCARD, self.view = slots, slots + 1, view
        self.rows = [list(deal[seat * slots : (seat + 1) * slots]) for seat in range(players)]
        self.face_up = [[False] * slots for _ in range(players)]
        self.stack = list(deal[players * slots :])  # top first
        self.patience = 2 * math.lcm(len(self.stack), players)
        self.hand = self.stack.pop(0)
        self.seen = {self.hand}
        self.seat, self.phase = 0, "opening"
        self.passes = 0  # of drawn cards, since the last trade
        self.end = None  # or "win", "blocked", "repetition"
        self.over, self.winner = False, None

    def shown(self, seat):
        """A row as everyone sees it, with 0 for a face-down card."""
        return [card * up for card, up in zip(self.rows[seat], self.face_up[seat], strict=True)]

    def fits(self, card, seat):
        row = self.shown(seat)
        return [
            slot
            for slot in range(self.slots)
            if not row[slot]
            and all(other < card for other in row[:slot] if other)
            and all(other > card for other in row[slot:] if other)
        ]

    def legal(self):
        if self.phase == "traded":
            return [self.PASS, self.DISCARD]
        if self.phase == "opening":
            return list(range(self.slots))
        return [*self.fits(self.hand, self.seat), self.PASS]

    def step(self, action):
        """Play a legal action, and return each seat's reward."""
        if action < self.slots:
            self._trade(action)
        elif action == self.DISCARD:
            self._bury_and_draw()
            self._next("drawn")
        elif self.phase == "offered":
            self._bury_and_draw()
            self.phase = "drawn"
        else:
            self.passes += self.phase == "drawn"
            if self.passes == self.patience:
                self.end = "repetition"
            else:
                self._next("offered")
        self.over = self.end is not None
        if self.winner is None:
            return [0] * self.players
        return [1 if s == self.winner else -1 / (self.players - 1) for s in range(self.players)]

    def _trade(self, slot):
        row = self.rows[self.seat]
        row[slot], self.hand = self.hand, row[slot]
        self.face_up[self.seat][slot] = True
        self.seen.add(self.hand)
        self.passes = 0
        loose = [self.hand, *self.stack]
        if all(self.face_up[self.seat]):
            self.end, self.winner = "win", self.seat
        elif not any(self.fits(card, seat) for card in loose for seat in range(self.players)):
            self.end = "blocked"
        elif self.advanced:
            self.phase = "traded"
        else:
            self._next("offered")

    def _bury_and_draw(self):
        self.stack.append(self.hand)
        self.hand = self.stack.pop(0)
        self.seen.add(self.hand)

    def _next(self, phase):
        self.seat, self.phase = (self.seat + 1) % self.players, phase

    def proportional(self):
        if self.phase == "traded":
            helps = self.fits(self.hand, (self.seat + 1) % self.players)
            return self.DISCARD if helps else self.PASS
        run = self.fits(self.hand, self.seat)
        if not run:
            return self.PASS
        row = [0, *self.shown(self.seat), self.cards + 1]
        lo, hi = row[run[0]], row[run[-1] + 2]
        return run[(self.hand - lo - 1) * len(run) // (hi - lo - 1)]

    def choices(self, bot):
        """The actions among which a yardstick bot chooses uniformly."""
        return self.legal() if bot == "random" else [self.proportional()]

    def observation(self, viewer):
        seats = [(viewer + turn) % self.players for turn in range(self.players)]
        rows, fits = [self.shown(seat) for seat in seats], [self.fits(self.hand, s) for s in seats]
        slots, top = range(self.slots), self.cards + 1
        fields = {
            "face_up": [self.face_up[seat] for seat in seats],
            "low": [[max(row[: slot + 1]) / top for slot in slots] for row in rows],
            "high": [[min(c or top for c in row[slot:]) / top for slot in slots] for row in rows],
            "fits": [[slot in run for slot in slots] for run in fits],
            "hand": [self.hand / top],
            "phase": [phase == self.phase for phase in PHASES],
            "to_move": [seat == self.seat for seat in seats],
        }
        if self.view == "history":
            depths = {card: n for n, card in enumerate(self.stack, 1) if card in self.seen}
            loose = len(self.stack) + 1
            fields["unseen"] = [card not in self.seen for card in range(1, top)]
            fields["depth"] = [depths.get(card, 0) / loose for card in range(1, top)]
            fields["passes"] = [self.passes / self.patience]
        return fields

    def hidden_state(self):
        top, loose = self.cards + 1, len(self.stack) + 1
        return [
            *(card / top for row in self.rows for card in row),
            *(up for row in self.face_up for up in row),
            *(card / top for card in [self.hand, *self.stack]),
            sum(card not in self.seen for card in self.stack) / loose,
            self.passes / self.patience,
            *(phase == self.phase for phase in PHASES),
            *(seat == self.seat for seat in range(self.players)),
        ]
