"""A conformance suite for anyone's game. It needs no test runner, and nothing beyond the core."""

import contextlib
import json
import pickle
import random
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env

from parlour import registry
from parlour.engine import (
    CHANCE,
    RANDOM_BOT,
    Array,
    BotName,
    Game,
    Games,
    Settings,
    bits,
    compiled,
    offsets,
)
from parlour.interfaces.batch import batch
from parlour.interfaces.positions import OVER, Position, Tree
from parlour.players import Player, Runner, Watcher, seating
from parlour.players.seated import chance, check_bot
from parlour.records.files import read_records, recording
from parlour.records.recorder import Recorder
from parlour.support import ForfeitWarning, checks

__all__ = ["check_game"]

_STEPS = 30  # For the checks that need not play a game to its end.
_TWINS = 8  # Of each game, in the check that a redeal forgets what was hidden.


def check_game(id: str, *, games: int = 32, max_moves: int = 100_000, **settings: Any) -> None:
    """Play a game at random, and raise an AssertionError that names the first fault found.

    Args:
        id: A registered id. With `"module:Name-v0"`, the module is imported first.
        games: How many games are checked at every move.
        max_moves: A game that lasts longer counts as one that never ends.
        **settings: The game's. Check each set of settings that you care about.
    """
    game, checked = registry.configure_id(id, settings, ["games", "max_moves"])
    max_moves = checks.integer("max_moves", max_moves, 1)
    played = Games(game, checked, games)
    try:
        _check_deals(checked)
        _check_every_move(played, max_moves)
        _check_independence(id, settings)
        _check_bots(id, game, checked, settings)
        _check_redeal(played)
        _check_records(game, checked)
        _check_gymnasium(id, checked, settings)
    except AssertionError as fault:
        raise AssertionError(f"{id}: {fault}") from fault.__cause__


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


@contextlib.contextmanager
def _errors_of(part: str) -> Iterator[None]:
    """Report any error as a fault of this part of the game."""
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{part} failed with {type(error).__name__}: {error}") from error


def _play_out(games: Games, watch: Watcher) -> Runner:
    """With every seat played as chance is: at random."""
    players = [chance(games.settings)] * games.settings.players
    runner = Runner(games, seating.rotated(players), watch=watch)
    games.seed(0)
    runner.deal_again(games.everyone, games.blank_turn())
    return runner


def _check_deals(settings: Settings) -> None:
    _require(0 <= settings.pass_action < settings.actions, "pass_action is not one of the actions")
    piles = np.array([card for size in settings.piles for card in range(size)[::-1]], np.int16)
    with _errors_of("read_deal(write_deal(piles)), through JSON,"):
        again = settings.read_deal(json.loads(json.dumps(settings.write_deal(piles))))
    _require(np.array_equal(again, piles), "read_deal does not undo write_deal")


def _check_every_move(games: Games, max_moves: int) -> None:
    """Chance's moves too, each before it is made, since compiled code checks nothing."""
    moves = 0

    @contextlib.contextmanager
    def watch(games: Games, which: Array) -> Iterator[None]:
        nonlocal moves
        _check_positions(games, which, moves)
        _check_legal_actions(games, which, moves)
        _require(moves < max_moves, f"a game is not over after {max_moves:,} moves")
        yield
        moves += 1
        seats = games.states["seat"][which]
        known = ((seats >= 0) & (seats < games.settings.players)) | (seats == CHANCE)
        _require(known.all(), f"step gives move {moves} to seat {seats[known.argmin()]}")

    start = games.game.box(games.settings)["players"].tolist()
    _require(start == [games.settings.players], "box must give one state, with `players` set")
    _play_out(games, watch)
    longest = games.episodes["moves"][:, :CHANCE].sum(1).max()
    stated = games.settings.longest_game
    _require(stated is None or longest <= stated, f"a game has {longest} moves, past longest_game")
    _check_positions(games, games.everyone, moves)
    _check_views(games)


