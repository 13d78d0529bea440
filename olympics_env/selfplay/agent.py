"""Afterstate weights as an agent, which needs no torch."""

import dataclasses
from typing import ClassVar, Self

from olympics_env.selfplay.forward import Forward
from olympics_env.settings import Settings
from parlour.agents import Agent, AgentFile, Prediction
from parlour.agents.agent import greedy
from parlour.kit import Array, Game, checks


class AfterstateAgent(Agent, kind="afterstate"):
    """It values the position after each legal move, and takes the best."""

    perception: ClassVar = {"view": "history"}
    thread_safe = True

    def __init__(self, game: Game, forward: Forward) -> None:
        super().__init__(game, forward.settings)
        self.name = "afterstate"
        self.forward = forward

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        return greedy(self.forward.returns(observations, masks), masks)

    def stored(self) -> AgentFile:
        return self.as_file({"width": self.forward.width}, self.forward.weights)

    @classmethod
    def restored(cls, game: Game, stored: AgentFile) -> Self:
        settings = dataclasses.replace(Settings(**stored.settings), **cls.perception)
        try:
            width = checks.integer("width", stored.details["width"], 1)
            return cls(game, Forward(settings, stored.weights, width))
        except KeyError as error:
            raise ValueError(f"its afterstate weights lack {error}") from None
