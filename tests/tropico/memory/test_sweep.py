import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from benchmarks import memory as references
from parlour.support import files
from tropico_env.memory import Memory, benchmark, data, learner, load, protocol, runs
from tropico_env.memory import __main__ as command
from tropico_env.memory.results import Results, published

ROOT = Path(__file__).parents[3]
OLD = ROOT / "tests/data/release-0.2.0/memory-benchmark"
EASY, HAZY = "TropicoBlindEasy-v0", "TropicoHazy-v0"
SOURCE = """
import numpy, torch
from tropico_env.memory import Memory

class Sum(Memory):
    def __init__(self, layout):
        super().__init__(layout)
        self.state_shape = (self.width,)
        self.news = torch.nn.Linear(layout.size, self.width)
        self.news.bias.data += numpy.random.random()  # A seed must fix this too.

    def forward(self, observations, state):
        notes = state + self.news(observations).cumsum(0)
        return RESULT
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes the user's files, as a new process would find them. Scoring is made brief."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(protocol, "TUNING_GAMES", 8)
    monkeypatch.setattr(protocol, "TESTS", {"right": (54, 8), "right_long": (8, 8)})

    def write(result="notes, notes[-1]"):
        (tmp_path / "my_model.py").write_text(SOURCE.replace("RESULT", result))
        sys.modules.pop("my_model", None)

    write()
    yield write
    sys.modules.pop("my_model", None)


@pytest.fixture
def no_figure(monkeypatch):
    monkeypatch.setattr(Results, "draw", lambda self: Figure((1, 1)))


def sweep(model="my_model:Sum", id=EASY, **keywords):
    return benchmark(model, id, **{"seeds": 1, "games": 8, "rate": 0.01, "quiet": True} | keywords)


def main(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["command", *map(str, words)])
    command.main()


@pytest.mark.parametrize("id", [EASY, protocol.DUEL])
def test_a_seed_fixes_each_task_and_leaves_the_callers_random_numbers_alone(
    id, write, no_figure, monkeypatch
):
    monkeypatch.setattr(protocol, "DUEL_TEST_GAMES", 8)
    monkeypatch.setitem(protocol.PPO, "n_envs", 4)
    biases = []
    for seed in 1, 2:
        np.random.seed(seed)
        results = sweep(id=id, games=1)
        assert np.random.random() == np.random.RandomState(seed).random()
        with np.load(results.folder / results.runs[0]["agent"]) as arrays:
            biases.append(arrays["memory.news.bias"].tolist())
    assert biases[0] == biases[1]


def test_one_command_gives_a_users_model_its_row_its_curves_and_its_agent(
    write, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HOME", str(tmp_path))
    words = f"my_model:Sum --ids {EASY.lower()} --seed 42 --seeds 2 --games 8 --out=~/out"
    main(monkeypatch, *words.split())
    text, printed = (tmp_path / "out/results.md").read_text(), capsys.readouterr()
    assert text in printed.out and "takes roughly 1 minute" in printed.err and "2/2" in printed.err
    assert "| Sum, 8 games (yours) |" in text and "| delta-2 |" in text
    first, second = json.loads((tmp_path / "out/results.json").read_bytes())["runs"]
    assert (first["seed"], second["seed"], len(first["curve"])) == (42, 43, 3)
    assert first["tuning"][str(first["rate"])] == max(first["tuning"].values())
    assert torch.__version__ in first["machine"]
    right = learner.accuracy(load(tmp_path / "out" / second["agent"]), 54, 8, protocol.TEST_DEALS)
    assert right == pytest.approx(second["right"], abs=1e-5)
    assert (tmp_path / "out/results.png").read_bytes().startswith(b"\x89PNG")


def test_runs_are_reused_only_when_asked(write, no_figure, capsys, monkeypatch):
    first = sweep()
    write("notes * torch.nan if len(state) > 5 else notes, notes[-1]")  # The check has five games.
    edited = sweep()
    assert first.folder != edited.folder and first.runs[0]["right"] > 0
    assert edited.runs[0]["right"] is None and "| 1 diverged |" in str(edited)

    stored = (first.folder / "results.json").read_bytes()
    with pytest.raises(FileExistsError, match="--resume"):
        sweep(out=first.folder)
    with files.locked(first.folder), pytest.raises(FileExistsError, match="another run"):
        sweep(out=first.folder, resume=True)
    assert (first.folder / "results.json").read_bytes() == stored
    kept, new = sweep(out=first.folder, resume=True, seeds=2).runs
    assert kept == first.runs[0] and new["seed"] == 1
    assert "Kept 1 finished run." in capsys.readouterr().err

    main(monkeypatch, "--results", first.folder, edited.folder)
    assert capsys.readouterr().out.count("| Sum, 8 games, rate 0.01, runs") == 2


def test_other_settings_get_their_own_chance_and_no_published_rows(write, no_figure):
    results = sweep(covers=16)
    assert results.runs[0]["chance"] == 1 / 16 and results.runs[0]["tuning"] is None
    assert "| Sum, covers=16, 8 games" in str(results) and "delta-2" not in str(results)


def test_hazy_is_scored_against_the_filter_on_the_same_games(write, no_figure):
    blind, hazy = sweep(id=["TropicoBlindMedium-v0", HAZY], rate=None).runs
    assert hazy["tuning"] == blind["tuning"]  # One search serves both.
    best = hazy["best"]["right"]
    assert best == pytest.approx(data.yardstick_share(HAZY, 8, protocol.TEST_DEALS), abs=1e-5)
    assert 0.6 < best < 0.95


def test_a_model_of_whole_games_scores_as_it_plays_and_may_not_learn_to_look_ahead(
    write, no_figure
):
    class Whole(Memory):
        peek = 0

        def __init__(self, layout):
            super().__init__(layout)
            self.lstm = torch.nn.LSTM(layout.size, self.width)

        def forward(self, observations):
            return self.lstm(observations + self.peek * observations.flip(0))[0]

    results = sweep(Whole)
    agent = load(results.folder / results.runs[0]["agent"])
    envs = data.environments(EASY, 8, protocol.TEST_DEALS)
    stepped = data.share_right(learner.play(agent, envs, greedy=True))
    assert stepped == pytest.approx(results.runs[0]["right"], abs=1e-5)
    Whole.peek = 1
    with pytest.raises(ValueError, match="looks ahead"):
        learner.accuracy(agent, 54, 8, 0)
    with pytest.raises(ValueError, match=r"Whole cannot run: .*looks ahead"):
        sweep(Whole)


@pytest.mark.slow
def test_the_game_of_two_is_learned_by_ppo_and_scored_against_a_perfect_memory(tmp_path):
    (found,) = sweep("per-place", protocol.DUEL, games=None, rate=None, out=tmp_path).runs
    assert found["chance"] < 0.05 < 0.9 < found["wins"] and found["curve"][0] < 0.5
    assert found["best"]["wins"] == pytest.approx(0.994, abs=0.005)


@pytest.mark.slow
def test_jobs_change_no_result(tmp_path):
    alone, together = (
        sweep("delta-2", seeds=2, jobs=jobs, out=tmp_path / str(jobs)).runs for jobs in (1, 2)
    )
    assert [run["right"] for run in alone] == [run["right"] for run in together]


def test_the_results_of_protocol_2_open_and_are_never_mixed(write, no_figure):
    old = Results.load(OLD)
    assert old.scores == {"matched-gru, 2,000 games": pytest.approx(0, abs=0.005)}
    assert "| lstm | 0.44 |" in str(old) and "Protocol 2" in str(old)
    with pytest.raises(ValueError, match="one protocol"):
        Results.load(OLD, sweep().folder)
    Path(shutil.copytree(OLD, "old"), "runs").mkdir()
    with pytest.raises(ValueError, match="another protocol"):
        sweep(out="old", resume=True)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("notes[..., 1:], notes[-1]", r"its notes must have the shape .*\(7, 5, 48\)"),
        ("notes, notes", "its state must have the shape"),
        ("notes, torch.cat([state, state], 1)", "its state must have the shape"),
        ("notes", "must return two tensors"),
        ("notes * torch.nan, notes[-1]", "NaN or infinite numbers in its notes"),
        ("notes * (torch.nan if self.training else 1), state", "NaN or infinite numbers"),
        ("notes + observations.min().sqrt(), notes[-1]", "NaN or infinite numbers"),
        ("(notes * 0).sqrt(), notes[-1]", "its gradients are NaN"),
        ("notes.flip(0), notes[-1]", "looks ahead"),
        ("notes, state", "its state lacks something"),
        ("notes + torch.zeros(200, 1, 1)[: len(notes)], notes[-1]", "up to 1,620 steps: Runtime"),
        ("nonsense", "NameError"),
    ],
)
def test_a_faulty_model_is_named_before_any_work(write, tmp_path, result, message):
    write(result)
    with pytest.raises(ValueError, match=f"Sum cannot run: .*{message}"):
        benchmark(["none", "my_model:Sum"], EASY, out="out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"models": "my_modle:Sum"}, ImportError, "cannot import my_modle:Sum"),
        ({"models": "my_model:Product"}, ImportError, "no attribute 'Product'"),
        ({"models": "torch.nn:Linear"}, TypeError, "not a subclass"),
        ({"models": "Product"}, ValueError, "MODULE:CLASS. must be one of"),
        ({"models": []}, ValueError, "models is empty"),
        ({"ids": "TropicoDuel-v0"}, ValueError, "each id must be one of"),
        ({"ids": "Tropico-v0", "signals": "supervised"}, ValueError, "from reward only"),
        ({"ids": EASY, "device": "gpu"}, ValueError, "device"),
        ({"ids": EASY, "sead": 1}, (TypeError, ValueError), "sead"),
        ({"max_rounds": 9}, ValueError, "the protocol sets max_rounds"),
        ({"players": 3}, ValueError, "the protocol sets players"),
        ({"ids": EASY, "picks": "player"}, ValueError, "only guesses"),
        ({"ids": "TropicoShuffle-v0", "notebook": 3}, ValueError, "only guesses"),
        ({"ids": EASY, "deck": {"swap_places": 20}}, ValueError, "deck of 540 cards"),
        ({"resume": True}, ValueError, "folder of an earlier benchmark"),
        ({"signals": "labels"}, ValueError, "a signal must be one of"),
        ({"seeds": 0}, ValueError, "seeds.* must be"),
        ({"games": 0}, ValueError, "games.* must be"),
    ],
)
def test_bad_input_is_named(write, keywords, error, message):
    with pytest.raises(error, match=message):
        benchmark(**{"models": "none"} | keywords)


def test_a_model_that_takes_a_references_name_is_not_mistaken_for_it(write, tmp_path):
    source = tmp_path / "my_model.py"
    source.write_text(source.read_text().replace("(Memory)", "(Memory, name='lstm')"))
    with pytest.raises(ValueError, match="different names: lstm, lstm"):
        benchmark(["my_model:Sum", "lstm"], EASY)


@pytest.mark.parametrize(
    ("accuracy", "best", "tried"),
    [
        (lambda rate: 0.5 - abs(rate - 0.005), 0.005, [0.002, 0.005, 0.01, 0.02]),
        (lambda rate: 0.5 - abs(rate - 0.001), 0.001, [0.002, 0.005, 0.01, 0.02, 0.001, 0.0005]),
        (lambda rate: rate, 0.05, [0.002, 0.005, 0.01, 0.02, 0.05]),
        (lambda rate: rate if rate < 0.02 else None, 0.01, [0.002, 0.005, 0.01, 0.02]),
        (lambda rate: 0.5, 0.002, [0.002, 0.005, 0.01, 0.02, 0.001]),
        (lambda rate: 1 if rate >= 0.005 else 0.99, 0.005, [0.002, 0.005]),
    ],
)
def test_the_search_follows_the_best_rate_until_it_is_perfect_or_hemmed_in(accuracy, best, tried):
    rate, trials = runs.tune(accuracy)
    assert (rate, list(trials)) == (best, tried)


def run(model, id, right, seed=0):
    facts = {"model": model, "id": id, "signal": "reward", "seed": seed, "curve": [0, right]}
    return facts | {"right": right, "right_long": right, "wins": right}


def test_the_score_runs_from_chance_to_the_best_play_and_needs_every_task():
    made = [run("guess", id, 1 / protocol.COVERS[id]) for id in protocol.TASKS]
    made += [run("some", id, 1) | {"right_long": None} for id in protocol.TASKS]
    scale = {"chance": 0.2, "best": dict.fromkeys(["right", "right_long", "wins"], 0.8)}
    made += [run("half", id, 0.5) | scale for id in protocol.TASKS] + [run("partial", HAZY, 1)]
    assert Results(made, []).scores == pytest.approx({"guess": 0, "some": 0.5, "half": 0.5})


def test_a_chosen_length_that_is_one_tasks_own_keeps_a_model_in_one_row():
    made = [run("m", id, 1) | {"games": protocol.DUEL_GAMES} for id in protocol.TASKS]
    assert Results(made, []).scores == {"m, 10,000 games": 1}


def test_absent_cells_stay_empty_and_a_name_stays_text():
    own = [run("a|$\\x$\n", id, 1, seed) for id in (EASY, HAZY) for seed in range(3)]
    results = Results(own, [run("gru", EASY, 0.25), run("gru", EASY, 0.625, 1)])
    assert results.table().split("\n")[2:] == [
        "| gru |  | 0.25 (0.00..0.50) | 0.25 (0.00..0.50) |  | 2 |",
        r"| a\|\$\\x\$\\n (yours) |  | 1.00 | 1.00 | 1.00 | 3 |",
    ]
    figure = results.draw()
    figure.savefig(io.BytesIO())
    assert [len(axes.lines) for axes in figure.axes] == [3, 3]


def test_the_published_results_can_be_chosen_by_id_and_signal(monkeypatch, capsys):
    main(monkeypatch, "--ids", EASY, "--signals", "supervised")
    assert (
        "| score | BlindEasy, supervised | BlindEasy, 540, supervised | seeds |"
        in capsys.readouterr().out
    )
    with pytest.raises(ValueError, match="no such runs are published"):
        main(monkeypatch, "--ids", HAZY, "--signals", "supervised")


def test_the_manual_has_the_published_table_which_needs_no_torch():
    script = "import sys, tropico_env.memory.__main__ as m; m.main(); print('torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "| delta-2 |" in printed and printed.endswith("False\n")
    assert printed.split("\n\n")[0] in (ROOT / "docs/memory.md").read_text("utf-8")


def test_the_published_runs_followed_the_protocol():
    for each in published():
        if each["model"] not in references.SCRIPTS:
            assert each["games"] == protocol.training_games(each["id"])
            if each["id"] != protocol.DUEL:
                trials = {float(rate): right for rate, right in each["tuning"].items()}
                assert runs.tune(trials.__getitem__) == (each["rate"], trials)
