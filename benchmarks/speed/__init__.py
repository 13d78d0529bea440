"""Race Parlour beside its peers. The exit code is 0, or 1 if the gate fails, or 2 on an error."""

import contextlib
import functools
import json
import math
from dataclasses import dataclass
from typing import Any

from benchmarks.speed import baseline, costs, jobs, peers, race, racers, report
from parlour.support import extras, files
from parlour.support.options import check, option


@dataclass(frozen=True)
class Options:
    gate: bool = option("only race, with the baseline as a rival, and fail if slower", False)
    baseline: str | None = option("for --gate: a revision (default: that of the last figures)")
    slow_down: float = option("make our steps N times as slow, to trip the gate", 1.0, (1, 100))
    rounds: int = option("turns for each racer (default: 21)", 21, (1, None))
    out: str = option("the folder to write (default: runs/speed)", "runs/speed")

    def __post_init__(self) -> None:
        check(self)
        if self.baseline and not self.gate:
            raise ValueError("--baseline needs --gate")


def run(options: Options) -> int:
    commit = baseline.resolve(options.baseline) if options.gate else None
    extras.need("pgx", "bench")
    out = files.path(options.out)
    out.mkdir(parents=True, exist_ok=True)
    print("Measuring, for some minutes. Keep the machine idle.", flush=True)
    others: dict[str, Any] = {}
    if not commit:
        others["opponents"] = costs.opponents(math.ceil(options.rounds / 2))
        others["two_jobs"] = jobs.two_jobs(rounds=1)
    machine = report.machine() | {"pinned": race.pin()}  # From here on, there is one core.
    table = run_race(options, commit)
    if not commit:
        others["first_step"] = costs.first_steps()
        few = math.ceil(options.rounds / 4)
        others["by_games"] = {id: costs.by_games(id, few) for id in costs.GAME_IDS}
    results = {"machine": machine, "rounds": options.rounds, "race": table, "costs": others}

    files.write_text(out / "speed.json", json.dumps(results, indent=1) + "\n")
    print(report.summary(results), f"The JSON is in {out}", sep="\n\n")
    if not commit:
        print("", "The tables of docs/speed.md:", *report.manual_tables(results), sep="\n\n")
        return 0
    regressions = race.regressions(table)
    verdict = "FAILED" if regressions else "passed"
    print(*regressions, f"Gate {verdict}, against {commit[:10]}", sep="\n")
    return 1 if regressions else 0


def run_race(options: Options, commit: str | None) -> dict[str, Any]:
    ours = racers.ours()
    if options.slow_down > 1:
        ours = {name: racers.slowed(racer, options.slow_down) for name, racer in ours.items()}
    field = ours | {name: racers.warmed(make(), 3) for name, make in peers.RACERS.items()}
    timers: dict[str, race.Timer] = {name: racer.speed for name, racer in field.items()}
    sizes = {name: racer.observation_bytes for name, racer in field.items()}
    with baseline.running(commit) if commit else contextlib.nullcontext() as then:
        if then:
            timers |= {f"{name} {race.BASELINE}": functools.partial(then, name) for name in ours}
        table = race.rows(race.in_turns(timers, options.rounds), sizes)
        if then and race.regressions(table):  # A busy neighbour seldom spoils two races.
            table = race.rows(race.in_turns(timers, options.rounds), sizes)
    return table
