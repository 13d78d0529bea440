"""Agents: players that can say what they think of a position, and the file that holds one.

Importing this package does not load torch, though some of its modules do.
"""

from parlour.agents.agent import Agent, Prediction
from parlour.agents.agent_file import AgentFile
from parlour.agents.states import States

__all__ = ["Agent", "AgentFile", "Prediction", "States"]
