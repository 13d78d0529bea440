"""Train an agent to choose which Mémo Tropico covers to track, with sb3-contrib's MaskablePPO."""

import numpy as np
import torch
from masked_ppo import Task, positions, read_options, train
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

COPIES = 6  # Of each animal in the deck.
DROP = 1  # In the observation's one-hot `step`.

TASK = Task(
    name="tropico",
    id="tropico_env:TropicoNotebook-v0",
    opponent="recent",
    bots=["card_counter", "recent", "random"],
    steps=5_000_000,
    entropy=0.02,
    learning_rate=3e-3,
    ppo={
        "n_steps": 16,
        "batch_size": 1024,
        "n_epochs": 2,
        "gamma": 0.8,
        "gae_lambda": 0.8,
        "policy_kwargs": {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
    },
    settings={"reward": "guess"},  # It says far more about a drop than the game's outcome does.
)


def draw_kept(model: MaskablePPO) -> Figure:
    """How often an entry survives a drop, by how many of its animal's cards are still to come."""
    players = {"agent": "o-", "card_counter": "s--", "recent": "^--"}
    entries = np.zeros(COPIES + 1)
    dropped = {name: np.zeros(COPIES + 1) for name in players}
    for seen, choices in positions(TASK, model):
        games = np.flatnonzero(seen["step"][:, DROP])
        to_come = np.rint(seen["to_come"] * COPIES).astype(int)
        np.add.at(entries, to_come[games][seen["known"][games] == 1], 1)
        for name in players:
            np.add.at(dropped[name], to_come[games, choices[name][games]], 1)

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    common = np.flatnonzero(entries >= 100)
    for name, style in players.items():
        axes.plot(common, 100 - 100 * dropped[name][common] / entries[common], style, label=name)
    axes.set(title="Which covers are kept, in the same positions", ylim=(0, 100), xticks=common)
    axes.set(xlabel="cards still to come for the cover's animal", ylabel="% kept at a drop")
    axes.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    options = read_options(TASK, __doc__)
    draw_kept(train(TASK, options)).savefig(options.out / "tropico-kept.png")
