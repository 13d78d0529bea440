import json
import sys
from pathlib import Path

import pytest

from benchmarks import memory as benchmark
from benchmarks import memory_page, memory_references
from tropico_env.memory import MEMORIES, protocol
from tropico_env.memory.models import REFERENCES, name_of
from tropico_env.memory.results import Results, published
from tropico_env.memory.sweep import tune

ROOT = Path(__file__).parents[2]


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["script", *map(str, arguments)])
    benchmark.main()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--seeds", 0], "--seeds from 1"), (["--test-games", 5], "--test-games must be")],
)
def test_bad_options_are_named_before_any_work(arguments, message, tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run(monkeypatch, *arguments, "--out", tmp_path / "out")
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_published_runs_are_the_manuals_and_followed_the_protocol():
    stored = json.loads((ROOT / "tropico_env/memory/published.json").read_bytes())
    assert stored["protocol"] == protocol.VERSION
    page = (ROOT / "docs/memory.md").read_text("utf-8")
    assert all(table in page for table in Results([], published()).tables().values())
    assert [(run["id"], run["signal"], run["model"], run["seed"]) for run in published()] == [
        (id, signal, model, seed)
        for id, signal in memory_references.PUBLISHED
        for model in [*map(name_of, REFERENCES), memory_references.YARDSTICK]
        for seed in range(protocol.SEEDS)
    ]
    for run in published():
        if run["model"] != memory_references.YARDSTICK:
            trials = {float(rate): right for rate, right in run["tuning"].items()}
            assert tune(trials.__getitem__) == (run["rate"], trials)
            assert run["games"] == protocol.training_games(run["id"])


def test_the_published_yardstick_is_what_it_scores_now():
    assert memory_references.yardstick("TropicoBlindEasy-v0", "reward", 0) in published()


def test_the_manuals_tables_and_the_default_rates_are_the_kept_results():
    results = json.loads((ROOT / "benchmarks/results/memory.json").read_bytes())
    page = (ROOT / "docs/memory-ppo.md").read_text("utf-8")
    assert all(table in page for table in memory_page.tables(results).values())
    for name in set(results["rates"]) - {benchmark.CONTROL}:
        assert MEMORIES[name].learning_rate == results["rates"][name]


@pytest.mark.slow
def test_the_benchmark_resumes_and_publishes(tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    arguments = "--models", "gru", "control", "--seeds", 1, "--games", 4, "--test-games", 100
    run(monkeypatch, *arguments, "--out", out)
    results = json.loads((out / "memory.json").read_bytes())
    assert len(results["runs"]) == 6

    next(out.glob("kept/*notebook_agent*")).unlink()
    capsys.readouterr()
    run(monkeypatch, *arguments, "--out", out)
    assert capsys.readouterr().out.startswith("notebook_agent 0\n\n")
    assert json.loads((out / "memory.json").read_bytes()) == results

    for folder in "docs/images", "benchmarks/results":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "docs/memory-ppo.md").write_text("Before\n<!-- duels -->\n| old |\n\nAfter\n")
    benchmark.publish(out, results, tmp_path)
    table = memory_page.tables(results)["duels"]
    page = (tmp_path / "docs/memory-ppo.md").read_text()
    assert page == f"Before\n<!-- duels -->\n{table}\n\nAfter\n"
    assert len(list(tmp_path.glob("docs/images/*.png"))) == 2
