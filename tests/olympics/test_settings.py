"""Settings and fixed deals: what is allowed works, and the rest is named in an error."""

import numpy as np
import pytest

import olympics_env  # noqa: F401
import parlour

DEAL = list(range(1, 40))


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"players": 1}, ValueError, "players .* 2 to 6, not 1"),
        ({"players": 7}, ValueError, "players .* 2 to 6, not 7"),
        ({"players": 2.0}, TypeError, "players .* 2 to 6, not 2.0"),
        ({"players": 5}, ValueError, "cards .*5 players with 8 slots.* 41 to 127, not 39"),
        ({"cards": 16}, ValueError, "cards .* 17 to 127, not 16"),
        ({"cards": 128}, ValueError, "cards .* 17 to 127, not 128"),
        ({"cards": "39"}, TypeError, "cards .* 17 to 127, not '39'"),
        ({"slots": 1}, ValueError, "slots .* 2 to 16, not 1"),
        ({"slots": 17}, ValueError, "slots .* 2 to 16, not 17"),
        ({"slots": True}, TypeError, "slots .* 2 to 16, not True"),
        ({"slots": None}, TypeError, "slots .* 2 to 16, not None"),
        ({"advanced": "False"}, TypeError, "advanced must be True or False, not 'False'"),
        ({"advanced": 1}, TypeError, "advanced must be True or False, not 1"),
        ({"view": "tables"}, ValueError, "view .* 'table', 'history', not 'tables'"),
        ({"view": ["table"]}, TypeError, "view .* 'table', 'history'"),
        ({"slot": 8}, TypeError, "'slot' .*did you mean 'slots'.* players, cards, slots"),
        ({"notebook": 3}, TypeError, "unknown setting 'notebook'"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_with_what_is_allowed(settings, error, message):
    with pytest.raises(error, match=message):
        parlour.batch("Olympics-v0", 1, **settings)


def test_numpys_values_become_pythons():
    given = {"players": np.int8(6), "slots": np.int8(16), "cards": np.int8(127)}
    settings = parlour.batch("Olympics-v0", 1, advanced=np.True_, **given).settings
    assert repr(settings) == "Settings(players=6, cards=127, slots=16, advanced=True, view='table')"


@pytest.mark.parametrize(
    ("deal", "error", "message"),
    [
        (DEAL[1:], ValueError, "it has 38 items, not 39"),
        ([*DEAL, 40], ValueError, "it has 40 items, not 39"),
        (range(39), ValueError, "it lacks 39"),
        ([2, *DEAL[1:]], ValueError, "it lacks 1"),
        ([2**16 + 1, *DEAL[1:]], ValueError, "it lacks 1"),
        ([True, *DEAL[1:]], TypeError, "True is not an integer"),
        (np.arange(1.0, 40), TypeError, "is not an integer"),
        (np.ones((39, 1), int), TypeError, "is not an integer"),
        (set(DEAL), TypeError, "not {1, 2, 3"),
        (7, TypeError, "not 7"),
    ],
)
def test_a_bad_deal_is_refused_and_the_game_goes_on(deal, error, message):
    games = parlour.batch("Olympics-v0", 1)
    games.reset()
    before = games.hidden_state()
    with pytest.raises(error, match=rf"deal must be a permutation of 1\.\.39.*{message}"):
        games.reset(options={"deal": deal})
    assert (games.hidden_state() == before).all()


@pytest.mark.parametrize("form", [list, tuple, np.int8, np.uint64])
def test_a_deal_may_be_any_sequence_and_is_written_back_the_same(form):
    settings, deal = parlour.batch("Olympics-v0", 1, cards=127).settings, range(127, 0, -1)
    assert settings.write_deal(settings.read_deal(form(deal))) == list(deal)
