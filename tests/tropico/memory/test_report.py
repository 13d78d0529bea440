import dataclasses
import io
import json

import gymnasium as gym
import numpy as np
import pytest

import parlour
from parlour.support import seeds
from tropico_env import memory_report
from tropico_env.memory import data, measure
from tropico_env.memory.trackers import Believer

RECALL, SHUFFLE, BLIND = SOLITAIRE = "TropicoRecall-v0", "TropicoShuffle-v0", "TropicoBlind-v0"


def first_legal(observations, masks):
    return masks.argmax(1)


@pytest.fixture(scope="module")
def reports():
    return {id: memory_report(first_legal, id, 200, seed=1) for id in SOLITAIRE}


@pytest.mark.parametrize("id", SOLITAIRE)
def test_observations_hold_all_that_is_needed_and_a_constant_guess_is_chance(reports, id):
    report = reports[id]
    assert report.ceiling.overall.right == report.ceiling.overall.guesses == 200 * 54
    accuracy = report.player.overall.accuracy
    assert accuracy.low < report.chance == 1 / 9 < accuracy.high
    assert report.tracks < 0.2


@pytest.mark.parametrize(
    "settings",
    [{}, {"players": 3, "notebook": 2}, {"covers": 4, "colours": 2, "show_guesses": False}],
)
def test_the_ceiling_is_always_right_against_opponents_too(settings):
    report = memory_report("recent", "Tropico-v0", 50, **settings)
    assert report.ceiling.overall.accuracy.mean == 1
    assert len(report.recent) == settings.get("covers", 9) + 1


def test_what_an_id_says_of_its_interface_does_not_reach_a_report(monkeypatch):
    spec = gym.spec("Tropico-v0")
    options = {"on_illegal": "random", "opponent": "card_counter", "diagnostics": True}
    mine = dataclasses.replace(spec, id="Mine-v0", kwargs=spec.kwargs | options)
    monkeypatch.setitem(gym.registry, "Mine-v0", mine)
    wanted = memory_report("recent", "Tropico-v0", 30, opponent="card_counter")
    assert memory_report("recent", "Mine-v0", 30).player == wanted.player


def test_the_swap_blind_tracker_fails_only_on_animals_that_moved(reports):
    for id, overall in (RECALL, 0.87), (SHUFFLE, 0.38):
        blind = reports[id].swap_blind
        assert blind.overall.accuracy.mean == pytest.approx(overall, abs=0.02)
        assert blind.by_moves["0"].accuracy.mean == 1
    assert reports[BLIND].swap_blind.by_moves["1"].right == 0


def test_bins_agree_with_the_diagnostics_of_a_plain_loop():
    envs = gym.make_vec(RECALL, 40, diagnostics=True)
    _, info = envs.reset(seed=5)
    guesses, done = [], np.zeros(40, bool)
    while not done.all():
        actions = info["action_mask"].argmax(1)
        facts = np.c_[info["age"], info["moves"], actions == info["right_place"]]
        guesses += facts[(info["age"] >= 0) & ~done].tolist()
        _, _, ended, _, info = envs.step(actions)
        done |= ended
    age, moves, right = np.array(guesses).T
    own = memory_report(first_legal, RECALL, 40, seed=5, ages=[0, 3, 4], moves=[0, 2]).player
    wanted = {"0-2": age < 3, "3": age == 3, "4+": age > 3, "0-1": moves < 2, "2+": moves > 1}
    found = {label: (s.guesses, s.right) for label, s in (own.by_age | own.by_moves).items()}
    assert found == {label: (some.sum(), right[some].sum()) for label, some in wanted.items()}


def test_a_report_does_not_depend_on_how_many_games_are_played_at_once(monkeypatch):
    whole = memory_report("card_counter", "Tropico-v0", 25, covers=4)
    monkeypatch.setattr(measure, "GAMES_AT_ONCE", 10)
    in_parts = memory_report("card_counter", "Tropico-v0", 25, covers=4)
    assert (in_parts.player, in_parts.recent) == (whole.player, whole.recent)
    assert in_parts.ceiling.overall.right == in_parts.ceiling.overall.guesses


