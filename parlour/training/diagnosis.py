"""Says why a run did not learn, whatever its learner. benchmarks/README.md has how well it does."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from parlour.agents import Agent
from parlour.engine import RANDOM_BOT, Array, Scoring
from parlour.evaluation.intervals import Estimate, unpaired
from parlour.evaluation.results import score_format
from parlour.players import Player
from parlour.support import seeds
from parlour.support.generators import fork_rng, seed_everything
from parlour.training import algorithms
from parlour.training.experiment import Experiment
from parlour.training.metrics import EPISODE_RETURN, Row
from parlour.training.readings import Reading, reading_of
from parlour.training.result import Diagnosis

# These are shares of the way from random's score to the best bot's.
LAGGING = 0.75
FAILING = 0.25  # Good policies grow sharp too, so a low entropy counts only below this.

SHARP, EVEN = 0.4, 0.85  # Entropies, as shares of the most possible.
FLATTENED = 0.3  # A rise in the share of positions that get one and the same value.
FEW_CHANGES = 0.25  # The share of positions in which its move is no longer that of the start.

OWN_GAMES = 32  # Its values are judged in games of its own, since it never learned any others.
SLACK = 0.25  # A value may overshoot by this share of the returns' range...
MANY_OUTSIDE = 0.1  # ...and this share of its values may lie even further out.


@dataclass(frozen=True)
class Evidence:
    """What is known of one seed at its end."""

    scoring: Scoring
    score: Estimate
    bots: Mapping[str, Estimate]
    start: Reading | None  # A checkpoint from before 0.4 has none.
    end: Reading
    values: Array  # At each choice in some games of its own. Empty if it has no critic.
    rows: Sequence[Row]  # Those of metrics.csv.
    options: Sequence[str]  # The names of its learner's.


def gather(
    experiment: Experiment,
    agent: Agent,
    scores: Mapping[str, Estimate],
    start: Reading | None,
    rows: Sequence[Row],
) -> Evidence:
    """`scores` are those of "agent" and of the bots."""
    witness = _Witness(agent)
    with fork_rng():
        seed_everything(0)
        experiment.score(Player(witness, **agent.perception), OWN_GAMES, seeds.CURVE)
    return Evidence(
        scoring=experiment.scoring,
        score=scores["agent"],
        bots={name: score for name, score in scores.items() if name != "agent"},
        start=start,
        end=reading_of(agent),
        values=np.array(witness.values),
        rows=rows,
        options=algorithms.option_names(experiment.learner),
    )


class _Witness:
    """It plays as its agent does, and notes the agent's value wherever there is a choice."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.values: list[float] = []

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        prediction = self.agent.evaluate(observations, masks, ids, starts)
        if prediction.values is not None:
            self.values += prediction.values[np.count_nonzero(masks, axis=1) > 1].tolist()
        return np.asarray(prediction.probabilities.argmax(1))


def diagnose(evidence: Evidence) -> Diagnosis | None:
    """Return the first finding that holds. One that names a cause comes before a mere symptom."""
    findings = [
        ("collapsed", "the policy collapsed", _collapse),
        ("impossible_values", "its values lie outside the possible returns", _impossible_values),
        ("hardly_moved", "it hardly moved", _standstill),
        ("no_better_than_random", "it ended no better than random", _no_gain),
    ]
    for kind, summary, sign_in in findings:
        if sign := sign_in(evidence):
            facts = [sign, _standing(evidence), _training_returns(evidence.rows)]
            return Diagnosis(kind, summary, " ".join(filter(None, facts)), _cure(kind, evidence))
    return None


def _collapse(evidence: Evidence) -> str | None:
    """Steps that are too long saturate a policy, or kill the units that tell positions apart."""
    start, end = evidence.start, evidence.end
    was_sharp = start is not None and _is_sharp(start)
    if _is_sharp(end) and not was_sharp and _fails(evidence):
        return _entropies(evidence)
    same_before = start.same_values if start else 0.0
    # A master of its game may expect the same everywhere, and only a bot can show that it is none.
    is_poor = _lags(evidence) if _best_bot(evidence) else _fails(evidence)
    if end.same_values - same_before > FLATTENED and is_poor:
        return f"It gives {end.same_values:.0%} of some sample positions one and the same value."
    return None


