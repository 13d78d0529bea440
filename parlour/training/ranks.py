"""The processes that `torchrun` starts for one run. Without it there is one, which has it all."""

import contextlib
import math
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from parlour.support import DivergedError

T = TypeVar("T")

UPDATING, SUMMING, ENDING = range(3)  # What a rank may be about to do within an iteration.


class Ranks:
    """This process's place among the ranks, and what it exchanges with the others."""

    def __init__(self) -> None:
        is_joined = dist.is_available() and dist.is_initialized()
        self.rank = dist.get_rank() if is_joined else 0
        self.size = dist.get_world_size() if is_joined else 1
        self._gpus: dist.ProcessGroup | None = None  # The group that averages on the GPUs.
        self._steps_under_way = 0  # An optimiser's step may call another's.

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def device(self, asked: torch.device) -> torch.device:
        """Return this rank's device. Under `torchrun`, "cuda" is a GPU of its own for each."""
        if asked.type != "cuda":
            return asked
        if asked.index is None and "LOCAL_RANK" in os.environ:
            ranks, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", "1")), torch.cuda.device_count()
            if ranks > gpus:
                raise ValueError(f"--device cuda needs a GPU for each of {ranks} ranks, not {gpus}")
            asked = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            if self.size > 1 and self._gpus is None and dist.is_nccl_available():
                self._gpus = dist.new_group(backend="nccl")
        if asked.index is not None:
            torch.cuda.set_device(asked)
        return asked

    def total(self, numbers: Sequence[float]) -> list[float]:
        if self.size == 1:
            return list(map(float, numbers))
        self._check_in_step(SUMMING)
        sums = torch.tensor(list(map(float, numbers)), dtype=torch.float64)
        dist.all_reduce(sums)
        return sums.tolist()

    def gathered(self, own: T) -> list[T]:
        """Return what each rank has passed, in the order of the ranks."""
        everyone = [own] * self.size
        if self.size > 1:
            dist.all_gather_object(everyone, own)
        return everyone

    def from_first(self, make: Callable[[], T]) -> T:
        """Only the first rank touches the run's folder, which other machines may not have."""
        shared: list[Any] = [make() if self.is_first else None]
        if self.size > 1:
            dist.broadcast_object_list(shared, device=torch.device("cpu"))
        made: T = shared[0]
        return made

    @torch.no_grad()
    def copy_from_first(self, tensors: Iterable[Tensor]) -> None:
        if self.size == 1:
            return
        for tensor in tensors:
            shared = tensor.detach().cpu().contiguous()
            dist.broadcast(shared, 0)
            tensor.copy_(shared)

    def update(self, optimizer: Optimizer, loss: Tensor | None, max_norm: float | None) -> float:
        """See `Task.update`."""
        optimizer.zero_grad()
        if loss is not None:
            torch.autograd.backward(loss)
        self._before_step(optimizer)
        try:
            norm = _clip(_parameters(optimizer), max_norm or math.inf)
            optimizer.step()
        finally:
            self._after_step()
        return norm

    @contextlib.contextmanager
    def averaging_gradients(self) -> Iterator[None]:
        """Have every optimiser average its gradients, so that a learner need not know of ranks."""
        with contextlib.ExitStack() as hooks:
            if self.size > 1:
                hooks.enter_context(register_optimizer_step_pre_hook(self._before_step))
                hooks.enter_context(register_optimizer_step_post_hook(self._after_step))
            yield

    def end_iteration(self) -> None:
        if self.size > 1:
            self._check_in_step(ENDING)

    def _check_in_step(self, doing: int) -> None:
        """Ranks that went on to exchange different things would wait for each other for ever."""
        counts = torch.zeros(3)
        counts[doing] = 1
        dist.all_reduce(counts)
        if counts[doing] != self.size:
            raise ValueError(
                "the ranks are out of step: in each iteration, all must step their optimisers as "
                "often. Let task.total decide how often, and pass task.update None for a loss "
                "that a rank does not have"
            )

    def _before_step(self, optimizer: Optimizer, *_: object) -> None:
        if self.size > 1 and not self._steps_under_way:
            self._average(_parameters(optimizer))
        self._steps_under_way += 1

    def _after_step(self, *_: object) -> None:
        self._steps_under_way -= 1

    def _average(self, parameters: list[Tensor]) -> None:
        """One message holds every gradient, and then a count of the ranks that have each."""
        self._check_in_step(UPDATING)
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        present = torch.tensor([float(p.grad is not None) for p in parameters])
        device = parameters[0].device
        flat = torch.cat([*(gradient.flatten() for gradient in gradients), present.to(device)])
        flat = flat if self._gpus else flat.cpu()
        dist.all_reduce(flat, group=self._gpus)
        sizes = [parameter.numel() for parameter in parameters]
        *parts, counts = torch.split(flat.to(device) / self.size, [*sizes, len(parameters)])
        for parameter, part, count in zip(parameters, parts, counts.tolist(), strict=True):
            parameter.grad = part.view(parameter.shape).to(parameter.dtype) if count else None


def _clip(parameters: list[Tensor], max_norm: float) -> float:
    """Clip the gradient, and return its norm. `clip_grad_norm_` is slow for small networks."""
    gradients = [each.grad for each in parameters if each.grad is not None]
    if not gradients:
        return 0.0
    norm = float(torch.cat([gradient.flatten() for gradient in gradients]).norm())
    if not math.isfinite(norm):
        raise DivergedError("a gradient is NaN or infinite")
    if norm > max_norm:
        for gradient in gradients:
            gradient.mul_(max_norm / norm)
    return norm


def _parameters(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


@contextlib.contextmanager
def joined() -> Iterator[Ranks]:
    """Join the other ranks, if `torchrun` started this process and nobody has joined them yet."""
    if not {"RANK", "MASTER_ADDR"} <= os.environ.keys() or dist.is_initialized():
        yield Ranks()
        return
    _check_address()
    dist.init_process_group("gloo")
    try:
        yield Ranks()
    finally:
        dist.destroy_process_group()


def _check_address() -> None:
    """Gloo gives its peers the hostname's address. If that is loopback, they wait for ever."""
    one_machine = os.environ["WORLD_SIZE"] == os.environ.get("LOCAL_WORLD_SIZE")
    if one_machine or "GLOO_SOCKET_IFNAME" in os.environ:
        return
    if _is_loopback(socket.gethostname()) and not _is_loopback(os.environ["MASTER_ADDR"]):
        raise ValueError(
            "this machine's hostname resolves to loopback, where other machines cannot reach it: "
            "set GLOO_SOCKET_IFNAME to its network interface, such as eth0"
        )


def _is_loopback(host: str) -> bool:
    try:
        return socket.gethostbyname(host).startswith("127.")
    except OSError:
        return True  # Gloo falls back on loopback.
