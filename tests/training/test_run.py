"""`parlour train`, as a user runs it."""

import json
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
from parlour import cli, registry
from parlour.agents import agent_file
from parlour.support import files
from parlour.training.ppo import PPO
from tests.training.runs import DATA, SMALL, TINY, Plain, checkpoint, contents, curve, same, weights

RELEASED = DATA / "release-0.2.0"
registry.full_id("olympics"), registry.full_id("tropico")  # These register the games' ids.
IDS = [id for id in registry._ids() if id.startswith(("Olympics", "Tropico"))]
FLAGS = "--steps", "128", "--n-envs", "8", "--games", "20"


class Optimist(Plain):
    """Its critic starts far from any return."""

    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits, values + 20


class Reservoir(Plain):
    """Some of its weights are not drawn by torch."""

    def __init__(self, settings, layout):
        super().__init__(settings, layout)
        self.net[0].bias.data += np.random.random() + random.random()


def test_the_command_leaves_a_folder_that_plays_as_its_table_says(capsys):
    assert cli.main(["train", "olympics", *FLAGS]) == 0
    run = Path("runs/olympics-1")
    names = {"agent.npz", "checkpoint.npz", "run.json", "curve.csv", "curve.png", "metrics.csv"}
    assert {file.name for file in run.iterdir()} == names
    scores = json.loads((run / "run.json").read_text())["win_rate"]
    assert list(scores) == ["agent", "proportional", "random"]
    assert f"{scores['agent']['high']:.2%}" in capsys.readouterr().out
    for player in run, run / "agent.npz", run / "checkpoint.npz":
        assert (
            vars(parlour.match("olympics", [player, "proportional"], 20).score) == scores["agent"]
        )
    with pytest.raises(parlour.PlayerError, match="trained for advanced=False"):
        parlour.match("OlympicsAdvanced-v0", [run, "random"], 2)


@pytest.mark.parametrize("id", [*IDS, "examples.custom_game:Dare-v0"])
def test_every_id_trains(id, no_pictures):
    short = {"max_rounds": 3} if id.startswith("Tropico") else {}
    run = parlour.train(id, steps=1, n_envs=64, games=1, **short)
    assert run.curve[0][0] > 0 and np.isfinite(run.scores["agent"].mean)


def test_a_setting_may_change_the_seats_of_an_id(no_pictures):
    run = parlour.train("TropicoTrack-v0", players=2, opponent="recent", **TINY)
    assert run.opponents == ("recent",)


def test_a_users_network_learns_whatever_its_critic_expects(no_pictures):
    options = {"steps": 100_000, "n_envs": 256, "batch_size": 256, "games": 1000}
    run = parlour.train("olympics", network=Optimist, cards=13, slots=3, **options)
    assert run.scores["agent"].low > run.scores["random"].high + 0.1
    critic = agent_file.read(run.folder / "agent.npz").details["critic"]
    assert -21.2 < critic["offset"] < -20.4  # So it starts by expecting to lose.


def test_a_seed_fixes_a_run_and_leaves_the_callers_random_numbers_alone(no_pictures):
    def generators():
        return pickle.dumps(
            [torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()]
        )

    def trained(seed):
        torch.rand(1), np.random.random(), random.random()  # Each run finds them in a new state.
        before = generators()
        run = parlour.train("olympics", network=Reservoir, seed=seed, **TINY)
        parlour.match("olympics", [parlour.Player(run.folder, network=Reservoir), "random"], 2)
        assert generators() == before
        return weights(run.folder)

    a, b, c = map(trained, (1, 1, 2))
    assert same(a, b) and not same(a, c)


