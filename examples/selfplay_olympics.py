"""Learn Animal Olympics by self-play, in one process or under torchrun.

Run the same command again to resume. The trainer is `olympics_env.selfplay`.
"""

import dataclasses
import os
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from olympics_env.selfplay import Recipe, train
from parlour import scripts


def find_device(name: str) -> str:
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        ranks, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", "1")), torch.cuda.device_count()
        if ranks > gpus:
            raise ValueError(f"--device cuda needs a GPU for each of {ranks} ranks, not {gpus}")
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot use --device {name}: {str(error).splitlines()[0]}") from None
    if name.startswith("cuda:"):
        torch.cuda.set_device(name)
    return name


def check_address() -> None:
    """Gloo gives its peers the hostname's address. If that is loopback, they wait for ever."""
    one_machine = os.environ["WORLD_SIZE"] == os.environ.get("LOCAL_WORLD_SIZE")
    if one_machine or "GLOO_SOCKET_IFNAME" in os.environ:
        return
    if is_loopback(socket.gethostname()) and not is_loopback(os.environ["MASTER_ADDR"]):
        raise ValueError(
            "this machine's hostname resolves to loopback, where other machines cannot reach it: "
            "set GLOO_SOCKET_IFNAME to its network interface, such as eth0"
        )


def is_loopback(host: str) -> bool:
    try:
        return socket.gethostbyname(host).startswith("127.")
    except OSError:
        return True  # Gloo falls back on loopback.


def main(arguments: Sequence[str] | None = None) -> None:
    parser = scripts.Parser(description=__doc__)
    add, default = parser.add_argument, " (default: %(default)s)"
    for spec in dataclasses.fields(Recipe):
        kind: Any = {"action": "store_true"} if spec.type is bool else {"type": spec.type}
        text = spec.metadata["help"] + default * bool(spec.default)
        add("--" + spec.name.replace("_", "-"), default=spec.default, help=text, **kind)
    add("--out", type=Path, default="runs/selfplay", help="the run's folder" + default)
    add("--device", default="cpu", help="for the network: cpu, cuda, ..." + default)
    add("--save-every", type=int, default=50, help="rounds between checkpoints" + default)
    options = vars(parser.parse_args(arguments))
    out, device, save_every = (options.pop(name) for name in ("out", "device", "save_every"))

    recipe = Recipe(**options)
    device = find_device(device)
    torch.set_num_threads(1)  # The network is small: more cores are better spent on more ranks.
    try:
        if "RANK" in os.environ and device.startswith("cuda"):
            dist.init_process_group("nccl")
        elif "RANK" in os.environ:
            check_address()
            dist.init_process_group("gloo")
        train(recipe, out, device, save_every)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command resumes from the last checkpoint") from None
    finally:
        if dist.is_initialized():
            dist.destroy_process_group()


if __name__ == "__main__":
    scripts.run(main)
