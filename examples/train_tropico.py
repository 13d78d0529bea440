"""Train an agent to choose which Mémo Tropico covers to track, with sb3-contrib's MaskablePPO.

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
from parlour import scripts
from tropico_env.policy import PlacePolicy

N_ENVS = 1024  # A step of a large batch costs least, and short rollouts still give many updates.
ENT_COEF = 0.03
DROP = 1  # In the observation's one-hot `step`.


def main() -> None:
    args = read_flags()
    torch.set_num_threads(1)  # The network is too small to gain from more.
    torch.distributions.Distribution.set_default_validate_args(False)
    settings = scripts.settings(args.set)
    opponent = scripts.player(args.opponent or "recent")
    env: Any = parlour.sb3_vec_env(args.id, N_ENVS, opponent=opponent, **settings)
    if env.settings.notebook is None:
        raise ValueError("this policy needs a notebook; for a memory, run: parlour train tropico")
    if args.opponent and env.settings.players == 1:
        raise ValueError("a solitaire game takes no --opponent")
    model = build(env, args.seed)

    out = args.out or scripts.new_folder("tropico")
    out.mkdir(parents=True, exist_ok=True)
    with scripts.creating(out / "tropico.zip") as file:  # It refuses to replace a model.
        learn(model, args.steps)
        model.save(file)

    settings.pop("players", None)  # A match counts its players.
    players = [model] + [opponent] * (env.settings.players - 1)
    bot = parlour.Player("card_counter", notebook=env.settings.notebook)
    print(parlour.match(args.id, players, args.games, baseline=bot, **settings))
    draw_kept(model, env).savefig(out / "tropico-kept.png")
    print(f"The model and its picture are in {out}")


def read_flags() -> argparse.Namespace:
    parser = scripts.Parser(description=__doc__)
    add = parser.add_argument
    add("--id", default="TropicoNotebook-v0", help="the game's id (default: %(default)s)")
    scripts.add_settings(parser)
    add("--opponent", help="the player in each other seat (default: recent)")
    add("--seed", type=int, default=0, help="of the network and the training deals (default: 0)")
    add("--steps", type=int, default=1_200_000, help="to train for (default: %(default)s)")
    add("--games", type=int, default=20_000, help="to evaluate on (default: %(default)s)")
    add("--out", type=Path, help="the folder for the model (default: a new runs/tropico-N)")
    args = parser.parse_args()
    if min(args.steps, args.games) < 1 or not 0 <= args.seed < 2**32:
        parser.error("--steps and --games must be 1 or more, and --seed from 0 to 2**32 - 1")
    return args


def build(env: Any, seed: int) -> MaskablePPO:
    to_win = env.settings.reward == "win"
    model = MaskablePPO(
        PlacePolicy,
        env,
        policy_kwargs={"settings": env.settings, "width": 24},
        learning_rate=LinearSchedule(3e-3, 0.0, 1.0),
        gamma=1.0 if to_win else 0.8,  # A drop is paid for within a few guesses.
        gae_lambda=0.7 if to_win else 0.8,
        n_steps=8,
        batch_size=1024,
        n_epochs=1,
        seed=seed,
        device="cpu",
    )
    if to_win:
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


def draw_kept(model: MaskablePPO, env: Any) -> Figure:
    """How often an entry survives a drop, by how many of its animal's cards are still to come."""
    copies = int(np.bincount([animal for _, animal, _, _ in env.settings.cards]).max())
    entries = np.zeros(copies + 1)
    dropped = {name: np.zeros(copies + 1) for name in ("agent", "card_counter", "recent", "random")}
    observations = env.reset()
    for _ in range(100):
        masks = env.action_masks()
        actions, _ = model.predict(observations, deterministic=True, action_masks=masks)
        seen = env.layout.split(observations)
        games = np.flatnonzero(seen["step"][:, DROP])
        to_come = np.rint(seen["to_come"] * copies).astype(int)
        np.add.at(entries, to_come[games][seen["known"][games] == 1], 1)
        for name, counts in dropped.items():
            chosen = actions if name == "agent" else env.bot_actions(name)
            np.add.at(counts, to_come[games, chosen[games]], 1)
        observations, *_ = env.step(actions)
    common = np.flatnonzero(entries >= 100)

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


if __name__ == "__main__":
    scripts.run(main)
