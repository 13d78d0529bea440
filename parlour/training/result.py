"""What a finished run found."""

from dataclasses import dataclass
from pathlib import Path

from parlour.display import pages
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.results import with_interval
from parlour.players import Player
from parlour.support import seeds


@dataclass(frozen=True)
class Run:
    """A finished run. Printing it gives the final table.

    Attributes:
        agent: The trained player. With several seeds it names the folder, which a match takes.
        folder: Where the run is kept.
        scores: The win rate, or in solitaire the mean return, of "agent", each seed and the bots.
        opponents: The names of those that they played against.
        games: How many games each score is from.
        curve: Rows of the steps, and the score's mean, low and high.
        steps: How many it trained for, which is `--steps` rounded up to a whole rollout.
        cpu_seconds: The time spent learning, without the evaluations.
    """

    agent: Player
    folder: Path
    scores: dict[str, Estimate]
    opponents: tuple[str, ...]
    games: int
    curve: list[list[float]]
    steps: int
    cpu_seconds: float

    def __str__(self) -> str:
        measure, spec = ("wins", ".2%") if self.opponents else ("return", "+.3f")
        rows = [["player", measure, "95% interval"]]
        rows += [[name, *with_interval(score, spec)] for name, score in self.scores.items()]
        against = f" against {', '.join(dict.fromkeys(self.opponents))}" if self.opponents else ""
        heading = f"{self.games:,} games each{against}, with seed {seeds.EVALUATION}"
        ending = f"It learned for {self.cpu_seconds:,.0f} CPU seconds, and is in {self.folder}"
        return pages.text((heading,), rows, (ending,))
