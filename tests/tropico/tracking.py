"""The exact number of right guesses to expect on TropicoTrack-v0, apart from the compiled game.

There is one colour and every card is a lift, so places do not matter. A position is how many cards
are to come for each animal in the notebook (`known`), and for each other animal (`unknown`).
`python -m tests.tropico.tracking` prints the figures for the id's own size.
"""

import functools
from collections import Counter
from statistics import fmean


def best(values, counts, wanted):
    return max(values)


def card_counter(values, counts, wanted):
    return values[min(range(len(counts)), key=lambda entry: (entry == wanted, counts[entry]))]


def at_random(values, counts, wanted):
    return fmean(values)


def right_guesses(dropping, covers=9, notebook=3, copies=6):
    """`dropping` is given the value of dropping each entry, its cards to come, and which entry is
    the card's animal, if any. It returns the value of its choice."""

    @functools.cache
    def round_start(known, unknown):
        left, total = sum(known) + sum(unknown), 0.0
        for count, animals, others in kinds(known):
            if count:
                total += count * animals / left * lift(others, unknown, count - 1, True)
        for count, animals, others in kinds(unknown):
            if count:
                total += count * animals / left * lift(known, others, count - 1, False)
        return total

    # From here on the card's animal is in neither tuple. `wanted` is its count.
    def lift(known, unknown, wanted, noted):
        total = notebook * guess(known, unknown, wanted, noted)  # An entry is lifted: no drop.
        if not noted:
            total += drop_with_wanted(known, unknown, wanted)
        for count, animals, others in kinds(unknown):
            entries = plus(known, count)
            if noted:
                total += animals * drop_with_wanted(entries, others, wanted)
            else:
                values = [guess(rest, plus(others, c), wanted, False) for c, rest in each(entries)]
                total += animals * dropping(values, entries, None)
        return total / covers

    def drop_with_wanted(known, unknown, wanted):
        values = [guess(rest, plus(unknown, c), wanted, True) for c, rest in each(known)]
        values.append(guess(known, unknown, wanted, False))
        return dropping(values, (*known, wanted), len(known))

    def guess(known, unknown, wanted, noted):
        if noted:
            return 1 + round_start(plus(known, wanted), unknown)
        return blind_guess(known, plus(unknown, wanted))

    @functools.cache
    def blind_guess(known, unknown):
        total = 1.0  # One of the unknown places is right. Each is shown if it is guessed.
        for count, animals, others in kinds(unknown):
            entries = plus(known, count)
            values = [round_start(rest, plus(others, c)) for c, rest in each(entries)]
            total += animals * dropping(values, entries, None)
        return total / len(unknown)

    return round_start((copies,) * notebook, (copies,) * (covers - notebook))


@functools.cache
def plus(counts, count):
    return tuple(sorted((*counts, count)))


@functools.cache
def each(counts):
    """Each count, with the others."""
    return [(count, counts[:i] + counts[i + 1 :]) for i, count in enumerate(counts)]


@functools.cache
def kinds(counts):
    """Each distinct count, with how many animals have it, and the others."""
    animals = Counter(counts)
    return [(count, animals[count], others) for count, others in dict(each(counts)).items()]


def as_return(right, covers=9, rounds=54):
    return right - (rounds - right) / (covers - 1)


if __name__ == "__main__":
    for dropping in best, card_counter, at_random:
        right = right_guesses(dropping)
        print(f"{dropping.__name__}: {right:.4f} right guesses, a return of {as_return(right):.4f}")
