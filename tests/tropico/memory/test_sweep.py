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

import parlour
from benchmarks import memory as references
from parlour.support import files
from tropico_env.memory import BayesFilter, Memory, benchmark, data, learner, protocol, runs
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
    monkeypatch.setitem(protocol.HORIZONS, "right", protocol.Horizon(54, 8, 8))
    monkeypatch.setitem(protocol.HORIZONS, "right_long", protocol.Horizon(8, 8, 8))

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


def trained(results, model):
    file = results.folder / results.runs[0]["agent"]
    return parlour.load_agent(parlour.Player(file, network=model), EASY, study="each").network


def scored_games():
    return data.environments(EASY, 8, protocol.TEST_DEALS, study="each")


def test_a_seed_fixes_a_run_and_leaves_the_callers_random_numbers_alone(write, no_figure):
    biases = []
    for seed in 1, 2:
        np.random.seed(seed)
        results = sweep(games=1)
        assert np.random.random() == np.random.RandomState(seed).random()
        biases.append(trained(results, "my_model:Sum").memory.news.bias.tolist())
    assert biases[0] == biases[1]


def test_one_command_gives_a_users_model_its_row_its_curves_and_its_agent(
    write, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HOME", str(tmp_path))
    words = f"my_model:Sum --ids {EASY.lower()} --seed 42 --seeds 2 --games 8 --out=~/out"
    main(monkeypatch, *words.split())
    text, printed = (tmp_path / "out/results.md").read_text(), capsys.readouterr()
    assert text in printed.out and "takes roughly 1 minute" in printed.err and "2/2" in printed.err
    assert "| Sum, 8 games (yours) |" in text
    first, second = json.loads((tmp_path / "out/results.json").read_bytes())["runs"]
    assert (first["seed"], second["seed"], len(first["curve"])) == (42, 43, 3)
    assert first["tuning"][str(first["rate"])] == max(first["tuning"].values())
    assert torch.__version__ in first["machine"]
    network = trained(Results([second], [], folder=tmp_path / "out"), "my_model:Sum")
    right = learner.accuracy(network, scored_games())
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


def test_another_model_of_the_same_name_is_not_resumed(write, no_figure, tmp_path):
    out = sweep().folder
    before = {file: file.read_bytes() for file in out.rglob("*.*")}
    (tmp_path / "edited.py").write_text(SOURCE.replace("RESULT", "notes.tanh(), notes[-1]"))
    for id in EASY, HAZY:  # Its row would take another id's runs in, too.
        with pytest.raises(ValueError, match=r"edited:Sum is not the Sum that .* differ by up to"):
            sweep("edited:Sum", id, out=out, resume=True, seeds=2)
    assert {file: file.read_bytes() for file in out.rglob("*.*")} == before

    write("notes * 1.0001, notes[-1]  # As another processor might round.")
    assert len(sweep(out=out, resume=True, seeds=2).runs) == 2


def test_a_folder_that_no_benchmark_made_is_not_written_to(write, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "results.md").write_text("My own notes.")
    with pytest.raises(ValueError, match="is not the folder of an earlier benchmark"):
        sweep(out=tmp_path, resume=True)
    assert (tmp_path / "results.md").read_text() == "My own notes."


@pytest.mark.parametrize("rate", [0.01, None])
def test_a_task_that_fails_does_not_cost_the_others(write, no_figure, rate):
    write("notes, notes[-1] if self.covers == 4 or len(state) < 8 else {}['late']")
    message = rf"Sum failed on {HAZY}: KeyError: 'late'\. The finished runs are in out"
    with pytest.raises(ValueError, match=message):
        sweep(id=[HAZY, EASY], out="out", rate=rate)
    assert [run["id"] for run in Results.load("out").runs] == [EASY]


def test_other_settings_get_their_own_chance_and_no_published_rows(write, no_figure):
    results = sweep(id="TropicoBlindWhat-v0", covers=16)
    assert results.runs[0]["chance"] == 1 / 16 and results.runs[0]["tuning"] is None
    assert "| Sum, covers=16, 8 games" in str(results) and "deltanet" not in str(results)


def test_hazy_is_scored_against_the_filter_on_the_same_games(write, no_figure):
    results = sweep(id=HAZY)
    envs = data.environments(HAZY, 8, protocol.TEST_DEALS)  # The study changes no deal.
    best = data.share_right(data.play(envs, BayesFilter(HAZY).act))
    assert results.runs[0]["best"]["right"] == pytest.approx(best, abs=0.02) and 0.6 < best < 0.95
    assert "| believer (a script) |" in str(results)


def test_each_task_is_tuned_on_itself_by_the_mean_of_both_horizons(write, no_figure, monkeypatch):
    def accuracy(network, envs):
        return envs.settings.covers / 10 if envs.settings.max_rounds == 54 else 0.1

    monkeypatch.setattr(learner, "accuracy", accuracy)
    easy, hazy = sweep(id=[EASY, HAZY], rate=None, games=1).runs
    assert (easy["tuning"]["0.005"], hazy["tuning"]["0.005"]) == (0.25, 0.35)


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
    network = trained(results, Whole)
    stepped = data.share_right(learner.play(network, scored_games(), greedy=True))
    assert stepped == pytest.approx(results.runs[0]["right"], abs=1e-5)
    Whole.peek = 1
    with pytest.raises(ValueError, match="looks ahead"):
        learner.accuracy(network, scored_games())
    with pytest.raises(ValueError, match=r"Whole cannot run: .*looks ahead"):
        sweep(Whole)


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
    with pytest.raises(ValueError, match="of protocol 4"):
        sweep(out="old", resume=True)


def test_the_results_of_protocol_3_keep_their_own_score():
    old = Results.load(ROOT / "tests/data/release-0.3.0/memory-benchmark")
    assert old.scores == {"per-place, 40 games, rate 0.02": pytest.approx(-0.0122, abs=1e-4)}
    assert "| delta-2 | 0.43 |" in str(old) and "| Tropico |" in str(old)
    assert "Protocol 3" in str(old) and len(old.draw().axes) == 4


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("notes[..., 1:], notes[-1]", r"its notes must have the shape .*\(10, 5, 48\)"),
        ("notes, notes", "its state must have the shape"),
        ("notes, torch.cat([state, state], 1)", "its state must have the shape"),
        ("notes", "must return two tensors"),
        ("notes * torch.nan, notes[-1]", "NaN or infinite numbers in its notes"),
        ("notes * (torch.nan if self.training else 1), state", "NaN or infinite numbers"),
        ("notes + observations.min().sqrt(), notes[-1]", "NaN or infinite numbers"),
        ("(notes * 0).sqrt(), notes[-1]", "its gradients are NaN"),
        ("notes.flip(0), notes[-1]", "looks ahead"),
        ("notes, state", "its state lacks something"),
        ("notes + torch.zeros(200, 1, 1)[: len(notes)], notes[-1]", "up to 1,624 steps: Runtime"),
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
        ({"ids": "Tropico-v0"}, ValueError, "each id must be one of"),
        ({"ids": EASY, "device": "cuda:99"}, ValueError, "^cannot use --device cuda:99"),
        ({"ids": EASY, "sead": 1}, (TypeError, ValueError), "sead"),
        ({"max_rounds": 9}, ValueError, "the protocol sets max_rounds"),
        ({"players": 3}, ValueError, "the protocol sets players"),
        ({"ids": EASY, "picks": "player"}, ValueError, "only guesses"),
        ({"ids": "TropicoShuffle-v0", "notebook": 3, "study": "all"}, ValueError, "only guesses"),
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
        (lambda rate: 0.5 - abs(rate - 0.005), 0.005, [0.005, 0.002, 0.01]),
        (lambda rate: 0.5 - abs(rate - 0.001), 0.001, [0.005, 0.002, 0.001, 0.0005]),
        (lambda rate: rate, 0.05, [0.005, 0.002, 0.01, 0.02, 0.05]),
        (lambda rate: rate if rate < 0.02 else None, 0.01, [0.005, 0.002, 0.01, 0.02]),
        (lambda rate: 0.5, 0.005, [0.005, 0.002, 0.01]),
        (lambda rate: 0.99 if rate < 0.005 else 0.98, 0.002, [0.005, 0.002]),
    ],
)
def test_the_search_follows_the_best_rate_until_it_solves_or_is_hemmed_in(accuracy, best, tried):
    rate, trials = runs.tune(accuracy)
    assert (rate, list(trials)) == (best, tried)


