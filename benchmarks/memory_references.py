"""Run the memory benchmark on the reference models, for the package and docs/memory.md.

Each finished run is kept in --out, so the same command goes on from where it stopped.
"""

import functools
import json
import multiprocessing
from pathlib import Path

import numpy as np

from benchmarks import memory_page
from parlour import scripts
from parlour.kit import Array
from tropico_env.memory import benchmark, data, protocol
from tropico_env.memory.models import REFERENCES
from tropico_env.memory.results import Results, Run
from tropico_env.memory.trackers import TouchTracker

PUBLISHED = [
    *((id, signal) for id in reversed(protocol.HEADLINE) for signal in protocol.SIGNALS),
    ("TropicoShuffle-v0", "reward"),
    ("TropicoRecall-v0", "reward"),
    *((f"TropicoShuffle{level}-v0", s) for level in ("Medium", "Easy") for s in protocol.SIGNALS),
]
YARDSTICK = "touched (a script)"
ROOT = Path(__file__).parent.parent


def sweep(id: str, signal: str, out: Path) -> list[Run]:
    log = functools.partial(print, flush=True)
    results = benchmark(REFERENCES, id, signals=signal, out=out / f"{id}-{signal}", log=log)
    return results.runs + [yardstick(id, signal, seed) for seed in range(protocol.SEEDS)]


def yardstick(id: str, signal: str, seed: int) -> Run:
    """A script that follows no swap, on the references' deals. It learns from neither signal."""
    run: Run = {"model": YARDSTICK, "id": id, "signal": signal, "seed": seed, "parameters": None}
    for key, (rounds, games) in protocol.TESTS.items():
        envs = data.environments(id, games, protocol.TEST_DEALS, max_rounds=rounds)
        act = functools.partial(_act, TouchTracker(envs.layout, seed=seed))
        run[key] = round(data.share_right(data.play(envs, act)), 5)
    return run


def _act(tracker: TouchTracker, observations: Array, guessing: Array) -> Array:
    covers = tracker.notes.shape[2]
    masks = (np.arange(covers + 1) < covers) == guessing[:, None]  # A place, or else PASS.
    return tracker.act(observations, masks, np.arange(len(masks)), starts=np.zeros_like(guessing))


def publish(runs: list[Run], root: Path = ROOT) -> None:
    runs = [{key: value for key, value in run.items() if key != "agent"} for run in runs]
    lines = ",\n".join(map(json.dumps, runs))
    text = f'{{"protocol": {protocol.VERSION}, "runs": [\n{lines}\n]}}\n'
    memory_page.write(root / "tropico_env/memory/published.json", text)
    memory_page.fill(root / "docs/memory.md", Results([], runs).tables())
    blind = Results([], [run for run in runs if run["id"] in protocol.HEADLINE])
    memory_page.write(root / "docs/images/memory-benchmark.png", blind.draw())


def main() -> None:
    parser = scripts.Parser("python -m benchmarks.memory_references", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default="runs/memory-references", help="(default: %(default)s)")
    add("--jobs", type=int, default=2, help="how many processes (default: %(default)s)")
    add("--publish", action="store_true", help="replace the published results and the manual's")
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        sweeps = pool.starmap(functools.partial(sweep, out=options.out), PUBLISHED, chunksize=1)
    runs = [run for runs in sweeps for run in runs]
    print(Results([], runs))
    if options.publish:
        publish(runs)


if __name__ == "__main__":
    scripts.run(main)