def _check_legal_actions(games: Games, which: Array, move: int) -> None:
    for i in which.tolist():
        seat, legal = games.states["seat"][i], int(games.episodes["legal"][i])
        who = "chance" if seat == CHANCE else f"seat {seat}"
        _require(legal, f"the mask is empty: {who} has no legal action at move {move}")
        _require(
            legal > 0 and (seat == CHANCE or legal >> games.actions == 0),
            f"legal gives {who} the actions {bits.listed(legal)} at move {move}, "
            f"but the action space is 0 to {games.actions - 1}",
        )


def _check_positions(games: Games, which: Array, move: int) -> None:
    game, settings, layout = games.game, games.settings, games.layout
    at = offsets(layout)[0]
    for seat in range(settings.players):
        # With room to spare, so that a write past the end is seen and harms nothing.
        out = np.zeros((len(which), 2 * layout.size + 256), np.float32)
        for i, row in zip(which, out, strict=True):
            compiled(game.observe)(games.states[i], seat, row, at)
        where = f"for seat {seat} at move {move}"
        _require(not out[:, layout.size :].any(), f"observe writes past the layout's end {where}")
        fields = layout.split(out[:, : layout.size])
        for name, values in reversed(fields.items()):  # A part comes before its whole.
            if len(bad := values[~_in_range(values)]):
                raise AssertionError(f"the field {name!r} is {bad[0]:g} {where}, outside [0, 1]")
    with _errors_of("hidden_state"):
        hidden = game.hidden_state(settings, games.states.take(which))
    _require(
        hidden.dtype == np.float32 and hidden.ndim == 2 and len(hidden) == len(which),
        f"hidden_state must give a float32 row for each game, not {hidden.dtype} {hidden.shape}",
    )
    _require(_in_range(hidden).all(), f"hidden_state is outside [0, 1] at move {move}")
    rewards = games.states["rewards"][which]
    _require(np.isfinite(rewards).all(), f"a reward is not finite at move {move}")
    if move < _STEPS and move % 5 == 0:
        _check_views(games)


def _in_range(values: Array) -> Array:
    return (values >= 0) & (values <= 1)


def _check_views(games: Games) -> None:
    if games.states["seat"][0] == CHANCE and not games.states["over"][0]:
        return  # Nobody is shown a game while chance is to move.
    for viewer in None, *range(games.settings.players):
        with _errors_of("text"):
            text = games.game.text(games.settings, games.state(0), viewer)
        _require(isinstance(text, str), f"text must give a string, not {checks.shown(text)}")
    if games.game.picture and games.states["over"][0]:
        # Without the drawing libraries there is no picture to check.
        with _errors_of("picture"), contextlib.suppress(ImportError):
            picture = games.game.picture(games.settings, games.state(0), None)
            if picture.dtype != np.uint8 or picture.shape[2:] != (3,):
                raise TypeError(f"it gave {picture.dtype} {picture.shape}, and not RGB in uint8")


def _check_independence(id: str, settings: dict[str, Any]) -> None:
    """The first game of a seed is the same in every run, whatever else is in the batch."""

    def course(size: int, pickled: bool = False) -> Iterator[dict[str, Array]]:
        games = batch(id, size, **settings)
        turn = games.reset(0)
        for _ in range(_STEPS):
            seen = {"observation": turn.observation, "mask": turn.mask, "reward": turn.rewards}
            yield seen | {"hidden_state": games.hidden_state()}
            games = pickle.loads(pickle.dumps(games)) if pickled else games
            turn = games.step(games.bot_actions(RANDOM_BOT))

    for other, fault in (
        (course(1), "differs between two runs with one seed; take chance from the deal or CHANCE"),
        (course(9), "depends on the batch size"),
        (course(1, pickled=True), "differs in a pickled copy"),
    ):
        for step, (one, two) in enumerate(zip(course(1), other, strict=True)):
            for part in one:
                same = np.array_equal(one[part][0], two[part][0])
                _require(same, f"the {part} at step {step} {fault}")