@pytest.mark.parametrize(("notebook", "tracks"), [(0, 0), (5, 5), (9, 8)])
def test_recent_is_as_good_as_its_own_notebook_and_eight_covers_give_the_ninth(notebook, tracks):
    player = parlour.Player("recent", notebook=notebook)
    assert memory_report(player, RECALL, 30, max_rounds=20).tracks == tracks


def test_a_thin_bin_is_marked_and_not_scored():
    report = memory_report("recent", RECALL, 200)
    thin = report.player.by_moves["3+"]
    assert 0 < thin.guesses < 100 and thin.accuracy is None
    assert "too few" in next(row for row in str(report).split("\n") if "3+" in row)[:50]
    few_games = memory_report("recent", BLIND, 5)
    assert few_games.player.overall.guesses == 270
    assert few_games.player.overall.accuracy is few_games.tracks is None
    assert "As good as" not in str(few_games)
    few_games.draw()


@pytest.mark.parametrize(("truth", "games"), [(0.11, 200), (0.5, 20), (0.97, 60)])
def test_intervals_cover_when_a_games_guesses_stand_or_fall_together(truth, games):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        guesses = rng.integers(5, 50, games)
        accuracy = measure.score(guesses, guesses * (rng.random(games) < truth)).accuracy
        covered += accuracy.low <= truth <= accuracy.high
    assert 930 <= covered < 1000


def test_a_report_is_data_and_draws_with_any_name(reports):
    report = dataclasses.replace(reports[SHUFFLE], name=r"$\oops$")
    stored = json.loads(json.dumps(dataclasses.asdict(report)))
    assert stored["player"]["by_moves"]["3+"]["guesses"] > 1000
    figure = report.draw()
    figure.savefig(io.BytesIO())
    drawn = [list(line.get_ydata()) for line in figure.axes[1].lines]
    assert [score.accuracy.mean for score in report.player.by_moves.values()] in drawn


def test_a_player_with_state_is_scored_on_all_the_rounds_that_were_asked_for():
    tracker = Believer(BLIND)
    report = memory_report(tracker, BLIND, 20, max_rounds=110)
    assert report.player.overall.right == 20 * 110 and report.tracks == 8


def test_recurrent_ppo_is_scored_as_a_match_scores_it():
    from sb3_contrib import RecurrentPPO

    env = parlour.sb3_vec_env(RECALL, 1, on_illegal="random")
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0, policy_kwargs={"lstm_hidden_size": 8})
    own = memory_report(model, RECALL, 30, seed=2, max_rounds=10).player.overall
    earned = parlour.match(RECALL, [model], 30, seed=2, max_rounds=10).mean_return[0].mean
    assert own.right - (own.guesses - own.right) / 8 == pytest.approx(30 * earned, abs=1e-4)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"id": "olympics_env:Olympics-v0"}, ValueError, "one of the ids of tropico"),
        ({"id": "TropicoTrack-v0"}, ValueError, "it makes none"),
        ({"games": 10**9}, ValueError, "games must be an integer from 1 to 100000"),
        ({"seed": -1}, ValueError, "seed must be"),
        ({"ages": [1, 2]}, ValueError, "rise from 0"),
        ({"ages": [0, 2, 2]}, ValueError, "rise from 0"),
        ({"moves": range(10**9)}, ValueError, "1 to 64 integers"),
        ({"moves": 3}, TypeError, "moves must be"),
        ({"moves": [0, 1.5]}, TypeError, "each of moves"),
        ({"oponent": "recent"}, TypeError, "did you mean 'opponent'"),
        ({"player": 7}, TypeError, "a player must be"),
        ({"player": lambda o, m: np.zeros(len(o), int)}, parlour.PlayerError, "0 .*is illegal"),
        ({"player": lambda o, m: [9]}, parlour.PlayerError, "must have shape"),
    ],
)
def test_bad_input_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        memory_report(**{"player": "recent", "games": 4} | keywords)


