"""How often the diagnosis names what is wrong with a run that was spoilt on purpose."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

import parlour
from examples.dqn import DQN
from parlour.display import pages
from parlour.support.options import option

NOTHING = "nothing"
GAMES = 2000


@dataclass(frozen=True)
class Options:
    seed: int = option("the first seed (default: 0); the thresholds were chosen on 100", 0)
    seeds: int = option("runs of each case (default: 3)", 3, (1, 1000))
    out: str | None = option("keep the runs here; those that are there are only judged again")


class Inflated(DQN):
    """Its rewards are ten times the game's."""

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        return super().loss(batch | {"rewards": 10 * batch["rewards"]})


class Unmasked(DQN):
    """Its targets count the illegal actions too."""

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        return super().loss(batch | {"next_masks": torch.ones_like(batch["next_masks"])})


class Backwards(DQN):
    """It learns to lose."""

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        return super().loss(batch | {"rewards": -batch["rewards"]})


class Case(NamedTuple):
    name: str
    keywords: dict[str, Any]
    expected: str  # The kind of diagnosis.


def at_rates(name: str, keywords: dict[str, Any], expected: dict[float, str]) -> list[Case]:
    return [
        Case(f"{name}, rate {rate:g}", keywords | {"learning_rate": rate}, kind)
        for rate, kind in expected.items()
    ]


FULL = {"id": "olympics"}
SMALL = {"id": "olympics", "cards": 13, "slots": 3}
AFTERSTATE = {"algorithm": "afterstate", "steps": 40_000}
Q_LEARNING = SMALL | {"algorithm": DQN, "steps": 50_000, "learning_rate": 0.003, "epsilon": 0.05}
HIGH, LOW = {0.3: "collapsed"}, {1e-6: "hardly_moved"}
CASES = [
    *at_rates("PPO, small", SMALL | {"steps": 100_000}, {0.005: NOTHING} | HIGH | LOW),
    *at_rates("PPO, Olympics", FULL | {"steps": 200_000}, HIGH),
    *at_rates("PPO, Olympics, longer", FULL | {"steps": 340_000}, {0.0005: "hardly_moved"}),
    *at_rates("PPO, notebook", {"id": "TropicoNotebook-v0", "steps": 100_000}, HIGH | LOW),
    *at_rates("afterstate, small", SMALL | AFTERSTATE, {0.003: NOTHING} | HIGH | LOW),
    *at_rates("afterstate, Olympics", FULL | AFTERSTATE, HIGH | LOW),
    *at_rates("DQN, small", Q_LEARNING, {0.003: NOTHING} | HIGH | LOW),
    Case("DQN, rewards times 10", Q_LEARNING | {"algorithm": Inflated}, "impossible_values"),
    Case("DQN, unmasked targets", Q_LEARNING | {"algorithm": Unmasked}, "impossible_values"),
    Case("DQN, negated rewards", Q_LEARNING | {"algorithm": Backwards}, "no_better_than_random"),
]


def run(options: Options) -> None:
    seeds = range(options.seed, options.seed + options.seeds)
    rows = [["case", "wins", "expected", "found"]]
    with tempfile.TemporaryDirectory() as temporary:
        for case in CASES:
            runs = [trained(case, seed, Path(options.out or temporary)) for seed in seeds]
            wins = [each.scores["agent"].mean for each in runs]
            counts = Counter(map(kind_found, runs)).most_common()
            found = ", ".join(f"{count} {kind}" for kind, count in counts)
            rows.append([case.name, f"{min(wins):.1%} to {max(wins):.1%}", case.expected, found])
    print(pages.markdown(rows))


def trained(case: Case, seed: int, folder: Path) -> parlour.Run:
    out = folder / case.name.replace(",", "").replace(" ", "-") / f"seed-{seed}"
    return parlour.train(**case.keywords, seed=seed, games=GAMES, out=out, resume=True, quiet=True)


def kind_found(run: parlour.Run) -> str:
    return run.diagnoses["agent"].kind if run.diagnoses else NOTHING
