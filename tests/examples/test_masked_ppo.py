import runpy
import sys
from pathlib import Path

import pytest
import torch
from sb3_contrib import MaskablePPO

import parlour

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)

    def run(game, *arguments):
        monkeypatch.setattr(sys, "argv", ["train", *arguments])
        return runpy.run_path(str(EXAMPLES / f"train_{game}.py"), run_name="__main__")

    return run


# With fewer steps, some seeds of Olympics have yet to win a game.
@pytest.mark.parametrize(
    ("game", "steps", "picture"), [("olympics", "1000000", "slots"), ("tropico", "300000", "kept")]
)
def test_a_short_run_improves_on_its_starting_policy(run, game, steps, picture, capsys):
    task = run(game, "--steps", steps, "--games", "200", "--tensorboard")["TASK"]
    out = Path(f"runs/{game}-1")
    trained = MaskablePPO.load(out / f"{game}.zip")
    start = MaskablePPO("MlpPolicy", parlour.sb3_vec_env(task.id, 1024), seed=0, **task.ppo)
    before, after = (
        parlour.match(task.id, [model, task.opponent], 4000, seed=7).win_rate[0]
        for model in (start, trained)
    )
    assert after.low > before.high
    assert (out / f"{game}-results.txt").read_text() in capsys.readouterr().out
    assert {path.stem for path in out.glob("*.png")} == {f"{game}-curve", f"{game}-{picture}"}
    assert list(out.glob("*/events.out.tfevents.*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "."], "--overwrite"),
        (["--out", "olympics.zip/inside"], "cannot make the folder"),
        (["--seed", "-1"], "--seed must be"),
        (["--steps", "0"], "--steps"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_lost(run, arguments, cause, capsys):
    Path("olympics.zip").write_text("an earlier model")
    with pytest.raises(SystemExit):
        run("olympics", *arguments)
    assert cause in capsys.readouterr().err
    assert Path("olympics.zip").read_text() == "an earlier model"
