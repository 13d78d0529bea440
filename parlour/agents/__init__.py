"""Agents: players that can say what they think of a position, and the file that holds one.

Only `neural`, `networks`, `devices`, `repeatable` and the two `sb3` modules import torch.
"""

from parlour.agents.agent import Agent, Prediction
from parlour.agents.agent_file import AgentFile
from parlour.agents.states import States

__all__ = ["Agent", "AgentFile", "Prediction", "States"]
