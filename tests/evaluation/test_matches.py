import numpy as np
import pytest

import parlour
from parlour import Player
from parlour.evaluation import matches
from parlour.evaluation.intervals import estimate

OLYMPICS, TROPICO = "olympics_env:Olympics-v0", "tropico_env:Tropico-v0"
SOLITAIRE = "tropico_env:TropicoRecall-v0"


def lowest(observations, masks):
    return masks.argmax(1)


def stubborn(observations, masks):
    return np.zeros(len(masks), int)


def never_called(observations, masks):
    raise AssertionError("the match has started")


def by_deal(path, name, value):
    """The mean of `value(record, seat)` for one player over each deal, from the records alone."""
    records = list(parlour.read_records(path))
    values = [value(record, record.players.index(name)) for record in records]
    return np.reshape(values, (-1, records[0].settings.players)).mean(1)


def won(record, seat):
    return seat in record.winners


def test_every_deal_is_played_in_every_rotation(tmp_path):
    players = [Player("random", name=name) for name in "abc"]
    result = parlour.match(OLYMPICS, players, 10, seating="rotated", record=tmp_path / "games")
    records = list(parlour.read_records(tmp_path / "games"))
    assert result.games == 12
    assert ["".join(record.players) for record in records] == ["abc", "cab", "bca"] * 4
    assert [record.deal for record in records] == [r.deal for r in records[::3] for _ in "abc"]
    assert len({tuple(record.deal) for record in records}) == 4
    assert "always in this order" in str(result)


def test_the_figures_are_those_of_the_games_with_a_deal_as_the_unit(tmp_path):
    path, players = tmp_path / "games", ["card_counter", Player("recent", notebook=2), lowest]
    result = parlour.match(TROPICO, players, 300, record=path, max_rounds=6)
    assert result.players == ("card_counter", "recent(notebook=2)", "lowest")
    for k, name in enumerate(result.players):
        expected = [
            (result.win_rate, by_deal(path, name, won), 0),
            (result.draw_rate, by_deal(path, name, lambda r, _: not r.winners), 0),
            (result.loss_rate, by_deal(path, name, lambda r, s: r.winners not in [(), (s,)]), 0),
            (result.mean_return, by_deal(path, name, lambda r, s: r.returns[s]), -1),
            (result.seat_win_rate, by_deal(path, name, lambda r, _, k=k: won(r, k)), 0),
        ]
        for found, samples, least in expected:
            assert samples.std() > 0
            assert vars(found[k]) == pytest.approx(vars(estimate(samples, least)))


@pytest.mark.parametrize(
    ("id", "players"), [(OLYMPICS, ["random", lowest]), (TROPICO, ["recent", "random"])]
)
def test_only_the_seed_decides_the_games(id, players, tmp_path, monkeypatch):
    result = parlour.match(id, players, 100, seed=5)
    assert parlour.match(id, players, 100, seed=6) != result
    assert parlour.match(id, players, 100, seed=5, record=tmp_path / "games") == result
    monkeypatch.setattr(matches, "GAMES_AT_ONCE", 14)
    finished = []
    assert parlour.match(id, players, 100, seed=5, progress=finished.append) == result
    assert finished == [14] * 7 + [2]


def test_the_seat_does_not_count_for_a_player():
    result = parlour.match(OLYMPICS, ["proportional"] * 2, 20_000)
    assert result.seat_win_rate[0].mean == pytest.approx(0.61, abs=0.015)
    assert result.win_rate[0].mean == result.win_rate[1].mean == pytest.approx(0.5, abs=0.001)


def test_a_baseline_takes_the_first_players_place_on_the_same_deals(tmp_path):
    new, old = Player("card_counter", name="first"), Player("recent", notebook=4, name="first")
    paired = parlour.match(TROPICO, [new, "recent"], 300, baseline=old, record=tmp_path / "new")
    alone = parlour.match(TROPICO, [old, "recent"], 300, record=tmp_path / "old")
    assert paired.baseline == alone
    gains = by_deal(tmp_path / "new", "first", won) - by_deal(tmp_path / "old", "first", won)
    assert vars(paired.difference) == pytest.approx(vars(estimate(gains, -1, 1)))
    assert "baseline: first" in str(paired)


