"""The judges, and the review that marks a player by them."""

import dataclasses
import functools
import itertools
import shlex
import shutil

import numpy as np
import pytest

import olympics_env
import parlour
from olympics_env import observe, review, rules, state
from olympics_env.bots import champion, dead_rows
from olympics_env.reviewing import judges, marking
from olympics_env.reviewing import review as reviewing
from olympics_env.settings import Settings
from parlour.cli import main
from parlour.evaluation.reviews import moves_of
from parlour.kit import compiled
from parlour.support import seeds

ID = "Olympics-v0"
SMALL = {"cards": 8, "slots": 3}
solved = functools.cache(olympics_env.solve)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "the cache"))


def stubborn(observations, masks):
    """Passes whenever it may, up to the repetition draw."""
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)


def position(own, rival, hand, **settings):
    """Seat 0 has drawn `hand`, and has seen no card of the stack. 0 is a face-down card."""
    states = state.box(Settings(slots=len(own), **settings))
    game = states.view(np.recarray)[0]
    for seat, row in enumerate([own, rival]):
        for slot in np.flatnonzero(row):
            compiled(rules.lay_face_up)(states[0], seat, slot, row[slot])
    game.hand, game.phase = hand, state.DRAWN
    return states


@pytest.mark.parametrize("advanced", [False, True])
@pytest.mark.parametrize("player", ["proportional", "random", stubborn])
def test_against_the_solver_the_points_lost_are_the_matchs_deficit(player, advanced):
    game = SMALL | {"advanced": advanced}
    optimal = solved(**game).policy
    lost = review(player, 600, opponent=optimal, **game).points_lost
    got = parlour.match(ID, [player, optimal], 10_000, seed=1, **game).mean_return[0]
    assert lost.low < -50 * got.low and -50 * got.high < lost.high
    assert lost.low > 0


@pytest.mark.parametrize("advanced", [False, True])
def test_an_optimal_player_loses_nothing_but_the_solver_does_not_judge_itself(advanced):
    game = SMALL | {"advanced": advanced}
    with pytest.raises(ValueError, match="the solver cannot judge its own policy"):
        review(solved(**game).policy, **game)
    best = solved(**game).policy.policy.act
    optimal = parlour.Player(lambda observations, masks: best(observations, masks), view="history")
    for opponent in "random", stubborn:
        found = review(optimal, 200, opponent=opponent, **game)
        assert (found.points_lost, found.worst) == (parlour.Estimate(0, 0, 0), ())
        assert (found.judge, found.exact) == ("solver", True)


def test_the_solver_charges_for_the_pass_that_draws_a_won_game(tmp_path):
    # Once all cards are seen nothing is left to luck, so the losses account for the result exactly.
    parlour.match(ID, [stubborn, stubborn], 60, record=tmp_path / "games", **SMALL)
    judge, charged = judges.find(Settings(**SMALL)), 0
    for record in parlour.read_records(tmp_path / "games"):
        assert not record.winners
        ahead = []
        for seat in 0, 1:
            points, states, actions = moves_of(record, seat)
            values = judge.values(states)
            got, best = values[range(len(values)), actions], np.nanmax(values, 1)
            ahead += zip(
                points,
                states["unseen"],
                got - 0.5,
                best - 0.5,
                [(-1) ** seat] * len(got),
                strict=True,
            )
        ahead = [move for move in sorted(ahead) if move[1] == 0]
        for (_, _, got, _, sign), (_, _, _, best, other) in itertools.pairwise(ahead):
            assert sign * got == pytest.approx(other * best)
        assert ahead[-1][2] == 0
        charged += any(best > got for _, _, got, best, _ in ahead)
    assert charged > 5


def test_the_champion_puts_the_bots_in_order_and_finds_why():
    advice, planner = review("proportional", 400), review("planner", 400)
    assert 3.5 < advice.points_lost.low < advice.points_lost.high < 6
    assert 0 < planner.points_lost.low < planner.points_lost.high < 1
    assert advice.by_kind["should have refused"].mean > 0.8 * advice.points_lost.mean
    assert advice.by_kind["should have taken"].mean == advice.by_kind["discard"].mean == 0
    for split in planner.by_kind, planner.by_stage:
        assert sum(part.mean for part in split.values()) == pytest.approx(planner.points_lost.mean)
    assert "A learned judge errs" in str(advice) and not advice.exact


@pytest.mark.parametrize(("opponent", "advanced"), [("proportional", False), ("random", True)])
def test_the_champion_cannot_judge_itself(opponent, advanced):
    with pytest.raises(ValueError, match="champion cannot judge champion"):
        review("champion", 100, opponent=opponent, advanced=advanced)


