"""A run that did not learn says why, and one that did says nothing."""

import dataclasses
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
from parlour import registry
from parlour.engine import Scoring
from parlour.training.diagnosis import Evidence, diagnose
from parlour.training.readings import Reading, reading_of
from tests.training.runs import DATA

SMALL = {"cards": 13, "slots": 3, "games": 400}
STOPPED = DATA / "release-0.3.0/trained/stopped"

pytestmark = pytest.mark.usefixtures("no_pictures")


def about(score, arm=0.01):
    return parlour.Estimate(score, score - arm, score + arm)


def reading(entropy, same_values=0.0, changed=80):
    return Reading([1] * changed + [0] * (100 - changed), entropy, same_values)


SOUND = Evidence(
    scoring=Scoring("win_rate", -1, 1),
    score=about(0.53),
    bots={"proportional": about(0.5), "random": about(0.01)},
    start=reading(0.99, changed=0),
    end=reading(0.6),
    values=np.linspace(-1.2, 1.2, 100),
    rows=[],
    options=["learning_rate"],
)
ONLY_RANDOM = {"random": about(0.01)}
RANKING = {"start": reading(None, changed=0), "score": about(0.2)}


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, None),
        ({"end": reading(0.1)}, None),
        ({"end": reading(0.1), "score": about(0.3)}, None),
        ({"end": reading(0.1), "score": about(0.1), "bots": ONLY_RANDOM}, None),
        ({"end": reading(0.1), "score": about(0.0)}, "collapsed"),
        ({"end": reading(0.1), "score": about(0.0), "start": None}, "collapsed"),
        ({"end": reading(0.1), "score": about(0.0), "values": np.full(9, 1e4)}, "collapsed"),
        (RANKING | {"end": reading(None, same_values=0.8)}, "collapsed"),
        ({"end": reading(0.6, same_values=0.8)}, None),
        ({"end": reading(0.6, same_values=0.8), "bots": ONLY_RANDOM}, None),
        ({"end": reading(0.97), "score": about(0.1)}, "hardly_moved"),
        ({"end": reading(0.97), "score": about(0.1), "start": None}, "hardly_moved"),
        ({"end": reading(0.97)}, None),
        (RANKING | {"end": reading(None, changed=5)}, "hardly_moved"),
        (RANKING | {"end": reading(None)}, None),
        # These two started from the weights of an agent that was sharp already.
        ({"start": reading(0.1), "end": reading(0.1)}, None),
        ({"start": reading(0.1), "end": reading(0.1), "score": about(0.1)}, "hardly_moved"),
        ({"values": np.linspace(-9, 9, 100)}, "impossible_values"),
        ({"values": np.array([9] + [0] * 99)}, None),
        ({"values": np.full(9, 1e4), "scoring": Scoring("mean_return", 0, math.inf)}, None),
        ({"values": np.full(9, 0.1), "scoring": Scoring("win_rate", 10, 11)}, None),
        ({"score": about(0.015)}, "no_better_than_random"),
        ({"score": about(0.4, arm=0.4)}, None),  # Too few games show nothing either way.
    ],
)
def test_each_kind_needs_its_own_evidence(changes, kind):
    found = diagnose(dataclasses.replace(SOUND, **changes))
    assert (found and found.kind) == kind


def test_the_evidence_gives_the_figures():
    rows = [{"episode_return": each} for each in (-1, -0.9, -0.9, -0.8)] + [{}]
    evidence = dataclasses.replace(SOUND, end=reading(0.97), score=about(0.1), rows=rows)
    assert diagnose(evidence).evidence == (
        "Its policy's entropy is 97% of the most possible, and began at 99%. It scores 10.00%, "
        "beside random 1.00% and proportional 50.00%. Its training games returned -1.00 in the "
        "first quarter, -0.80 in the last."
    )


@pytest.mark.parametrize(
    ("rate", "kind", "cure"),
    [
        (1.0, "collapsed", "Lower --learning-rate"),
        (1e-6, "hardly_moved", "Raise --learning-rate"),
    ],
)
def test_spoilt_afterstate_learning_is_told_opposite_cures(rate, kind, cure):
    keywords = SMALL | {"steps": 6000, "width": 16, "learning_rate": rate}
    run = parlour.train("olympics", algorithm="afterstate", **keywords)
    assert run.diagnoses["agent"].kind == kind
    assert cure in str(run)


class Idle(parlour.Learner):
    """It learns nothing, and has no learning rate. With an odd seed, its values are impossible."""

    def __init__(self, task, options):
        super().__init__(task, options)
        self.network = task.network()

    def iterate(self, progress):
        return {"steps": 1}

    def state_dict(self):
        return self.network.state_dict()

    def load_state_dict(self, state):
        self.network.load_state_dict(state)

    def agent(self):
        return self.task.policy_agent(self.network, value_offset=50.0 * (self.task.seed % 2))


def test_each_seed_of_a_users_learner_with_a_memory_is_judged():
    run = parlour.train("olympics", algorithm=Idle, network="gru", steps=1, seeds=2, **SMALL)
    kinds = {name: found.kind for name, found in run.diagnoses.items()}
    assert kinds == {"seed 0": "hardly_moved", "seed 1": "impossible_values"}
    assert "Seed 1 went wrong: its values lie outside the possible returns." in str(run)
    assert "--learning-rate" not in str(run)

    def recorded(folder):
        return json.loads((folder / "run.json").read_text())["diagnoses"]

    assert recorded(run.folder) == {name: vars(found) for name, found in run.diagnoses.items()}
    assert recorded(run.folder / "seed-1") == {"agent": vars(run.diagnoses["seed 1"])}


class Reversing(Idle):
    """Its first iteration turns every preference round, and later ones do nothing."""

    def iterate(self, progress):
        if self.task.iteration == 1:
            for weights in self.network.parameters():
                weights.data.neg_()
        return {"steps": 1}

    def agent(self):
        return self.task.q_agent(self.network)


def test_a_resumed_run_is_judged_from_its_true_start():
    keywords = SMALL | {"algorithm": Reversing, "network": "mlp", "steps": 2}
    whole = parlour.train("olympics", **keywords)
    stopped = parlour.train("olympics", out="run", callback=lambda row: False, **keywords)
    resumed = parlour.train("olympics", out="run", resume=True, **keywords)
    assert stopped.diagnoses == {}
    assert resumed.diagnoses == whole.diagnoses
    assert "hardly moved" not in str(resumed)


def test_a_checkpoint_with_no_reading_of_its_start_is_judged():
    shutil.copytree(STOPPED, "run")
    steps = json.loads(Path("run/run.json").read_text())["steps_done"] + 1
    found = parlour.train(out="run", resume=True, steps=steps, games=400).diagnoses["agent"]
    assert found.kind == "hardly_moved"
    assert "began at" not in found.evidence


class Noisy(parlour.Agent):
    """It plays evenly, and checks that a memory is shown each seat's steps from their start."""

    has_memory = has_policy = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.started = set()

    def predict(self, observations, masks, ids, starts):
        self.started |= set(ids[starts])
        assert set(ids) <= self.started
        values = torch.rand(len(masks)).numpy() + np.random.random()
        return parlour.Prediction(masks / masks.sum(1, keepdims=True), values)


def test_a_reading_is_repeatable_and_leaves_the_generators_alone():
    agent = Noisy(*registry.configure_id("olympics", {"cards": 13, "slots": 3}))
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    first = reading_of(agent)
    assert (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()) == before
    assert first == reading_of(agent)
    assert first.entropy == pytest.approx(1)
    assert len(agent.started) == 32  # Each of two seats has a memory of its own, in 16 games.
