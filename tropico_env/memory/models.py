"""`Memory`, and the reference models.

A saved agent stores only its model's name, so a name keeps its architecture for ever.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

NOTES = 12  # How many of a memory's outputs go to each place.
MEMORIES: dict[str, type["Memory"]] = {}


class Memory(nn.Module):
    """Turns a seat's observations into notes: `NOTES` numbers about each place.

    A subclass sets `state_shape` and writes `forward`. It is known by its class's name, or by the
    one in `class Mine(Memory, name="mine")`.
    """

    learning_rate: ClassVar[float] = 0.003  # For PPO. The benchmark searches for its own.
    centred: ClassVar[bool] = True  # Whether the benchmark subtracts the mean observation first.
    state_shape: tuple[int, ...]  # Of one game's state, which starts as zeros.
    _name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls._name = name or cls.__name__
        MEMORIES[cls._name] = cls

    def __init__(self, layout: Any) -> None:
        super().__init__()
        self.layout = layout
        self.covers, self.place_size = layout.split(np.empty(layout.size))["places"].shape
        self.width = self.covers * NOTES

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From (steps, games, layout.size) and the state before those steps, make the notes
        (steps, games, width) and the state after them."""
        raise NotImplementedError


def name_of(model: type[Memory]) -> str:
    return model._name