def test_nor_can_it_judge_a_copy_of_its_file_or_its_recorded_games(tmp_path):
    copy = shutil.copy(champion.file(Settings()), tmp_path)
    parlour.match(ID, ["champion,name=other", "random"], 20, record=tmp_path / "games")
    for player, keywords in [
        (copy, {"games": 100, "opponent": "random"}),
        ("champion", {"games": 20, "judge": copy}),
        ("other", {"records": tmp_path / "games"}),
    ]:
        with pytest.raises(ValueError, match="cannot judge"):
            review(player, **keywords)


def test_the_default_deals_are_those_for_evaluation_and_the_seed_is_printed():
    found = review("random", 4, **SMALL)
    assert found == review("random", 4, seed=seeds.EVALUATION, **SMALL)
    assert found.worst != review("random", 4, seed=0, **SMALL).worst
    assert f"seed {seeds.EVALUATION}" in str(found)


def test_the_cache_keeps_only_the_newest_reviews(tmp_path, monkeypatch):
    monkeypatch.setattr(reviewing, "CACHED_REVIEWS", 2)
    commands = [review("random", 4, seed=seed, **SMALL).worst[0].replay for seed in range(4)]
    kept = [str(path) for path in (tmp_path / "the cache").rglob("*.jsonl")]
    assert len(kept) == 2 and shlex.split(commands[-1])[2] in kept


def test_against_a_dead_row_the_judge_sees_who_can_still_finish():
    states = position([1, 4, 31, 0, 0, 0, 0, 0], [0, 0, 0, 2, 0, 0, 0, 0], 37)
    values = judges.find(Settings()).values(states)[0]
    assert values[3] == values[4] == pytest.approx(0.5)  # Each kills the row: a certain draw.
    assert np.nanargmax(values) in (6, 8) and np.nanmax(values) > 0.8


def test_the_chance_to_finish_is_a_count_of_the_ways_to_bury_cards():
    states = position([0, 0, 0, 0], [0, 0, 1, 0], 8, cards=14)
    chances = compiled(dead_rows.finish_chances)(states, np.ones((1, 6), bool))[0]
    unseen = {*range(2, 15)} - {8}
    for slot in range(4):
        left = [unseen - {*buried} for buried in itertools.combinations(unseen, 3 + 1)]
        enough = [
            sum(c < 8 for c in cs) >= slot and sum(c > 8 for c in cs) >= 3 - slot for cs in left
        ]
        assert chances[slot] == pytest.approx(np.mean(enough))
    assert chances[:4].min() < 1


@pytest.mark.parametrize("game", [{}, SMALL])
def test_a_judge_reads_no_hidden_card(game, tmp_path):
    parlour.match(ID, ["planner", "random"], 20, record=tmp_path / "games", **game)
    judge = judges.find(Settings(**game))
    for record in parlour.read_records(tmp_path / "games"):
        states = moves_of(record, 0)[1]
        others = states.copy()
        for other in others:
            compiled(observe.redeal)(other, np.int64(1))
        np.testing.assert_array_equal(judge.values(states), judge.values(others))


def test_a_review_changes_nothing_that_the_player_sees(tmp_path):
    class Diary:
        def __init__(self):
            self.seen = []

        def act(self, observations, masks, ids, starts):
            self.seen += zip(map(bytes, observations), map(bytes, masks), starts, strict=True)
            return masks.argmax(1)

    reviewed, matched = Diary(), Diary()
    review(reviewed, 40, seed=3, opponent="random")
    parlour.match(ID, [matched, "random"], 40, seed=3)
    assert sorted(reviewed.seen) == sorted(matched.seen) and len(matched.seen) > 400


def test_recorded_games_get_the_same_review_in_batches_of_any_size(tmp_path, monkeypatch):
    parlour.match(ID, ["random", "proportional"], 80, seed=2, record=tmp_path / "games", **SMALL)
    played = review("random", 80, seed=2, **SMALL)
    monkeypatch.setattr(marking, "GAMES_AT_ONCE", 7)
    read = review("random", records=tmp_path / "games")
    assert dataclasses.replace(read, worst=()) == dataclasses.replace(played, worst=(), seed=None)
    assert [(m.game, m.move) for m in read.worst] == [(m.game, m.move) for m in played.worst]
    few = review("random", 3, records=tmp_path / "games")
    assert few.games == 3 and "too few games" in str(few)


def test_the_listed_command_shows_the_position(tmp_path, capsys):
    parlour.match(ID, ["random", "proportional"], 10, record=tmp_path / "my games")
    for found in review("proportional", 10), review("random", records=tmp_path / "my games"):
        assert len(found.worst) == 5
        for mistake in found.worst:
            assert main([*shlex.split(mistake.replay)[1:], f"--stop={mistake.move}"]) == 0
            rows = "\n".join(mistake.position.splitlines()[:3])
            assert rows in capsys.readouterr().out
            lost = mistake.values[mistake.better] - mistake.values[mistake.played]
            assert mistake.points_lost == pytest.approx(lost, abs=1e-6)


