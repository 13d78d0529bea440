"""Our variant of the delta rule, with its step up to 1 or 2, and read along either axis."""

import bisect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tropico_env.memory.models.base import Memory, mlp, parameters


class Delta(Memory, name="delta-1"):
    """A matrix `S` becomes `S - beta k (k'S) + W`, and a query reads `S q`.

    The unit key `k`, the step `beta`, the gated write `W` and the query all come from the whole
    observation. With `beta` up to 1, a step can only erase along its key.
    """

    SIZE, MAX_BETA = 12, 1
    SHUT = 0.3  # A gate below this writes nothing.
    READS: tuple[str, ...] = ("values",)  # The axis that each query is matched against.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.state_shape = (self.SIZE, self.SIZE)
        self.sizes = [self.SIZE, len(self.READS) * self.SIZE, 1, 1]  # Key, queries, step and gate.
        self.controls = nn.Linear(layout.size, sum(self.sizes))
        self.news = nn.Linear(layout.size, self.SIZE**2, bias=False)
        self.out = mlp(len(self.READS) * self.SIZE, 64, self.width)
        with torch.no_grad():  # It starts by writing a little at every step, and erasing little.
            self.controls.weight[-2:] = 0
            self.controls.bias[-2:] = torch.tensor([-0.6, 0.5])
            self.news.weight *= 0.2

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        # The games go on the last axis, where the loop's small products are fastest.
        controls = self.controls(observations).mT.contiguous()
        keys, queries, betas, gates = controls.split(self.sizes, 1)
        keys = keys * (keys.square().sum(1, keepdim=True) + 1e-8).rsqrt()
        # A step that is nearly whole, or a gate that is nearly shut, loses all in a long game.
        betas = self.MAX_BETA * (1.1 * (4 * betas).sigmoid()).clamp(max=1)
        gates = functional.threshold((2 * gates).sigmoid(), self.SHUT, 0)
        erasers = -betas * keys
        writes = gates * self.news(observations).mT.contiguous()
        writes = torch.unflatten(writes, 1, (self.SIZE, self.SIZE))
        matrix = state.permute(1, 2, 0).contiguous()
        reads = []
        for key, eraser, write, *asked in zip(
            keys[:, :, None], erasers[:, :, None], writes, *queries.split(self.SIZE, 1), strict=True
        ):
            matrix = torch.addcmul(matrix + write, eraser, (key * matrix).sum(0))
            for axis, query in zip(self.READS, asked, strict=True):
                if axis == "values":
                    reads.append((matrix * query).sum(1))
                else:
                    reads.append((matrix * query[:, None]).sum(0))
        read = functional.layer_norm(torch.stack(reads).mT, (self.SIZE,))
        side_by_side = torch.cat(torch.unflatten(read, 0, (-1, len(self.READS))).unbind(1), 2)
        return self.out(side_by_side), matrix.permute(2, 0, 1)


class ReflectingDelta(Delta, name="delta-2"):
    """With `beta` up to 2 a step can be a reflection, as a swap is (arXiv 2411.12537)."""

    MAX_BETA = 2


class ReadByKey(ReflectingDelta, name="delta-2-keys"):
    """It reads `S'q`, as DeltaNet does."""

    READS = ("keys",)


class ReadBothWays(ReflectingDelta, name="delta-2-both"):
    READS = "values", "keys"


class Challenger(Memory, name="challenger"):
    """Two delta rules, one read along each axis, which makes it twice the matched size.

    In training, a third of the games drop the first, and a third the second. Otherwise the one
    that cannot follow swaps may take on what the study showed, and leave the other too little
    to learn from.
    """

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.by_value, self.by_key = ReflectingDelta(layout), ReadByKey(layout)
        self.state_shape = self.by_value.state_shape, self.by_key.state_shape

    def forward(self, observations: Tensor, state: Any) -> tuple[Tensor, Any]:
        by_value, first = self.by_value(observations, state[0])
        by_key, second = self.by_key(observations, state[1])
        if self.training:
            draws = torch.rand(len(first), 1, device=first.device)
            by_value, by_key = by_value * (draws < 2 / 3), by_key * (draws > 1 / 3)
        return by_value + by_key, (first, second)


class Matched(Memory, listed=False):
    """A memory of the size that takes it nearest to the delta rule's count of parameters."""

    _build: Callable[[int], None]  # Makes its layers afresh, for a size.

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        budget = parameters(Delta(layout))

        def excess(size: int) -> int:
            self._build(size)
            return parameters(self) - budget

        sizes = range(1, 256)
        above = sizes[bisect.bisect(sizes, 0, key=excess)]
        self._build(min(above - 1, above, key=lambda size: abs(excess(size))))
