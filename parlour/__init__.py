"""Card games as fast reinforcement-learning environments: what every game shares.

The names in `__all__`, here and in each game's package, are the public ones.
"""

from parlour.agents import Agent, AgentFile, Prediction
from parlour.engine.games import Turn
from parlour.evaluation.contests import gate, rank
from parlour.evaluation.exploitability import exploitability
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.matches import match
from parlour.evaluation.report import Report
from parlour.evaluation.results import MatchResult
from parlour.interfaces.batch import batch
from parlour.interfaces.openspiel_factory import openspiel_game
from parlour.interfaces.pettingzoo import aec_env, parallel_env
from parlour.interfaces.sb3_factory import sb3_vec_env
from parlour.players.batch import Batch
from parlour.players.player import Player, Pool
from parlour.players.search import SearchRequest
from parlour.players.seated import load_agent
from parlour.records.files import RecordError, read_records
from parlour.records.record import GameRecord
from parlour.support import __version__ as __version__
from parlour.support.errors import DivergedError, ForfeitWarning, IllegalActionError, PlayerError
from parlour.support.options import option
from parlour.training import train
from parlour.training.learner import Learner
from parlour.training.result import Run
from parlour.training.task import Task

__all__ = [
    "Agent",
    "AgentFile",
    "Batch",
    "DivergedError",
    "Estimate",
    "ForfeitWarning",
    "GameRecord",
    "IllegalActionError",
    "Learner",
    "MatchResult",
    "Player",
    "PlayerError",
    "Pool",
    "Prediction",
    "RecordError",
    "Report",
    "Run",
    "SearchRequest",
    "Task",
    "Turn",
    "aec_env",
    "batch",
    "exploitability",
    "gate",
    "load_agent",
    "match",
    "openspiel_game",
    "option",
    "parallel_env",
    "rank",
    "read_records",
    "sb3_vec_env",
    "train",
]