def test_one_bit_a_place_does_far_better_than_ignoring_swaps(reports):
    assert reports[SHUFFLE].touched.overall.accuracy.mean == pytest.approx(0.43, abs=0.02)
    assert reports[RECALL].touched.overall.accuracy.mean == pytest.approx(0.975, abs=0.01)
    assert reports[RECALL].touched.by_moves["1"].accuracy.mean > 0.8
    assert reports[BLIND].touched.by_moves["3+"].accuracy.mean < 0.13
    assert "touched" in str(reports[BLIND])


def test_a_names_control_characters_are_spelt_out(reports):
    report = dataclasses.replace(reports[SHUFFLE], name="a\x1b[2J\nb")
    assert str(report).startswith(r"a\x1b[2J\nb on")
    assert report.draw().get_suptitle().startswith(r"a\x1b[2J\nb on")


@pytest.mark.parametrize(
    ("settings", "rounds"),
    [
        ({"max_rounds": 60, "deck": {"swap_places": 6}}, 54),
        ({"cards_to_win": 5}, 5),
        ({"deck": [("animal", 0, 0, 0)] * 3}, 3),
    ],
)
def test_a_length_that_depends_on_skill_is_refused_and_the_remedy_works(settings, rounds):
    with pytest.raises(ValueError, match=f"could not be compared: pass max_rounds={rounds},"):
        memory_report("random", BLIND, 3, **settings)
    even = memory_report("random", BLIND, 3, **settings | {"max_rounds": rounds})
    assert even.player.overall.guesses == even.ceiling.overall.guesses


def test_the_deck_grows_where_fewer_covers_would_shrink_it():
    assert memory_report("random", BLIND, 2, covers=3).ceiling.overall.guesses == 2 * 54


def test_the_default_deals_are_those_for_evaluation_and_the_seed_is_printed():
    report = memory_report("recent", BLIND, 20, max_rounds=5)
    assert report == memory_report("recent", BLIND, 20, max_rounds=5, seed=seeds.EVALUATION)
    assert report.player != memory_report("recent", BLIND, 20, max_rounds=5, seed=0).player
    assert f"seed {seeds.EVALUATION}," in str(report)


def test_under_feints_the_ceiling_is_the_filter_and_there_are_no_notebooks():
    report = memory_report("random", "TropicoHazy-v0", 40)
    assert report.ceiling.overall.accuracy.mean > report.believer.overall.accuracy.mean + 0.1
    assert (report.recent, report.tracks) == ((), None) and "believer" in str(report)
    report.draw().savefig(io.BytesIO())
    assert memory_report("random", "TropicoHazy-v0", 2, covers=8).ceiling is None


def test_the_other_question_is_marked_by_its_own_answers():
    report = memory_report(Believer("TropicoBlindWhat-v0"), "TropicoBlindWhat-v0", 20)
    assert report.player.overall.right == 20 * 54 > 3 * report.swap_blind.overall.right
    assert report.swap_blind.by_moves["0"].right == report.swap_blind.by_moves["0"].guesses > 0


def test_a_data_set_that_is_too_large_is_refused_before_it_is_played():
    with pytest.raises(ValueError, match="up to 4 GiB, which is 50,813 games"):
        data.dataset(BLIND, 200_000)


@pytest.mark.parametrize(
    "settings", [{}, {"picks": "player"}, {"notebook": 0, "deck": {"swap_covers": 6}}]
)
def test_a_data_set_has_room_for_the_longest_game(settings):
    games = data.dataset(RECALL, 4, **settings)
    assert ((games.guesses != data.NO_GUESS).sum(0) == 54).all()
    assert (
        (games.guesses == games.right_places) & (games.guesses >= 0) == (games.rewards > 0)
    ).all()


@pytest.mark.parametrize("share_lost", [0.003, 0.1])
def test_an_interval_covers_a_tracker_that_loses_whole_games(share_lost):
    rng, truth, covered = np.random.default_rng(0), 1 - share_lost * 8 / 9, 0
    for _ in range(400):
        right = np.where(rng.random(200) < share_lost, rng.binomial(54, 1 / 9, 200), 54)
        accuracy = measure.score(np.full(200, 54), right).accuracy
        covered += accuracy.low <= truth <= accuracy.high
    assert covered / 400 >= 0.93
