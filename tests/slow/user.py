"""What a user does with an installed Parlour: `python user.py play`, `train` or `draw`.

`play` prints a digest of every id's games, which no install or library version may change.
"""

import contextlib
import gc
import hashlib
import os
import sys
import warnings

import gymnasium as gym
from gymnasium.utils.env_checker import check_env

import olympics_env
import parlour
import tropico_env

GAMES = {"Olympics-v0": "proportional", "TropicoNotebook-v0": "recent"}


def first_legal(observations, masks):
    return masks.argmax(1)


def play():
    digest = hashlib.sha256()
    for id in sorted(id for id in gym.registry if id.startswith(("Olympics", "Tropico"))):
        check_env(gym.make(id, on_illegal="random"), skip_render_check=True)
        for mode in "NextStep", "SameStep":
            env = gym.make_vec(id, 4, autoreset_mode=mode)
            env.set_opponent(parlour.Pool(["random", first_legal]))
            env = gym.wrappers.vector.RecordEpisodeStatistics(env)
            env.reset(seed=0)
            while env.episode_count < 4:
                observations, rewards, *_ = env.step(env.unwrapped.bot_actions("random"))
                digest.update(observations.tobytes() + rewards.tobytes())
    # Older Gymnasiums close what failed to be made, which must not print a second error.
    stray = []
    sys.unraisablehook = stray.append
    with contextlib.suppress(ValueError):
        gym.make_vec("Olympics-v0", 0)
    gc.collect()
    assert not stray
    for package in olympics_env, tropico_env:
        env = package.env(players=3, render_mode="ansi")
        env.reset(seed=0)
        for _ in env.agent_iter():
            seen, _, done, *_ = env.last()
            digest.update(seen["observation"].tobytes() + env.render().encode())
            env.step(None if done else env.bot_actions("random"))
        env = package.parallel_env()
        env.reset(seed=0)
        while env.agents:
            env.step({env.agent_selection: env.bot_actions("random")})
        digest.update(env.state().tobytes())
    for id, bot in GAMES.items():
        assert parlour.match(id, [bot, "random"], games=200, seed=0).win_rate[0].low > 0.5
    print(digest.hexdigest())


def train():
    from sb3_contrib import MaskablePPO, RecurrentPPO
    from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback

    for id in GAMES:
        env, test = (parlour.sb3_vec_env(id, 8, seed=s, on_illegal="raise") for s in (0, 1))
        model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0, tensorboard_log="log")
        model.learn(256, MaskableEvalCallback(test, eval_freq=32, verbose=0))
        model.save(id)
        env = parlour.sb3_vec_env(id, 8, opponent=MaskablePPO.load(id), on_illegal="random")
        recurrent = RecurrentPPO("MlpLstmPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(128)
        print(parlour.match(id, [model, recurrent], games=20, seed=2).games)


def draw():
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    for id in GAMES:
        picture, window = (gym.make(id, render_mode=mode) for mode in ("rgb_array", "human"))
        picture.reset(seed=0), window.reset(seed=0), window.close()
        print(picture.render().ndim)


if __name__ == "__main__":
    warnings.filterwarnings("error", module="parlour|olympics_env|tropico_env")
    {"play": play, "train": train, "draw": draw}[sys.argv[1]]()