def test_nothing_but_the_seed_and_the_options_of_learning_decides_the_weights(no_pictures):
    def trained(**keywords):
        return weights(parlour.train("olympics", network=Reservoir, **TINY | keywords).folder)

    def drawing(row):
        torch.rand(1), np.random.random(), random.random()

    alone, found = trained(), []
    threads = [threading.Thread(target=lambda: found.append(trained())) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    found.append(trained(games=200, callback=drawing))
    with torch.no_grad(), torch.autocast("cpu"):
        found.append(trained())
    assert [same(alone, each) for each in found] == [True] * 4


def test_a_game_with_stakes_is_scored_by_its_return(no_pictures):
    run = parlour.train("examples.kuhn_poker:Kuhn-v0", **TINY | {"games": 400})
    assert run.measure == "mean_return" and "return" in str(run) and "%," not in str(run)
    assert run.scores["nash"].mean > run.scores["always_bet"].mean
    assert (run.folder / "curve.csv").read_text().startswith("steps,mean_return,")


def test_a_pool_and_a_list_of_seats_are_opponents_and_resume(no_pictures):
    pool = parlour.Pool(["random", ["proportional", "random"]], [1, 3])
    parlour.train("olympics", algorithm="ppo", players=3, opponent=pool, out="run", **TINY)
    assert parlour.train(out="run", resume=True, steps=192).curve[-1][0] == 192
    with pytest.raises(ValueError, match="opponent"):
        parlour.train(out="run", resume=True, opponent=parlour.Pool(pool.players, [1, 1]))


@pytest.mark.parametrize(
    ("id", "file"),
    [
        ("olympics", "olympics-run"),
        ("TropicoNotebook-v0", "tropico-run/tropico.zip"),
        ("TropicoShuffleEasy-v0", "memory-agents/lstm.npz"),
    ],
)
def test_a_released_model_is_a_starting_point(id, file, no_pictures):
    settings = {"covers": 3} if "npz" in file else {}
    options = TINY | {"learning_rate": 1e-9, "games": 200}
    run = parlour.train(id, initial=RELEASED / file, **options, **settings)
    rivals = list(run.opponents)
    before = parlour.match(id, [RELEASED / file, *rivals], 200, **settings).score
    assert run.scores["agent"].mean == pytest.approx(before.mean, abs=0.011)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["olympics", "--network", "per-place"], "network"),
        (["olympics", "--network", "os:sep"], "torch module's class"),
        (["olympics", "--network", "nowhere:Net"], "cannot import"),
        (["olympics", "--opponent", "recent"], "a bot of olympics"),
        (["olympics", "--initial", "random"], "--initial takes"),
        (["tropico", "--temperature", "1"], "--temperature does not apply"),
        (["olympics", "--gamma", "2"], "--gamma"),
        (["olympics", "--device", "abacus"], "cannot use --device"),
        (["olympics", "--n-envs", "1M", "--n-steps", "1M"], "limit of 4 GiB"),
        (["olympics", "--opponent", "self", "--opponent", "random"], "one of a pool"),
        (["tropico", "--width", "8"], "takes no width"),
        (["TropicoBlind-v0", "--opponent", "self"], "solitaire"),
        (["--resume"], "no run"),
        ([], "name the game"),
    ],
)
def test_bad_options_are_named_before_any_folder_is_made(flags, message, capsys):
    assert cli.main(["train", *flags]) == 2
    assert message in capsys.readouterr().err and not list(Path().iterdir())


def test_a_games_misspelt_hyperparameter_is_named(monkeypatch):
    training = type(registry.game_of("olympics").training)
    monkeypatch.setattr(training, "hyperparameters", lambda *_: {"step": 5})
    with pytest.raises(TypeError, match=r"hyperparameter 'step' \(did you mean 'steps'"):
        parlour.train("olympics")


def test_a_network_of_the_wrong_shape_or_size_is_named():
    class Flat(Optimist):
        def forward(self, observations):
            return self.net(observations)

    class Huge(Optimist):
        def forward(self, observations):
            return torch.empty(1 << 50)

    for network, message in (Flat, "must return logits"), (Huge, "does not fit in memory"):
        with pytest.raises(ValueError, match=message):
            parlour.train("olympics", network=network)


