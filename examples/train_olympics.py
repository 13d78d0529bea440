"""Train an agent to slot Animal Olympics cards, with sb3-contrib's MaskablePPO."""

import numpy as np
import torch
from masked_ppo import Task, positions, read_options, train
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

CARDS, SLOTS = 39, 8

TASK = Task(
    name="olympics",
    id="olympics_env:Olympics-v0",
    opponent="proportional",
    bots=["proportional", "random"],
    steps=5_000_000,
    entropy=0.1,  # With much less, the agent settles early on a poor way to play.
    learning_rate=3e-3,
    ppo={
        "n_steps": 8,
        "batch_size": 1024,
        "n_epochs": 2,
        "gamma": 1.0,
        "gae_lambda": 0.5,  # The outcome is mostly luck, so lean on the critic.
        "policy_kwargs": {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
    },
    # A beginner loses nearly every game. A critic that expects better teaches it to play for time.
    first_value=-1.0,
)


def draw_slots(model: MaskablePPO) -> Figure:
    """The slot chosen for each card, beside the rulebook's advice in the same positions."""
    counts = np.zeros((2, 2, SLOTS + 2, CARDS))  # Row empty or not; player; action; card.
    for seen, choices in positions(TASK, model):
        card = np.rint(seen["hand"][:, 0] * (CARDS + 1)).astype(int)
        begun = seen["face_up"][:, 0].any(1).astype(int)
        for player, name in enumerate(["agent", "proportional"]):
            np.add.at(counts, (begun, player, choices[name], card - 1), 1)
    trades = counts[:, :, :SLOTS]
    shares = trades / np.maximum(trades.sum(2, keepdims=True), 1)

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for begun, player in np.ndindex(2, 2):
        axes, edges = grid[begun, player], (np.arange(CARDS + 1) + 0.5, np.arange(SLOTS + 1) - 0.5)
        mesh = axes.pcolormesh(*edges, shares[begun, player], cmap="Blues", vmin=0, vmax=1)
        title = ["The agent", "The rulebook's advice"][player]
        title += [": first trade", ": later trades"][begun]
        axes.set(title=title, xlabel="card", ylabel="slot", yticks=range(SLOTS))
        axes.label_outer()
    figure.colorbar(mesh, ax=grid, label="share of the card's trades")
    return figure


if __name__ == "__main__":
    options = read_options(TASK, __doc__)
    draw_slots(train(TASK, options)).savefig(options.out / "olympics-slots.png")
