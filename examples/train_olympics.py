"""Train an agent to slot Animal Olympics cards, with sb3-contrib's MaskablePPO.

This file stands alone: copy it to start an experiment. It needs Parlour's `train` extra.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule
from tqdm import tqdm

import parlour
from olympics_env.policy import SlotPolicy
from parlour import scripts

N_ENVS = 1024  # A step of a large batch costs least, and short rollouts still give many updates.
ENT_COEF = 0.06  # With much less, the agent settles early on a poor way to play.


def main() -> None:
    args = read_flags()
    torch.set_num_threads(1)  # The network is too small to gain from more.
    torch.distributions.Distribution.set_default_validate_args(False)
    settings = scripts.settings(args.set)
    opponent = scripts.player(args.opponent)
    env = parlour.sb3_vec_env(args.id, N_ENVS, opponent=opponent, **settings)
    model = build(env, args.seed)

    out = args.out or scripts.new_folder("olympics")
    out.mkdir(parents=True, exist_ok=True)
    with scripts.creating(out / "olympics.zip") as file:  # It refuses to replace a model.
        learn(model, args.steps)
        model.save(file)

    settings.pop("players", None)  # A match counts its players.
    players = [model] + [opponent] * (env.settings.players - 1)
    print(parlour.match(args.id, players, args.games, baseline="proportional", **settings))
    draw_slots(model, env).savefig(out / "olympics-slots.png")
    print(f"The model and its picture are in {out}")


def read_flags() -> argparse.Namespace:
    parser = scripts.Parser(description=__doc__)
    add = parser.add_argument
    add("--id", default="Olympics-v0", help="the game's id (default: %(default)s)")
    scripts.add_settings(parser)
    add("--opponent", default="proportional", help="in each other seat (default: %(default)s)")
    add("--seed", type=int, default=0, help="of the network and the training deals (default: 0)")
    add("--steps", type=int, default=1_200_000, help="to train for (default: %(default)s)")
    add("--games", type=int, default=20_000, help="to evaluate on (default: %(default)s)")
    add("--out", type=Path, help="the folder for the model (default: a new runs/olympics-N)")
    args = parser.parse_args()
    if min(args.steps, args.games) < 1 or not 0 <= args.seed < 2**32:
        parser.error("--steps and --games must be 1 or more, and --seed from 0 to 2**32 - 1")
    return args


def build(env: Any, seed: int) -> MaskablePPO:
    model = MaskablePPO(
        SlotPolicy,
        env,
        policy_kwargs={"settings": env.settings, "width": 24},
        learning_rate=LinearSchedule(3e-3, 0.0, 1.0),
        gamma=1.0,
        gae_lambda=0.3,  # The outcome is mostly luck, so lean on the critic.
        n_steps=8,
        batch_size=1024,
        n_epochs=1,
        seed=seed,
        device="cpu",
    )
    # A beginner loses nearly every game. A critic that expects better teaches it to stall.
    torch.nn.init.constant_(model.policy.value_net.bias, -1 / (env.settings.players - 1))
    return model


def learn(model: MaskablePPO, steps: int) -> None:
    """Train, and lower the entropy bonus to 0 on the way."""

    def on_step(*_: Any) -> bool:
        done = min(model.num_timesteps, steps)
        model.ent_coef = ENT_COEF * (1 - done / steps)
        bar.update(done - bar.n)
        return True

    with tqdm(total=steps, unit=" steps", unit_scale=True, disable=None) as bar:
        model.learn(steps, callback=on_step)


def draw_slots(model: MaskablePPO, env: Any) -> Figure:
    """The slot chosen for each card, beside `proportional`'s in the same positions."""
    cards, slots = env.settings.cards, env.settings.slots
    players = "agent", "proportional"
    counts = np.zeros((2, 2, slots + 2, cards))  # Row empty or not; player; action; card.
    observations = env.reset()
    for _ in range(100):
        masks = env.action_masks()
        actions, _ = model.predict(observations, deterministic=True, action_masks=masks)
        seen = env.layout.split(observations)
        card = np.rint(seen["hand"][:, 0] * (cards + 1)).astype(int)
        begun = seen["face_up"][:, 0].any(1).astype(int)
        for player, chosen in enumerate([actions, env.bot_actions("proportional")]):
            np.add.at(counts[:, player], (begun, chosen, card - 1), 1)
        observations, *_ = env.step(actions)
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


if __name__ == "__main__":
    scripts.run(main)
