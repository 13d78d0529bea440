"""With three seats or more, the order in which the players are named does not decide a match."""

import collections
import itertools

import pytest
from scipy import stats

import parlour
from parlour import Player

THREE = "OlympicsThree-v0"


def overlap(one, other):
    return one.low <= other.high and other.low <= one.high


@pytest.mark.parametrize("place", range(3))
def test_twins_come_out_level_wherever_they_are_named(place):
    players = ["proportional", "proportional"]
    players.insert(place, "random")
    rates = list(parlour.match(THREE, players, 6000).win_rate)
    del rates[place]
    assert overlap(*rates)
    assert rates[0].mean == pytest.approx(0.495, abs=0.02)


def test_the_rotated_seating_shows_who_gains_by_following_whom():
    players = ["proportional", "proportional", "random"]
    first, second, _ = parlour.match(THREE, players, 6000, seating="rotated").win_rate
    assert (first.mean, second.mean) == pytest.approx((0.63, 0.36), abs=0.02)


def test_one_player_has_the_same_games_against_copies_in_either_seating():
    players = ["card_counter", "recent", "recent", "recent"]
    every, rotated = (parlour.match("tropico", players, 400, seating=s) for s in ("all", "rotated"))
    assert (every.score, every.seat_win_rate) == (rotated.score, rotated.seat_win_rate)


@pytest.mark.parametrize("seats", [3, 4])
def test_every_seating_is_as_likely_and_a_deal_is_played_in_the_rotations_of_one(seats, tmp_path):
    names, path = "abcd"[:seats], tmp_path / "games"
    players = [Player("random", name=name) for name in names]
    parlour.match("olympics", players, 150 * seats, record=path, slots=2)
    tables = ["".join(record.players) for record in parlour.read_records(path)]
    counts = collections.Counter(tables)
    assert set(counts) == set(map("".join, itertools.permutations(names)))
    orders = [count for table, count in counts.items() if table[0] == "a"]
    assert stats.chisquare(orders).pvalue > 0.01
    for number, table in enumerate(tables):
        seat = number % seats  # Reviews rely on this being the first player's.
        assert table[seat:] + table[:seat] == tables[number - seat]
        assert table[seat] == "a"


def test_six_players_figures_are_those_of_their_records(tmp_path):
    players = [Player("recent", notebook=k, name=name) for k, name in enumerate("abcdef")]
    result = parlour.match("tropico", players, 240, record=tmp_path / "games", cards_to_win=2)
    records = list(parlour.read_records(tmp_path / "games"))
    assert len({record.players for record in records}) > 180
    winners = collections.Counter(r.players[seat] for r in records for seat in r.winners)
    wanted = [winners[name] / 240 for name in "abcdef"]
    assert [rate.mean for rate in result.win_rate] == pytest.approx(wanted)


def test_methods_and_baselines_play_every_seating_too():
    def score(opponents, **keywords):
        report = parlour.rank(THREE, {"m": "proportional"}, 3000, opponent=opponents, **keywords)
        return report.ranking[0].score

    opponents = ["proportional", "random"]
    assert overlap(score(opponents), score(opponents[::-1]))
    assert score(opponents, seating="rotated").low > score(opponents).high
    paired = parlour.match(THREE, ["random", *opponents], 3000, baseline="proportional")
    assert paired.baseline.score == score(opponents)
