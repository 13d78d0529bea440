"""What a run keeps in its folder, and how it resumes."""

from pathlib import Path

import torch
from torch.optim import Adam

from olympics_env.selfplay import weights
from olympics_env.selfplay.network import Network
from olympics_env.selfplay.recipe import Recipe, flag
from parlour.kit import Array


def starting_point(recipe: Recipe, out: Path) -> tuple[dict[str, int], dict[str, Array]]:
    """How far the run has come, and its arrays: from its checkpoint, from --initial, or none."""
    if (out / "checkpoint.npz").exists():
        header, arrays = weights.read(out / "checkpoint.npz")
        then = vars(Recipe()) | header["recipe"]
        if changed := [name for name, now in vars(recipe).items() if then[name] != now]:
            was = ", ".join(f"{flag(name)} {then[name]!r}" for name in changed)
            raise ValueError(f"{out} holds a run with {was}: repeat that, or give another --out")
        return header["progress"], arrays
    if (out / "weights.npz").exists():
        raise ValueError(f"{out} holds weights but no checkpoint: give another --out")
    arrays = {}
    if recipe.initial:
        width, arrays = weights.read_for(recipe.game, recipe.initial)
        if width != recipe.width:
            raise ValueError(f"--initial {recipe.initial} needs --width {width}")
    out.mkdir(exist_ok=True)
    return {"rounds": 0, "games": 0, "cpu_seconds": 0}, arrays


def layers(network: Network) -> dict[str, Array]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def moments(network: Network, optimizer: Adam) -> dict[str, Array]:
    return {
        f"adam/{name}/{key}": tensor.cpu().numpy()
        for name, parameter in network.named_parameters()
        for key, tensor in optimizer.state[parameter].items()
    }


def restore(arrays: dict[str, Array], network: Network, optimizer: Adam) -> None:
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    state = optimizer.state_dict()
    for number, (name, _) in enumerate(network.named_parameters()):
        if f"adam/{name}/step" in arrays:
            keys = "step", "exp_avg", "exp_avg_sq"
            state["state"][number] = {k: torch.tensor(arrays[f"adam/{name}/{k}"]) for k in keys}
    optimizer.load_state_dict(state)
