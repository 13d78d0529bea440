"""Makes the agent that a file holds."""

from pathlib import Path

from parlour.agents import agent_file
from parlour.agents.agent import KINDS, Agent
from parlour.agents.agent_file import AgentFile
from parlour.engine import Game
from parlour.support import checks, extras, files

TORCH_KINDS = "policy", "q_network"


def read_agent(
    file: Path, game: Game, network: type | str | None = None, device: str | None = None
) -> Agent:
    """`network` and `device` are the user's, for an agent that has a torch network."""
    agent = restore(agent_file.read(file), game, network, device)
    agent.name = str(file)
    agent.sha256 = {str(file): files.sha256(file)}
    return agent


def restore(
    stored: AgentFile, game: Game, network: type | str | None = None, device: str | None = None
) -> Agent:
    if stored.game != game.name:
        raise ValueError(f"it was trained for {stored.game}, not {game.name}")
    agent: Agent
    if stored.kind in TORCH_KINDS:
        extras.need("torch", "train")
        from parlour.agents.neural import PolicyAgent, QAgent

        kind = PolicyAgent if stored.kind == "policy" else QAgent
        agent = kind.restored(game, stored, network, device)
    elif stored.kind not in KINDS:
        kind_name = checks.shown(stored.kind)
        raise ValueError(f"its kind is {kind_name}: import the module that defines such agents")
    elif network or device:
        raise ValueError(f"network= and device= do not apply to an agent of the kind {stored.kind}")
    else:
        agent = KINDS[stored.kind].restored(game, stored)
    agent.algorithm = stored.algorithm
    return agent