def test_a_run_is_not_replaced_changed_or_shared(no_pictures):
    shutil.copy(RELEASED / "olympics-run/olympics.zip", "rival.zip")
    rival = {"opponent": "rival.zip"}
    parlour.train("olympics", **rival, initial="rival.zip", out="run", **TINY)
    Path("run/seed-notes.txt").write_text("mine")
    before = contents("run")
    for options, message in [
        ({"id": "olympics"}, "holds a run"),
        ({"id": "olympics", "overwrite": True, "initial": "run"}, "own inputs"),
        ({"resume": True, "gamma": 0.5}, "gamma=1.0, not 0.5"),
        ({"resume": True, "slots": 5}, "slots=8, not 5"),
        ({"resume": True, "seed": 1}, "seed=0, not 1"),
        ({"resume": True, "opponent": "self"}, "opponent was rival.zip"),
        ({"resume": True, "initial": "run"}, "initial was rival.zip"),
    ]:
        with pytest.raises((ValueError, FileExistsError), match=message):
            parlour.train(out="run", **rival | options)
    with files.locked("run"), pytest.raises(FileExistsError, match="another run"):
        parlour.train(out="run", resume=True)
    with Path("rival.zip").open("ab") as file:
        file.write(b"changed")
    with pytest.raises(ValueError, match="counts by its content"):
        parlour.train(out="run", resume=True, **rival)
    assert contents("run") == before

    parlour.train("olympics", out="run", overwrite=True, **TINY | {"steps": 1})
    assert len(curve("run")) == 1 and Path("run/seed-notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("curve.csv", "mine", "not of a run of parlour train"),
        ("metrics.csv", "mine", "not of a run of parlour train"),
        ("run.json", "[]", "not of a run of parlour train"),
        ("run.json", "{", r"cannot read run.run\.json"),
        ("run.json", '{"format": 3, "options": {}}', "a newer Parlour wrote it"),
    ],
)
def test_not_even_overwrite_replaces_anothers_file(name, content, message):
    Path("run").mkdir()
    Path("run", name).write_text(content)
    with pytest.raises((ValueError, FileExistsError), match=message):
        parlour.train("olympics", out="run", overwrite=True, **TINY)
    assert contents("run") == {Path("run", name): content.encode()}


def test_resuming_restores_the_weights_and_the_optimiser(no_pictures):
    parlour.train("tropico", out="run", **TINY)
    before = checkpoint("run")
    parlour.train(out="run", resume=True)
    again = checkpoint("run")
    assert (again.state, again.progress) == (before.state, before.progress)
    assert same(before.arrays, again.arrays) and '"momentum"' in json.dumps(before.state)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(number, monkeypatch):
    def interrupted(self, progress, iterate=PPO.iterate):
        if self.task.iteration == 2:
            signal.raise_signal(number)
        return iterate(self, progress)

    monkeypatch.setattr(PPO, "iterate", interrupted)
    with pytest.raises(KeyboardInterrupt, match="--resume --out run"):
        parlour.train("olympics", out="run", n_envs=8, **SMALL)
    assert checkpoint("run").progress["steps"] == 128


def test_several_seeds_give_one_curve_and_one_player(no_pictures):
    run = parlour.train("olympics", seed=4, seeds=2, out="run", **TINY)
    assert list(run.scores)[:3] == ["agent", "seed 4", "seed 5"]
    each = [curve(f"run/seed-{seed}") for seed in (4, 5)]
    np.testing.assert_allclose(np.array(curve("run"))[:, 1], np.mean(each, 0)[:, 1])
    alone = parlour.train("olympics", seed=5, **TINY)
    assert same(weights(alone.folder), weights("run/seed-5"))


@pytest.mark.slow
def test_jobs_save_at_sigterm_and_resume():
    command = [sys.executable, "-m", "parlour", "train", "--out", "run"]
    process = subprocess.Popen(
        [*command, "olympics", "--seeds", "2", "--jobs", "2", "--games", "20"]
    )
    while len(list(Path().glob("run/*/agent.npz"))) < 2 and process.poll() is None:
        time.sleep(0.1)
    process.terminate()
    assert process.wait(60) == 130
    with pytest.raises(ValueError, match="has not finished"):
        parlour.match("olympics", ["run", "random"], 20)
    subprocess.run([*command, "--resume", "--steps", "300k"], check=True)
    assert parlour.match("olympics", ["run", "random"], 200).score.mean > 0.8
