"""The study that shows one place at a step."""

import gymnasium
import numpy as np
import pytest

import parlour
from tropico_env.memory import BayesFilter, Believer, dataset

HAZY = "TropicoHazyWhat-v0"


def test_each_seat_studies_every_place_before_the_next_seat_begins():
    games = parlour.batch("Tropico-v0", 1, seed=0, covers=3, study="each", diagnostics=True)
    turn, steps = games.reset(), []
    for _ in range(6):
        seen = games.layout.split(turn.observation[0])
        (place,) = np.flatnonzero(seen["known"])
        assert seen["event"].argmax() == 0 and seen["in_event"].tolist() == seen["known"].tolist()
        assert seen["counter"][place].argmax() == turn.info["animals"][0, place]
        steps.append((turn.seat[0], place))
        turn = games.step([3])
    assert steps == [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]
    assert games.layout.split(turn.observation[0])["card_kind"].any()


def test_a_seed_gives_the_same_game_after_either_study():
    def after_the_study(study, steps):
        envs = gymnasium.make_vec(HAZY, 4, study=study, diagnostics=True)
        _, info = envs.reset(seed=5)
        found = []
        for _ in range(steps + 100):
            observations, rewards, *_, info = envs.step(info["action_mask"].argmax(1))
            found.append((observations, rewards, info["right_place"], info["age"], info["moves"]))
        return found[steps:]

    np.testing.assert_equal(after_the_study("each", 5), after_the_study("all", 0))


@pytest.mark.parametrize("script", [BayesFilter, Believer])
def test_a_script_is_as_good_after_either_study(script):
    returns = [
        parlour.match(HAZY, [script(HAZY, study=study)], 100, study=study).mean_return[0].mean
        for study in ("all", "each")
    ]
    assert returns[0] > 25 and returns[1] == pytest.approx(returns[0], abs=1.5)


def test_a_data_set_has_room_for_the_longer_study():
    assert len(dataset(HAZY, 2, max_rounds=3, study="each").observations) == 6 + 2 * 3


@pytest.mark.parametrize("notebook", [0, 3, (None, 3)])
def test_it_allows_no_notebook(notebook):
    with pytest.raises(ValueError, match="study='each' needs notebook=None in every seat"):
        parlour.batch("Tropico-v0", 1, study="each", notebook=notebook)


def test_it_allows_no_opponent_with_a_notebook():
    with pytest.raises(ValueError, match="need a notebook, which study='each' rules out"):
        gymnasium.make("Tropico-v0", study="each")
    assert gymnasium.make("Tropico-v0", study="each", opponent="random").reset(seed=0)


def test_the_text_shows_only_the_counter_that_is_being_studied():
    env = gymnasium.make("TropicoBlind-v0", study="each", render_mode="ansi")
    env.reset(seed=0)
    env.step(9)
    text = env.render()
    assert "The counter on 1 was shown: the " in text and text.count("?") == 8
