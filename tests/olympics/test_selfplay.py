"""The afterstate algorithm of `parlour train`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
from olympics_env.bots import champion
from olympics_env.selfplay import learner
from olympics_env.selfplay.features import after_moves
from olympics_env.selfplay.network import Network
from olympics_env.selfplay.rollout import Actor
from olympics_env.settings import Settings
from parlour.agents import agent_file, archive, networks, trees
from parlour.training.experiment import prepare
from tests.training import runs

ID = "Olympics-v0"
ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/data/selfplay-checkpoint-1.npz"  # Of SMALL, after 2 rounds of 4.
SMALL = {"cards": 9, "slots": 3}
TINY = {"algorithm": "afterstate", "steps": 2000, "n_envs": 64, "width": 8, "games": 20}


def new_learner(settings, **options):
    return runs.new_learner(ID, **settings | TINY | options)


def new_actor(made):
    games = made.task.batch(made.options.n_envs, autoreset=False, view="history")
    options = made.options
    return Actor(games, made.agent().forward, made.task.rng, options.temperature, options.lookahead)


def train(out, **keywords):
    return parlour.train(ID, out=out, **SMALL | TINY | keywords)


def layers(file):
    return {name: array.tolist() for name, array in agent_file.read(file).weights.items()}


def test_the_champions_compiled_pass_is_the_torch_one():
    agent = parlour.load_agent("champion", "OlympicsThree-v0")
    network = Network(3, 64)
    networks.load_weights(network, agent.stored().weights)
    games = parlour.batch("OlympicsThree-v0", 64, seed=0)
    turn = games.reset()
    for _ in range(80):
        with torch.no_grad():
            expected = network(after_moves(agent.settings, turn.observation, turn.mask)).softmax(1)
        found = agent.forward.chances(turn.observation, turn.mask)[turn.mask != 0]
        np.testing.assert_allclose(found, expected, atol=2e-5)
        turn = games.step(agent.act(turn.observation, turn.mask))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_credit_goes_to_the_seat_that_acted(players, monkeypatch):
    # Where every move is the best and lambda is 1, a target is just how the game ended.
    game = {"players": players, "cards": 16, "slots": 3, "advanced": True}
    actor, steps, move = new_actor(new_learner(game, temperature=0)), [], Actor.step
    monkeypatch.setattr(Actor, "step", lambda *args: steps.append(move(*args)) or steps[-1])
    moves, won = actor.rollout(gae_lambda=1)[0], actor.turn.won
    expected = [
        [*np.roll(won[game], -seat), not won[game].any()]
        for step in reversed(steps)
        for game, seat in zip(step.games, step.seats, strict=True)
    ]
    assert won.any(0).all()
    np.testing.assert_allclose(moves.targets, expected, atol=1e-4)


@pytest.mark.parametrize(("players", "opponent"), [(2, "random"), (3, "self")])
def test_it_learns(tmp_path, players, opponent):
    # Each CPU rounds in its own way, which acts as a new seed. Higher rates collapse on some seeds.
    game = {"cards": 20, "slots": 4, "advanced": players > 2}
    options = {"steps": 80_000, "n_envs": 128, "width": 16}
    run = train(tmp_path, opponent=opponent, players=players, **game, **options)
    result = parlour.match(ID, [run.agent, *["random"] * (players - 1)], games=600, **game)
    assert result.win_rate[0].low > 0.75
    assert len(run.curve) > 10


@pytest.mark.parametrize("players", [2, 3])
def test_a_look_ahead_is_the_mean_over_the_cards_that_may_come(players):
    made = new_learner({"players": players, "cards": 14, "slots": 3, "advanced": players > 2})
    made.network.table[4].weight.data *= 20  # So that positions differ.
    actor, draws = new_actor(made), 400
    for step in range(14):
        game = np.flatnonzero(~actor.turn.done)[step]
        actions, mover = np.flatnonzero(actor.turn.mask[game]), actor.turn.seat[game]
        found = actor.look_ahead(np.full(len(actions), game), actions)
        for action, value in zip(actions, found, strict=True):
            copies = actor.games.select(np.full(draws, game))
            copies.redeal(step)
            turn = copies.step([action] * draws)
            chances, returns = actor.evaluate(turn, np.arange(draws))
            by_card = {}
            for i, best in enumerate(returns.argmax(1)):
                wins = np.roll(chances[i, best, :-1], turn.seat[i])
                paid = wins[mover] - (wins.sum() - wins[mover]) / (players - 1)
                by_card[turn.observation[i].tobytes()] = (
                    turn.rewards[i, mover] if turn.done[i] else paid
                )
            assert value == pytest.approx(np.mean(list(by_card.values())), abs=1e-5)
        actor.step()


def test_close_calls_teach_the_difference_between_two_moves():
    made = new_learner(SMALL, lookahead=2, width=16)
    actor = new_actor(made)
    moves, pairs = actor.rollout(gae_lambda=0.6)
    assert (pairs.obs[::2] == pairs.obs[1::2]).all()
    passing = pairs.actions == made.settings.pass_action
    assert 0.1 < passing.mean() <= 0.5
    for rate in 0.02, 0.01, 0.005, 0.002:  # At a steady rate, a CPU's rounding decides the end.
        made.optimizer.param_groups[0]["lr"] = rate
        made.update(moves, pairs._replace(targets=passing - 0.5))
    masks = np.eye(made.settings.actions, dtype=bool)[pairs.actions]
    returns = made.agent().forward.chances(pairs.obs, masks).sum(1) @ actor.payoffs
    assert returns[passing].mean() - returns[~passing].mean() == pytest.approx(1, abs=0.15)


def test_any_pool_plays_the_other_seats_with_its_own_view():
    widths = set()

    def leftmost(observations, masks):
        widths.add(observations.shape[1])
        return masks.argmax(1)

    pool = parlour.Pool(["planner", [leftmost, "champion"]])
    actor = new_actor(new_learner({"players": 3, "advanced": True}, opponent=pool))
    own_seats = actor.turn.seat
    while not actor.turn.done.all():
        step = actor.step()
        assert (step.seats == own_seats[step.games]).all()
    assert set(own_seats) == {0, 1, 2}
    assert widths == {parlour.batch(ID, 1, players=3).layout.size}


@pytest.mark.parametrize(
    ("id", "given", "algorithm"),
    [
        ("OlympicsThree-v0", {}, "afterstate"),
        ("OlympicsFour-v0", {"opponent": "planner"}, "afterstate"),
        ("OlympicsThree-v0", {"network": "mlp"}, "ppo"),
        ("OlympicsThree-v0", {"ent_coef": 0.1}, "ppo"),
        (ID, {}, "ppo"),
        (ID, {"lookahead": 0.03}, "afterstate"),
        (ID, {"initial": "champion"}, "afterstate"),
    ],
)
def test_the_default_algorithm_follows_the_table_and_the_options(id, given, algorithm):
    assert prepare({"id": id, **given}).config.algorithm == algorithm


@pytest.mark.parametrize(
    ("id", "initial", "file"),
    [
        (ID, str(SAMPLE), SAMPLE),
        ("OlympicsThree-v0", "champion", champion.file(Settings(3, advanced=True))),
    ],
)
def test_a_run_starts_from_the_weights_it_is_given(id, initial, file):
    network = runs.new_learner(id, initial=initial).network
    assert {name: tensor.tolist() for name, tensor in network.state_dict().items()} == layers(file)


def test_a_stopped_run_ends_as_if_it_had_never_stopped(tmp_path, monkeypatch):
    def stop_at_the_third(self, progress, iterate=learner.Afterstate.iterate):
        if self.task.iteration == 3:
            raise KeyboardInterrupt
        return iterate(self, progress)

    train(tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learner.Afterstate, "iterate", stop_at_the_third)
        train(tmp_path / "cut")
    assert layers(tmp_path / "cut/agent.npz") != layers(tmp_path / "whole/agent.npz")
    parlour.train(resume=True, out=tmp_path / "cut")
    assert layers(tmp_path / "cut/agent.npz") == layers(tmp_path / "whole/agent.npz")


def test_a_checkpoint_of_format_1_still_plays_and_resumes(tmp_path):
    games = parlour.batch(ID, 50, seed=0, view="history", **SMALL)
    agent, turn, total = parlour.load_agent(SAMPLE, ID, **SMALL).forward, games.reset(), 0
    for _ in range(20):  # This holds the features too: stored weights depend on them.
        total += agent.chances(turn.observation, turn.mask).sum((0, 1))
        turn = games.step(games.bot_actions("proportional"))
    assert total == pytest.approx([1002.5603, 928.3712, 798.0685], abs=1e-2)
    shutil.copy(SAMPLE, tmp_path / "checkpoint.npz")
    parlour.train("olympics", resume=True, out=tmp_path, games=20)
    after = runs.checkpoint(tmp_path)
    updates = trees.unpacked(after.state, after.arrays)["optimizer"]["run.0.bias"]["step"]
    assert after.progress["iteration"] > 2
    assert updates == after.progress["iteration"] * learner.MINIBATCHES


def test_a_checkpoint_of_format_1_resumes_against_its_opponent(tmp_path):
    arrays = dict(np.load(SAMPLE))
    header = json.loads(str(arrays.pop("header")))
    header["recipe"]["opponent"] = "proportional"
    archive.write(tmp_path / "checkpoint.npz", header, arrays)
    with pytest.raises(ValueError, match="has opponent='proportional'"):
        parlour.train("olympics", resume=True, out=tmp_path, opponent="self")
    parlour.train("olympics", resume=True, out=tmp_path, games=20)
    after = runs.checkpoint(tmp_path)
    assert after.options["opponent"] == "proportional" and after.progress["iteration"] > 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_envs": 8}, r"--n-envs\) must be"),
        ({"network": "mlp"}, "--network does not apply"),
        ({"opponent": "champion"}, "trained for cards=39"),
        ({"opponent": "random", "lookahead": 0.1}, "needs --opponent self"),
        ({"initial": "champion"}, "trained for cards=39"),
        ({"initial": SAMPLE, "players": 3, "cards": 12}, "do not fit"),
    ],
)
def test_bad_options_are_refused(tmp_path, keywords, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path, **keywords)
    assert not list(tmp_path.iterdir())
