"""A model plays only under the settings that it learned on, unless it is told to transfer."""

import copy
import json
import shutil
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv

import parlour
import tropico_env  # noqa: F401
from parlour import Player, PlayerError
from tests.interfaces.models import trained

RELEASE = Path(__file__).parents[1] / "data/release-0.2.0"
NOTEBOOK = "TropicoNotebook-v0"
ENVIRONMENTS = {
    "native": lambda: parlour.sb3_vec_env(NOTEBOOK, 2),
    "dict": lambda: parlour.sb3_vec_env(NOTEBOOK, 2, dict_observations=True),
    "single": lambda: DummyVecEnv([lambda: gym.make(NOTEBOOK)] * 2),
    "make_vec_env": lambda: make_vec_env(NOTEBOOK, 2),
}


def score(id, player, **settings):
    return parlour.match(id, [player, "recent"], 20, seed=1, **settings).mean_return


@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_a_plain_model_knows_its_settings_however_it_is_handed_over(env, tmp_path):
    model, file = trained(MaskablePPO, ENVIRONMENTS[env]()), tmp_path / "model.zip"
    model.save(file)
    for player in model, file, MaskablePPO.load(file), copy.deepcopy(Player(model)):
        with pytest.raises(PlayerError, match="for notebook=3, not notebook=None") as caught:
            score("tropico", player)
        assert "option notebook=3" in str(caught.value) and ",transfer" in str(caught.value)
    assert score("tropico", f"{file},notebook=3") == score(NOTEBOOK, model)
    assert score("tropico", f"{file},transfer") == score("tropico", Player(model, transfer=True))


@pytest.mark.parametrize(
    "change", [{"picks": "random"}, {"show_guesses": False}, {"guesses": "notebook"}], ids=str
)
def test_any_other_setting_is_refused_in_any_role(change):
    model = trained(MaskablePPO, parlour.sb3_vec_env(NOTEBOOK, 2))
    (name,) = change
    with pytest.raises(PlayerError, match=f"trained for {name}="):
        score(NOTEBOOK, model, **change)
    with pytest.raises(PlayerError, match=f"trained for {name}="):
        score(NOTEBOOK, "recent", baseline=model, **change)
    with pytest.raises(PlayerError, match=f"trained for {name}="):
        gym.make(NOTEBOOK, opponent=model, **change)


@pytest.mark.parametrize("option", ["transfer", "sample"])
def test_a_player_of_a_player_keeps_an_option_unless_it_is_turned_off(option):
    inner = Player("model.zip", **{option: True})
    assert Player(inner).options == {option: True}
    assert Player(inner, **{option: False}).options == {}


def test_the_reward_and_the_length_of_a_game_may_differ():
    free = {"reward": "guess", "max_rounds": 9, "cards_to_win": 2, "deck": {"lift": 2}}
    model = trained(MaskablePPO, parlour.sb3_vec_env(NOTEBOOK, 2, **free))
    assert score(NOTEBOOK, model) == score(NOTEBOOK, Player(model, transfer=True))


def test_a_model_that_goes_on_learning_elsewhere_plays_there():
    model = trained(PPO, parlour.sb3_vec_env(NOTEBOOK, 2, on_illegal="random"))
    model.set_env(parlour.sb3_vec_env(NOTEBOOK, 2, on_illegal="random", notebook=5))
    score(NOTEBOOK, model.learn(16), notebook=5)
    with pytest.raises(PlayerError, match="for notebook=5, not notebook=3"):
        score(NOTEBOOK, model)


@pytest.mark.parametrize("run", ["tropico-run", "tropico-mlp-run"])
def test_the_sample_scripts_models_of_the_last_release_know_their_settings(run):
    with pytest.raises(PlayerError, match="for notebook=3, not notebook=None"):
        score("tropico", RELEASE / run)


def test_a_stored_model_that_says_nothing_plays_anywhere_that_it_fits():
    plain = RELEASE / "plain.zip"
    assert score("tropico", plain) == score("tropico", Player(plain, transfer=True))
    with pytest.raises(PlayerError, match="was trained on observations of shape"):
        score("tropico", plain, covers=5)


@pytest.mark.parametrize(
    ("file", "then"), json.loads((RELEASE / "scores.json").read_bytes()).items()
)
def test_what_the_last_release_saved_scores_as_it_did(file, then):
    players, games = [RELEASE / file, *then["opponents"]], 200 if then["opponents"] else 40
    result = parlour.match(then["id"], players, games, seed=1, **then["settings"])
    assert result.mean_return[0].mean == pytest.approx(then["mean_return"])


def test_a_spec_of_the_last_release_makes_its_environment():
    spec = gym.envs.registration.EnvSpec.from_json((RELEASE / "spec.json").read_text())
    assert gym.make(spec).unwrapped.opponent.perception == {"notebook": 5}


@pytest.mark.parametrize("name", ["agent.npz", "AGENT.NPZ"])
def test_no_npz_is_unpickled(name, tmp_path, monkeypatch):
    shutil.copy(RELEASE / "plain.zip", tmp_path / name)
    monkeypatch.setattr("cloudpickle.loads", lambda _: pytest.fail("it was unpickled"))
    for player in tmp_path / name, f"{RELEASE / 'plain.zip'},vecnormalize={tmp_path / name}":
        with pytest.raises(ValueError, match="run code when they are loaded"):
            score(NOTEBOOK, player)


def test_a_torch_module_plays_without_its_dropout_and_keeps_its_mode():
    class Noisy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout, self.frozen = torch.nn.Dropout(0.5), torch.nn.Identity().eval()

        def forward(self, observations, masks):
            return (masks * (1 + self.dropout(torch.ones(masks.shape)).numpy())).argmax(1)

    noisy = Noisy()
    for player in noisy, noisy.forward:
        assert score(NOTEBOOK, player) == score(NOTEBOOK, lambda _, masks: masks.argmax(1))
    assert (noisy.dropout.training, noisy.frozen.training) == (True, False)
