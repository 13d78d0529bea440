"""What a memory report holds, and how it reads as text and as a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parlour import Estimate
from parlour.display import pages
from parlour.evaluation.value_review import ValueReview, figure_with, text_with
from parlour.support import printable

COLOURS = {"swap-blind": "C1", "touched": "C4", "believer": "C5", "ceiling": "C2"}


@dataclass(frozen=True)
class Score:
    """Some `guesses`, and how many were `right`. `accuracy` is None if they are too few."""

    guesses: int
    right: int
    accuracy: Estimate | None


@dataclass(frozen=True)
class Profile:
    """A player's guesses `overall`, `by_age` and `by_moves`, with keys such as "2" and "4-7"."""

    overall: Score
    by_age: dict[str, Score]
    by_moves: dict[str, Score]


@dataclass(frozen=True)
class MemoryReport:
    """A player's accuracy beside the yardsticks', on the same deals."""

    id: str  # What was played...
    name: str  # ...by whom...
    games: int  # ...and how often.
    player: Profile  # Its own guesses.
    chance: float  # The accuracy of blind guessing.
    swap_blind: Profile  # A tracker that ignores swaps.
    recent: tuple[Profile, ...]  # By the size of its notebook, from 0, where notebooks are allowed.
    ceiling: Profile | None  # The exact filter. With feints, it takes up to 7 covers.
    touched: Profile | None = None  # A tracker that knows only which places a swap has touched.
    believer: Profile | None = None  # With feints or mistakes: one that believes every event.
    seed: int | None = None  # Of the deals. Reports that earlier releases stored lack some fields.
    values: ValueReview | None = None  # How good its own values are, if it has any.

    @property
    def tracks(self) -> float | None:
        """The smallest notebook with which `recent` is as accurate, interpolated between sizes.

        It restates the overall accuracy, and does not say that the player follows any swap.
        """
        own, *ladder = (_mean(profile.overall) for profile in (self.player, *self.recent))
        if not ladder or np.isnan([own, *ladder]).any():
            return None
        levels, sizes = np.unique(np.maximum.accumulate(ladder), return_index=True)
        return float(np.interp(own, levels, sizes))

    def __str__(self) -> str:
        yardsticks = {name: _rows(profile) for name, profile in self._yardsticks().items()}
        rows = [["", "guesses", "right (95% interval)", *yardsticks]]
        for label, own in _rows(self.player).items():
            right = f"{own.accuracy:.1%}" if own.accuracy else "too few"
            others = [_percent(scores[label]) for scores in yardsticks.values()]
            rows.append([label, f"{own.guesses:,}", right, *others])
        played = f"{self.games:,} games, seed {self.seed}, chance {self.chance:.1%}"
        lines = []
        if ladder := [f"{size}: {_percent(p.overall)}" for size, p in enumerate(self.recent)]:
            lines.append(f"recent, by notebook: {', '.join(ladder)}")
        if self.tracks is not None:
            lines.append(f"As good as tracking {self.tracks:.1f} covers.")
            lines.append("That compares totals. The rows by moves show whether it follows swaps.")
        heading = f"{self._title()}: {played}"
        return text_with(self.values, pages.text((heading,), rows, tuple(lines)))

    def draw(self) -> Any:
        """Accuracy by age, by moves and overall, and any values, as a Matplotlib figure."""
        figure, top = figure_with(self.values, 10, 3.8)
        *panels, ladder = top.subplots(1, 3, sharey=True, width_ratios=[4, 3, 3])
        meanings = {"by_age": "events since the animal was shown", "by_moves": "its moves since"}
        for axes, (part, meaning) in zip(panels, meanings.items(), strict=True):
            for profile in self.recent:
                axes.plot([*map(_mean, getattr(profile, part).values())], color="0.85", lw=1)
            for name, profile in self._yardsticks().items():
                means = [*map(_mean, getattr(profile, part).values())]
                axes.plot(means, ".--", color=COLOURS[name])
            scores = getattr(self.player, part)
            axes.plot([*map(_mean, scores.values())], "C0o-", ms=4)
            for x, score in enumerate(scores.values()):
                if score.accuracy:
                    axes.vlines(x, score.accuracy.low, score.accuracy.high)
                else:
                    axes.text(x, 0.5, "too few", color="C0", rotation=90, ha="center", va="center")
            ticks = [f"{label}\n({score.guesses:,})" for label, score in scores.items()]
            axes.set_xticks(range(len(ticks)), ticks, fontsize=7)
            axes.set_xlabel(f"{meaning}\n(number of guesses)")
            axes.set(xlim=(-0.4, len(ticks) - 0.6))
            axes.axhline(self.chance, color="k", ls=":")

        ladder.axhline(_mean(self.player.overall), color="C0", label="the player")
        for name, profile in self._yardsticks().items():
            ladder.axhline(_mean(profile.overall), color=COLOURS[name], ls="--", label=name)
        ladder.axhline(self.chance, color="k", ls=":", label="chance")
        if self.recent:
            ladder.plot([_mean(p.overall) for p in self.recent], ".-", color="0.7", label="recent")
        label = "all guesses, by recent's notebook" if self.recent else "all guesses"
        sizes = range(0, len(self.recent), 1 + len(self.recent) // 12)
        ladder.set(xlabel=label, xticks=sizes, ylim=(-0.02, 1.04))
        panels[0].set_ylabel("guesses right")
        panels[0].yaxis.set_major_formatter("{x:.0%}")
        top.suptitle(self._title(), parse_math=False)
        top.legend(loc="outside lower center", ncols=7, frameon=False)
        return figure

    def _title(self) -> str:
        return printable(f"{self.name} on {self.id}")

    def _yardsticks(self) -> dict[str, Profile]:
        profiles = self.swap_blind, self.touched, self.believer, self.ceiling
        return {name: profile for name, profile in zip(COLOURS, profiles, strict=True) if profile}


def _rows(profile: Profile) -> dict[str, Score]:
    ages = {f"age {label}": score for label, score in profile.by_age.items()}
    moves = {f"moves {label}": score for label, score in profile.by_moves.items()}
    return {"all": profile.overall} | ages | moves


def _mean(score: Score) -> float:
    return score.accuracy.mean if score.accuracy else np.nan


def _percent(score: Score) -> str:
    return f"{score.accuracy.mean:.1%}" if score.accuracy else "too few"
