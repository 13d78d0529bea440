"""The kit and its conformance suite, as the author of a game meets them."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from parlour import kit, registry, testing
from parlour.engine import Games
from parlour.testing import check_game
from tests.interfaces.drivers import IDS, OLYMPICS, TROPICO, over

TESTS = Path(__file__).parent
PIG, KUHN = "tests.pig:Pig-v0", "examples.kuhn_poker:Kuhn-v0"


@over("id", sorted({*IDS, PIG, KUHN}))
def test_every_id_passes(id):
    check_game(id, games=4)


@pytest.mark.parametrize(
    ("id", "settings"),
    [(OLYMPICS, {"players": 3, "view": "history"}), (TROPICO, {"notebook": (2, None)})],
)
def test_other_settings_pass(id, settings):
    check_game(id, games=2, **settings)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("range", r"field 'pot' is [2-6] for seat 0 at move 2, outside \[0, 1\]"),
        ("nan", "field 'pot' is nan"),
        ("overrun", "writes past the layout's end"),
        ("empty", "the mask is empty: seat 0 has no legal action at move 2"),
        ("dead_chance", "the mask is empty: chance has"),
        ("wide", r"the actions \[0, 1, 2\] at move 0, but the action space is 0 to 1"),
        ("batch", r"the hidden_state at step \d+ depends on the batch size"),
        ("unseeded", "differs between two runs with one seed"),
        ("endless", "not over after 500 moves"),
        ("seat", "step gives move 1 to seat 2"),
        ("bot", r"the bot 'steady' plays 2 where \[0, 1\] are legal"),
    ],
)
def test_a_planted_fault_is_named(fault, message):
    with pytest.raises(AssertionError, match=f"^{PIG}: .*{message}"):
        check_game(PIG, games=8, max_moves=500, fault=fault)


def run(folder, *words, typed=""):
    # With -P the current folder is not on the path, as for the installed command.
    command = [sys.executable, "-P", *words]
    return subprocess.run(command, cwd=folder, input=typed, capture_output=True, text=True)


def test_an_outside_game_is_matched_recorded_replayed_and_played(tmp_path):
    shutil.copy(TESTS / "pig.py", tmp_path)

    def parlour(line, typed=""):
        return run(tmp_path, "-m", "parlour", *line.split(), typed=typed)

    matched = parlour("match pig:Pig-v0 steady random --games 200 --record g.jsonl --at-least 55%")
    assert matched.returncode == 0, matched.stderr
    unknown = parlour("replay g.jsonl")
    assert unknown.returncode == 2 and "--import" in unknown.stderr
    assert "won the game" in parlour("replay g.jsonl --import pig").stdout
    drawn = parlour("replay g.jsonl --import pig --gif g.gif")
    assert drawn.returncode == 2 and "pig has no picture" in drawn.stderr
    played = parlour("play pig:Pig-v0 --seed 1 --record mine.jsonl", typed="1\n" * 200)
    assert played.returncode == 0 and "is recorded in mine.jsonl" in played.stdout


@kit.kernel
def keep_the_cards(state, key):
    pass


@kit.kernel
def swap_with_the_spare_card(state, key):
    """It draws both cards equally often, yet its result tells which card was there."""
    if kit.below(key, 2):
        state.card[1 - state.seat] = 3 - state.card[0] - state.card[1]


@kit.kernel
def redeal_the_movers_card(state, key):
    state.card[state.seat] = 3 - state.card[0] - state.card[1]


@pytest.mark.parametrize(
    ("redeal", "message"),
    [
        (keep_the_cards, "redeal depends on what seat . has not seen"),
        (swap_with_the_spare_card, "redeal depends on what seat . has not seen"),
        (redeal_the_movers_card, "redeal changes the observation of the seat to move"),
    ],
)
def test_a_faulty_redeal_is_named(redeal, message):
    game, settings = registry.configure_id(KUHN, {})
    game = dataclasses.replace(game, redeal=redeal)
    with pytest.raises(AssertionError, match=message):
        testing._check_redeal(Games(game, settings, 4))


def test_a_game_that_outlasts_its_longest_is_named(monkeypatch):
    monkeypatch.setattr(registry.game_of(KUHN).settings, "longest_game", 2)
    with pytest.raises(AssertionError, match="a game has 3 moves, past longest_game"):
        check_game(KUHN)
