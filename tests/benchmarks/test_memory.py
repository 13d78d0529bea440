import json

import pytest

from benchmarks import memory
from tropico_env.memory import protocol, runs


def test_only_the_missing_runs_are_made_and_a_published_search_is_used_again(tmp_path, monkeypatch):
    def made(experiment, out, rate, trials, seed):
        facts = {"rate": rate, "tuning": trials, "seed": seed, "right": 1, "right_long": 1}
        return runs.described(experiment) | facts

    first = memory.experiments(["none"])[0]
    old = made(first, None, 0.02, {"0.02": 1}, seed=0) | {"right": 0.5}
    monkeypatch.setattr(memory, "published", lambda: [old])
    monkeypatch.setattr(memory, "PUBLISHED", tmp_path / "published.json")
    monkeypatch.setattr(memory, "SCRIPTS", {})
    monkeypatch.setattr(runs, "search", lambda *_: (0.005, {0.005: 1}))
    monkeypatch.setattr(runs, "run", made)
    memory.run(memory.Options(["none"], seeds=2, out=str(tmp_path / "out"), publish=True))

    stored = json.loads((tmp_path / "published.json").read_bytes())["runs"]
    assert stored[0] == old and len(stored) == 2 * len(protocol.TASKS)
    assert [run["rate"] for run in stored] == [0.02] * 2 + [0.005] * 6


def test_only_the_tables_models_are_published():
    with pytest.raises(ValueError, match="lstm is not one of the table's models"):
        memory.run(memory.Options(["lstm"], publish=True))
