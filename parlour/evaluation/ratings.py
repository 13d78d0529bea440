"""Elo ratings from the matches of a cross table, by the Bradley-Terry model."""

import math
from collections.abc import Mapping

import numpy as np

from parlour.engine import Array
from parlour.evaluation.intervals import IMAGINARY, Estimate, around

ELO = 400 / math.log(10)  # Points to a unit of log odds.
FOLDS = 256


def by_fold(first: int, shares: Array) -> Array:
    """The deals of each fold, and a player's share of their wins. Deal n is in fold n % 256.

    The matches of a table play the same deals, so their luck is linked. The folds show by how much.
    """
    folds = (first + np.arange(len(shares))) % FOLDS
    return np.stack([np.bincount(folds, minlength=FOLDS), np.bincount(folds, shares, FOLDS)])


def ratings(matches: Mapping[tuple[int, int], Array], players: int, seats: int) -> list[Estimate]:
    """Ratings that average 0. In match (a, b), player a has one seat and b has all the others."""
    design = np.zeros((len(matches), players))
    for row, (one, other) in zip(design, matches, strict=True):
        row[one], row[other] = 1, -1
    deals, shares = np.stack(list(matches.values()), axis=1)  # Each by match and fold.

    # About four imaginary, even deals for each player keep one that never wins at a finite rating.
    imaginary = IMAGINARY * players / len(matches)
    counts = deals.sum(1) + imaginary
    rates = (shares.sum(1) + imaginary / seats) / counts
    strengths, inverse = _fit(design, counts, rates, handicap=math.log(seats - 1))

    # The sandwich estimate, which holds even where the model does not fit.
    surprises = design.T @ (shares - rates[:, None] * deals)  # Player, fold.
    spread = surprises @ surprises.T + imaginary / 4 * design.T @ design
    errors = ELO * np.sqrt(np.diag(inverse @ spread @ inverse))
    pairs = zip((ELO * strengths).tolist(), errors.tolist(), strict=True)
    return [around(mean, error, int(np.count_nonzero(deals.sum(0)))) for mean, error in pairs]


def _fit(design: Array, counts: Array, rates: Array, handicap: float) -> tuple[Array, Array]:
    """Logistic regression by Newton's method: the strengths, and the information's inverse."""
    players = design.shape[1]
    strengths = np.zeros(players)
    for _ in range(200):
        expected = 1 / (1 + np.exp(handicap - design @ strengths))
        information = design.T * (counts * expected * (1 - expected)) @ design
        # Only differences count. Adding a constant to invert, and removing it, keeps the mean at 0.
        inverse = np.linalg.inv(information + 1 / players) - 1 / players
        step = inverse @ (design.T @ (counts * (rates - expected)))
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return strengths, inverse
