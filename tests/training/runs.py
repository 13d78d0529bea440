"""What the tests of training share."""

import csv
from pathlib import Path

import numpy as np
import torch

from parlour.agents import agent_file
from parlour.support.generators import seed_everything
from parlour.training.experiment import prepare
from parlour.training.ranks import Ranks
from parlour.training.task import Ledger, Task

DATA = Path(__file__).parents[1] / "data"
SMALL = {"cards": 8, "slots": 3}
TINY = {"steps": 128, "n_envs": 8, "games": 20}  # Two iterations of PPO.


class Plain(torch.nn.Module):
    """A user's network."""

    def __init__(self, settings, layout):
        super().__init__()
        layers = torch.nn.Linear(layout.size, 32), torch.nn.ReLU()
        self.net = torch.nn.Sequential(*layers, torch.nn.Linear(32, settings.actions + 1))

    def forward(self, observations):
        outputs = self.net(observations)
        return outputs[..., 1:], outputs[..., 0]


def new_learner(id, **keywords):
    experiment = prepare({"id": id, **keywords})
    seed_everything(experiment.config.seed)
    return experiment.learner(Task(experiment, Ranks(), 1, Ledger()), experiment.options)


def weights(run):
    return agent_file.read(Path(run, "agent.npz")).weights


def checkpoint(run):
    return agent_file.read(Path(run, "checkpoint.npz")).checkpoint


def same(one, other):
    return all(np.array_equal(array, other[name]) for name, array in one.items())


def contents(path):
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


def table(file):
    with Path(file).open() as opened:
        rows = csv.DictReader(opened)
        return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]


def curve(run):
    return [list(row.values()) for row in table(Path(run, "curve.csv"))]
