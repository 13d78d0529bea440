"""What a game is scored by, and which returns it can give."""

import math
from dataclasses import dataclass

from parlour.support import checks

WIN_RATE, MEAN_RETURN = "win_rate", "mean_return"


@dataclass(frozen=True)
class Scoring:
    """How matches, gates, rankings and learning curves judge a game's players."""

    measure: str
    """Either "win_rate" or "mean_return"."""
    least: float = -math.inf
    """The lowest return that a seat can get in a game that nobody forfeits."""
    most: float = math.inf
    """The highest such return."""

    def __post_init__(self) -> None:
        measure = checks.choice("measure", self.measure, [WIN_RATE, MEAN_RETURN])
        object.__setattr__(self, "measure", measure)
        if not self.least < self.most:
            raise ValueError(f"least must be below most, and {self.least} is not below {self.most}")

    @property
    def by_wins(self) -> bool:
        """Whether the score is a win rate, and not a mean return."""
        return self.measure == WIN_RATE

    @property
    def score_bounds(self) -> tuple[float, float]:
        """The lowest and the highest score that a player can have."""
        return (0.0, 1.0) if self.by_wins else (self.least, self.most)
