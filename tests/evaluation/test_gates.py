import json
import math

import numpy as np
import pytest

import parlour
from benchmarks import gates as benchmark
from parlour.cli import main
from parlour.evaluation.gates import Gates

WEAK, STRONG = "recent,notebook=2", "recent,notebook=4"


def gate(player, **keywords):
    return parlour.gate("tropico", [player, "recent"], **keywords)


def judged(capsys, words):
    code = main(["match", "tropico", *words.split(), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert code == (0 if found["passed"] else 1)
    return found


@pytest.mark.parametrize(
    ("words", "passed"),
    [
        (f"{STRONG} recent --baseline {WEAK} --margin 2%", True),
        (f"{WEAK} recent --baseline {WEAK} --margin 2%", True),
        (f"{WEAK} recent --baseline {STRONG} --margin 2%", False),
        (f"{STRONG} recent --baseline {WEAK} --better-by 2%", True),
        (f"{WEAK} recent --baseline {WEAK} --better-by 2%", False),
        (f"{STRONG} recent --baseline {WEAK} --better-by 0.001%", True),
        (f"{WEAK} --baseline {STRONG} --margin 0.5 -s players=1", False),
        (f"{WEAK} --baseline {WEAK} --margin 0.5 -s players=1", True),
    ],
)
def test_a_clear_case_is_decided_early(words, passed, capsys):
    found = judged(capsys, words)
    (verdict,) = found["gates"]
    assert (verdict["passed"], verdict["decided"]) == (passed, True)
    assert verdict["games"] == found["matches"][0]["games"] <= 2000


def test_a_run_that_is_undecided_at_the_cap_fails_and_says_so(capsys):
    words = "recent recent --baseline recent --margin 0.01% --games 700"
    (verdict,) = judged(capsys, words)["gates"]
    assert (verdict["passed"], verdict["decided"], verdict["games"]) == (False, False, 700)
    with pytest.raises(AssertionError, match="undecided at the cap of 700 games"):
        gate("recent", baseline="recent", margin=0.0001, games=700)


def test_the_cap_is_two_million_games_by_default():
    counts = []

    def stop_late(games):
        counts.append(games)
        if sum(counts) > 20_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gate("recent", baseline="recent", margin=1e-9, progress=stop_late, max_rounds=1)
    assert Gates(better_by=0.1).default_games == 2_000_000


def test_an_early_verdict_leaves_at_least_its_usual_games():
    report = gate(STRONG, baseline=WEAK, margin=0.05, at_least=0.66)
    assert [(g.gate, g.games) for g in report.gates] == [("at_least", 10_000), ("margin", 512)]


def test_recording_does_not_change_a_verdict(tmp_path):
    keywords = {"baseline": "recent", "margin": 0.012, "max_rounds": 8}
    report = gate("recent", **keywords)
    assert gate("recent", record=tmp_path / "games", **keywords) == report
    assert report.gates[0].games > 512


def test_each_match_of_the_first_player_is_decided_and_the_others_are_not_played_to_the_cap(capsys):
    found = judged(capsys, f"{STRONG} random recent --baseline {STRONG} --margin 5%")
    assert [match["games"] for match in found["matches"]] == [512, 512, 10_000]
    assert [verdict["players"][1] for verdict in found["gates"]] == ["random", "recent"]


def test_a_pass_without_a_margin_states_the_loss_that_it_could_have_caught():
    report = gate("card_counter", baseline="recent,notebook=3", games=2000)
    (verdict,) = report.gates
    error = (verdict.high - verdict.low) / (2 * 1.96)
    assert verdict.detectable == pytest.approx((1.96 + 1.645) * error, rel=0.05)
    assert f"would catch 95 times in 100 is {verdict.detectable:.4f}" in " ".join(
        str(report).split()
    )


def test_a_failure_starts_with_the_gate_that_failed_and_holds_the_table():
    with pytest.raises(AssertionError) as caught:
        gate(WEAK, at_least=0.1, baseline=STRONG, games=400)
    assert str(caught.value).startswith(f"FAILED: {WEAK}'s win rate against recent less the")
    assert str(parlour.match("tropico", [WEAK, "recent"], 400, baseline=STRONG)) in str(
        caught.value
    )
    assert caught.traceback[-1].ishidden(caught)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"baseline": None}, "needs at_least or baseline"),
        ({"baseline": None, "margin": 0.01}, "needs a baseline"),
        ({"baseline": None, "better_by": 0.01}, "needs a baseline"),
        ({"margin": 0}, "must be above 0"),
        ({"better_by": -0.01}, "must be above 0"),
        ({"margin": 1}, "such as 0.005 or 0.5%"),
        ({"margin": math.nan}, "must be a finite number"),
        ({"margin": True}, "must be a number"),
        ({"margin": 0.01, "better_by": 0.01}, "not both"),
        ({"at_least": 53}, "from 0 to 1"),
        ({"margn": 0.01}, "did you mean 'margin'"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        gate("recent", **{"baseline": "recent"} | keywords)


def test_a_margin_that_looks_like_a_percentage_gets_a_warning():
    with pytest.warns(UserWarning, match="0.5 is 50 points.*0.005, or 0.5%"):
        gate("recent", baseline="recent", margin=0.5)


def test_a_simulated_lead_is_the_one_that_was_asked_for():
    for case in benchmark.CASES:
        chances = case.chances(case.rate, -0.02).ravel()
        assert chances.sum() == pytest.approx(1)
        assert chances @ (benchmark.OWN - benchmark.BASELINE) == pytest.approx(-0.02)


@pytest.mark.slow
@pytest.mark.parametrize("case", benchmark.CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("gates", [Gates(margin=0.02), Gates(better_by=0.02)], ids=["-", "+"])
def test_each_error_is_at_most_one_in_twenty(case, gates):
    failed, passed, _ = benchmark.errors(case, gates, 1000)
    assert max(failed, passed) <= 0.05


@pytest.mark.slow
def test_a_regression_of_half_a_point_is_caught():
    passed, _ = np.transpose([benchmark.passes(seed=seed, margin=0.005) for seed in (1, 2, 3)])
    assert not passed.any()
