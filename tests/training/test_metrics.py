"""A run's log, and the callback that follows it."""

import time
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import parlour
from parlour.training import loop
from parlour.training.ppo import PPO
from tests.training.runs import SMALL, TINY, checkpoint, table

pytestmark = pytest.mark.usefixtures("no_pictures")

OF_PPO = {"policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"}
OF_PPO |= {"explained_variance", "grad_norm", "learning_rate"}


def train(**keywords):
    return parlour.train("olympics", **{"out": "run", **SMALL, **TINY, **keywords})


def test_each_iteration_has_a_row_which_the_callback_gets_too(monkeypatch):
    monkeypatch.setattr(loop, "CURVE_POINTS", 2)
    rows = []
    run = train(steps=256, callback=rows.append)
    assert rows == table("run/metrics.csv")
    assert [row["steps"] for row in rows] == [64, 128, 192, 256]
    assert set(rows[0]) == OF_PPO | {"steps", "seconds", "episode_return", "episode_length"}
    assert [[row["steps"], row["score"]] for row in rows[1::2]] == [
        point[:2] for point in run.curve
    ]


def test_a_metric_may_come_late_and_have_any_name(monkeypatch):
    def iterate(self, progress, iterate=PPO.iterate):
        late = {'loss, "late"': 7} if progress else {}
        return iterate(self, progress) | late

    monkeypatch.setattr(PPO, "iterate", iterate)
    train()
    assert [row.get('loss, "late"') for row in table("run/metrics.csv")] == [None, 7]


def test_after_a_crash_and_a_resume_each_step_is_logged_once_with_its_own_time(monkeypatch):
    def crashing(self, progress, iterate=PPO.iterate):
        if self.task.iteration == 4:
            raise OSError("the machine failed")
        return iterate(self, progress)

    monkeypatch.setattr(loop, "CURVE_POINTS", 2)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="machine failed"):
        patch.setattr(PPO, "iterate", crashing)
        train(steps=256, tensorboard=True)
    assert len(table("run/metrics.csv")) == 3 and checkpoint("run").progress["steps"] == 128
    with Path("run/metrics.csv").open("a") as file:
        file.write("25")  # A row that was cut off.
    (first_log,) = Path("run/tensorboard").iterdir()
    written, between = first_log.read_bytes(), time.time()

    parlour.train(out="run", resume=True)
    rows = table("run/metrics.csv")
    assert [row["steps"] for row in rows] == [64, 128, 192, 256]
    assert sorted(row["seconds"] for row in rows) == [row["seconds"] for row in rows]
    assert first_log.read_bytes() == written
    log = EventAccumulator("run/tensorboard").Reload()
    points = log.Scalars("entropy")
    assert [point.value for point in points] == pytest.approx([row["entropy"] for row in rows])
    assert [point.wall_time < between for point in points] == [True, True, False, False]
    assert [point.step for point in log.Scalars("win_rate")] == [128, 256]


def test_a_callback_stops_a_run_cleanly_and_it_can_go_on():
    run = train(steps=6400, seeds=2, callback=lambda row: row["steps"] < 128)
    assert (run.finished, run.steps, run.folder) == (False, 128, Path("run/seed-0"))
    assert "stopped after 128 steps" in str(run)
    parlour.match("olympics", [run.agent, "random"], 2, **SMALL)
    with pytest.raises(ValueError, match="has not finished"):
        parlour.match("olympics", ["run", "random"], 2, **SMALL)
    assert parlour.train(out="run", resume=True, steps=128).finished
    with pytest.raises(ValueError, match="callback cannot go with jobs"):
        train(out="other", seeds=2, jobs=2, callback=print)


def test_optuna_prunes_a_run_which_saves_first():
    import optuna

    def objective(trial):
        def report(row):
            trial.report(row["entropy"], row["steps"])
            if trial.should_prune():
                raise optuna.TrialPruned

        return train(steps=6400, callback=report).scores["agent"].mean

    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=0))
    study.optimize(objective, n_trials=1)
    assert study.trials[0].state == optuna.trial.TrialState.PRUNED
    assert checkpoint("run").progress["steps"] == 64
