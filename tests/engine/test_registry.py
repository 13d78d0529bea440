"""Ids."""

import pytest

import parlour
from tests.interfaces.drivers import OLYMPICS


def test_an_id_may_leave_out_its_module_or_be_a_games_name():
    expected = parlour.batch(OLYMPICS, 1).settings
    assert all(parlour.batch(id, 1).settings == expected for id in ("Olympics-v0", "olympics"))
    assert parlour.batch("tropico", 1).settings == parlour.batch("Tropico-v0", 1).settings


def test_keywords_override_an_ids_settings_for_one_environment_only():
    assert not parlour.batch("OlympicsAdvanced-v0", 1, advanced=False).settings.advanced
    assert parlour.batch("OlympicsAdvanced-v0", 1).settings.advanced


@pytest.mark.parametrize(
    ("id", "error", "message"),
    [
        ("Olympics-v9", ValueError, "id must be one of .*'Olympics-v0'"),
        ("CartPole-v1", ValueError, "id must be one of"),
        ("", ValueError, "id must be one of"),
        ("olympic_env:Olympics-v0", ValueError, "cannot import the module of the id"),
        (".olympics_env:Olympics-v0", ValueError, "cannot import the module of the id"),
        (None, TypeError, "an id must be a string"),
    ],
)
def test_a_bad_id_is_named(id, error, message):
    with pytest.raises(error, match=message):
        parlour.aec_env(id)
