"""Kuhn poker pays chips and declares no measure, so it is scored by return."""

import json

import numpy as np
import pytest

import parlour
from olympics_env.game import GAME
from parlour.cli import main
from parlour.kit import Scoring

KUHN = "examples.kuhn_poker:Kuhn-v0"
GAIN = 1 / 9  # What any equilibrium takes from a player that always bets, in chips a hand.


def test_the_score_is_the_return_and_the_table_says_so():
    result = parlour.match(KUHN, ["nash", "always_bet"], 20_000)
    assert (result.measure, result.score) == ("mean_return", result.mean_return[0])
    assert 0 < result.score.low < GAIN < result.score.high
    assert result.win_rate[0].high < 0.5  # It wins fewer hands, and larger ones.
    assert "scored by mean return" in str(result) and "wins" not in str(result)


@pytest.mark.parametrize("settings", [{}, {"reward": "guess"}])
def test_our_games_go_by_wins_even_where_moves_are_paid(settings):
    report = parlour.rank("tropico", ["recent", "random"], 20, **settings)
    assert report.matches[0].score == report.matches[0].win_rate[0]
    assert "scored by win rate" in str(report)


def test_a_ranking_goes_by_return():
    report = parlour.rank(KUHN, ["random", "nash", "always_bet"])
    standings = {standing.name: standing for standing in report.ranking}
    assert report.ranking[-1].name == "random"
    assert standings["always_bet"].score.mean == pytest.approx((3 / 8 - GAIN) / 2, abs=0.02)
    assert all(standing.rating is None for standing in report.ranking)
    assert "Each row's mean return against copies of each column" in str(report)
    assert f"{report.matches[2].score.mean:+.3f}" in report.markdown()


def test_methods_go_by_return():
    report = parlour.rank(KUHN, {"weak": ["always_bet", "random"], "strong": "nash"})
    assert [standing.name for standing in report.ranking] == ["strong", "weak"]
    assert report.ranking[1].score.mean < -0.1
    assert "%" not in str(report).replace("95%", "")


def test_a_gate_goes_by_return(capsys):
    words = f"match {KUHN} always_bet nash --baseline nash --better-by 0.05 --json"
    assert main(words.split()) == 1
    (verdict,) = json.loads(capsys.readouterr().out)["gates"]
    assert (verdict["decided"], verdict["measure"]) == (True, "mean_return")
    assert verdict["mean"] < 0
    assert parlour.gate(KUHN, ["nash", "nash"], baseline="always_bet", better_by=0.05).passed


def test_limits_are_in_chips():
    report = parlour.gate(KUHN, ["random", "nash"], at_least=-0.5, baseline="nash", margin=1.5)
    assert "random reaches a mean return of -0.5" in str(report.gates[0])
    with pytest.raises(ValueError, match="cannot be a percentage"):
        parlour.gate(KUHN, ["random", "nash"], at_least="5%")


def test_a_result_from_before_there_were_measures_serves_by_its_return(tmp_path):
    saved = json.loads(parlour.gate(KUHN, ["nash", "nash"], 20_000, at_least=-1).json())
    (match,) = saved["matches"]
    del match["measure"], match["seating"]
    match["seeds"] = match["win_rate"]  # The seeds of a folder were scored by wins too.
    (path := tmp_path / "old.json").write_text(json.dumps(saved))
    result = parlour.match(KUHN, ["always_bet", "nash"], baseline=path)
    assert vars(result.baseline.score) == match["mean_return"][0]
    assert result.difference.low < -GAIN < result.difference.high < 0


def test_a_game_may_declare_its_measure_and_no_gate_passes_by_forfeits(monkeypatch):
    def stubborn(observations, masks):
        return np.zeros(len(masks), int)

    monkeypatch.setitem(vars(GAME), "scoring", lambda settings: Scoring("mean_return"))
    players = ["random", stubborn]
    with pytest.warns(parlour.ForfeitWarning), pytest.raises(AssertionError) as caught:
        parlour.gate("olympics", players, 200, on_illegal="forfeit", at_least=-0.5)
    assert "its mean return was -1.0000" in " ".join(str(caught.value).split())
