"""Untrained memories, with the head."""

import parlour
from parlour.agents.networks import Blueprint
from parlour.agents.neural import PolicyAgent
from tropico_env.game import GAME
from tropico_env.memory import MEMORIES


def agent_of(memory, id):
    blueprint, settings = (
        Blueprint(GAME, MEMORIES.get(memory, memory)),
        parlour.batch(id, 1).settings,
    )
    return PolicyAgent(blueprint, settings, blueprint.build(settings), critic=None)


def network_of(memory, id):
    return agent_of(memory, id).network
