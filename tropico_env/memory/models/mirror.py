"""Our attempt to win the benchmark: a delta rule that answers from either end of a pair."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tropico_env.memory.models.delta import Matched


class Mirror(Matched, name="mirror"):
    """A symmetric matrix `S` becomes `H S H + w (k v' + v k')`, where `H = I - beta k k'`.

    So the read `S q` finds the value of a key and the key of a value alike. With `beta` at 2, `H`
    is a reflection, which can follow a swap. The key, the value, the query, `beta` and the gate
    `w` all come from the whole observation.

    A reflection turns signs over, so a value is written with the sign that agrees with what its
    key holds, and the last layer multiplies pairs of features, in which signs cancel.
    """

    SIZE = 18
    SHUT = 0.05  # A gate below this writes nothing, and so nothing leaks in a long game.
    FADE = 0.06  # The share of the matrix that a whole write clears, so that old errors fade.

    def _build(self, size: int) -> None:
        self.state_shape = (self.SIZE, self.SIZE)
        self.sizes = [self.SIZE, self.SIZE, self.SIZE, 1, 1]  # Key, value, query, step and gate.
        self.controls = nn.Linear(self.layout.size, sum(self.sizes))
        self.pairs = nn.Linear(self.SIZE, 2 * size)
        self.out = nn.Linear(size, self.width)
        with torch.no_grad():  # It starts by half writing at every step, and erasing little else.
            self.controls.weight[-2:] = 0
            self.controls.bias[-2:] = torch.tensor([-0.6, 0])

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        # The games go on the last axis, where the loop's small products are fastest.
        controls = self.controls(observations).mT.contiguous()
        keys, values, queries, betas, gates = controls.split(self.sizes, 1)
        gates = functional.threshold((4 * gates).sigmoid(), self.SHUT, 0)
        betas = 2 * (1.1 * (4 * betas).sigmoid()).clamp(max=1)  # It can reach a whole reflection.
        betas = betas + gates * (1 - betas)  # A write erases what it replaces.

        matrix = state.permute(1, 2, 0).contiguous()
        reads = []
        for key, value, query, beta, gate, kept in zip(
            _unit(keys), _unit(values), queries, betas, gates, 1 - self.FADE * gates, strict=True
        ):
            matrix = kept * matrix
            held = (key[:, None] * matrix).sum(0)
            sign = torch.tanh(2 + 10 * (value * held).sum(0))  # It is +1 if nothing is held.
            # This is the whole update, as `k change' + change k'`.
            change = gate * sign * value - beta * (held - beta / 2 * (key * held).sum(0) * key)
            matrix = matrix.addcmul(key[:, None], change).addcmul(change[:, None], key)
            reads.append((query[:, None] * matrix).sum(0))
        read = functional.layer_norm(torch.stack(reads).mT, (self.SIZE,))
        left, right = self.pairs(read).chunk(2, -1)
        return self.out(left * right), matrix.permute(2, 0, 1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ((vectors * vectors).sum(1, keepdim=True) + 1e-8).rsqrt()
