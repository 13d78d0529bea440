"""Mémo Tropico in plain Python, as docs/tropico.md states it. Slow, and easy to check.

The game is one generator, which yields whenever a seat must act, so it reads like the rulebook.
"""

from collections import Counter, namedtuple
from fractions import Fraction

KINDS = ("animal", "swap_places", "lift", "swap_covers")
EVENTS = "study", "swap_places", "lift", "swap_covers", "guess"
STEPS = "watch", "drop", "first pick", "second pick", "guess", "wait"
COPIES = {"animal": 3, "swap_places": 1, "lift": 1, "swap_covers": 1}

Card = namedtuple("Card", "kind animal first second")
Event = namedtuple("Event", "kind places shown actor")  # shown: {place: animal}


def make_deck(deck, covers, colours):
    if not isinstance(deck, dict):
        return [Card(*card) for card in deck]
    return [
        Card(kind, animal, animal % colours, (animal + 1) % colours)
        for kind in KINDS
        for animal in range(covers)
        for _ in range(deck.get(kind, 0))
    ]


class Tropico:
    def __init__(
        self, deal, table_pick=None, *, players=2, covers=9, colours=3, deck=COPIES,
        cards_to_win=5, max_rounds=200, notebook=None, picks="player", show_guesses=True,
        reward=None, guesses="player", question="where", feints=0, mistakes=0, study="all",
    ):  # fmt: skip
        self.players, self.covers, self.colours = players, covers, colours
        self.cards_to_win, self.max_rounds = cards_to_win, max_rounds
        self.picks, self.table_pick, self.show_guesses = picks, table_pick, show_guesses
        self.guesses, self.question, self.study = guesses, question, study
        self.chances = {"swap_places": feints, "lift": mistakes}
        self.reward = reward or ("guess" if players == 1 else "win")
        self.limits = notebook if isinstance(notebook, list | tuple) else [notebook] * players
        self.PASS = covers

        self.deck = make_deck(deck, covers, colours)
        self.animal_at, self.cover_at = list(deal["animals"]), list(deal["covers"])
        self.stack = list(deal["order"])  # top first
        self.never_turned = set(self.stack)
        self.to_come = Counter(card.animal for card in self.deck)  # of the cards never turned
        self.most_copies = max(self.to_come.values())
        self.scores = [0] * players
        self.notebooks = [{} for _ in range(players)]  # place: (animal, when it was last shown)
        self.shown_at, self.moves = {}, Counter()  # by animal: its last showing, and moves since
        self.turner = self.rounds = self.events = 0
        self.card = self.first_pick = self.event = self.winner = None
        self.over = False
        self._rewards = [0] * players
        self._script = self._play()
        next(self._script)

    def legal(self):
        return self._legal

    def step(self, action):
        """Play a legal action, and return each seat's reward."""
        self._rewards = [0] * self.players
        try:
            self._script.send(action)
        except StopIteration:
            self.over = True
        return self._rewards

    def colour(self, place):
        return self.cover_at[place] % self.colours

    def _ask(self, seat, phase, legal):
        self.seat, self.phase, self._legal = seat, phase, sorted(legal)
        return (yield)

    def _play(self):
        yield from self._happen("study", range(self.covers), range(self.covers), None)
        while True:
            index = self.stack.pop(0)
            self.card = self.deck[index]
            self.to_come[self.card.animal] -= index in self.never_turned
            self.never_turned.discard(index)
            self.rounds += 1
            yield from self._stir()
            for turn in range(self.players):
                seat = (self.turner + turn) % self.players
                place = yield from self._guess(seat)
                right = place == self._answer()
                if self.reward == "guess":
                    self._rewards[seat] += 1 if right else -1 / (self.covers - 1)
                if right or turn == self.players - 1:
                    self.card = None
                    if right:
                        self.scores[seat] += 1
                    else:
                        self.stack.append(index)
                    if self._ends():
                        return
                if self.show_guesses:
                    yield from self._happen("guess", [place], [place], seat)
                if right:
                    break
            self.turner = (self.turner + 1) % self.players

    def _answer(self):
        if self.question == "what":
            return self.animal_at[self.card.animal]
        return self.animal_at.index(self.card.animal)

    def _deceives(self, kind):
        """The table rolls a number's digits until it is surely under the chance, or surely not."""
        chance, low, width = Fraction(str(self.chances.get(kind, 0))), 0, Fraction(1)
        while chance and (width == 1 or low < chance < low + width):
            width /= 10
            low += width * self.table_pick(range(10), None)
        return low < chance

    def _guess(self, seat):
        if self.guesses == "notebook":
            return self.table_pick(self._possible(seat), None)
        return (yield from self._ask(seat, "guess", range(self.covers)))

    def _possible(self, seat):
        notebook = self.notebooks[seat]
        known = [place for place in notebook if notebook[place][0] == self.card.animal]
        return known or [place for place in range(self.covers) if place not in notebook]

    def _stir(self):
        kind, actor = self.card.kind, self.turner if self.picks == "player" else None
        if kind == "animal":
            return
        deceives = self._deceives(kind)
        off = self.table_pick(range(1, self.covers), None) if deceives and kind == "lift" else 0
        a = yield from self._pick("first pick", self.card.first)
        if kind == "lift":
            yield from self._happen(kind, [a], [a], actor, off)
            return
        self.first_pick = a
        b = yield from self._pick("second pick", self.card.second)
        self.first_pick = None
        self.cover_at[a], self.cover_at[b] = self.cover_at[b], self.cover_at[a]
        if kind == "swap_places" and not deceives:
            self.animal_at[a], self.animal_at[b] = self.animal_at[b], self.animal_at[a]
            self.moves.update([self.animal_at[a], self.animal_at[b]])
            self.notebooks = [
                {{a: b, b: a}.get(place, place): entry for place, entry in notebook.items()}
                for notebook in self.notebooks
            ]
        yield from self._happen(kind, [a, b], [a, b] if kind == "swap_covers" else [], actor)

    def _pick(self, phase, colour):
        places = [p for p in range(self.covers) if self.colour(p) == colour]
        places = [p for p in places if p != self.first_pick]
        if self.picks == "random":
            return self.table_pick(places, self.first_pick)
        return (yield from self._ask(self.turner, phase, places))

    def _happen(self, kind, places, shown, actor, off=0):
        self.events += 1
        animals = {place: (self.animal_at[place] + off) % self.covers for place in shown}
        self.event = Event(kind, places, animals, actor)
        for place, animal in [] if off else animals.items():
            self.shown_at[animal], self.moves[animal] = self.events, 0
            for notebook, limit in zip(self.notebooks, self.limits, strict=True):
                if limit is not None:
                    notebook[place] = animal, self.events
        for seat, (notebook, limit) in enumerate(zip(self.notebooks, self.limits, strict=True)):
            if kind == "study" and self.study == "each":
                for place in places:
                    self.event = Event(kind, [place], {place: animals[place]}, actor)
                    yield from self._ask(seat, "watch", [self.PASS])
            elif limit is None:
                yield from self._ask(seat, "watch", [self.PASS])
            while limit is not None and len(notebook) > limit:
                del notebook[(yield from self._ask(seat, "drop", notebook))]

    def _ends(self):
        best = max(self.scores)
        if best != self.cards_to_win and self.stack and self.rounds < self.max_rounds:
            return False
        if self.players > 1 and self.scores.count(best) == 1:
            self.winner = self.scores.index(best)
            if self.reward == "win":
                self._rewards = [-1 / (self.players - 1)] * self.players
                self._rewards[self.winner] = 1
        return True

    def choices(self, bot):
        """The actions among which a yardstick bot chooses uniformly."""
        notebook = self.notebooks[self.seat]
        if bot == "random" or self.phase not in ("guess", "drop"):
            return self.legal()
        if self.phase == "guess":
            return self._possible(self.seat)
        places = sorted(notebook, key=lambda place: (notebook[place][1], place))
        if bot == "card_counter":
            wanted = self.card and self.card.animal
            places.sort(key=lambda p: (notebook[p][0] == wanted, self.to_come[notebook[p][0]]))
        return places[:1]

    def observation(self, viewer):
        places, card = range(self.covers), self.card
        seats = [(viewer + turn) % self.players for turn in range(self.players)]
        step = self.phase if viewer == self.seat and not self.over else "wait"
        event = self.event if step == "watch" else Event(None, [], {}, None)
        notebook = self.notebooks[viewer]
        known = event.shown | {place: animal for place, (animal, _) in notebook.items()}
        ages = {place: self.events - when for place, (_, when) in notebook.items()}
        counts = self.limits[viewer] is not None
        unturned = [counts * self.to_come[animal] / self.most_copies for animal in places]
        first = card.first if card and card.kind != "animal" else None
        second = card.second if card and card.kind.startswith("swap") else None
        fields = {
            "colour": [one_hot(self.colour(p), range(self.colours)) for p in places],
            "picked": one_hot(None if self.over else self.first_pick, places),
            "in_event": [p in event.places for p in places],
            "known": [p in known for p in places],
            "counter": [one_hot(known.get(p), places) for p in places],
            "wanted": [bool(card) and known.get(p) == card.animal for p in places],
            "age": [ages.get(p, 0) / (ages.get(p, 0) + self.covers) for p in places],
            "to_come": [unturned[known[p]] if p in notebook else 0 for p in places],
            "step": one_hot(step, STEPS),
            "card_kind": one_hot(card and card.kind, KINDS),
            "card_animal": one_hot(card and card.animal, places),
            "card_colours": [one_hot(colour, range(self.colours)) for colour in (first, second)],
            "event": one_hot(event.kind, EVENTS),
            "actor": one_hot(event.actor, seats),
            "rounds_left": [1 - self.rounds / self.max_rounds],
            "unturned": unturned,
        }
        if self.players > 1:
            highest = min(len(self.deck), self.max_rounds, self.cards_to_win or self.max_rounds)
            fields["scores"] = [self.scores[seat] / highest for seat in seats]
            fields["turner"] = one_hot(self.turner, seats)
        return fields

    def diagnostics(self):
        facts = {"animals": self.animal_at, "right_place": -1, "age": -1, "moves": -1}
        if self.phase == "guess" and not self.over:
            facts["right_place"] = self._answer()
            animal = self._answer() if self.question == "what" else self.card.animal
            facts["age"], facts["moves"] = self.events - self.shown_at[animal], self.moves[animal]
        return facts


def one_hot(value, options):
    return [option == value for option in options]