def run(model, id, right, seed=0):
    facts = {"model": model, "id": id, "signal": "reward", "seed": seed, "curve": [0, right]}
    return facts | {"right": right, "right_long": right}


def test_the_score_runs_from_chance_to_the_best_play_and_needs_every_task():
    made = [run("guess", id, 1 / protocol.COVERS[id]) for id in protocol.TASKS]
    made += [run("some", id, 1) | {"right_long": None} for id in protocol.TASKS]
    scale = {"chance": 0.2, "best": dict.fromkeys(protocol.HORIZONS, 0.8)}
    made += [run("half", id, 0.5) | scale for id in protocol.TASKS] + [run("partial", HAZY, 1)]
    made += [run("told", id, 1) | {"signal": "supervised"} for id in protocol.TASKS]
    assert Results(made, []).scores == pytest.approx({"guess": 0, "some": 0.5, "half": 0.5})


def test_a_chosen_length_that_is_one_tasks_own_keeps_a_model_in_one_row():
    made = [run("m", id, 1) | {"games": protocol.training_games(HAZY)} for id in protocol.TASKS]
    assert Results(made, []).scores == {"m, 118,784 games": 1}


def test_absent_cells_stay_empty_and_a_name_stays_text():
    own = [run("a|$\\x$\n", id, 1, seed) for id in (EASY, HAZY) for seed in range(3)]
    results = Results(own, [run("gru", EASY, 0.25), run("gru", EASY, 0.625, 1)])
    assert results.table().split("\n")[2:] == [
        "| gru |  |  |  | 0.25 (0.00..0.50) | 0.25 (0.00..0.50) |  | 2 |",
        r"| a\|\$\\x\$\\n (yours) |  | 1.00 | 1.00 | 1.00 | 1.00 |  | 3 |",
    ]
    figure = results.draw()
    figure.savefig(io.BytesIO())
    assert [len(axes.lines) for axes in figure.axes] == [3, 3]