class NoMemory(Memory, name="none"):
    state_shape = (0,)

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.net = mlp(layout.size, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.net(observations), state


class GRU(Memory, name="gru"):
    learning_rate = 0.01

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.width,)
        self.gru = nn.GRU(layout.size, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        notes, _ = self.gru(observations, state[None])
        return notes, notes[-1]


class LSTM(Memory, name="lstm"):
    SIZE = 64

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (2, self.SIZE)
        self.lstm = nn.LSTM(layout.size, self.SIZE)
        self.out = mlp(self.SIZE, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.transpose(0, 1).contiguous().chunk(2)
        outputs, (hidden, cell) = self.lstm(observations, (hidden, cell))
        return self.out(outputs), torch.cat([hidden, cell]).transpose(0, 1)


class Diagonal(Memory, name="diagonal"):
    """A linear recurrence in which each number fades alone, at a rate that the input sets."""

    learning_rate = 0.01

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.width,)
        self.gate = nn.Linear(layout.size, self.width)
        self.news = nn.Linear(layout.size, self.width)
        self.mix = mlp(self.width, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gates, states = (self.gate(observations) - 2).sigmoid(), []
        for gate, news in zip(gates, self.news(observations), strict=True):
            state = state.lerp(news, gate)
            states.append(state)
        notes = torch.stack(states)
        return notes + self.mix(notes), state


class Attention(Memory, name="attention"):
    """A block of causal attention over the last `WINDOW` steps. Their embeddings are the keys, the
    values and the state, and each head has its own preference for recent steps (ALiBi)."""

    HEADS, SIZE, WINDOW = 2, 64, 48

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.WINDOW, self.SIZE)
        self.embed = nn.Sequential(nn.Linear(layout.size, self.SIZE), nn.LayerNorm(self.SIZE))
        self.ask = nn.Linear(self.SIZE, self.HEADS * self.SIZE)
        self.out = nn.Linear(self.HEADS * self.SIZE, self.width)
        self.mix = mlp(self.width, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(observations).transpose(0, 1)
        queries, past = self.ask(embedded), torch.cat([state, embedded], 1)
        found = [  # In blocks, so that the cost grows with the steps and not their square.
            self.attend(queries[:, t : t + 32], past[:, None, t : t + 32 + self.WINDOW])
            for t in range(0, len(observations), 32)
        ]
        notes = self.out(torch.cat(found, 1)).transpose(0, 1)
        return notes + self.mix(notes), past[:, -self.WINDOW :]

    def attend(self, queries: Tensor, past: Tensor) -> Tensor:
        games, steps, _ = queries.shape
        ago = torch.arange(steps)[:, None, None] + self.WINDOW - torch.arange(past.shape[2])
        slopes = 4.0 ** -torch.arange(1, self.HEADS + 1)[:, None]
        bias = torch.where((ago < 0) | (ago > self.WINDOW), -torch.inf, -slopes * ago)
        found = functional.scaled_dot_product_attention(
            queries.reshape(games, 1, -1, self.SIZE), past, past, bias.flatten(0, 1)
        )
        return found.reshape(queries.shape)


class FullAttention(Attention, name="full-attention"):
    """The same block over the whole of a game of 54 rounds. Only one head prefers recent steps."""

    WINDOW = 164

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(observations).transpose(0, 1)
        past = torch.cat([state, embedded], 1)
        unused = int((state[:, :, 0] == 0).sum(1).min())  # By every game, so they cost nothing.
        notes = self.out(self.attend(self.ask(embedded), past[:, None, unused:])).transpose(0, 1)
        return notes + self.mix(notes), past[:, -self.WINDOW :]

    def attend(self, queries: Tensor, past: Tensor) -> Tensor:
        games, steps, _ = queries.shape
        slots = torch.arange(past.shape[2])
        ago = slots[-steps:, None, None] - slots
        slopes = torch.tensor([[0.25], [0.0]])
        bias = torch.where((ago < 0) | (ago > self.WINDOW), -torch.inf, -slopes * ago)
        empty = past[:, :, None, :, 0] == 0
        found = functional.scaled_dot_product_attention(
            queries.reshape(games, 1, -1, self.SIZE),
            past,
            past,
            torch.where(empty, -torch.inf, bias.flatten(0, 1)),
        )
        return found.reshape(queries.shape)


class Delta(Memory, name="delta-1"):
    """The delta rule: a matrix `S` becomes `S - beta k (k'S) + W`, and a query reads it.

    The unit key `k`, the step `beta`, the gated write `W` and the query all come from the whole
    observation. With `beta` up to 1, a step can only erase along its key.
    """

    SIZE, MAX_BETA = 12, 1
    SHUT = 0.3  # A gate below this writes nothing.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.SIZE, self.SIZE)
        self.controls = nn.Linear(layout.size, 2 * self.SIZE + 2)  # Key, query, step and gate.
        self.news = nn.Linear(layout.size, self.SIZE**2, bias=False)
        self.out = mlp(self.SIZE, 64, self.width)
        with torch.no_grad():  # It starts by writing a little at every step, and erasing little.
            self.controls.weight[-2:] = 0
            self.controls.bias[-2:] = torch.tensor([-0.6, 0.5])
            self.news.weight *= 0.2

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        # The games go on the last axis, where the loop's small products are fastest.
        controls = self.controls(observations).mT.contiguous()
        keys, queries, betas, gates = controls.split([self.SIZE, self.SIZE, 1, 1], 1)
        keys = keys * (keys.square().sum(1, keepdim=True) + 1e-8).rsqrt()
        # A step that is nearly whole, or a gate that is nearly shut, loses all in a long game.
        betas = self.MAX_BETA * (1.1 * (4 * betas).sigmoid()).clamp(max=1)
        gates = functional.threshold((2 * gates).sigmoid(), self.SHUT, 0)
        erasers = -betas * keys
        writes = gates * self.news(observations).mT.contiguous()
        writes = torch.unflatten(writes, 1, self.state_shape)
        matrix = state.permute(1, 2, 0).contiguous()
        reads = []
        for key, eraser, write, query in zip(
            keys[:, :, None], erasers[:, :, None], writes, queries, strict=True
        ):
            matrix = torch.addcmul(matrix + write, eraser, (key * matrix).sum(0))
            reads.append((matrix * query).sum(1))
        read = functional.layer_norm(torch.stack(reads).mT, (self.SIZE,))
        return self.out(read), matrix.permute(2, 0, 1)


class ReflectingDelta(Delta, name="delta-2"):
    """With `beta` up to 2 a step can be a reflection, as a swap is (arXiv 2411.12537)."""

    MAX_BETA = 2


class PerPlace(Memory, name="per-place"):
    """One cell, shared by the places. It is built with knowledge of the game: it runs only at the
    places of an event, and gets a message from the other place in that event.

    It learns what to write, and when to keep its notes, take the message, or write afresh.
    """

    centred = False  # It reads `in_event` as 0 or 1.
    SHARPNESS = 10  # Of the gates. One that leaks a little at each swap loses all in a long game.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.covers, NOTES)
        self.gates = nn.Linear(self.place_size, 2)
        self.news = nn.Linear(self.place_size, NOTES)
        for weights in self.gates.parameters():
            nn.init.zeros_(weights)  # Half open: it starts with no idea what a swap does.

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.layout.split(observations)
        places, in_event = seen["places"].contiguous(), seen["in_event"][..., None].contiguous()
        take, write = ((self.SHARPNESS * self.gates(places)).sigmoid() * in_event).chunk(2, -1)
        itself = torch.eye(self.covers)
        others = in_event.mT * (1 - itself)
        routes = (1 - write) * itself.lerp(others, take)  # How much each place gets from each.
        states = []
        for route, news in zip(routes, write * self.news(places), strict=True):
            state = torch.baddbmm(news, route, state)
            states.append(state)
        return torch.stack(states).flatten(2), state


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


REFERENCES = NoMemory, GRU, LSTM, Diagonal, FullAttention, Delta, ReflectingDelta, PerPlace
