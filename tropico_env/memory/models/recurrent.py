"""Gated recurrences, whose state is a vector."""

from typing import Any

import torch
from torch import Tensor, nn

from tropico_env.memory.models.base import Memory, mlp
from tropico_env.memory.models.delta import Matched


class GRU(Memory, name="gru"):
    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self._build(self.width)

    def _build(self, size: int) -> None:
        self.state_shape = (size,)
        self.gru = nn.GRU(self.layout.size, size)
        self.out = nn.Identity() if size == self.width else nn.Linear(size, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        states, _ = self.gru(observations, state[None])
        return self.out(states), states[-1]


class MatchedGRU(Matched, GRU, name="matched-gru"):
    pass


class LSTM(Matched, name="lstm"):
    def _build(self, size: int) -> None:
        self.state_shape = (2, size)
        self.lstm = nn.LSTM(self.layout.size, size)
        self.out = nn.Linear(size, self.width)
        with torch.no_grad():  # The forget gates start more open than shut.
            self.lstm.get_parameter("bias_hh_l0")[size : 2 * size] += 1

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.transpose(0, 1).contiguous().chunk(2)
        outputs, (hidden, cell) = self.lstm(observations, (hidden, cell))
        return self.out(outputs), torch.cat([hidden, cell]).transpose(0, 1)


class Diagonal(Memory, name="diagonal"):
    """A linear recurrence in which each number fades alone, at a rate that the input sets."""

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self._build(self.width)

    def _build(self, size: int) -> None:
        self.state_shape = (size,)
        self.gate = nn.Linear(self.layout.size, size)
        self.news = nn.Linear(self.layout.size, size)
        self.mix = mlp(size, 64, self.width)
        self.out = nn.Identity() if size == self.width else nn.Linear(size, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gates, states = (self.gate(observations) - 2).sigmoid(), []
        for gate, news in zip(gates, self.news(observations), strict=True):
            state = state.lerp(news, gate)
            states.append(state)
        notes = torch.stack(states)
        return self.out(notes) + self.mix(notes), state


class MatchedDiagonal(Matched, Diagonal, name="matched-diagonal"):
    pass
