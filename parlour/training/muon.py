"""Muon for the weight matrices, and Adam for the rest."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

RATE = 6.0  # Muon's learning rate, over Adam's.
MOMENTUM = 0.9

Moments = dict[str, dict[str, Tensor]]


class Muon(torch.optim.Adam):
    """Steps each matrix along its orthogonalised momentum (Jordan et al., 2024).

    `torch.optim.Muon` works in bfloat16, which is several times slower on most CPUs. This one has
    Adam's arguments and its one learning rate, so SB3's schedules and saved models work with it.
    A matrix takes the first of `betas` as its momentum. It has no second moment, so the second
    beta, `eps` and `amsgrad` are for the other weights alone.
    """

    def __init__(self, params: ParamsT, lr: float = 3e-3, **keywords: Any) -> None:
        usual: dict[str, Any] = {"betas": (MOMENTUM, 0.99), "foreach": True}
        super().__init__(params, lr, **usual | keywords)

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weights in group["params"]:
                    if weights.grad is not None and weights.ndim == 2 and min(weights.shape) > 1:
                        self._step_matrix(weights, weights.grad, group)
                        weights.grad = None  # So that Adam leaves it alone.
        super().step()
        return loss

    def _step_matrix(self, weights: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        if group["maximize"]:
            gradient = -gradient
        if group.get("decoupled_weight_decay"):
            weights.mul_(1 - group["lr"] * group["weight_decay"])
        elif group["weight_decay"]:
            gradient = gradient.add(weights, alpha=group["weight_decay"])
        state, beta = self.state[weights], group["betas"][0]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(weights)
            state.setdefault("step", torch.zeros(()))  # Adam's loader looks for it.
        state["momentum"].lerp_(gradient, 1 - beta)
        nesterov = gradient.lerp(state["momentum"], beta)
        rows, columns = weights.shape
        rate = RATE * group["lr"] * max(1, rows / columns) ** 0.5
        weights.sub_(orthogonalised(nesterov), alpha=rate)

    def moments(self, network: nn.Module) -> Moments:
        """Return its state for this network, by the names of the weights."""
        return {name: self.state.get(weights, {}) for name, weights in network.named_parameters()}

    def load_moments(self, network: nn.Module, moments: Moments) -> None:
        names = [name for name, _ in network.named_parameters()]
        state = {number: moments.get(name, {}) for number, name in enumerate(names)}
        self.load_state_dict(self.state_dict() | {"state": state})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A network may have gained layers since it was saved. They come last, with no state."""
        if len(self.param_groups) == 1:
            numbers = list(range(len(self.param_groups[0]["params"])))
            groups = [group | {"params": numbers} for group in state_dict["param_groups"]]
            state_dict = state_dict | {"param_groups": groups}
        super().load_state_dict(state_dict)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values all taken near to 1, by five steps of Newton and Schulz."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / x.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x
