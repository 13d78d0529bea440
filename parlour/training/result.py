"""What a finished run found."""

from dataclasses import dataclass, field
from pathlib import Path

from parlour.agents import Agent
from parlour.display import pages
from parlour.engine.scoring import WIN_RATE
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.results import score_format, with_interval
from parlour.players import Player
from parlour.support import seeds


@dataclass(frozen=True)
class Diagnosis:
    """What went wrong in a run, as far as its agent, its scores and its metrics show.

    Attributes:
        kind: One of "collapsed", "impossible_values", "hardly_moved" and "no_better_than_random".
        summary: The same in words.
        evidence: What was measured.
        cure: What is likeliest to help.
    """

    kind: str
    summary: str
    evidence: str
    cure: str


@dataclass(frozen=True)
class Run:
    """A finished run. Printing it gives the final table.

    Attributes:
        agent: The trained `Agent`. With several seeds it is a player that names their folder.
        folder: Where the run is kept.
        scores: The score of "agent", of each seed and of the bots.
        opponents: The names of those that they played against.
        games: How many games each score is from.
        curve: Rows of the steps, and the score's mean, low and high.
        steps: How many it trained for, which is `--steps` rounded up to a whole rollout.
        cpu_seconds: The time spent learning, without the evaluations.
        measure: What the scores are: "win_rate" or "mean_return".
        finished: False if a callback stopped it early. It can then be resumed.
        diagnoses: A `Diagnosis` for "agent", or for each seed, that did not learn as it should. It
            is empty if nothing was found, or if the run was stopped early.
    """

    agent: Agent | Player
    folder: Path
    scores: dict[str, Estimate]
    opponents: tuple[str, ...]
    games: int
    curve: list[list[float]]
    steps: int
    cpu_seconds: float
    measure: str
    finished: bool = True
    diagnoses: dict[str, Diagnosis] = field(default_factory=dict)

    def __str__(self) -> str:
        measure = "wins" if self.measure == WIN_RATE else "return"
        spec = score_format(self.measure)
        rows = [["player", measure, "95% interval"]]
        rows += [[name, *with_interval(score, spec)] for name, score in self.scores.items()]
        against = f" against {', '.join(dict.fromkeys(self.opponents))}" if self.opponents else ""
        heading = f"{self.games:,} games each{against}, with seed {seeds.EVALUATION}"
        ending = f"It learned for {self.cpu_seconds:,.0f} CPU seconds, and is in {self.folder}"
        if not self.finished:
            ending += f". It was stopped after {self.steps:,} steps"
        findings = [_in_words(name, found) for name, found in self.diagnoses.items()]
        return pages.text((heading,), rows, (ending,), *findings)


def _in_words(name: str, diagnosis: Diagnosis) -> tuple[str, ...]:
    subject = "This run" if name == "agent" else name.capitalize()
    return (
        f"{subject} went wrong: {diagnosis.summary}.",
        f"Evidence: {diagnosis.evidence}",
        f"Likeliest cure: {diagnosis.cure}",
    )
