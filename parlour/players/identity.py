"""Knows a player by how it plays, so that an edit to its code cannot pass for the same player.

The player is asked for its move at each step of some random games, and then again. Its *behaviour*
is those moves, a letter each: one text if it made the same moves twice, and otherwise two. A text
has a word for each group of games.
"""

import contextlib
import dataclasses
import string

import numpy as np

from parlour.engine import RANDOM_BOT, Array, Game, Games, Settings
from parlour.players.player import Player, source_of
from parlour.players.runner import Runner
from parlour.players.seated import Seated, seat_player
from parlour.players.source import Source
from parlour.support import PlayerError
from parlour.support.generators import fork_rng

GROUPS = 32
GAMES_IN_A_GROUP = 4  # A player that searches gets one.
STEPS = 48
LETTERS = string.digits + string.ascii_letters + "+?"  # For each action, and for a failure.
ROUNDING = 0.002  # The share of its moves that another processor's rounding may change.
SURPRISE = 4.0  # Standard errors. Chance alone goes beyond that about once in 100,000 times.


def identify(player: Player, game: Game, settings: Settings) -> Source:
    """Return a loaded player's source, with its behaviour unless its file already says all."""
    source = source_of(player)
    seated = seat_player(player, game, settings)
    is_agent_file = seated.agent is not None and bool(seated.agent.sha256 and source.sha256)
    has_code = bool(source.options.keys() & {"loader", "network"})
    if source.player == RANDOM_BOT or (is_agent_file and not has_code):
        return source
    with fork_rng(seed=0):
        texts = list({_moves(seated, game, together=True) for _ in range(2)})
        if len(texts) > 1:
            # One draw may decide all the moves of a call, and the groups must be independent.
            texts = [_moves(seated, game, together=False) for _ in range(2)]
    return dataclasses.replace(source, behaviour=texts)


def change_in_play(then: Source, now: Source) -> str | None:
    """Say how a player's moves have changed. Return None if they have not, or nothing can tell."""
    if not (then.behaviour and now.behaviour):
        return None
    texts = [then.behaviour[0], then.behaviour[-1], now.behaviour[0], now.behaviour[-1]]
    if len({tuple(map(len, text.split(" "))) for text in texts}) > 1:
        return "the game no longer gives the positions on which it was tried, so its rules changed"
    old, old_again, new, new_again = (np.array(list(text)) for text in texts)
    moves = np.count_nonzero(old != " ")
    if len(then.behaviour) == len(now.behaviour) == 1:
        changed = np.count_nonzero(old != new)
        if changed > ROUNDING * moves:
            return f"it now makes another move in {changed:,} of {moves:,} fixed positions"
    elif _draw_differently([old, old_again], [new, new_again], groups=np.cumsum(old == " ")):
        return f"it now draws its moves with other chances, in {moves:,} fixed positions"
    return None


def _draw_differently(old: list[Array], new: list[Array], groups: Array) -> bool:
    """Each has answered twice. With the same chances, any two answers would agree as often."""
    old_with_itself = np.equal(*old).astype(np.float64)
    new_with_itself = np.equal(*new).astype(np.float64)
    old_with_new = np.mean([one == other for one in old for other in new], axis=0)
    other_moves = _surprise(old_with_itself + new_with_itself - 2 * old_with_new, groups)
    other_spread = abs(_surprise(old_with_itself - new_with_itself, groups))
    return max(other_moves, other_spread) > SURPRISE


def _surprise(values: Array, groups: Array) -> float:
    """Return by how many standard errors the sum of these values exceeds 0."""
    sums = np.bincount(groups, values)
    return float(sums.sum() / np.linalg.norm(sums)) if sums.any() else 0.0


def _moves(seated: Seated, game: Game, together: bool) -> str:
    size = 1 if seated.is_slow else GAMES_IN_A_GROUP
    runner = Runner(Games(game, seated.settings, GROUPS * size))
    group_of = runner.games.everyone // size
    calls = np.zeros_like(group_of) if together else group_of
    words = [""] * GROUPS
    turn = runner.reset(seed=0)
    for _ in range(STEPS):
        has_choice = np.count_nonzero(turn.mask, axis=1) > 1
        asked = ~turn.done if seated.has_memory else has_choice
        answers = np.full(len(asked), len(LETTERS) - 1)
        for call in np.unique(calls[asked]):
            which = np.flatnonzero(asked & (calls == call))
            with contextlib.suppress(PlayerError):  # Its own games may never lead here.
                answers[which] = runner.answers(seated, which).clip(-1, len(LETTERS) - 1)
        for group, answer in zip(group_of[has_choice], answers[has_choice], strict=True):
            words[group] += LETTERS[answer]
        turn = runner.step(runner.bot_actions(RANDOM_BOT))
    runner.close()
    return " ".join(words)
