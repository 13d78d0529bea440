"""Tropico's bot `champion`."""

import subprocess
import sys

import gymnasium as gym
import pytest

import parlour
from parlour.training.experiment import prepare
from tropico_env import champion
from tropico_env.settings import Settings


@pytest.mark.parametrize(
    ("id", "guesses"), [("TropicoNotebook-v0", "player"), ("TropicoDuel-v0", "notebook")]
)
def test_it_is_small_and_beats_the_card_counter(id, guesses):
    assert parlour.match(id, ["champion", "card_counter"], 6000, seed=1).score.low > 0.505
    file = champion.file(Settings(notebook=3, guesses=guesses))
    assert file.stat().st_size < 200_000
    initial = prepare({"id": id, "initial": "champion"}).initial
    assert initial.stored.settings["guesses"] == guesses


def test_it_brings_its_notebook_to_a_table_that_has_none():
    results = [
        parlour.match(id, ["champion", "recent"], 50, seed=1)
        for id in ("Tropico-v0", "TropicoNotebook-v0")
    ]
    assert results[0].score == results[1].score


def test_it_advises_a_seat_whose_rival_has_another_notebook():
    alike, unlike = (parlour.batch("Tropico-v0", 20, seed=0, notebook=n) for n in (3, (3, 5)))
    alike.reset()
    unlike.reset()
    assert (alike.bot_actions("champion") == unlike.bot_actions("champion")).all()


@pytest.mark.parametrize(
    ("opponent", "settings", "named"),
    [
        ("champion", {"players": 3}, "players=3"),
        ("champion", {"cards_to_win": 4}, "cards_to_win=4"),
        ("champion,notebook=4", {}, "notebook=4"),
    ],
)
def test_other_tables_are_refused(opponent, settings, named):
    with pytest.raises(parlour.PlayerError, match=f"TropicoDuel-v0, and not {named}$"):
        gym.make("TropicoNotebook-v0", opponent=opponent, **settings)


def test_without_torch_it_says_what_to_install():
    code = (
        "import sys; sys.modules['torch'] = None; import gymnasium, tropico_env; "
        "gymnasium.make('TropicoDuel-v0', opponent='champion')"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "needs Parlour's 'train' extra" in ended.stderr
