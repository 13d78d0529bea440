import json
import math

import numpy as np
import pytest

import parlour
from parlour.cli import main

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
    with pytest.raises(AssertionError, match=r"needs more games.\s+In\s+700\s+games"):
        gate("recent", baseline="recent", margin=0.0001, games=700)


def test_a_fine_margin_plays_on_past_the_usual_games():
    counts = []

    def stop_late(games):
        counts.append(games)
        if sum(counts) > 20_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gate("recent", baseline="recent", margin=1e-9, progress=stop_late, max_rounds=1)


def test_an_early_verdict_leaves_at_least_its_usual_games():
    report = gate(STRONG, baseline=WEAK, margin=0.05, at_least=0.66)
    assert [(g.gate, g.games) for g in report.gates] == [("at_least", 10_000), ("margin", 512)]


def test_recording_does_not_change_a_verdict(tmp_path):
    keywords = {"baseline": "recent", "margin": 0.012, "max_rounds": 8, "seed": 0}
    report = gate("recent", **keywords)
    assert gate("recent", record=tmp_path / "games", **keywords) == report
    assert report.gates[0].games > 512


def test_each_match_of_the_first_player_is_decided_and_the_others_are_not_played_to_the_cap(capsys):
    found = judged(capsys, f"{STRONG} random recent --baseline {STRONG} --margin 5%")
    assert [verdict["games"] for verdict in found["gates"]] == [512, 512]
    assert [match["games"] for match in found["matches"]] == [10_000] * 3
    assert [verdict["players"][1] for verdict in found["gates"]] == ["random", "recent"]


@pytest.mark.parametrize("games", [2, 20, 100])
@pytest.mark.parametrize("player", ["random", "recent"])
def test_a_baseline_alone_passes_nobody_on_too_few_games(player, games, capsys):
    (verdict,) = judged(capsys, f"{player} recent --baseline recent --games {games}")["gates"]
    assert not verdict["passed"]
    assert player == "random" or (verdict["decided"], verdict["needs"]) == (False, "more games")


def test_a_baseline_alone_has_a_margin_of_two_points_and_says_so():
    report = gate("recent", baseline="recent")
    (verdict,) = report.gates
    assert (verdict.gate, verdict.limit) == ("baseline", 0.02)
    assert verdict.games == gate("recent", baseline="recent", margin="2%").gates[0].games
    assert str(verdict).startswith("passed: recent is as good as the baseline. In 512 games")
    assert str(verdict).endswith("a loss of 0.02, which is the default margin.")
    with pytest.raises(AssertionError, match=r"^FAILED: card_counter is worse than the baseline"):
        gate("card_counter", baseline=STRONG)  # Three points worse.


def test_the_default_margin_of_a_return_is_a_fiftieth_of_the_baselines():
    report = parlour.gate("TropicoRecall-v0", [STRONG], baseline="recent")
    assert report.gates[0].limit == pytest.approx(report.matches[0].baseline.score.mean / 50)
    assert report.gates[0].limit > 0.1
    assert parlour.gate("TropicoRecall-v0", ["recent"], baseline="random").gates[0].limit == 0.02


@pytest.mark.parametrize("limit", ["at_least", "margin", "better_by"])
def test_a_percentage_of_a_return_is_refused(limit, capsys):
    flag = "--" + limit.replace("_", "-")
    assert main(["match", "TropicoBlind-v0", "recent", "--baseline", "random", flag, "95%"]) == 2
    assert "the score of this game is a mean return" in capsys.readouterr().err
    with pytest.raises(ValueError, match="cannot be a percentage"):
        parlour.gate("TropicoBlind-v0", ["recent"], baseline="random", **{limit: "95%"})


def stubborn(observations, masks):
    return np.zeros(len(masks), int)


@pytest.mark.filterwarnings("ignore::parlour.ForfeitWarning")
@pytest.mark.parametrize("limits", [{"at_least": 0.5}, {"baseline": "proportional"}])
@pytest.mark.parametrize("others", [[stubborn], ["random", stubborn]])
def test_no_gate_passes_on_an_opponents_forfeits(limits, others):
    with pytest.raises(AssertionError, match=r"An\s+opponent\s+forfeited") as caught:
        parlour.gate("olympics", ["random", *others], 600, on_illegal="forfeit", **limits)
    assert "100.00%" in str(caught.value)  # The table has the games as they went.


@pytest.mark.filterwarnings("ignore::parlour.ForfeitWarning")
def test_a_rare_forfeit_costs_a_gate_only_that_game():
    calls = []

    def slips_once(observations, masks):
        actions = masks.argmax(1)
        actions[0] = actions[0] if calls else masks[0].argmin()
        calls.append(1)
        return actions

    players = ["proportional", slips_once]
    report = parlour.gate("olympics", players, 200, on_illegal="forfeit", at_least=0.5)
    assert report.matches[0].forfeits == (0, 1)
    assert report.gates[0].mean == pytest.approx(report.matches[0].score.mean - 1 / 200)


def test_a_failure_starts_with_the_gate_that_failed_and_holds_the_table():
    with pytest.raises(AssertionError) as caught:
        gate(WEAK, at_least=0.1, baseline=STRONG, games=400)
    assert str(caught.value).startswith(f"FAILED: {WEAK} is worse than the baseline.")
    result = parlour.match("tropico", [WEAK, "recent"], 400, baseline=STRONG)
    assert str(result).split("\n\n")[0] in str(caught.value)
    assert caught.traceback[-1].ishidden(caught)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"baseline": None}, "needs at_least or baseline"),
        ({"baseline": None, "margin": 0.01}, "needs a baseline"),
        ({"baseline": None, "better_by": 0.01}, "needs a baseline"),
        ({"margin": 0}, "must be above 0"),
        ({"better_by": -0.01}, "must be above 0"),
        ({"margin": 0.5}, "would be 50 points of win rate: write 0.5%"),
        ({"margin": "150%"}, "from 0 to 1"),
        ({"margin": "wide"}, "is not a finite number"),
        ({"games": 10**9 + 1}, "games must be an integer from 1 to 1000000000"),
        ({"margin": math.nan}, "must be a number from"),
        ({"margin": True}, "must be a number"),
        ({"margin": 0.01, "better_by": 0.01}, "not both"),
        ({"at_least": 53}, "from 0 to 1"),
        ({"margn": 0.01}, "did you mean 'margin'"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        gate("recent", **{"baseline": "recent"} | keywords)


@pytest.mark.filterwarnings("ignore::parlour.ForfeitWarning")
def test_a_report_does_not_deny_the_baselines_forfeits():
    def lawless(observations, masks):
        return masks.argmin(1)

    report = parlour.gate("olympics", ["random"] * 2, 2000, baseline=lawless, on_illegal="forfeit")
    assert "baseline's match, forfeits" in str(report) and "No player forfeited" not in str(report)
