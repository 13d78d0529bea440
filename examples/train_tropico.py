"""Train an agent to choose which Mémo Tropico covers to track, with sb3-contrib's MaskablePPO."""

import dataclasses
from typing import Any

import numpy as np
from experiment import Hyperparameters, Run, Task
from masked_ppo import main, positions
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

import parlour
from parlour import scripts
from tropico_env.policy import PlacePolicy

DROP, FIRST_PICK, SECOND_PICK = 1, 2, 3  # In the observation's one-hot `step`.
SWAP_PLACES = 1  # In its `card_kind`.

WINNING = Hyperparameters(
    steps=4_000_000,
    learning_rate=3e-3,
    ent_coef=0.03,
    gamma=1.0,
    gae_lambda=0.7,
    n_steps=8,
    n_epochs=1,
    width=24,
    n_envs=2048,
    batch_size=2048,
)
# A drop is paid for within a few guesses, so later ones only add noise.
GUESSING = dataclasses.replace(
    WINNING, steps=1_000_000, gamma=0.8, gae_lambda=0.8, n_envs=1024, batch_size=1024
)
FLAT = dataclasses.replace(
    GUESSING, steps=5_000_000, ent_coef=0.02, n_steps=16, n_epochs=2, width=64
)


def defaults(policy: str, settings: dict[str, Any]) -> Hyperparameters:
    usual = GUESSING if settings.get("reward") == "guess" else WINNING
    if policy == "mlp":
        return dataclasses.replace(FLAT, gamma=usual.gamma, gae_lambda=usual.gae_lambda)
    return usual


def bots(settings: dict[str, Any]) -> dict[str, Any]:
    """Each has the agent's notebook, where a bot would otherwise have one of 3."""
    notebook = settings["notebook"]
    names = ["random"] if notebook is None else ["card_counter", "recent", "random"]
    return {name: parlour.Player(name, notebook=notebook) for name in names}


def draw_kept(run: Run, model: MaskablePPO) -> Figure | None:
    """How often an entry survives a drop, by how many of its animal's cards are still to come."""
    others = bots(run.settings)
    copies = most_copies(run.settings["deck"])
    entries = np.zeros(copies + 1)
    dropped = {name: np.zeros(copies + 1) for name in ["agent", *others]}
    for seen, choices in positions(run, model, others):
        games = np.flatnonzero(seen["step"][:, DROP])
        to_come = np.rint(seen["to_come"] * copies).astype(int)
        np.add.at(entries, to_come[games][seen["known"][games] == 1], 1)
        for name, counts in dropped.items():
            np.add.at(counts, to_come[games, choices[name][games]], 1)
    common = np.flatnonzero(entries >= 100)
    if not len(common):
        return None

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, counts in dropped.items():
        style = "o-" if name == "agent" else ".--"
        axes.plot(common, 100 - 100 * counts[common] / entries[common], style, label=name)
    axes.set(title="Which covers are kept, in the same positions", ylim=(0, 101))
    axes.set(xlabel="cards still to come for the cover's animal", ylabel="% kept at a drop")
    axes.locator_params("x", integer=True)
    axes.legend(loc="lower right")
    return figure


def most_copies(deck: Any) -> int:
    """The most cards that any animal has. The observation's `to_come` is a share of it."""
    if isinstance(deck, dict):
        return int(sum(deck.values()))
    return int(np.bincount([animal for _, animal, _, _ in deck]).max())


def draw_picks(run: Run, model: MaskablePPO) -> Figure | None:
    """How often a pick that will show its counter goes to a cover that is not in the notebook."""
    players = "agent", "random"  # All the bots pick at random.
    counts = np.zeros((2, 2, 2))  # Player; the card's animal known or not; the pick known or not.
    for seen, choices in positions(run, model, ["random"]):
        known, legal = seen["known"] == 1, seen["legal"][:, :-1]
        picking = seen["step"][:, [FIRST_PICK, SECOND_PICK]].any(1)
        shows = seen["card_kind"][:, SWAP_PLACES] == 0
        games = np.flatnonzero(picking & shows & (legal & known).any(1) & (legal & ~known).any(1))
        found = seen["wanted"][games].any(1).astype(int)
        for player, name in enumerate(players):
            np.add.at(counts, (player, found, known[games, choices[name][games]].astype(int)), 1)
    if not counts.sum(2).all():
        return None

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for player, label in enumerate(["agent", "the bots"]):
        unknown = 100 * counts[player, :, 0] / counts[player].sum(1)
        axes.bar_label(
            axes.bar(np.arange(2) + 0.4 * player, unknown, 0.38, label=label), fmt="%.0f"
        )
    axes.set_xticks([0.2, 1.2], ["the card's animal is not in the notebook", "it is"])
    axes.set(title="Which covers are picked, where there is a choice", ylim=(0, 110))
    axes.set(ylabel="% that are not in the notebook")
    axes.legend()
    return figure


TASK = Task(
    name="tropico",
    id="TropicoNotebook-v0",
    opponent="recent",
    policy=PlacePolicy,
    defaults=defaults,
    bots=bots,
    pictures={"kept": draw_kept, "picks": draw_picks},
)

if __name__ == "__main__":
    scripts.run(lambda: main(TASK, __doc__))
