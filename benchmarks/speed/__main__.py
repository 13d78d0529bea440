"""Measure Parlour beside its peers. Exit code: 0, or 1 if the gate fails, or 2 on an error."""

import argparse
import contextlib
import functools
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.speed import baseline, costs, race, racers, report


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--gate", action="store_true", help="only race, with the baseline, and fail if slower")
    add("--baseline", metavar="REVISION", help="for --gate (default: that of the last figures)")
    add("--slow-down", type=float, default=1, metavar="X", help="make our steps X times as slow")
    add("--rounds", type=int, default=21, help="turns for each racer (default: 21)")
    add("--out", type=Path, default=Path("runs/speed"), help="folder (default: runs/speed)")
    options = parser.parse_args()
    if options.rounds < 1 or not 1 <= options.slow_down <= 100:
        parser.error("--rounds must be 1 or more, and --slow-down from 1 to 100")
    if options.baseline and not options.gate:
        parser.error("--baseline needs --gate")
    try:
        options.commit = baseline.resolve(options.baseline) if options.gate else None
        options.out.mkdir(parents=True, exist_ok=True)
        options.machine = report.machine()
    except (baseline.RevisionError, OSError) as error:
        parser.error(str(error))
    except ImportError as error:
        parser.error(f"{error}: install the extra `bench`")
    return options


def run_race(options: argparse.Namespace) -> dict[str, Any]:
    ours = racers.ours()
    if options.slow_down > 1:
        ours = {name: racers.slowed(racer, options.slow_down) for name, racer in ours.items()}
    others = racers.JITTED | racers.PEERS
    field = ours | {name: racers.warmed(make(), 3) for name, make in others.items()}
    field |= {f"{name} floor": racers.floor(id) for name, id in racers.IDS.items()}
    timers: dict[str, race.Timer] = {name: racer.speed for name, racer in field.items()}
    with baseline.running(options.commit) if options.gate else contextlib.nullcontext() as then:
        if then:
            timers |= {f"{name} {race.BASELINE}": functools.partial(then, name) for name in ours}
        speeds = race.in_turns(timers, options.rounds)
    return race.rows(speeds, {name: racer.observation_bytes for name, racer in field.items()})


def main() -> int:
    options = read_options()
    ids = {} if options.gate else racers.IDS
    print(
        f"Measuring, for about {2 if options.gate else 7} min. Keep the machine idle.", flush=True
    )
    threads = {name: costs.two_threads(id) for name, id in ids.items()}
    results = {"machine": options.machine | {"pinned": race.pin()}, "rounds": options.rounds}
    results["race"] = run_race(options)
    if options.gate:
        results["baseline"] = options.commit
        results["regressions"] = race.regressions(results["race"])
    else:
        each: list[Callable[[str], object]] = [
            costs.profile,
            costs.share_of_training,
            costs.first_step,
            costs.state_bytes,
            costs.by_games,
        ]
        results["costs"] = {
            name: threads[name] | {cost.__name__: cost(id) for cost in each}
            for name, id in ids.items()
        }
        results["by_setting"] = costs.by_setting()

    (options.out / "speed.json").write_text(json.dumps(results, indent=1) + "\n")
    report.chart(results).savefig(options.out / "speed.png")
    print(report.tables(results), end="\n\n")
    print(", ".join(f"{name} {value}" for name, value in results["machine"].items()))
    print(f"Medians, with quartiles in brackets. The JSON and the chart are in {options.out}")
    if options.gate:
        verdict = "FAILED" if results["regressions"] else "passed"
        print(*results["regressions"], f"Gate {verdict}, against {options.commit[:10]}", sep="\n")
    return 1 if results.get("regressions") else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Python's own code for this would read as a failed gate.
        traceback.print_exc()
        sys.exit(2)