def _check_bots(id: str, game: Game, settings: Settings, keywords: dict[str, Any]) -> None:
    for name, bot in game.bots.items():
        try:
            check_bot(bot, settings, range(settings.players))
        except ValueError:
            continue  # It says that these settings are not for it.
        player = Player(BotName(name), budget=bot.budget and min(bot.budget, 10))
        games = batch(id, 4, **keywords)
        turn = games.reset(0)
        who = f"the bot {name!r}"
        for step in range(_STEPS):
            with _errors_of(who):
                actions = games.bot_actions(player)
                alone = games.select([3]).bot_actions(player)
            for action, mask in zip(actions.tolist(), turn.mask, strict=True):
                legal = np.flatnonzero(mask).tolist()
                _require(action in legal, f"{who} plays {action} where {legal} are legal")
            _require(alone[0] == actions[3], f"{who} depends on the batch at step {step}")
            turn = games.step(actions)


def _check_redeal(games: Games) -> None:
    if games.game.redeal is not None:
        _check_redeal_keeps_what_is_seen(games)
        _check_redeal_forgets_what_is_hidden(Tree(games.game, games.settings), len(games))


def _check_redeal_keeps_what_is_seen(games: Games) -> None:
    """For the seat to move alone, since a redeal changes the other seats' private cards."""
    runner = Runner(games)
    runner.reset()
    for step in range(_STEPS):
        before = runner.current()
        games.redeal(step)
        after = runner.current()
        for part in "seat", "observation", "mask":
            same = np.array_equal(getattr(before, part), getattr(after, part))
            _require(same, f"redeal changes the {part} of the seat to move at step {step}")
        runner.step(runner.bot_actions(RANDOM_BOT))


def _check_redeal_forgets_what_is_hidden(tree: Tree, games: int) -> None:
    """One key must redeal alike all the games that the seat to move cannot tell apart.

    A search could otherwise learn of the true cards from its copies.
    """
    generator = random.Random(0)
    for _ in range(games * _TWINS):
        key = generator.getrandbits(63)
        for move, (one, twin) in enumerate(_twin_games(tree, generator)):
            seat = one.seat
            if not one.is_decision or one.recollections[seat] != twin.recollections[seat]:
                continue
            redealt = np.concatenate([tree.redeal(each, seat, key) for each in (one, twin)])
            first, second = tree.game.hidden_state(tree.settings, redealt)
            _require(
                np.array_equal(first, second),
                f"redeal depends on what seat {seat} has not seen at move {move}: with one key, "
                "it gives two results in two games that look the same to that seat",
            )


def _twin_games(tree: Tree, generator: random.Random) -> Iterator[tuple[Position, Position]]:
    """Two random games side by side, which differ by two cards of the deal or by one move."""
    piles = [generator.sample(range(size), size) for size in tree.settings.piles]
    one = tree.dealt([card for pile in piles for card in pile])
    differing_move = None
    if any(piles) and generator.random() < 0.5:
        pile = generator.choice([pile for pile in piles if pile])
        here, there = generator.choices(range(len(pile)), k=2)
        pile[here], pile[there] = pile[there], pile[here]
    else:
        differing_move = int(generator.expovariate(0.3))  # Early, since many games are short.
    twin = tree.dealt([card for pile in piles for card in pile])

    for move in range(_STEPS):
        if one.seat == OVER or (one.seat, one.legal) != (twin.seat, twin.legal):
            return
        yield one, twin
        action = generator.choice(one.legal)
        one = tree.after(one, action)
        twin = tree.after(twin, generator.choice(twin.legal) if move == differing_move else action)


def _check_records(game: Game, settings: Settings) -> None:
    games = Games(game, settings, 4)
    recorder = Recorder(len(games))
    runner = _play_out(games, recorder)
    with tempfile.TemporaryDirectory() as folder, _errors_of("recording games and reading them"):
        path = Path(folder, "games.jsonl")
        with recording(path) as writer:
            writer.write(recorder.take(runner))
        for record in read_records(path):
            record.batch(len(record.actions))


def _check_gymnasium(id: str, settings: Settings, keywords: dict[str, Any]) -> None:
    if len(set(map(settings.memory, range(settings.players)))) > 1:
        return  # Such settings are only for the interfaces that play every seat.
    with _errors_of("Gymnasium's check_env"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ForfeitWarning)  # It steps without the mask.
        env = gymnasium.make(registry.full_id(id), opponent=RANDOM_BOT, **keywords)
        check_env(env.unwrapped, skip_render_check=True)
