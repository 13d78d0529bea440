"""How soon `parlour train` makes a good agent, beside 0.2.0's scripts and beside RecurrentPPO."""

import os
import resource
import subprocess
import sys
import tempfile
import time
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
RELEASE = "e44058c"  # 0.2.0
# The command's flags, its opponent, and the script that 0.2.0 had for the same job.
TASKS = [
    (["olympics"], "proportional", "train_olympics.py"),
    (["TropicoNotebook-v0"], "recent", "train_tropico.py"),
    (["tropico"], "recent", None),
    (["olympics", "--network", "mlp"], "proportional", None),
]
WIDTH, GAMES_AT_ONCE, STEPS = 64, 256, 150_000


@dataclass(frozen=True)
class Options:
    seed: int = option("the first seed (default: 0)", 0)
    seeds: int = option("runs of each command (default: 3); 0.2.0's scripts run once", 3)
    games: int = option("to score each agent on (default: 100,000)", 100_000)


def run(options: Options) -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subprocess.run(["git", "archive", "-o", folder / "old.tar", RELEASE], cwd=ROOT, check=True)
        subprocess.run(["tar", "-xf", "old.tar"], cwd=folder, check=True)
        rows = [["parlour train", "wins", "by seed", "CPU s", "0.2.0 wins", "its CPU s", "ratio"]]
        rows += [race(*task, folder, options) for task in TASKS]
        print(pages.markdown(rows))
        ours, theirs = recurrent_speeds(folder)
    print(f"\nAn LSTM learns from {ours:,.0f} steps a second: {ours / theirs:.1f} x RecurrentPPO")


def race(
    flags: list[str], rival: str, script: str | None, old: Path, options: Options
) -> list[str]:
    def timed(command: list[Any], source: Path, seed: int) -> tuple[float, parlour.Estimate]:
        """The whole command's CPU seconds, once it has compiled its game; and its agent's wins."""
        env = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
        for more in [["--steps", "1", "--games", "20"]] * (seed == options.seed) + [[]]:
            out, before = tempfile.mkdtemp(dir=old), resource.getrusage(resource.RUSAGE_CHILDREN)
            words = [sys.executable, *command, "--seed", str(seed), "--out", out, *more]
            subprocess.run(words, cwd=out, env=env, check=True, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        return seconds, parlour.match(flags[0], [out, rival], options.games).score

    seeds = range(options.seed, options.seed + options.seeds)
    runs = [timed(["-m", "parlour", "train", *flags], ROOT, seed) for seed in seeds]
    seconds, scores = sum(each for each, _ in runs) / len(runs), [score for _, score in runs]
    wins = across_seeds(scores) if len(scores) > 1 else scores[0]
    each = ", ".join(f"{score.mean:.1%}" for score in scores)
    row = [" ".join(flags), f"{wins:.1%}", each, f"{seconds:.0f}"]
    if script is None:
        return [*row, "", "", ""]
    then, score = timed([old / "examples" / script, "--games", "20000"], old, options.seed)
    return [*row, f"{score:.1%}", f"{then:.0f}", f"{then / seconds:.1f}"]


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
