"""The fixed positions by which a network is known again."""

import pytest

from parlour import registry
from parlour.agents import probes
from tropico_env.state import GUESS


@pytest.mark.parametrize("covers", [6, 16, 32])
def test_the_positions_go_past_a_long_study(covers):
    game, settings = registry.configure_id("TropicoBlind-v0", {"study": "each", "covers": covers})
    seen = game.layout(settings).split(probes.observations(game, settings))
    is_guessing = seen["step"][..., GUESS].any(1)
    assert is_guessing.sum() >= 3