def _impossible_values(evidence: Evidence) -> str | None:
    """A value is a return from here on, perhaps discounted, so it may always be near 0."""
    least, most, values = evidence.scoring.least, evidence.scoring.most, evidence.values
    slack = SLACK * (most - least)
    if not (len(values) and math.isfinite(slack)):
        return None
    is_possible = (min(least, 0) - slack <= values) & (values <= max(most, 0) + slack)
    if (share := 1 - is_possible.mean()) <= MANY_OUTSIDE:
        return None
    return (
        f"A return lies from {least:.3g} to {most:.3g}, but in its own games its values run from "
        f"{values.min():.3g} to {values.max():.3g}, and {share:.0%} of them are far outside."
    )


def _standstill(evidence: Evidence) -> str | None:
    start, end = evidence.start, evidence.end
    if not _lags(evidence):
        return None
    if end.entropy is not None and end.entropy > EVEN:
        return _entropies(evidence)
    if start and end.moves and len(start.moves) == len(end.moves):
        changed = np.not_equal(start.moves, end.moves).mean()
        if changed < FEW_CHANGES:
            return f"In {1 - changed:.0%} of some sample positions it moves as it did at the start."
    return None


def _no_gain(evidence: Evidence) -> str | None:
    random = evidence.bots[RANDOM_BOT]
    if _is_better(evidence.score, random) or not _lags(evidence):
        return None
    return "The evaluation cannot show that it beats random's score."


def _lags(evidence: Evidence) -> bool:
    """Where no bot beats random, the goal is the highest possible score."""
    best = _best_bot(evidence)
    _, highest = evidence.scoring.score_bounds
    return _falls_short(evidence, LAGGING, evidence.bots[best].mean if best else highest)


def _fails(evidence: Evidence) -> bool:
    """Where no bot shows what is within reach, any gain on random may be all that there is."""
    if best := _best_bot(evidence):
        return _falls_short(evidence, FAILING, evidence.bots[best].mean)
    return _lags(evidence) and not _is_better(evidence.score, evidence.bots[RANDOM_BOT])


def _falls_short(evidence: Evidence, share: float, goal: float) -> bool:
    """Say whether it has surely come less than this share of the way from random to the goal."""
    random = evidence.bots[RANDOM_BOT].mean
    return evidence.score.high < random + share * (goal - random)


def _best_bot(evidence: Evidence) -> str | None:
    bots = evidence.bots
    best = max(bots, key=lambda name: bots[name].mean)
    return best if _is_better(bots[best], bots[RANDOM_BOT]) else None


def _is_better(one: Estimate, other: Estimate) -> bool:
    return unpaired(one, other).low > 0


def _is_sharp(reading: Reading) -> bool:
    return reading.entropy is not None and reading.entropy < SHARP


def _entropies(evidence: Evidence) -> str:
    start = evidence.start
    before = f", and began at {start.entropy:.0%}" if start and start.entropy is not None else ""
    return f"Its policy's entropy is {evidence.end.entropy:.0%} of the most possible{before}."


def _standing(evidence: Evidence) -> str:
    spec = score_format(evidence.scoring.measure)
    names = filter(None, [RANDOM_BOT, _best_bot(evidence)])
    others = " and ".join(f"{name} {evidence.bots[name].mean:{spec}}" for name in names)
    return f"It scores {evidence.score.mean:{spec}}, beside {others}."


def _training_returns(rows: Sequence[Row]) -> str | None:
    """Where these rose and the score did not, the saved agent may not be the one that played."""
    returns = [row[EPISODE_RETURN] for row in rows if EPISODE_RETURN in row]
    if not (quarter := len(returns) // 4):
        return None
    first, last = fmean(returns[:quarter]), fmean(returns[-quarter:])
    return f"Its training games returned {first:.2f} in the first quarter, {last:.2f} in the last."


def _cure(kind: str, evidence: Evidence) -> str:
    """It names no flag that the learner lacks."""
    rate = "--learning-rate" if "learning_rate" in evidence.options else "the size of its updates"
    cures = {
        "collapsed": f"Lower {rate}, to a tenth at first.",
        "impossible_values": (
            f"Lower {rate}. In a learner of your own, check that the targets stop at a game's end, "
            "count only legal actions and are in the game's units."
        ),
        "hardly_moved": f"Raise {rate}, or train longer with --steps.",
        "no_better_than_random": (
            "Train longer with --steps, or start with an easier game or opponent. In a learner of "
            "your own, check the sign of the loss, and that agent() gives what it trained."
        ),
    }
    return cures[kind]
