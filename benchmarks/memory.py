"""The reference memories on the four tasks, or on --ids, and the scripts on the same games."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from parlour.support import files
from parlour.support.options import option
from tropico_env.memory import benchmark, data, options, protocol, runs, trackers
from tropico_env.memory.protocol import TEST_DEALS
from tropico_env.memory.results import PUBLISHED, Results, Run, published

MODELS = ["none", "matched-gru", "lstm", "matched-diagonal", "transformer", "deltanet"]
MODELS += ["deltaproduct", "delta-1", "delta-2", "delta-2-keys", "delta-2-both", "challenger"]
MODELS += ["per-place"]
SCRIPTS: dict[str, Any] = {
    "touched (a script)": trackers.TouchTracker,
    "believer (a script)": trackers.Believer,
}


@dataclass
class Options(options.Options):
    publish: bool = option("put these runs in the package's published.json", False)


def script(name: str, id: str) -> Run:
    found: Run = {"model": name, "id": id, "signal": "reward", "seed": 0}
    for key, (rounds, games) in protocol.TESTS.items():
        right = data.yardstick_share(id, games, TEST_DEALS, SCRIPTS[name], max_rounds=rounds)
        found[key] = round(right, 5)
    return found | runs.chance_and_best(id, {})


def publish(new: list[Run]) -> None:
    """A new run takes the place of the published one with its model, id, signal and seed."""
    order, kept = [*MODELS, *SCRIPTS], {}
    for each in published() + new:
        key = order.index(each["model"]), each["id"], each["signal"], each["seed"]
        kept[key] = json.dumps({name: each[name] for name in each if name != "agent"})
    lines = ",\n".join(kept[key] for key in sorted(kept))
    files.write_text(PUBLISHED, f'{{"protocol": {protocol.VERSION}, "runs": [\n{lines}\n]}}\n')


def run(chosen: Options) -> None:
    if chosen.publish and (chosen.games or chosen.rate):
        raise ValueError("only the protocol's runs are published: leave out --games and --rate")
    made = benchmark(MODELS, **{k: v for k, v in asdict(chosen).items() if k != "publish"}).runs
    made += [script(name, id) for name in SCRIPTS for id in chosen.ids if id != protocol.DUEL]
    print(Results([], made))
    if chosen.publish:
        publish(made)
