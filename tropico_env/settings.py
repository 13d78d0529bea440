"""The settings of Mémo Tropico."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from parlour import kit
from parlour.kit import MAX_PLAYERS, Array, checks
from tropico_env import deck

MAX_COVERS = 32
NO_NOTEBOOK = -1
PILES = "animals", "covers", "order"


@dataclass(frozen=True)
class Settings(kit.Settings):
    """The settings of one table.

    Args:
        players: From 1, which is solitaire, to 6.
        covers: How many places, animals and covers there are, from 2 to 32.
        colours: Cover `i` has colour `i % colours`.
        deck: Copies per animal of each kind of card, or a list of up to 4,096 cards, each
            `(kind, animal, first_colour, second_colour)`.
        cards_to_win: The score that wins at once, or None.
        max_rounds: How many cards are turned before time is up, up to 30,000.
        notebook: How many covers a seat tracks, or None if it must remember for itself. Where
            every seat is played, it may be a sequence with one value for each.
        picks: Who picks the covers that a card moves or lifts: "player" or "random".
        show_guesses: Whether a guess shows its counter.
        reward: "win" pays the outcome, and "guess" pays each guess. Solitaire has only "guess".
        guesses: Who guesses: "player", or "notebook" for the table to guess from the notebook.
        question: "where" asks for an animal's place, and "what" for the animal on a place.
        feints: The chance that a swap of places leaves its counters where they were.
        mistakes: The chance that a lift shows another animal than the true one.
        study: "all" opens the game by showing the counters together, and "each" shows one a step.
    """

    covers: int = 9
    colours: int = 3
    deck: Any = field(default_factory=deck.RULEBOOK.copy)
    cards_to_win: int | None = 5
    max_rounds: int = 200
    notebook: int | tuple[int | None, ...] | None = None
    picks: str = "player"
    show_guesses: bool = True
    reward: str | None = None
    guesses: str = "player"
    question: str = "where"
    feints: float = 0.0
    mistakes: float = 0.0
    study: str = "all"

    def __post_init__(self) -> None:
        players = checks.integer("players", self.players, 1, MAX_PLAYERS)
        covers = checks.integer("covers", self.covers, 2, MAX_COVERS)
        colours = checks.integer(f"colours (with {covers} covers)", self.colours, 1, covers)
        rewards = ["win", "guess"] if players > 1 else ["guess"]
        reward = rewards[0] if self.reward is None else self.reward
        self.keep(players=players, covers=covers, colours=colours)
        self.keep(
            deck=deck.checked(self.deck, covers, colours),
            cards_to_win=checks.integer_or_none("cards_to_win", self.cards_to_win, 1),
            max_rounds=checks.integer("max_rounds", self.max_rounds, 1, 30_000),
            notebook=self._checked_notebook(),
            picks=checks.choice("picks", self.picks, ["player", "random"]),
            show_guesses=checks.flag("show_guesses", self.show_guesses),
            reward=checks.choice(f"reward (with players={players})", reward, rewards),
            guesses=checks.choice("guesses", self.guesses, ["player", "notebook"]),
            question=checks.choice("question", self.question, ["where", "what"]),
            feints=checks.number("feints", self.feints, 0, 1),
            mistakes=checks.number("mistakes", self.mistakes, 0, 1),
            study=checks.choice("study", self.study, ["all", "each"]),
        )
        blind_solitaire = players == 1 and self.memory(0) == NO_NOTEBOOK and not self.show_guesses
        twist = self._first_changed("question", "feints", "mistakes")
        if twist and not blind_solitaire:
            raise ValueError(
                f"{twist} needs players=1, notebook=None and show_guesses=False, not "
                f"players={players}, notebook={self.notebook} and show_guesses={self.show_guesses}"
            )
        notebooks = {self.memory(seat) for seat in range(players)}
        if self.study == "each" and notebooks != {NO_NOTEBOOK}:
            raise ValueError(
                f"study='each' needs notebook=None in every seat, not notebook={self.notebook}"
            )
        if self.guesses == "notebook" and NO_NOTEBOOK in notebooks:
            raise ValueError(
                f"guesses='notebook' needs a notebook of 0 to {covers} entries in every seat, "
                f"not notebook={self.notebook}"
            )

    def _checked_notebook(self) -> object:
        def one(size: object) -> int | None:
            return checks.integer_or_none("notebook", size, 0, self.covers)

        if not checks.is_sequence(self.notebook):
            return one(self.notebook)
        if len(self.notebook) != self.players:
            raise ValueError(
                f"notebook must be one value, or one for each of the {self.players} seats, "
                f"not {checks.shown(self.notebook)}"
            )
        return tuple(map(one, self.notebook))

    @property
    def memory_task(self) -> str:
        """The first setting that goes beyond the rulebook, and so rules notebooks out, if any."""
        return self._first_changed("question", "feints", "mistakes", "study")

    def _first_changed(self, *names: str) -> str:
        """The first of these settings that is not at its default, as it is written, or ""."""
        for name in names:
            if (value := getattr(self, name)) != getattr(Settings, name):
                return f"{name}={value!r}"
        return ""

    @cached_property
    def cards(self) -> tuple[tuple[str, int, int, int], ...]:
        """The deck, card by card."""
        return deck.cards(self.deck, self.covers, self.colours)

    @property
    def top_score(self) -> int:
        """The most cards that a seat can win."""
        return min(len(self.cards), self.max_rounds, self.cards_to_win or self.max_rounds)

    @property
    def longest_game(self) -> int:
        # A seat takes an event in with at most one move for each cover that the event touches.
        study = self.players * self.covers
        card_action = 2 + 2 * self.players
        guesses = self.players * (1 + self.players)
        return study + self.max_rounds * (card_action + guesses)

    @property
    def without_stakes(self) -> bool:
        return self.reward == "win"

    @property
    def actions(self) -> int:
        return self.covers + 1

    @property
    def pass_action(self) -> int:
        return self.covers

    @property
    def piles(self) -> tuple[int, ...]:
        return self.covers, self.covers, len(self.cards)

    def memory(self, seat: int) -> int:
        size = self.notebook[seat] if isinstance(self.notebook, tuple) else self.notebook
        return NO_NOTEBOOK if size is None else size

    def read_deal(self, deal: object) -> Array:
        wanted = f"deal must be a dict with the keys {', '.join(PILES)}"
        if not isinstance(deal, Mapping):
            raise TypeError(f"{wanted}, not {checks.shown(deal)}")
        if set(deal) != set(PILES):
            raise ValueError(f"{wanted}, not {checks.shown(list(deal))}")
        piles = zip(PILES, self.piles, strict=True)
        return np.hstack([checks.permutation(f"deal[{k!r}]", deal[k], n) for k, n in piles])

    def write_deal(self, piles: Array) -> object:
        parts = np.split(piles, [self.covers, 2 * self.covers])
        return {name: part.tolist() for name, part in zip(PILES, parts, strict=True)}