def test_a_player_with_state_can_be_its_own_baseline():
    class Counting:
        moves = np.zeros(1000, int)

        def act(self, observations, masks, ids, starts):
            self.moves[ids] = np.where(starts, 0, self.moves[ids] + 1)
            return (masks * (1 + (np.arange(10) + self.moves[ids, None]) % 10)).argmax(1)

    player = Counting()
    result = parlour.match(SOLITAIRE, [player], 200, baseline=player)
    assert result.difference.mean == 0
    assert result.baseline.score == result.score


def test_solitaire_has_a_return_and_no_rates():
    result = parlour.match(SOLITAIRE, ["recent"], 2000, baseline="random")
    assert result.win_rate == result.draw_rate == result.loss_rate == result.seat_win_rate == ()
    assert result.score == result.mean_return[0]
    assert result.baseline.score.mean == pytest.approx(0, abs=0.2)  # Blind guessing.
    assert result.difference.mean == pytest.approx(result.score.mean - result.baseline.score.mean)
    assert result.difference.low > 5
    assert "wins" not in str(result)


def test_a_returns_interval_stays_within_what_the_game_can_give():
    perfect = parlour.match("TropicoBlind-v0", ["recent,notebook=9"], 200).score
    assert perfect.low < perfect.mean == perfect.high == 54


def test_illegal_actions():
    with pytest.raises(parlour.PlayerError, match=r"stubborn.*is illegal"):
        parlour.match(OLYMPICS, [stubborn, "random"], 20)
    with pytest.warns(parlour.ForfeitWarning, match="stubborn"):
        forfeits = parlour.match(OLYMPICS, [stubborn, "random"], 20, on_illegal="forfeit")
    assert forfeits.loss_rate[0].mean == forfeits.win_rate[1].mean == 1
    assert (forfeits.forfeits, forfeits.replaced) == ((20, 0), (0, 0))


def test_each_replaced_move_is_counted_for_its_player():
    illegal = []

    def counted(observations, masks):
        illegal.extend(masks[:, 0] == 0)
        return stubborn(observations, masks)

    result = parlour.match(OLYMPICS, ["random", counted, lowest], 30, on_illegal="random")
    assert (result.forfeits, result.replaced) == ((0, 0, 0), (0, sum(illegal), 0))
    assert 0 < sum(illegal) < len(illegal)


def test_by_default_scoring_recording_and_training_share_no_deal(tmp_path):
    def deals(play, **keywords):
        play("TropicoBlind-v0", ["random"], 200, record=tmp_path / "x", overwrite=True, **keywords)
        return {str(record.deal) for record in parlour.read_records(tmp_path / "x")}

    seed = parlour.match("TropicoBlind-v0", ["random"], 1).seed
    assert f"seed {seed}" in str(parlour.rank("TropicoBlind-v0", ["random", "recent"], 1))
    scored, seeded_0 = deals(parlour.match, seed=seed), deals(parlour.match, seed=0)
    assert len(scored | seeded_0 | deals(parlour.match) | deals(parlour.gate, at_least=-99)) == 800


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"id": "Olympic-v0"}, "id must be one of"),
        ({"id": SOLITAIRE}, "has players=1, but 2 were given"),
        ({"players": "random"}, "players must be a list"),
        ({"players": [never_called]}, "players must be an integer from 2 to 6, not 1"),
        ({"players": [never_called, "randm"]}, "must be one of 'random'"),
        ({"players": [never_called, None]}, "a player must be"),
        ({"baseline": "randm"}, "must be one of 'random'"),
        ({"games": 0}, "games must be an integer from 1 to 1000000000"),
        ({"games": 10**400}, "games must be an integer from 1 to 1000000000"),
        ({"games": 1e3}, "games must be an integer"),
        ({"seed": -1}, "seed must be an integer"),
        ({"slot": 4}, "did you mean 'slots'"),
        ({"sed": 4}, "did you mean 'seed'"),
        ({"game": "os:sep"}, "unknown setting 'game'"),
        ({"on_illegal": "ignore"}, "on_illegal must be one of"),
        ({"seating": "random"}, "seating must be one of 'all', 'rotated'"),
        ({"jobs": 0}, "jobs .--jobs. must be an integer from 1"),
        ({"progress": True}, "progress must be a function"),
        ({"record": True}, "record must be the path of a file"),
        ({"overwrite": "no"}, "overwrite must be True or False"),
    ],
)
def test_bad_input_is_named_before_any_game(keywords, message, tmp_path):
    usual = {"id": OLYMPICS, "players": [never_called] * 2, "record": tmp_path / "games"}
    with pytest.raises((ValueError, TypeError), match=message):
        parlour.match(**usual | keywords)
    assert not list(tmp_path.iterdir())