def test_a_cache_that_cannot_be_written_costs_only_the_commands(tmp_path):
    (tmp_path / "the cache").write_text("a file")
    assert [mistake.replay for mistake in review("random", 4).worst] == [None] * 5


def test_a_forfeit_loses_all_that_the_position_was_worth(tmp_path):
    lawless = parlour.Player(lambda observations, masks: [9] * len(masks), name="lawless")
    with pytest.warns(parlour.ForfeitWarning):
        parlour.match(ID, [lawless, "planner"], 10, record=tmp_path / "g", on_illegal="forfeit")
    found = review("lawless", records=tmp_path / "g")
    assert 45 < found.by_kind["illegal move"].mean == found.points_lost.mean < 55
    assert "illegal move" in str(found)


def test_a_self_play_agent_judges_its_own_settings():
    game, path = {"cards": 9, "slots": 3}, "tests/data/selfplay-checkpoint-1.npz"
    by_path = review("planner", 20, judge=path, **game)
    assert (by_path.judge, by_path.exact) == (path, False)
    assert by_path == review("planner", 20, judge=parlour.load_agent(path, ID, **game), **game)
    assert by_path.points_lost != review("planner", 20, **game).points_lost


@pytest.mark.parametrize("id", ["OlympicsThree-v0", "OlympicsFour-v0"])
def test_a_larger_table_is_judged_by_its_champion(id):
    planned, careless = (review(bot, 36, id=id) for bot in ("planner", "random"))
    assert planned.judge == "champion"
    assert 0 < planned.points_lost.mean < careless.points_lost.mean


def test_with_three_players_each_seat_is_reviewed_in_turn(tmp_path):
    game = {"players": 3, "cards": 14, "slots": 3}
    parlour.train(ID, steps=1, n_envs=64, width=8, games=3, out=tmp_path, **game)
    judge, rivals = tmp_path / "agent.npz", ["planner", "proportional"]
    played = review("random", 30, opponent=rivals, judge=judge, seed=1, **game)
    parlour.match(ID, ["random", *rivals], 30, record=tmp_path / "games", seed=1, cards=14, slots=3)
    assert (
        played.points_lost == review("random", records=tmp_path / "games", judge=judge).points_lost
    )
    assert played.points_lost.mean > 0 and sorted(played.opponents) == rivals


def test_a_name_stays_text():
    found = review(parlour.Player("random", name="$\\frac{$\x1b[2J"), 2, **SMALL)
    assert "\x1b" not in str(found)
    figure = found.draw()
    figure.draw_without_rendering()
    assert figure.get_suptitle().startswith("$\\frac{$\\x1b[2J against")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"slots": 7}, "no judge for .*slots=7.*parlour train .* -s slots=7"),
        ({"judge": "solver"}, "too large for the solver"),
        ({"judge": "solver", "players": 3, **SMALL, "cards": 11}, "judges two players"),
        ({"judge": "champion", **SMALL}, "trained for cards=39"),
        (
            {"judge": champion.file(Settings()), "advanced": True},
            "cannot judge .*advanced=True.*trained for .*advanced=False",
        ),
        ({"judge": "planner"}, "a judge must be 'solver', 'champion' or"),
        ({"judge": stubborn}, "a judge must be"),
        ({"judge": __file__}, "a judge must be .*nor an agent of olympics"),
        ({"games": 0}, "games must be"),
        ({"seed": None}, "seed must be"),
        ({"game": "tropico"}, "unknown setting 'game'"),
        ({"card": 9}, "unknown setting"),
        ({"id": "tropico"}, "one of the ids of olympics"),
        ({"records": "any", "opponent": "random"}, "leave out the opponent"),
    ],
)
def test_bad_input_is_named(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        review("proportional", **keywords)


def test_records_that_do_not_fit_are_named(tmp_path):
    for name, game in ("a", SMALL), ("b", {}):
        parlour.match(ID, ["random", "proportional"], 2, record=tmp_path / name, **game)
    (tmp_path / "both").write_text((tmp_path / "a").read_text() + (tmp_path / "b").read_text())
    (tmp_path / "empty").touch()
    for name, file, keywords, message in [
        ("you", "a", {}, "no player 'you', only .*'random'"),
        ("random", "a", {"advanced": True}, "game 1 of .* has advanced=False"),
        ("random", "both", {}, "game 3 of .* has cards=39"),
        ("random", "empty", {}, "holds no game of Olympics"),
    ]:
        with pytest.raises(ValueError, match=message):
            review(name, records=tmp_path / file, **keywords)
