"""Train an agent to slot Animal Olympics cards, with sb3-contrib's MaskablePPO."""

import dataclasses
from typing import Any

import numpy as np
from experiment import Hyperparameters, Run, Task
from masked_ppo import main, positions
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

from olympics_env.policy import SlotPolicy
from parlour import scripts

OFFERED, DRAWN = 1, 2  # In the observation's one-hot `phase`.
BINS = 20

SHARED = Hyperparameters(
    steps=4_800_000,
    learning_rate=3e-3,
    ent_coef=0.06,  # With much less, the agent settles early on a poor way to play.
    gamma=1.0,
    gae_lambda=0.3,  # The outcome is mostly luck, so lean on the critic.
    n_steps=8,
    n_epochs=1,
    width=24,
)
FLAT = dataclasses.replace(
    SHARED, steps=5_000_000, ent_coef=0.1, gae_lambda=0.5, n_epochs=2, width=64
)


def defaults(policy: str, settings: dict[str, Any]) -> Hyperparameters:
    return FLAT if policy == "mlp" else SHARED


def bots(settings: dict[str, Any]) -> dict[str, Any]:
    return {"proportional": "proportional", "random": "random"}


def draw_slots(run: Run, model: MaskablePPO) -> Figure:
    """The slot chosen for each card, beside `proportional`'s in the same positions."""
    cards, slots = run.settings["cards"], run.settings["slots"]
    players = "agent", "proportional"
    counts = np.zeros((2, 2, slots + 2, cards))  # Row empty or not; player; action; card.
    for seen, choices in positions(run, model, ["proportional"]):
        card = np.rint(seen["hand"][:, 0] * (cards + 1)).astype(int)
        begun = seen["face_up"][:, 0].any(1).astype(int)
        for player, name in enumerate(players):
            np.add.at(counts, (begun, player, choices[name], card - 1), 1)
    trades = counts[:, :, :slots]
    shares = trades / np.maximum(trades.sum(2, keepdims=True), 1)

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    edges = np.arange(cards + 1) + 0.5, np.arange(slots + 1) - 0.5
    for begun, player in np.ndindex(2, 2):
        axes = grid[begun, player]
        mesh = axes.pcolormesh(*edges, shares[begun, player], cmap="Blues", vmin=0, vmax=1)
        title = f"{players[player]}: {'later trades' if begun else 'first trade'}"
        axes.set(title=title, xlabel="card", ylabel="slot", yticks=range(slots))
        axes.label_outer()
    figure.colorbar(mesh, ax=grid, label="share of the card's trades")
    return figure


def draw_refusals(run: Run, model: MaskablePPO) -> Figure:
    """How often the agent passes a card that fits, which `proportional` never does."""
    slots = run.settings["slots"]
    counts = np.zeros((2, 4, slots + 1, BINS))  # Refused or not; phase; length of the run; bin.
    for seen, choices in positions(run, model, []):
        fits = seen["fits"][:, 0]
        games = np.flatnonzero(fits.any(1))
        slot = fits[games].argmax(1)
        low, high = seen["low"][games, 0, slot], seen["high"][games, 0, slot]
        bins = ((seen["hand"][games, 0] - low) / (high - low) * BINS).astype(int)
        refused = (choices["agent"][games] == slots).astype(int)
        length = fits[games].sum(1).astype(int)
        np.add.at(counts, (refused, seen["phase"][games].argmax(1), length, bins), 1)
    shares = counts[1] / np.ma.masked_less(counts.sum(0), 10)

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    grid = figure.subplots(1, 2, sharey=True)
    edges = np.linspace(0, 1, BINS + 1), np.arange(slots + 1) + 0.5
    titles = {OFFERED: "An offered card that fits", DRAWN: "A drawn card that fits"}
    for axes, (phase, title) in zip(grid, titles.items(), strict=True):
        mesh = axes.pcolormesh(*edges, shares[phase, 1:], cmap="Oranges", vmin=0, vmax=1)
        axes.set(title=title, facecolor="lightgrey", yticks=range(1, slots + 1))
        axes.set(xlabel="the card's place between the run's two ends", ylabel="slots in the run")
        axes.label_outer()
    figure.colorbar(mesh, ax=grid, label="share refused (grey: too few)")
    return figure


TASK = Task(
    name="olympics",
    id="Olympics-v0",
    opponent="proportional",
    policy=SlotPolicy,
    defaults=defaults,
    bots=bots,
    pictures={"slots": draw_slots, "refusals": draw_refusals},
)

if __name__ == "__main__":
    scripts.run(lambda: main(TASK, __doc__))
