import json
import subprocess
import sys

import numpy as np
from scipy import stats

from benchmarks.speed import baseline, peers, race, racers, report

NAME = "Olympics-v0 gym.make_vec"


def test_the_racers_choose_uniformly_among_legal_actions():
    mask = np.array([0, 1, 0, 0, 1, 1, 0, 1, 0, 0], np.int8)
    counts = np.bincount(racers.choose(np.tile(mask, (40_000, 1)), 1), minlength=len(mask))
    assert not counts[mask == 0].any()
    assert stats.chisquare(counts[mask == 1]).pvalue > 0.001


def test_a_step_that_only_restarts_a_game_is_not_counted():
    # One round: the study, a guess, and the step that deals again.
    settings = {"deck": {"animal": 1}, "max_rounds": 1}
    racer = racers.vector("tropico_env:TropicoRecall-v0", 8, **settings)
    assert [racer.play() for _ in range(6)] == [8, 8, 0, 8, 8, 0]


def table(ours, before=(100, 100, 100), leduc=(20, 20, 20)):
    speeds = {NAME: ours, f"{NAME} {race.BASELINE}": before, peers.LEDUC: leduc}
    return race.rows(speeds, {NAME: 284, peers.LEDUC: 34})


def test_the_gate_passes_noise_and_a_machine_that_is_slow_for_all():
    assert race.regressions(table([85, 20, 110])) == []
    assert race.regressions(table([10, 10, 10], before=[10, 10, 10], leduc=[2, 2, 2])) == []


def test_the_gate_fails_a_step_slower_than_the_baseline():
    assert race.regressions(table([70, 72, 140])) == [
        f"{NAME} runs at 0.72 times baseline, under 0.75"
    ]


def test_the_gate_fails_a_missed_target_even_if_the_baseline_missed_it_too():
    (regression,) = race.regressions(table([40, 40, 40], before=[40, 40, 40]))
    assert "2.00 times pgx Leduc" in regression


def test_the_gate_fails_a_slower_opponent_though_it_has_no_peer():
    name = "Olympics-v0 against champion"
    rows = race.rows({name: [5, 5, 5], f"{name} {race.BASELINE}": [10, 10, 10]}, {name: 284})
    assert race.regressions(rows) == [f"{name} runs at 0.50 times baseline, under 0.75"]


def test_an_unknown_baseline_is_an_error_and_not_a_failed_gate(tmp_path):
    command = "-m", "benchmarks", "speed", "--gate", "--baseline", "no-such", "--out", tmp_path
    run = subprocess.run(
        [sys.executable, *command], cwd=baseline.ROOT, capture_output=True, text=True
    )
    assert run.returncode == 2
    assert "the baseline needs a revision" in run.stderr


def test_the_manual_shows_the_published_figures():
    published = json.loads((baseline.ROOT / baseline.PUBLISHED).read_text())
    manual = (baseline.ROOT / "docs/speed.md").read_text(encoding="utf-8")
    assert NAME in report.summary(published)
    assert all(table in manual for table in report.manual_tables(published))
