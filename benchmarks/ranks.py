"""What `parlour train` reaches under torchrun, and how soon, beside one process."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import parlour
from benchmarks.training import train
from parlour import registry
from parlour.display import pages
from parlour.support.options import option
from parlour.training import metrics


@dataclass(frozen=True)
class Options:
    id: str = option("what to train (default: OlympicsThree-v0)", "OlympicsThree-v0")
    ranks: int = option("how many to compare with one process (default: 2)", 2)
    n_envs: int | None = option("games played at once (default: the learner's own)")
    seed: int = option("of both runs (default: 0)", 0)
    games: int = option("against proportional, to score each agent (default: 30,000)", 30_000)


def run(options: Options) -> None:
    flags = [options.id, "--seed", str(options.seed)]
    if options.n_envs:
        flags += ["--n-envs", str(options.n_envs)]
    rivals = ["proportional"] * (registry.configure_id(options.id, {})[1].players - 1)
    torchrun = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    launchers = {1: [], options.ranks: [*torchrun, f"--nproc-per-node={options.ranks}"]}
    rows = [["ranks", "wins", "iterations", "seconds of learning", "seconds in all"]]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        train([*flags, "--steps", "1", "--games", "20"], folder)  # This compiles the game.
        for ranks, launcher in launchers.items():
            start = time.perf_counter()
            out = train(flags, folder, launcher)
            seconds = time.perf_counter() - start
            log = metrics.read(out)
            wins = parlour.match(options.id, [out, *rivals], options.games).score
            times = f"{log[-1][metrics.SECONDS]:.0f}", f"{seconds:.0f}"
            rows.append([str(ranks), f"{wins:.1%}", str(len(log)), *times])
    print(pages.markdown(rows))
