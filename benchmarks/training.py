"""How soon `parlour train` makes a good agent, and how fast an LSTM learns beside RecurrentPPO."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import RecurrentPPO

import parlour
from parlour.display import pages
from parlour.evaluation.intervals import across_seeds
from parlour.support.options import option

ROOT = Path(__file__).parents[1]
# The command's flags, and its opponent.
TASKS = [
    (["olympics"], "proportional"),
    (["TropicoNotebook-v0"], "recent"),
    (["tropico"], "recent"),
    (["olympics", "--network", "mlp"], "proportional"),
]
WIDTH, GAMES_AT_ONCE, STEPS = 64, 256, 150_000


@dataclass(frozen=True)
class Options:
    seed: int = option("the first seed (default: 0)", 0)
    seeds: int = option("runs of each command (default: 3)", 3)
    games: int = option("to score each agent on (default: 100,000)", 100_000)


def run(options: Options) -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        rows = [["parlour train", "wins", "by seed", "CPU seconds"]]
        rows += [measured(flags, rival, folder, options) for flags, rival in TASKS]
        print(pages.markdown(rows))
        ours, theirs = recurrent_speeds(folder)
    print(f"\nAn LSTM learns from {ours:,.0f} steps a second: {ours / theirs:.1f} x RecurrentPPO")


def measured(flags: list[str], rival: str, folder: Path, options: Options) -> list[str]:
    train([*flags, "--steps", "1", "--games", "20"], folder)  # This compiles the game.
    scores, seconds = [], 0.0
    for seed in range(options.seed, options.seed + options.seeds):
        before = cpu_seconds_of_children()
        out = train([*flags, "--seed", str(seed)], folder)
        seconds += (cpu_seconds_of_children() - before) / options.seeds
        scores.append(parlour.match(flags[0], [out, rival], options.games).score)
    each = ", ".join(f"{score.mean:.1%}" for score in scores)
    return [" ".join(flags), f"{across_seeds(scores):.1%}", each, f"{seconds:.0f}"]


def train(flags: list[str], folder: Path, launcher: Sequence[str] = ()) -> Path:
    """Run the whole command in a process of its own, and return the run's folder."""
    out = tempfile.mkdtemp(dir=folder)
    words = [sys.executable, *launcher, "-m", "parlour", "train", *flags, "--out", out]
    env = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run(words, cwd=out, env=env, check=True, capture_output=True)
    return Path(out)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class LSTM(torch.nn.Module):
    """RecurrentPPO's network, with one LSTM and a layer of its size for each head."""

    def __init__(self, settings: Any, layout: Any) -> None:
        super().__init__()
        self.state_shape, self.lstm = (2, WIDTH), torch.nn.LSTM(layout.size, WIDTH)
        linear, relu = torch.nn.Linear, torch.nn.ReLU()
        self.actor, self.critic = (
            torch.nn.Sequential(linear(WIDTH, WIDTH), relu, linear(WIDTH, outputs))
            for outputs in (settings.actions, 1)
        )

    def forward(self, observations: Any, state: Any) -> tuple[Any, Any, Any]:
        hidden, after = self.lstm(observations, state.transpose(0, 1).contiguous().chunk(2))
        return self.actor(hidden), self.critic(hidden)[..., 0], torch.cat(after).transpose(0, 1)


def recurrent_speeds(folder: Path) -> tuple[float, float]:
    """Steps a CPU second, with one epoch, and 16 whole games of 162 steps in a minibatch."""
    id = "TropicoShuffle-v0"
    sizes: dict[str, Any] = {"n_envs": GAMES_AT_ONCE, "batch_size": 16 * 54}
    ours = parlour.train(id, network=LSTM, steps=STEPS, games=1, out=folder / "lstm", **sizes)
    network = {"lstm_hidden_size": WIDTH, "shared_lstm": True, "enable_critic_lstm": False}
    network |= {"net_arch": [WIDTH], "activation_fn": torch.nn.ReLU}  # type: ignore[dict-item]
    env = parlour.sb3_vec_env(id, GAMES_AT_ONCE, on_illegal="random")
    same: dict[str, Any] = {"n_steps": 162, "batch_size": 16 * 162, "n_epochs": 1, "device": "cpu"}
    model = RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=network, **same)
    start = time.process_time()
    model.learn(STEPS)
    theirs = model.num_timesteps / (time.process_time() - start)
    return ours.steps / ours.cpu_seconds, theirs
