"""Causal attention, over a window and over the whole game."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tropico_env.memory.models.base import Memory, mlp
from tropico_env.memory.models.delta import Matched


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
            queries.reshape(games, 1, -1, self.SIZE), past, past, bias.flatten(0, 1).to(past.device)
        )
        return found.reshape(queries.shape)


class Transformer(Matched, name="transformer"):
    """Two blocks over the whole game, however long. The state is what each has seen so far."""

    BLOCKS = 2
    SLOPES = 0.25, 0.0  # Of ALiBi: one head prefers recent steps, and one can find the study.

    def _build(self, size: int) -> None:
        self.state_shape = (0, self.BLOCKS, size)
        self.embed = nn.Linear(self.layout.size, size)
        self.blocks = nn.ModuleList(_Block(size, len(self.SLOPES)) for _ in range(self.BLOCKS))
        self.out = nn.Linear(size, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        steps = len(observations)
        slots = torch.arange(state.shape[1] + steps)
        ago = slots[-steps:, None, None] - slots
        bias = torch.where(ago < 0, -torch.inf, -torch.tensor(self.SLOPES)[:, None] * ago)
        bias = bias.flatten(0, 1).to(state.device)
        if (padding := ~state[:, :, 0, :2].any(2)).any():
            padding = functional.pad(padding, (0, steps))
            bias = torch.where(padding[:, None, None], -torch.inf, bias)
        stream, seen = self.embed(observations).transpose(0, 1), []
        for block, past in zip(self.blocks, state.unbind(2), strict=True):
            stream, past = block(stream, past, bias)
            seen.append(past)
        return self.out(stream).transpose(0, 1), torch.stack(seen, 2)


class _Block(nn.Module):
    """Each head is as wide as the stream, so `ask` and `out` can stand in for the projections of
    keys and values, and the past is kept only once."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.ask = nn.Linear(size, heads * size)
        self.out = nn.Linear(heads * size, size)
        self.mix = nn.Sequential(nn.LayerNorm(size), mlp(size, 2 * size, size))

    def forward(self, stream: Tensor, past: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        games, steps, size = stream.shape
        present = self.norm(stream)
        past = torch.cat([past, present], 1)
        queries = self.ask(present).reshape(games, 1, -1, size)
        found = functional.scaled_dot_product_attention(queries, past[:, None], past[:, None], bias)
        stream = stream + self.out(found.reshape(games, steps, -1))
        return stream + self.mix(stream), past
