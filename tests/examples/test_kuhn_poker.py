import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import parlour

KUHN = "examples.kuhn_poker:Kuhn-v0"


@pytest.mark.parametrize(
    ("players", "chips"), [(["nash", "nash"], -1 / 18), (["nash", "always_bet"], 1 / 9)]
)
def test_the_first_seats_mean_return(players, chips):
    games = parlour.batch(KUHN, 200_000, autoreset=False)
    turn, total = games.reset(0), 0.0
    while not turn.done.all():
        first, second = map(games.bot_actions, players)
        turn = games.step(first * (turn.seat == 0) + second * (turn.seat == 1))
        total += turn.rewards[:, 0].mean()
    assert total == pytest.approx(chips, abs=0.012)  # About four standard errors.


@pytest.mark.slow
def test_it_runs_when_copied_alone(tmp_path):
    script = shutil.copy(Path(__file__).parents[2] / "examples/kuhn_poker.py", tmp_path)
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "expects -0.0556 chips" in done.stdout and "against random: 0.4583" in done.stdout
