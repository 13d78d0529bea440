"""Run the memory benchmark on the reference models, for the package and docs/memory.md.

Each finished run is kept in --out, so the same command goes on from where it stopped.
"""

import json
from pathlib import Path
from typing import Any

from benchmarks import memory_page
from parlour import scripts
from tropico_env.memory import benchmark, protocol
from tropico_env.memory.models import REFERENCES, name_of
from tropico_env.memory.results import Results

ALL = [name_of(model) for model in REFERENCES]
PUBLISHED = [(f"TropicoBlind{level}-v0", "reward", ALL) for level in ("Easy", "Medium", "")]
ROOT = Path(__file__).parent.parent


def publish(runs: list[dict[str, Any]], root: Path = ROOT) -> None:
    runs = [{key: value for key, value in run.items() if key != "agent"} for run in runs]
    lines = ",\n".join(map(json.dumps, runs))
    text = f'{{"protocol": {protocol.VERSION}, "runs": [\n{lines}\n]}}\n'
    memory_page.write(root / "tropico_env/memory/published.json", text)
    results = Results([], runs)
    memory_page.fill(root / "docs/memory.md", results.tables())
    memory_page.write(root / "docs/images/memory-benchmark.png", results.draw())


def main() -> None:
    parser = scripts.Parser("python -m benchmarks.memory_references", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default="runs/memory-references", help="(default: %(default)s)")
    add("--publish", action="store_true", help="replace the published results and the manual's")
    options = parser.parse_args()
    runs = []
    for id, signal, models in PUBLISHED:
        runs += benchmark(models, id, signals=signal, out=options.out, log=print).runs
    print(Results([], runs))
    if options.publish:
        publish(runs)


if __name__ == "__main__":
    scripts.run(main)
