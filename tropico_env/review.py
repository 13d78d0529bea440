"""What `parlour review` says of a Tropico player: what it forgets, or what it chooses to drop."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from parlour import Estimate, GameRecord, Player, registry
from parlour.display import pages
from parlour.engine import BotName
from parlour.evaluation import matches, reviews
from parlour.evaluation.results import in_words
from parlour.evaluation.value_review import ValueReview, figure_with, text_with
from parlour.evaluation.values import review_values
from parlour.kit import Array, compiled, kernel
from parlour.players import PlayerLike, loading, seat_player
from parlour.support import printable
from parlour.support.workers import Workers
from tropico_env import bots
from tropico_env.game import GAME
from tropico_env.memory.measure import memory_report, progress
from tropico_env.memory.report import MemoryReport
from tropico_env.state import DROP

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = (
    "the same counter",
    "another, with as many cards to come",
    "one with 1 more card to come",
    "one with at least 2 more cards to come",
    "the animal on the upturned card",
)
SAME, AS_GOOD, ONE_MORE, MANY_MORE, WANTED_NOW = range(len(KINDS))
GAMES_AT_ONCE = 128  # Few enough for several jobs to share a review of the usual length.


@dataclass(frozen=True)
class DropReview:
    """A player's drops, beside those that `card_counter` would make in the same positions."""

    id: str
    player: str
    games: int
    drops: dict[str, int]  # How many there were of each kind.
    measure: str  # "mean return" in solitaire, and otherwise "win rate".
    score: Estimate
    card_counter: Estimate  # Its score on the same deals, with the same notebook.
    cost: Estimate  # That score less the player's, paired by deal.
    seed: int | None = None
    values: ValueReview | None = None  # How good its own values are, if it has any.

    def __str__(self) -> str:
        rows = [["beside card_counter, it dropped", "drops", "share"]]
        rows += [[kind, f"{self.drops[kind]:,}", f"{s:.1%}"] for kind, s in self._shares.items()]
        scores = {self.player: self.score, "card_counter": self.card_counter, "cost": self.cost}
        lines = [[name, f"{score:.3f}"] for name, score in scores.items()]
        heading = f"{self.player} on {self.id}: {self.games:,} games, seed {self.seed}"
        costs = [["on the same deals", f"{self.measure} (95% interval)"], *lines]
        return text_with(self.values, pages.text((heading,), rows, costs))

    def draw(self) -> "Figure":
        """The share of each kind of drop, and any values, as a Matplotlib figure."""
        figure, top = figure_with(self.values, 8, 3)
        axes = top.subplots()
        bars = axes.barh(list(self._shares), list(self._shares.values()), color="#3a8f7b")
        axes.bar_label(bars, fmt="{:.1%}", padding=3)
        axes.set(xlabel="share of its drops, beside card_counter's", xlim=(0, 1.1))
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.invert_yaxis()
        title = f"{self.player} on {self.id}: its drops cost {self.cost:.2f} of {self.measure}"
        top.suptitle(printable(title), parse_math=False)
        return figure

    @property
    def _shares(self) -> dict[str, float]:
        return {kind: count / sum(self.drops.values()) for kind, count in self.drops.items()}


def review(
    player: PlayerLike,
    *,
    id: str,
    seed: int,
    games: int = 1000,
    opponent: PlayerLike = None,
    jobs: int = 1,
    **settings: Any,
) -> MemoryReport | DropReview:
    """The hook of `parlour review`, which passes on the options that were given."""
    if settings.keys() & {"judge", "records"}:
        raise ValueError("--judge and --records are for Olympics: Tropico's review takes neither")
    checked = registry.settings_for(GAME, id, settings)
    opponents = matches.opponents_of(id, opponent, checked.players)
    if checked.guesses == "player":
        if opponent is not None:
            settings["opponent"] = opponent
        return memory_report(player, id, games, seed=seed, jobs=jobs, **settings)

    loaded = loading.load(player, GAME)
    players = [loaded, *opponents]
    own = seat_player(loaded, GAME, checked).settings
    yardstick = Player(BotName("card_counter"), notebook=own.memory(0))
    with (
        Workers(jobs) as workers,
        reviews.played(GAME, checked, players, games, seed, workers, yardstick) as (match, records),
    ):
        seats = zip(records, itertools.cycle(range(len(players))))
        batches = reviews.in_batches(seats, GAMES_AT_ONCE)
        counts = np.sum(list(workers.map(_drops_in, batches)), axis=0)
        values = review_values(
            GAME,
            checked,
            loaded,
            opponents,
            games=games,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    if counts.sum() == counts[SAME]:
        raise ValueError(
            f"this review cannot judge {match.players[0]}: its judge is card_counter, and in "
            f"{counts.sum():,} drops the two never differed. `parlour match` gives its score"
        )
    assert match.baseline and match.difference
    lead = match.difference
    return DropReview(
        id=id,
        player=match.players[0],
        games=match.games,
        drops=dict(zip(KINDS, counts.tolist(), strict=True)),
        measure=in_words(match.measure),
        score=match.score,
        card_counter=match.baseline.score,
        cost=Estimate(0.0 - lead.mean, 0.0 - lead.high, 0.0 - lead.low),  # Never -0.0.
        seed=seed,
        values=values,
    )


def _drops_in(batch: list[tuple[GameRecord, int]]) -> Array:
    """How many drops of each kind these seats made in these games."""
    counts = np.zeros(len(KINDS), np.int64)
    for record, seat in batch:
        _, states, actions = reviews.moves_of(record, seat)
        compiled(_count_drops)(states, actions, counts)
    return counts


@kernel
def _count_drops(states: Array, actions: Array, counts: Array) -> None:
    for i in range(len(states)):
        state = states[i]
        if state.step != DROP:
            continue
        own, advised = state.animal[actions[i]], state.animal[bots.drop(state, True)]
        more = state.unturned[own] - state.unturned[advised]
        if own == advised:
            counts[SAME] += 1
        elif state.card_up and own == state.card.named:
            counts[WANTED_NOW] += 1
        else:
            counts[min(AS_GOOD + more, MANY_MORE)] += 1
