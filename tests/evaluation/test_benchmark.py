import re

import pytest

from benchmarks import gates, intervals
from parlour.evaluation.gates import Gates

pytestmark = pytest.mark.slow


def test_the_intervals_cover(capsys):
    intervals.run(intervals.Options(simulated=2000, played=60, short=40, long=10_000))
    out = capsys.readouterr().out
    shares = [float(share) for share in re.findall(r"(?<=\| )(\d+\.\d)%", out)]
    assert len(shares) == 6 * 4 + len(intervals.SEEDS) + 2 * len(intervals.MATCHES)
    assert min(shares) > 92
    (near_twins,) = (row for row in out.splitlines() if "nudged" in row)
    assert float(near_twins.split()[-2]) > 5


@pytest.mark.parametrize("name", gates.CASES)
@pytest.mark.parametrize("gate", [Gates(), Gates(better_by=0.02)], ids=["-", "+"])
def test_each_error_of_a_gate_is_at_most_one_in_twenty(name, gate):
    case = gates.CASES[name]
    trials = 100 if case.seeds > 1 else 200 if case.stakes else 500  # By what a trial costs.
    failed, _, passed, _ = gates.errors(case, gate, trials)
    luck = (0.05 * 0.95 / trials) ** 0.5  # One standard error of so few trials.
    assert max(failed, passed) <= 0.05 + luck


def test_a_regression_of_half_a_point_is_caught():
    assert not any(gates.passes(seed, margin=0.005)[0] for seed in (1, 2, 3))
