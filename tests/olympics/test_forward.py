"""The compiled forward pass of the afterstate network, and the features that it reads."""

import hashlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import parlour
from olympics_env.observe import layout
from olympics_env.selfplay import features
from olympics_env.selfplay.forward import Forward, payoffs, shapes
from olympics_env.settings import Settings


def positions(settings, games=16, steps=60):
    """Observations and masks from games of `proportional`, with a random move now and then."""
    batch = parlour.batch("olympics_env:Olympics-v0", games, seed=0, **vars(settings))
    turns = [batch.reset()]
    for step in range(steps):
        turns.append(batch.step(batch.bot_actions("proportional" if step % 7 else "random")))
    return np.vstack([turn.observation for turn in turns]), np.vstack([t.mask for t in turns])


def random_weights(players, width):
    generator, weights = np.random.default_rng(0), {}
    for name, shape in shapes(players, width).items():
        weights[f"{name}.weight"] = generator.normal(0, shape[1] ** -0.5, shape)
        weights[f"{name}.bias"] = generator.normal(0, 0.3, shape[0])
    return weights


def plain_chances(settings, weights, observations, masks):
    """The network as `network.py` defines it, in float64."""

    def layer(name, inputs):
        return inputs @ weights[f"{name}.weight"].T.astype(float) + weights[f"{name}.bias"]

    def two_layers(name, inputs):
        return layer(f"{name}.2", layer(f"{name}.0", inputs).clip(0)).clip(0)

    runs, owners, tables, won = features.after_moves(settings, observations, masks)
    runs = two_layers("run", runs)
    rows = np.zeros((len(won) * settings.players, runs.shape[1]))
    np.add.at(rows, owners, runs)
    hidden = two_layers("table", np.hstack([rows.reshape(len(won), -1), tables]))
    odds = np.exp(layer("table.4", hidden))
    odds[won] = np.arange(settings.players + 1) == 0
    chances = np.zeros((*masks.shape, settings.players + 1))
    chances[masks != 0] = odds / odds.sum(1, keepdims=True)
    return chances


@pytest.mark.parametrize(("players", "width"), [(2, 1), (3, 64), (4, 65), (2, 150)])
def test_it_is_the_network_at_any_width(players, width):
    settings = Settings(players, cards=19, slots=3, advanced=True, view="history")
    weights, (observations, masks) = random_weights(players, width), positions(settings, 4)
    expected = plain_chances(settings, weights, observations, masks)
    forward = Forward(settings, weights, width)
    assert (expected[..., 0] == 1).any()  # Some moves win at once.
    np.testing.assert_allclose(forward.chances(observations, masks), expected, atol=1e-5)
    returns = np.where(masks, expected @ payoffs(players), -np.inf)
    np.testing.assert_allclose(forward.returns(observations, masks), returns, atol=1e-5)
    assert forward.returns(observations[:0], masks[:0]).shape == (0, settings.actions)


@pytest.fixture(scope="module")
def three():
    forward = parlour.load_agent("champion", "olympics_env:OlympicsThree-v0").forward
    return forward, *positions(forward.settings, 64)


def test_a_game_has_the_same_returns_in_any_batch_thread_or_copy(three):
    forward, observations, masks = three
    returns = forward.returns(observations, masks)
    order = np.random.default_rng(0).permutation(len(masks))
    parts = np.split(order, [1, 2, 19, 1000, 2000, 3000])
    copy = pickle.loads(pickle.dumps(forward))
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda part: copy.returns(observations[part], masks[part]), parts)
    assert (np.vstack(list(found)) == returns[order]).all()


def test_mirror_images_tie(three):
    forward, observations, masks = three
    mirrored = observations.copy()
    seen, image = map(layout(forward.settings).split, (observations, mirrored))
    image["face_up"][:] = seen["face_up"][..., ::-1]
    image["low"][:] = 1 - seen["high"][..., ::-1]
    image["hand"][:] = 1 - seen["hand"]
    image["unseen"][:] = seen["unseen"][:, ::-1]
    image["depth"][:] = seen["depth"][:, ::-1]
    actions = [7, 6, 5, 4, 3, 2, 1, 0, 8, 9]
    chances = forward.chances(observations, masks)
    assert (forward.chances(mirrored, masks[:, actions]) == chances[:, actions]).all()


@pytest.mark.slow
def test_it_reads_no_memory_that_it_has_freed():
    script = """if True:
        import parlour
        turn = parlour.batch("olympics_env:OlympicsThree-v0", 40, seed=0).reset()
        agent = parlour.load_agent("champion", "olympics_env:OlympicsThree-v0")
        print(agent.evaluate(turn.observation, turn.mask).values.tolist())
    """
    # With this variable, glibc overwrites what is freed.
    variables = [os.environ | {"MALLOC_PERTURB_": byte} for byte in ("0", "165")]
    command = sys.executable, "-c", script
    plain, overwritten = (subprocess.check_output(command, env=each) for each in variables)
    assert plain == overwritten


@pytest.mark.parametrize("bias", [np.zeros(3), np.zeros(4, int), np.full(4, np.nan), [1e39] * 4])
def test_unfit_weights_are_refused(bias):
    weights = random_weights(2, 4) | {"run.2.bias": np.array(bias)}
    with pytest.raises(ValueError, match=r"run.2.bias must be finite floats of shape \(4,\)"):
        Forward(Settings(), weights, 4)


@pytest.mark.parametrize(
    ("game", "digest"),
    [
        ({}, "a44ab42cf0fd08de"),
        ({"players": 3, "advanced": True}, "7eb26b95fe3db19b"),
        ({"players": 6, "slots": 16, "cards": 127}, "cf97338c63707c1e"),
    ],
)
def test_the_features_are_those_that_stored_weights_learned_on(game, digest):
    """The digests are from release 0.3.0."""
    settings = Settings(**game, view="history")
    found = features.after_moves(settings, *positions(settings, 4, 200))
    assert hashlib.sha256(b"".join(part.tobytes() for part in found)).hexdigest()[:16] == digest
