"""`guesses="notebook"` against the plain model, and TropicoTrack-v0 against exact values."""

import gymnasium
import numpy as np
import pytest

import parlour
from tests.tropico import tracking
from tests.tropico.model import Tropico

TRACK = "tropico_env:TropicoTrack-v0"


def assert_agrees(estimate, exact):
    assert abs(estimate.mean - exact) < estimate.high - estimate.low  # Four standard errors.


@pytest.mark.parametrize(
    "settings",
    [
        {"players": 1, "picks": "random", "notebook": 3, "max_rounds": 20},
        {"players": 2, "notebook": 3},
        {"players": 2, "notebook": 0, "show_guesses": False},
        {"players": 3, "notebook": 2, "reward": "guess", "picks": "random"},
    ],
    ids=str,
)
def test_recorded_games_agree_with_the_model(settings, tmp_path):
    settings = settings | {"guesses": "notebook"}
    players = [parlour.Player("random", notebook=settings["notebook"])] * settings["players"]
    others = {name: value for name, value in settings.items() if name != "players"}
    parlour.match("tropico_env:Tropico-v0", players, 30, record=tmp_path / "games", **others)
    for record in parlour.read_records(tmp_path / "games"):
        moves = zip(record.seats, record.actions, strict=True)

        def table_pick(allowed, first, moves=moves):
            seat, action = next(moves)
            assert seat is None and action in allowed
            return action

        model = Tropico(record.deal, table_pick, **settings)
        returns = np.zeros(len(players))
        for seat, action in moves:
            assert seat == model.seat and action in model.legal() and model.phase != "guess"
            returns += model.step(action)
        assert model.over
        assert record.returns == pytest.approx(returns)


def test_the_exact_calculation_agrees_with_a_game_worked_by_hand():
    # Two animals, a card of each, and one entry. It names the other place too, so both are found.
    assert tracking.right_guesses(tracking.at_random, 2, 1, 1) == pytest.approx(2)
    # Three animals, a card of each, and no entry: three blind guesses.
    assert tracking.right_guesses(tracking.best, 3, 0, 1) == pytest.approx(1)


@pytest.mark.parametrize(("covers", "notebook", "copies"), [(3, 1, 2), (5, 2, 3), (6, 1, 4)])
def test_the_compiled_game_has_the_exact_values(covers, notebook, copies):
    rounds = covers * copies
    settings = {"covers": covers, "deck": {"lift": copies}, "max_rounds": rounds}

    def exact(dropping):
        right = tracking.right_guesses(dropping, covers, notebook, copies)
        return tracking.as_return(right, covers, rounds)

    def played(bot):
        return parlour.match(TRACK, [parlour.Player(bot, notebook=notebook)], 20_000, **settings)

    assert_agrees(played("random").score, exact(tracking.at_random))
    assert_agrees(played("card_counter").score, exact(tracking.card_counter))
    assert exact(tracking.best) > exact(tracking.card_counter) - 1e-9


@pytest.mark.slow
def test_the_values_of_the_id_are_those_in_the_manual():
    assert tracking.right_guesses(tracking.best) == pytest.approx(32.6891, abs=5e-5)
    for bot, right in ("card_counter", 32.6888), ("random", 23.8850):
        assert_agrees(parlour.match(TRACK, [bot], 50_000).score, tracking.as_return(right))


def test_the_agent_only_drops():
    games = parlour.batch(TRACK, 16, seed=0)
    turn = games.reset()
    for _ in range(200):
        seen, playing = games.layout.split(turn.observation), ~turn.done
        assert (seen["step"][playing, 1] == 1).all()
        assert (turn.mask[playing, :-1] == seen["known"][playing]).all()
        turn = games.step(games.bot_actions("random"))


def test_a_full_notebook_leaves_nothing_to_decide_and_finds_every_animal():
    env = gymnasium.make(TRACK, notebook=9)
    _, info = env.reset(seed=0)
    assert info["action_mask"].nonzero()[0].tolist() == [9]
    assert env.step(9)[1:3] == (54, True)


@pytest.mark.parametrize("notebook", [None, [3, None]])
def test_a_seat_with_no_notebook_is_refused(notebook):
    with pytest.raises(ValueError, match="guesses='notebook' needs a notebook"):
        parlour.batch("tropico_env:Tropico-v0", 1, guesses="notebook", notebook=notebook)


def test_a_player_with_no_notebook_is_refused():
    with pytest.raises(ValueError, match="guesses='notebook' needs a notebook"):
        parlour.match(TRACK, [parlour.Player("random", notebook=None)], 10)
