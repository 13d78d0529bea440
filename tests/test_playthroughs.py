"""Recorded games hold each id to its rules, observations, rewards and seeds.

A change that fails here needs a new id. `python -m tests.test_playthroughs` records the ids that
have no file yet.
"""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import olympics_env  # noqa: F401
import parlour
import tropico_env  # noqa: F401

FOLDER = Path(__file__).parent / "data" / "playthroughs"
IDS = sorted(id for id in gymnasium.registry if id.startswith(("Olympics", "Tropico")))
GAMES, STEPS, SEED = 2, 600, 20_261_225


def one_seat(id):
    env = gymnasium.make_vec(id, num_envs=GAMES)
    observations, info = env.reset(seed=SEED)
    rewards, done = np.zeros(GAMES), np.zeros(GAMES, bool)
    while True:
        actions = yield info["action_mask"], observations, rewards, done, info["seat"]
        observations, rewards, done, _, info = env.step(actions)


def every_seat(id):
    # Olympics' other view is pinned here; Tropico's other memory mode has an id of its own.
    settings = {"view": "history"} if id.startswith("Olympics") else {}
    games = parlour.batch(id, GAMES, seed=SEED, **settings)
    turn = games.reset()
    while True:
        turn = games.step((yield turn.mask, turn.observation, turn.rewards, turn.done, turn.seat))


def play(id, recorded=None):
    arrays, rng = {}, np.random.default_rng(0)
    for interface in one_seat, every_seat:
        games, name = interface(id), interface.__name__
        steps, actions = [next(games)], []
        for step in range(STEPS):
            masks = steps[-1][0]
            at_random = (masks * (1 + rng.random(masks.shape))).argmax(1)
            actions.append(recorded[f"{name}_actions"][step] if recorded else at_random)
            steps.append(games.send(actions[-1]))
        keys = "masks", "observations", "rewards", "done", "seats", "actions"
        columns = *zip(*steps, strict=True), actions
        arrays |= {f"{name}_{key}": np.array(rows) for key, rows in zip(keys, columns, strict=True)}
    return arrays


def test_no_id_has_gone():
    assert sorted(path.stem for path in FOLDER.iterdir()) == IDS


@pytest.mark.parametrize("id", IDS)
def test_an_id_plays_its_recorded_games(id):
    recorded = dict(np.load(FOLDER / f"{id}.npz"))
    played = play(id, recorded)
    assert played.keys() == recorded.keys()
    for key, array in recorded.items():
        np.testing.assert_array_equal(played[key], array, err_msg=key, strict=True)
    for ends in recorded["one_seat_done"], recorded["every_seat_done"]:
        assert ends[:-1].any(0).all(), "the recording must reach each game's second deal"


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for id in IDS:
        if not (FOLDER / f"{id}.npz").exists():
            np.savez_compressed(FOLDER / id, **play(id))
