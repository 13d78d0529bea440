"""Three published designs, each as one layer with no short convolution."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tropico_env.memory.models.base import Memory, mlp


class DeltaNet(Memory, name="deltanet"):
    """In each head, `S` becomes `S + beta k (v - S'k)'`, and a query reads `S'q` (arXiv
    2406.06484). `beta` runs from 0 to 2, which allows negative eigenvalues (arXiv 2411.12537).

    Inside, the heads and then the games are the last axes, where the loop is fastest.
    """

    HEADS, KEY, VALUE = 8, 10, 4
    UPDATES = 1  # For each observation.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.KEY, self.VALUE, self.HEADS)
        updates = self.UPDATES * self.HEADS
        self.queries = nn.Linear(layout.size, self.KEY * self.HEADS)
        self.keys = nn.Linear(layout.size, self.KEY * updates)
        self.values = nn.Linear(layout.size, self.VALUE * updates)
        self.betas = nn.Linear(layout.size, updates)
        self.out = mlp(self.VALUE * self.HEADS, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        read, state = self._read(observations, state)
        return self.out(read), state

    def _read(
        self, observations: Tensor, state: Tensor, decays: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """What the heads read at each step, after their RMS norms, and the state at the end."""
        steps, games, _ = observations.shape

        def project(layer: nn.Linear, *shape: int) -> Tensor:
            return torch.reshape(layer(observations).mT, (steps, *shape, self.HEADS * games))

        queries = functional.silu(project(self.queries, self.KEY, 1))
        keys = functional.silu(project(self.keys, self.UPDATES, self.KEY, 1))
        values = functional.silu(project(self.values, self.UPDATES, self.VALUE))
        betas = 2 * project(self.betas, self.UPDATES, 1).sigmoid()
        # Keys and queries count as unit vectors. It is cheaper to scale what they multiply.
        key_scales = _inverse_length(keys)
        writes = betas * key_scales * values
        erasers = -betas * key_scales * key_scales

        matrix = state.movedim(0, -1).flatten(2)
        reads = []
        fading = [None] * steps if decays is None else decays.mT.flatten(1).unbind()
        for query, decay, *updates in zip(queries, fading, keys, writes, erasers, strict=True):
            if decay is not None:
                matrix = decay * matrix
            for key, write, eraser in zip(*updates, strict=True):
                change = torch.addcmul(write, eraser, (key * matrix).sum(0))
                matrix = torch.addcmul(matrix, key, change)
            reads.append((query * matrix).sum(0))
        read = torch.stack(reads) * _inverse_length(queries)
        read = read * ((read * read).mean(1, keepdim=True) + 1e-5).rsqrt()
        state = matrix.reshape(*self.state_shape, games).movedim(-1, 0)
        return read.reshape(steps, -1, games).mT, state


class GatedDeltaNet(DeltaNet, name="gated-deltanet"):
    """Before each update, a head's `S` is multiplied by `alpha`, so that it can forget, and what
    the heads read is gated (arXiv 2412.06464). Fewer heads keep it near DeltaNet's size.

    `alpha` is Mamba2's `exp(-A softplus(w'x + b))`. The authors spare `A` and `b` from weight
    decay. Here each is its first value plus a learned change, and only the change decays.
    """

    HEADS = 7
    first_speeds: Tensor
    first_biases: Tensor

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.intervals = nn.Linear(layout.size, self.HEADS)
        nn.init.zeros_(self.intervals.bias)
        self.log_speeds = nn.Parameter(torch.zeros(self.HEADS))
        self.gates = nn.Linear(layout.size, self.VALUE * self.HEADS)
        intervals = torch.empty(self.HEADS).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.register_buffer("first_biases", intervals.expm1().log())  # Softplus undoes this.
        self.register_buffer("first_speeds", torch.empty(self.HEADS).uniform_(0, 16))

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        speeds = self.first_speeds * self.log_speeds.exp()
        intervals = functional.softplus(self.intervals(observations) + self.first_biases)
        read, state = self._read(observations, state, decays=torch.exp(-speeds * intervals))
        return self.out(read * functional.silu(self.gates(observations))), state


class DeltaProduct(DeltaNet, name="deltaproduct"):
    """Two updates for each observation, so that a step is a product of two generalised
    Householder matrices (arXiv 2502.10297). Fewer heads keep it to DeltaNet's size."""

    HEADS, UPDATES = 5, 2


def _inverse_length(vectors: Tensor) -> Tensor:
    return ((vectors * vectors).sum(-3) + 1e-8).rsqrt()
