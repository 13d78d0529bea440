"""The options describe the experiment, and the ranks share it out."""

import os
import socket
import subprocess
import sys
import types
from pathlib import Path

import pytest
import torch

from parlour.training.experiment import prepare
from parlour.training.task import Ledger, Task
from tests.training.runs import same, table, weights

SCRIPT = """
import os
from pathlib import Path

import torch
import torch.distributed

import parlour
from examples.dqn import DQN
from tests.training.test_ppo import Regularised

class Direct(DQN):
    def __init__(self, task, options):
        task.update = self.step  # It steps its optimiser itself, as if there were no ranks.
        super().__init__(task, options)

    def step(self, optimizer, loss, **_):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

def keeping(learner):
    def agent(self, agent=learner.agent):
        made[:] = [agent(self)]
        return made[0]
    learner.agent = agent

made = []
for learner in Direct, *parlour.training.algorithms.installed().values():
    keeping(learner)
torch.distributed.init_process_group("gloo")
small = {"cards": 8, "slots": 3, "n_envs": 64, "games": 20}
for name, keywords in {
    "ppo": {"network": Regularised, "steps": 1024, "batch_size": 64},
    "memory": {"network": "gru", "steps": 600, "batch_size": 8, "opponent": "self"},
    "afterstate": {"algorithm": "afterstate", "steps": 1500, "width": 8},
    "direct": {"algorithm": Direct, "steps": 256},
}.items():
    parlour.train("olympics", out=name, **small, **keywords)
    torch.save(made[0].stored().weights, f"{name}-{os.environ['RANK']}.pt")

class Uneven(Direct):
    def iterate(self, progress):
        for _ in range(self.task.rank):
            super().iterate(progress)
        return super().iterate(progress)

try:
    parlour.train("olympics", algorithm=Uneven, out="uneven", **small)
except ValueError as error:
    Path(f"error-{os.environ['RANK']}").write_text(str(error))
"""


def task_of(ranks, rank=0, **keywords):
    experiment = prepare({"id": "olympics", **keywords})
    fake = types.SimpleNamespace(size=ranks, rank=rank, device=lambda device: device)
    return experiment, Task(experiment, fake, 1, Ledger())


def test_each_rank_plays_its_own_share_of_the_games():
    first, second = (task_of(8, rank)[1].batch(1024).reset() for rank in range(2))
    assert len(first.seat) == task_of(8)[1].envs(1024).num_envs == 128
    assert (first.observation != second.observation).any()


@pytest.mark.parametrize(
    ("keywords", "flag"),
    [
        ({"n_envs": 32}, "--n-envs"),
        ({"batch_size": 100}, "--batch-size"),
        ({"algorithm": "afterstate", "n_envs": 96}, "--n-envs"),
    ],
)
def test_what_cannot_be_shared_is_refused_with_the_option_to_raise(keywords, flag):
    experiment, task = task_of(64, **keywords)
    with pytest.raises(ValueError, match=f"among 64 ranks: raise {flag} to a multiple of 64"):
        experiment.learner(task, experiment.options)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_make_the_iterations_of_one_and_hold_the_same_network():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("script.py").write_text("import parlour.training.algorithms\n" + SCRIPT)
    words = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    words += ["--master-addr=127.0.0.1", f"--master-port={port}", "script.py"]
    subprocess.run(words, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=400)

    assert [row["steps"] for row in table("ppo/metrics.csv")] == [512, 1024]
    assert [row["steps"] for row in table("direct/metrics.csv")] == [64, 128, 192, 256]
    assert all("out of step" in Path(f"error-{rank}").read_text() for rank in range(2))
    for name in "ppo", "memory", "afterstate", "direct":
        for rank in range(2):
            assert same(weights(name), torch.load(f"{name}-{rank}.pt", weights_only=False))
