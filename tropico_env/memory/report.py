"""What a memory report holds, and how it reads as text and as a picture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from parlour import Estimate
from parlour.extras import need

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Score:
    """Some guesses. `accuracy` is None where they are too few to score."""

    guesses: int
    right: int
    accuracy: Estimate | None


@dataclass(frozen=True)
class Profile:
    """One player's guesses: all of them, and in bins with labels such as "2", "4-7" and "32+"."""

    overall: Score
    by_age: dict[str, Score]
    by_moves: dict[str, Score]


@dataclass(frozen=True)
class MemoryReport:
    """A player's accuracy beside the yardsticks', on the same deals."""

    id: str
    name: str
    games: int
    player: Profile
    chance: float
    swap_blind: Profile
    recent: tuple[Profile, ...]  # By the size of its notebook, from 0.
    ceiling: Profile

    @property
    def tracks(self) -> float | None:
        """The smallest notebook with which `recent` is as accurate, interpolated between sizes."""
        own, *ladder = (_mean(profile.overall) for profile in (self.player, *self.recent))
        if np.isnan([own, *ladder]).any():
            return None
        levels, sizes = np.unique(np.maximum.accumulate(ladder), return_index=True)
        return float(np.interp(own, levels, sizes))

    def __str__(self) -> str:
        columns = [_rows(profile) for profile in (self.player, self.swap_blind, self.ceiling)]
        lines = [
            f"{self.name} on {self.id}: {self.games:,} games, chance {self.chance:.1%}",
            f"{'':12}{'guesses':>9}  {'right (95% interval)':26}{'swap-blind':>10}{'ceiling':>9}",
        ]
        for label, own in columns[0].items():
            right = f"{own.accuracy:.1%}" if own.accuracy else "too few"
            blind, ceiling = (_percent(column[label]) for column in columns[1:])
            lines.append(f"{label:12}{own.guesses:9,}  {right:26}{blind:>10}{ceiling:>9}")
        ladder = (f"{size}: {_percent(p.overall)}" for size, p in enumerate(self.recent))
        lines.append(f"recent, by notebook: {', '.join(ladder)}")
        if self.tracks is not None:
            lines.append(f"As good as tracking {self.tracks:.1f} covers.")
        return "\n".join(lines)

    def draw(self) -> "Figure":
        """Accuracy by age, by moves and overall, as a Matplotlib figure."""
        figure: Figure = need("matplotlib.figure", "draw").Figure((10, 3.8), layout="constrained")
        *panels, ladder = figure.subplots(1, 3, sharey=True, width_ratios=[4, 3, 3])
        meanings = {"by_age": "events since the animal was shown", "by_moves": "its moves since"}
        for axes, (part, meaning) in zip(panels, meanings.items(), strict=True):
            for profile in self.recent:
                axes.plot([*map(_mean, getattr(profile, part).values())], color="0.85", lw=1)
            for profile, style in (self.ceiling, "C2--"), (self.swap_blind, "C1s--"):
                axes.plot([*map(_mean, getattr(profile, part).values())], style, ms=4)
            scores = getattr(self.player, part)
            axes.plot([*map(_mean, scores.values())], "C0o-", ms=4)
            for x, score in enumerate(scores.values()):
                if score.accuracy:
                    axes.vlines(x, score.accuracy.low, score.accuracy.high)
                else:
                    axes.text(x, 0.5, "too few", color="C0", rotation=90, ha="center", va="center")
            ticks = [f"{label}\n{score.guesses}" for label, score in scores.items()]
            axes.set_xticks(range(len(ticks)), ticks, fontsize=8)
            axes.set(xlabel=f"{meaning}, and guesses", xlim=(-0.4, len(ticks) - 0.6))
            axes.axhline(self.chance, color="k", ls=":")

        ladder.axhline(_mean(self.player.overall), color="C0", label="the player")
        ladder.axhline(_mean(self.swap_blind.overall), color="C1", ls="--", label="swap-blind")
        ladder.axhline(_mean(self.ceiling.overall), color="C2", ls="--", label="ceiling")
        ladder.axhline(self.chance, color="k", ls=":", label="chance")
        ladder.plot([_mean(p.overall) for p in self.recent], ".-", color="0.7", label="recent")
        ladder.set(xlabel="all guesses, by recent's notebook", ylim=(-0.02, 1.04))
        ladder.locator_params("x", integer=True)
        panels[0].set_ylabel("guesses right")
        panels[0].yaxis.set_major_formatter("{x:.0%}")
        verdict = "" if self.tracks is None else f": as good as tracking {self.tracks:.1f} covers"
        figure.suptitle(f"{self.name} on {self.id}{verdict}", parse_math=False)
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
        return figure


def _rows(profile: Profile) -> dict[str, Score]:
    ages = {f"age {label}": score for label, score in profile.by_age.items()}
    moves = {f"moves {label}": score for label, score in profile.by_moves.items()}
    return {"all": profile.overall} | ages | moves


def _mean(score: Score) -> float:
    return score.accuracy.mean if score.accuracy else np.nan


def _percent(score: Score) -> str:
    return f"{score.accuracy.mean:.1%}" if score.accuracy else "too few"
