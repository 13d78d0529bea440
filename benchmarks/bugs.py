"""Plants classic bugs in copies of examples/dqn.py, and sees whether a review finds each."""

import contextlib
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import olympics_env
import parlour
from parlour.support import files
from parlour.support.options import option

EXAMPLE = Path(__file__).parents[1] / "examples" / "dqn.py"
TABLE: dict[str, Any] = {"cards": 8, "slots": 3}
CORRECT = "correct"
# For each copy, the pieces of the example's text and what takes their place.
EDITS: dict[str, dict[str, str]] = {
    CORRECT: {},
    "through_the_end": {'next_values.masked_fill(batch["dones"], 0)': "next_values"},
    "no_mask": {'next_q.masked_fill(~batch["next_masks"], -torch.inf)': "next_q"},
    "late_reward": {
        "self.stored = 0": "self.stored, self.unpaid = 0, np.zeros(self.envs.num_envs)",
        "transitions = ": "rewards, self.unpaid = self.unpaid, rewards\n        transitions = ",
    },
}


@dataclass
class Options:
    copies: tuple[str, ...] = option("which to train", tuple(EDITS), nargs="+", choices=list(EDITS))
    seeds: tuple[int, ...] = option("of training (default: 0 1 2)", (0, 1, 2), nargs="+", type=int)
    out: str = option("the folder of results", str(Path(__file__).parent / "results"))


def edited(copy: str) -> str:
    """Return the example's text with this copy's edits."""
    text = EXAMPLE.read_text(encoding="utf-8")
    for piece, replacement in EDITS[copy].items():
        if text.count(piece) != 1:
            raise ValueError(f"{EXAMPLE.name} must hold {piece!r} once, for the bug {copy}")
        text = text.replace(piece, replacement)
    return text


@contextlib.contextmanager
def planted(copy: str) -> Iterator[type[parlour.Learner]]:
    """Give this copy's learner, from a module that lasts as long as the `with` block."""
    module = f"dqn_{copy}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{module}.py").write_text(edited(copy), encoding="utf-8")
        sys.path.insert(0, folder)
        try:
            yield importlib.import_module(module).DQN
        finally:
            sys.path.remove(folder)
            sys.modules.pop(module, None)


def trial(copy: str, seed: int, **keywords: Any) -> dict[str, Any]:
    """Train a copy with any further `keywords`, and review it."""
    with planted(copy) as learner, tempfile.TemporaryDirectory() as out:
        clock = time.process_time()
        run = parlour.train(
            "olympics", algorithm=learner, seed=seed, out=out, quiet=True, **TABLE, **keywords
        )
        seconds = time.process_time() - clock
        review = olympics_env.review(run.agent, **TABLE)
    assert review.values
    return {
        "cpu_seconds": round(seconds, 1),
        "win_rate": asdict(run.scores["agent"]),
        "points_lost": asdict(review.points_lost),
        "errors": {
            stage: fit and asdict(fit.error) for stage, fit in review.values.by_stage.items()
        },
        "alarms": review.values.alarms,
    }


def run(options: Options) -> int:
    """Exit with 1 if a bug raises no alarm, or the correct copy raises one."""
    path = Path(options.out, "bugs.json")
    results = json.loads(path.read_text()) if path.exists() else {}
    misjudged = 0
    for copy in options.copies:
        for seed in options.seeds:
            found = results.setdefault(copy, {})[str(seed)] = trial(copy, seed)
            misjudged += bool(found["alarms"]) == (copy == CORRECT)
            alarms = " and ".join(found["alarms"]) or "no alarm"
            print(
                f"{copy}, seed {seed}: wins {found['win_rate']['mean']:.1%}, {alarms}", flush=True
            )
            files.write_text(path, json.dumps(results, indent=1) + "\n")
    return 1 if misjudged else 0