def test_parameters_are_compared_on_the_ids_that_are_shown():
    sizes = {HAZY: 600, "TropicoBlind-v0": 900}
    reference = [run("gru", id, 1) | {"parameters": size} for id, size in sizes.items()]
    assert "| 900 |" in Results([], reference).table()
    assert "| 900 |" not in Results([run("mine", HAZY, 1)], reference).table()


def test_a_blank_score_is_explained():
    whole = [run("mine", id, 1) for id in protocol.TASKS]
    assert "has a score only" not in str(Results(whole, published()))
    assert f"on each of {', '.join(protocol.TASKS)}." in str(Results(whole[:3], published()))


def test_the_published_results_can_be_chosen_by_id_and_signal(monkeypatch, capsys):
    main(monkeypatch, "--ids", HAZY)
    assert "| score | Hazy 54 | Hazy 540 | parameters | seeds |" in capsys.readouterr().out
    with pytest.raises(ValueError, match="no such runs are published"):
        main(monkeypatch, "--ids", EASY, "--signals", "supervised")


def test_the_manual_has_the_published_table_which_needs_no_torch():
    script = "import sys, tropico_env.memory.__main__ as m; m.main(); print('torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "| deltanet |" in printed and "| deltanet, supervised |" in printed
    assert printed.endswith("False\n")
    assert printed.split("\n\n")[0] in (ROOT / "docs/memory.md").read_text("utf-8")


def test_every_reference_is_published_on_three_seeds():
    for experiment in references.experiments(references.MODELS):
        wanted = runs.described(experiment).items()
        assert [run["seed"] for run in published() if wanted <= run.items()] == [0, 1, 2]


def test_the_published_runs_followed_the_protocol():
    for each in published():
        if each["model"] not in references.SCRIPTS:
            assert each["games"] == protocol.training_games(each["id"])
            trials = {float(rate): right for rate, right in each["tuning"].items()}
            assert runs.tune(trials.__getitem__) == (each["rate"], trials)


def test_the_published_deltanet_shows_that_the_protocol_is_fair_to_it():
    wanted = {"model": "deltanet", "id": "TropicoBlindWhat-v0", "signal": "reward"}.items()
    shares = [run["right"] for run in published() if wanted <= run.items()]
    assert len(shares) == 3 and min(shares) > 0.8
