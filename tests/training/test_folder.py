"""Nothing that a run learned is lost, and nothing of the user's."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
from parlour.training import loop
from parlour.training.ppo import PPO
from tests.agents.test_agents import MINE, TRAINED
from tests.training.runs import DATA, SMALL, TINY, checkpoint, contents, same, table, weights

pytestmark = pytest.mark.usefixtures("no_pictures")


def train(**keywords):
    return parlour.train("olympics", **{"out": "run", **SMALL, **TINY, **keywords})


def edit_options(folder, **changes):
    file = Path(folder, "run.json")
    run = json.loads(file.read_bytes())
    file.write_text(json.dumps(run | {"options": run["options"] | changes}))


def spoil_a_gradient(learner):
    learner.network.score.weight.register_hook(lambda gradient: gradient * torch.nan)


def spoil_the_weights(learner):
    learner.network.value.weight.data *= torch.nan


def spoil_the_optimiser(learner):
    learner.optimizer.state[learner.network.value.bias]["exp_avg_sq"] += torch.nan


@pytest.mark.parametrize("spoil", [spoil_a_gradient, spoil_the_weights, spoil_the_optimiser])
def test_a_run_that_diverges_keeps_its_last_sound_files(spoil, monkeypatch):
    def iterate(self, progress, iterate=PPO.iterate):
        metrics = iterate(self, progress)
        if self.task.iteration == (1 if spoil is spoil_a_gradient else 2):
            spoil(self)
        return metrics

    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    monkeypatch.setattr(PPO, "iterate", iterate)
    with pytest.raises(
        parlour.DivergedError, match=r"learning-rate.*checkpoint of step 64 is kept"
    ):
        train(steps=10**6)
    arrays = [*weights("run").values(), *checkpoint("run").arrays.values()]
    assert all(np.isfinite(array).all() for array in arrays)


@pytest.mark.parametrize("seeds", [1, 2])
def test_overwrite_keeps_the_old_run_whole_until_the_new_one_has_saved(seeds, monkeypatch):
    shutil.copytree(TRAINED / "seeds", "run")
    Path("run/seed-1/best.npz").write_text("mine")
    Path("run/agent.npz").write_text("mine too") if seeds > 1 else None
    before, savez, calls = contents("run"), np.savez, []

    def filling(file, **arrays):
        calls.append(file)
        if len(calls) > 1:  # The checkpoint fits, and the agent does not.
            raise OSError(28, "No space left on device")
        savez(file, **arrays)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"space.*agent\.npz"):
        patch.setattr(np, "savez", filling)
        train(overwrite=True, seeds=seeds)
    assert contents("run") == before

    run = train(overwrite=True, seeds=seeds)
    after = contents("run")
    kept = {file for file in before if after.get(file) == before[file]}
    assert {file.name for file in kept} == (
        {"best.npz", "agent.npz"} if seeds > 1 else {"best.npz"}
    )
    assert Path("run/seed-0").exists() == (seeds > 1)
    first = "run/seed-0" if seeds > 1 else "run"
    assert run.finished and len(table(f"{first}/metrics.csv")) == 2
    assert same(weights(first), weights(train(out="fresh").folder))


def test_a_resumed_run_spares_a_file_of_the_users_that_has_a_new_name_of_ours():
    shutil.copytree(TRAINED / "stopped", "run")
    Path("run/metrics.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"metrics\.csv is not of a run"):
        parlour.train(out="run", resume=True)


def test_one_command_starts_a_run_and_then_goes_on_with_it():
    train(out="jobs/run", resume=True, gamma=0.9, steps=6400, callback=lambda row: False)
    train(out="jobs/run", resume=True, gamma=0.9)
    assert [row["steps"] for row in table("jobs/run/metrics.csv")] == [64, 128]
    with pytest.raises(ValueError, match="holds no run"):
        parlour.train(out="new", resume=True)


def test_a_run_is_not_cut_to_less_than_a_seed_has_learned():
    train(seeds=2, steps=6400, callback=lambda row: row["steps"] < 192)
    parlour.train(out="run", resume=True, steps=64)
    assert [checkpoint(f"run/seed-{seed}").progress["steps"] for seed in range(2)] == [192, 192]
    assert json.loads(Path("run/run.json").read_bytes())["options"]["steps"] == 192

    shutil.copy("run/seed-0/agent.npz", "run/seed-1")
    with pytest.raises(ValueError, match=r"seed-1/agent\.npz is not the agent that its run saved"):
        parlour.match("olympics", ["run", "random"], 20, **SMALL)


def test_a_run_whose_weights_were_cleared_away_keeps_its_results():
    shutil.copytree(TRAINED / "ppo", "run", ignore=shutil.ignore_patterns("*.npz"))
    with pytest.raises(FileExistsError, match="holds a run"):
        train()


def test_a_lost_seed_is_trained_again_by_resuming():
    train(seeds=2)
    before = weights("run/seed-1")
    shutil.rmtree("run/seed-1")
    parlour.train(out="run", resume=True)
    assert same(before, weights("run/seed-1"))
    assert len(parlour.match("olympics", ["run", "random"], 20, **SMALL).seeds) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("run/checkpoint.npz").unlink(), r"checkpoint\.npz is missing"),
        (lambda: shutil.copy("run/agent.npz", "run/checkpoint.npz"), "is an agent's file"),
        (lambda: edit_options("run", learning_rate=0.1), r"run\.json says learning_rate=0.1"),
        (lambda: edit_options("run", seed=3), r"run\.json says seed=3, but .*checkpoint\.npz"),
        (lambda: shutil.copy(TRAINED / "ppo/agent.npz", "run"), r"agent\.npz is not from the run"),
        (lambda: shutil.copy(TRAINED / "ppo/checkpoint.npz", "run"), "was trained with"),
    ],
)
def test_a_folder_whose_parts_disagree_is_refused_and_left_alone(damage, message):
    train(steps=1)
    damage()
    before = contents("run")
    with pytest.raises(ValueError, match=message):
        parlour.train(out="run", resume=True, steps=200)
    assert contents("run") == before


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("id", "trap:Olympics-v0", "trap:Olympics-v0"),
        ("network", "trap:Net", "--network trap:Net"),
        ("algorithm", "trap:DQN", "--algorithm trap:DQN"),
        ("opponent", "trap:policy", "--opponent trap:policy"),
        ("opponent", "run.json,loader=trap:load", "--opponent run.json,loader=trap:load"),
        ("opponent", "rival", "--opponent rival"),
        ("initial", "a.npz,network=trap:Net", "--initial a.npz,network=trap:Net"),
    ],
)
def test_resuming_imports_nothing_that_only_the_folder_names(option, value, words, monkeypatch):
    Path("run").mkdir()
    Path("rival").mkdir()
    shutil.copy(DATA / "release-0.2.0/plain.zip", "rival")
    run = json.loads((TRAINED / "stopped/run.json").read_bytes())
    Path("run/run.json").write_text(json.dumps(run | {"steps_done": 0}))
    edit_options("run", **{option: value})
    Path("trap.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    with pytest.raises(ValueError, match=f"run: parlour train {words} --resume --out run"):
        parlour.train(out="run", resume=True)
    assert not Path("sprung").exists()


def test_an_opponent_whose_code_has_changed_is_not_the_same_run(monkeypatch):
    def write(body):
        Path("mine.py").write_text(f"{MINE}\ndef policy(observations, masks):\n    return {body}")
        sys.modules.pop("mine", None)

    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("masks.argmax(1)")
    train(opponent="mine:policy", steps=1)
    write("masks.cumsum(1).argmax(1)")
    with pytest.raises(ValueError, match="opponent mine:policy has changed"):
        train(opponent="mine:policy", resume=True)
    write("masks.argmax(axis=1)  # The first.")
    assert train(opponent="mine:policy", resume=True).finished
    sys.modules.pop("mine")
