"""A user's algorithm gets all that ours do, on public names alone."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
from examples import dqn
from parlour import cli
from parlour.agents import trees
from tests.training.runs import SMALL, checkpoint, contents, table

pytestmark = pytest.mark.usefixtures("no_pictures")


class Idle(parlour.Learner):
    """It plays at random, and keeps what it saw."""

    @dataclass(frozen=True)
    class Options:
        steps: int = 64
        games_at_once: int = 8
        layers: tuple[int, ...] = (1,)
        greedy: bool = True
        clip: float | None = 0.5

    def __init__(self, task, options):
        super().__init__(task, options)
        self.envs = task.envs(options.games_at_once)
        self.networks = [task.network(), task.network()]
        self.seen = []

    def iterate(self, progress):
        observations, *_ = self.envs.step(self.envs.bot_actions("random"))
        self.seen.append(observations)
        return {"steps": len(observations), "kept": torch.tensor(len(self.seen))}

    def state_dict(self):
        return {"networks": [each.state_dict() for each in self.networks], "seen": self.seen}

    def load_state_dict(self, state):
        for network, weights in zip(self.networks, state["networks"], strict=True):
            network.load_state_dict(weights)
        self.seen = state["seen"]

    def agent(self):
        return self.task.policy_agent(self.networks[1], has_critic=False)


def train(algorithm=Idle, **keywords):
    return parlour.train("olympics", algorithm=algorithm, **{"games": 20, **SMALL, **keywords})


def test_the_example_runs_when_copied_alone_and_its_agent_plays_without_it(capsys, monkeypatch):
    shutil.copy(dqn.__file__, "copied.py")
    monkeypatch.setattr(sys, "path", list(sys.path))
    small = "-s", "cards=8", "-s", "slots=3", "--games", "20"
    command = ["train", "olympics", *small, "--algorithm", "copied:DQN", "--out", "run"]
    with pytest.raises(SystemExit):
        cli.main([*command, "--help"])
    assert "--target-every N" in capsys.readouterr().out
    assert cli.main([*command, "--steps", "1", "--target-every", "7"]) == 0
    options = json.loads(Path("run/run.json").read_bytes())["options"]
    assert (options["algorithm"], options["target_every"]) == ("copied:DQN", 7)
    assert cli.main([*command, "--overwrite", "--ent-coef", "0.1"]) == 2
    assert "--ent-coef does not apply to this run of copied:DQN" in capsys.readouterr().err

    Path("copied.py").unlink()
    del sys.modules["copied"]
    agent = parlour.load_agent("run", "olympics", **SMALL)
    turn = parlour.batch("olympics", 2, **SMALL).reset()
    assert agent.algorithm == "copied:DQN"
    assert agent.evaluate(turn.observation, turn.mask).action_values.shape == (2, 5)
    with pytest.raises(TypeError, match="target_every"):
        parlour.train("olympics", target_every=7)


def test_resuming_gives_back_the_whole_state_and_new_deals():
    train(out="run", steps=16, layers=[3, 4], greedy=False, clip=None)
    with pytest.raises(ValueError, match=r"layers=\[3, 4\], not \[5\]"):
        parlour.train(out="run", resume=True, algorithm=Idle, layers=[5])
    parlour.train(out="run", resume=True, algorithm=Idle, steps=32)
    assert [row["kept"] for row in table("run/metrics.csv")] == [1, 2, 3, 4]
    saved = checkpoint("run")
    assert saved.options["clip"] is None
    seen = trees.unpacked(saved.state, saved.arrays)["seen"]
    assert not np.array_equal(seen[0], seen[2])


def test_a_state_comes_back_as_it_was():
    state = {
        "tensors": [torch.ones(2, dtype=torch.bfloat16), torch.tensor(3)],
        1: (None, 0.5, "text", np.random.default_rng(0).bit_generator.state),
        (2, 3): np.eye(2, dtype=bool),
    }
    tree, arrays = trees.packed(state)
    assert repr(trees.unpacked(json.loads(json.dumps(tree)), arrays)) == repr(state)


def test_each_seed_of_a_users_algorithm_has_its_own_deals():
    run = train(seeds=2, out="run", steps=8)
    first, second = (checkpoint(f"run/seed-{seed}").arrays for seed in range(2))
    seen = "state['seen'][0]"
    assert "seed 1" in run.scores and not np.array_equal(first[seen], second[seen])


def subclass(**members):
    return type("Faulty", (Idle,), members)


@dataclass
class WithSeed:
    seed: int = 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"algorithm": dict}, "subclass of parlour.Learner"),
        ({"algorithm": "nowhere:DQN"}, "cannot import nowhere:DQN"),
        ({"algorithm": type("Half", (parlour.Learner,), {})}, "must write agent, iterate"),
        ({"algorithm": subclass(Options=type("Options", (), {}))}, "put @dataclass above it"),
        ({"algorithm": subclass(Options=WithSeed)}, "cannot have 'seed'"),
        (
            {"algorithm": subclass(agent=lambda self: self.networks[0])},
            "must return a parlour.Agent",
        ),
        (
            {"algorithm": subclass(state_dict=lambda self: {"envs": [self.envs]})},
            r"\['envs'\]\[0\] is a",
        ),
        ({"games_at_once": "many"}, r"games_at_once \(--games-at-once\) cannot be 'many'"),
        ({"gamma": 0.5}, "--gamma does not apply"),
        ({"opponent": "self"}, "--opponent self does not apply"),
    ],
)
def test_a_fault_is_named_before_any_folder_is_made(keywords, message, tmp_path):
    with pytest.raises((TypeError, ValueError, ImportError), match=message):
        train(**keywords)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (8, "must return a dict of metrics with the 'steps'"),
        ({"steps": 0}, "steps that Faulty.iterate returns must be"),
        ({"steps": 8, "score": 1}, "which the run logs itself"),
        ({"steps": 8, "q": torch.ones(2)}, "'q' must be one number"),
    ],
)
def test_wrong_metrics_are_named(returned, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(subclass(iterate=lambda self, progress: returned))


def test_a_learner_that_does_not_restore_its_agent_cannot_spoil_its_checkpoint():
    def shifting(self, progress):
        next(self.networks[1].parameters()).data += 1
        return {"steps": 8}

    forgetful = subclass(iterate=shifting, load_state_dict=lambda self, state: None)
    train(forgetful, out="run", steps=8)
    before = contents("run")
    with pytest.raises(ValueError, match="does not have the agent that it saved"):
        train(forgetful, out="run", steps=16, resume=True)
    assert contents("run") == before


def test_the_logged_returns_and_lengths_are_those_of_the_learners_seat():
    paid = []

    def one_game(self, progress):
        envs, over, length = self.task.envs(1), False, 0
        while not over:
            _, rewards, over, _, _ = envs.step(envs.bot_actions("random"))
            length += 1
        paid.append({"episode_return": rewards.item(), "episode_length": length})
        return {"steps": 1}

    rows = table(
        train(subclass(iterate=one_game), steps=12, opponent="random").folder / "metrics.csv"
    )
    assert [{name: row[name] for name in paid[0]} for row in rows] == paid
    assert len({row["episode_return"] for row in rows}) > 1


def test_a_running_total_of_steps_is_named():
    def counting_up(self, progress):
        return Idle.iterate(self, progress) | {"steps": 8 * len(self.seen)}

    with pytest.raises(ValueError, match="which were 8, and not the 16 of the run so far"):
        train(subclass(iterate=counting_up))


def test_a_fault_in_a_users_file_is_given_its_line(capsys, monkeypatch):
    source = Path(dqn.__file__).read_text().replace("self.stored += games", "int('many')")
    Path("faulty.py").write_text(source)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert cli.main(["train", "olympics", "--algorithm", "faulty:DQN"]) == 2
    line = source[: source.index("int('many')")].count("\n") + 1
    assert f"'many' (at faulty.py, line {line};" in capsys.readouterr().err
    del sys.modules["faulty"]
