"""A memory with the head that turns its notes into a choice."""

from typing import Any

import torch
from torch import Tensor, nn

from parlour.kit import Layout
from tropico_env.memory.models import NOTES, Memory, build, mlp
from tropico_env.state import WATCH


class Network(nn.Module):
    """A memory, and a head that is the same for every memory, as `parlour train` takes them."""

    mean: Tensor  # What is subtracted from the observations that the memory gets.

    def __init__(self, memory: type[Memory], settings: Any, layout: Layout) -> None:
        super().__init__()
        self.memory = build(memory, layout, settings)
        self.state_shape = self.memory.state_shape
        self.register_buffer("mean", torch.zeros(layout.size))
        place_size = self.memory.place_size
        self.table_starts = self.memory.covers * place_size  # The places come first.
        table_size = layout.size - self.table_starts
        self.question = nn.Linear(table_size, NOTES + place_size)
        self.context = mlp(table_size + place_size, 64, NOTES + place_size)
        self.critic = mlp(table_size + place_size, 64, 1)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        notes, state = self.remember(observations, state)
        # PASS needs no score, as it is never one of several legal actions.
        free = self.memory.layout.split(observations)["step"][..., WATCH] == 0
        logits = notes.new_zeros(*free.shape, self.memory.covers + 1)
        values = notes.new_zeros(free.shape)
        seen = observations[free]
        logits[free] = nn.functional.pad(self.scores(notes[free], seen), (0, 1))
        values[free] = self.critic(self._parts(seen)[2])[:, 0]
        return logits, values, state

    def blank(self, games: int) -> Tensor:
        """The memory's state at the start of so many `games`."""
        return self.mean.new_zeros(games, *self.state_shape)

    def remember(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The memory's notes on these `observations`, and its `state` after them."""
        notes, state = self.memory(observations - self.mean, state)
        return notes, state

    def scores(self, notes: Tensor, observations: Tensor) -> Tensor:
        """Each place's logit. The table in the `observations` (the card, the kind of step...) makes
        a question, and a place scores by how well its `notes` and features answer it."""
        places, table, summary = self._parts(observations)
        question = self.question(table) + self.context(summary)
        answers = torch.cat([torch.unflatten(notes, 1, (-1, NOTES)), places], 2)
        scores: Tensor = (answers * question[:, None]).sum(2)
        return scores

    def _parts(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shape = self.memory.covers, self.memory.place_size
        places = torch.unflatten(observations[:, : self.table_starts], 1, shape)
        table = observations[:, self.table_starts :]
        return places, table, torch.cat([table, places.amax(1)], 1)
