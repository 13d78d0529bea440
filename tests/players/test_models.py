"""SB3 models as opponents: masked, plain, recurrent, and still in training."""

import copy
import functools
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

import parlour
from parlour import Player, PlayerError
from tests.interfaces.drivers import (
    DARE,
    OLYMPICS,
    ONE_SEAT,
    SameStep,
    Single,
    course,
    over,
    plain,
    play,
    started,
)
from tests.interfaces.models import trained


def new_model(learner, **keywords):
    model = trained(learner, parlour.sb3_vec_env(OLYMPICS, 2, on_illegal="random", **keywords))
    return shaken(model)


def shaken(model):
    """Large weights, so that moves depend on every input and no two are nearly tied."""
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(0, 0.5)
    return model


shared_model = functools.cache(new_model)


class ByHand:
    """The model's best legal action, one game and seat at a time, through SB3's own `predict`."""

    def __init__(self, model):
        self.model, self.states = model, {}

    def act(self, observations, masks, ids, starts):
        return list(map(self.choose, observations, masks, ids, starts))

    def choose(self, seen, mask, id, start):
        network, state = self.model.policy, None if start else self.states[id]
        if isinstance(network.observation_space, gym.spaces.Dict):
            seen = {"observation": seen, "action_mask": mask}
        if wrapper := self.model.get_vec_normalize_env():
            seen = wrapper.normalize_obs(seen)
        if hasattr(network, "action_net"):
            last, scores = network.action_net, []
        else:
            last, scores = getattr(network, "q_net", None) or network.quantile_net, []
        with last.register_forward_hook(lambda *call: scores.append(call[-1].numpy())):
            _, self.states[id] = self.model.predict(seen, state, deterministic=True)
        return np.where(mask, scores[0].reshape(-1, len(mask)).mean(0), -np.inf).argmax()


@over("interface", ONE_SEAT)
@over("learner", [MaskablePPO, PPO, DQN, QRDQN, RecurrentPPO])
def test_a_model_plays_its_best_legal_action(learner, interface):
    assert_plays_as_by_hand(interface, shared_model(learner))


@over("learner", [MaskablePPO, DQN, RecurrentPPO])
def test_a_model_may_have_learned_from_dict_observations(learner):
    assert_plays_as_by_hand(SameStep, new_model(learner, dict_observations=True))


def assert_plays_as_by_hand(interface, model):
    def steps(opponent):
        driver, view = started(interface, OLYMPICS, seed=1, size=2, opponent=opponent)
        return plain(play(driver, view, 6) + play(driver, driver.reset(0), 6))

    assert steps(model) == steps(ByHand(model))


def test_a_recurrent_model_has_a_memory_for_each_seat_and_each_deal():
    model = new_model(RecurrentPPO, players=3, slots=2)
    ours, expected = (
        course(*started(SameStep, OLYMPICS, opponent=opponent, players=3, slots=2), 5)
        for opponent in (model, ByHand(model))
    )
    assert ours == expected


def test_a_sampling_model_follows_its_chances_in_a_batch_of_any_size():
    model = trained(MaskablePPO, parlour.sb3_vec_env(OLYMPICS, 2))
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias[:] = torch.tensor([1, 3, 0, 0, 0, 0, 0, 4, 90, 90]).log()
        model.policy.action_net.bias.clamp_(min=-50)
    options, keywords = {"deal": list(range(1, 40))}, {"opponent": Player(model, sample=True)}
    many, few = (
        gym.make_vec(OLYMPICS, n, seat=1, **keywords).reset(seed=0, options=options)[0]
        for n in (4000, 20)
    )
    _, counts = np.unique(many, axis=0, return_counts=True)
    assert sorted(counts) == pytest.approx([500, 1500, 2000], abs=100)
    assert (many[:20] == few).all()


@over("learner", [MaskablePPO, RecurrentPPO])
def test_a_copy_or_a_pickle_of_the_environment_goes_on_identically(learner):
    driver, view = started(SameStep, OLYMPICS, opponent=shared_model(learner))
    view = play(driver, view, 4)[-1]
    twins = copy.deepcopy(driver), pickle.loads(pickle.dumps(driver))
    expected = plain(play(driver, view, 10))
    assert all(plain(play(twin, view, 10)) == expected for twin in twins)


def test_the_opponent_follows_a_model_in_training_and_a_copy_of_a_player_does_not(tmp_path):
    def game(env):
        driver = Single(OLYMPICS)
        driver.env = env
        return course(driver, driver.reset(0))

    model = new_model(MaskablePPO)
    model.set_logger(configure(str(tmp_path), ["csv"]))  # An open file, which cannot be copied.
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(OLYMPICS, opponent=model))
    live = env, gym.make(env.spec), copy.deepcopy(env)
    live += (gym.make(OLYMPICS, opponent=copy.copy(Player(model))),)
    frozen = gym.make(OLYMPICS, opponent=copy.deepcopy(Player(model)))
    before = game(env)
    shaken(model.learn(32))
    after = game(gym.make(OLYMPICS, opponent=model))
    assert game(frozen) == before != after
    assert all(game(env) == after for env in live)
    model.logger.close()


def test_a_model_trains_against_itself_and_stays_in_its_mode():
    env = parlour.sb3_vec_env(DARE, 4, on_illegal="raise")
    model = trained(MaskablePPO, env)
    env.set_opponent(parlour.Pool([model, "bold"]))
    model.learn(128)
    assert model.policy.training
    env.reset()
    assert model.policy.training


def test_a_model_that_cannot_play_here_is_named():
    model = shared_model(PPO)
    with pytest.raises(PlayerError, match="player PPO was trained for view='table', not view='h"):
        gym.make(OLYMPICS, opponent=model, view="history")
    with pytest.raises(PlayerError, match="player old was trained for olympics, not dare"):
        gym.make(DARE).set_opponent(Player(model, name="old"))
    with pytest.raises(PlayerError, match="player DQN cannot sample"):
        gym.make(OLYMPICS, opponent=Player(shared_model(DQN), sample=True))
    with pytest.raises(PlayerError, match="player ARS gives neither chances nor values"):
        gym.make(DARE, opponent=ARS("LinearPolicy", gym.make(DARE)))
    gym.make(OLYMPICS, opponent=Player(model, view="table"), view="history").reset(seed=0)


def test_a_wrapper_that_holds_a_models_policy_plays_for_itself():
    class FirstLegal:
        policy = shared_model(MaskablePPO).policy

        def __call__(self, observations, masks):
            return masks.argmax(1)

    wrapped, bare = (
        parlour.match(OLYMPICS, [player, "random"], 200).mean_return
        for player in (FirstLegal(), lambda observations, masks: masks.argmax(1))
    )
    assert wrapped == bare


def normalised_model(learner=PPO, dict_observations=False, **options):
    env = parlour.sb3_vec_env(OLYMPICS, 2, on_illegal="random", dict_observations=dict_observations)
    return shaken(trained(learner, VecNormalize(env, **options)))


def games_against(opponent):
    return plain(play(*started(SameStep, OLYMPICS, opponent=opponent), 10))


@pytest.mark.filterwarnings("error::UserWarning:parlour")
@pytest.mark.parametrize(
    "options",
    [
        {"clip_obs": 1.5},
        {"learner": DQN},
        {"norm_obs": False},
        {"dict_observations": True, "norm_obs_keys": ["observation"]},
    ],
)
def test_a_model_plays_with_its_statistics_live_or_copied_or_from_files(options, tmp_path):
    model = normalised_model(**options)
    model.save(tmp_path / "model.zip")
    model.get_vec_normalize_env().save(tmp_path / "statistics.pkl")
    from_files = f"{tmp_path}/model.zip,vecnormalize={tmp_path}/statistics.pkl"
    twice_copied = pickle.loads(pickle.dumps(copy.deepcopy(Player(model))))
    expected = games_against(ByHand(model))
    for player in model, twice_copied, from_files:
        assert games_against(player) == expected


def test_the_opponent_follows_the_statistics_as_they_change():
    model = normalised_model()
    driver, _ = started(SameStep, OLYMPICS, opponent=model)
    frozen, before = copy.deepcopy(Player(model)), games_against(model)
    model.get_vec_normalize_env().obs_rms.update(np.ones((99, *model.observation_space.shape)))
    assert plain(play(driver, driver.reset(0), 10)) == games_against(ByHand(model)) != before
    assert games_against(frozen) == before


def plain_env():
    return parlour.sb3_vec_env(OLYMPICS, 2, on_illegal="random")


@over("learner", [PPO, DQN])
def test_a_model_is_refused_without_its_statistics_however_it_is_handed_over(learner, tmp_path):
    file, statistics = tmp_path / "model.zip", tmp_path / "statistics.pkl"
    model = normalised_model(learner)
    model.save(file)
    model.get_vec_normalize_env().save(statistics)
    loaded, with_env = learner.load(file), learner.load(file, env=plain_env())
    with_blank_statistics = learner.load(file, env=VecNormalize(plain_env()))
    for player in str(file), Player(file, loader=learner.load), Player(file, transfer=True):
        with pytest.raises(PlayerError, match="learned from normalised observations"):
            gym.make(OLYMPICS, opponent=player)
    for each in loaded, with_env, with_blank_statistics:
        for player in each, copy.deepcopy(Player(each)):
            with pytest.raises(PlayerError, match="learned from normalised observations"):
                gym.make(OLYMPICS, opponent=player)
    whole = learner.load(file, env=VecNormalize.load(statistics, plain_env()))
    assert games_against(whole) == games_against(model)


def test_statistics_are_refused_for_a_model_that_learned_without(tmp_path):
    file, statistics = tmp_path / "model.zip", tmp_path / "statistics.pkl"
    shared_model(PPO).save(file)
    normalised_model().get_vec_normalize_env().save(statistics)
    wrapped = PPO.load(file, env=VecNormalize.load(statistics, plain_env()))
    for player in f"{file},vecnormalize={statistics}", wrapped, copy.deepcopy(Player(wrapped)):
        with pytest.raises(PlayerError, match="learned from plain observations"):
            gym.make(OLYMPICS, opponent=player)
    assert games_against(PPO.load(file, env=plain_env())) == games_against(shared_model(PPO))


def test_wrong_statistics_are_named(tmp_path):
    file = tmp_path / "model.zip"
    normalised_model().save(file)
    VecNormalize(parlour.sb3_vec_env(DARE, 1)).save(tmp_path / "other.pkl")
    with pytest.raises(ValueError, match="statistics of other observations"):
        gym.make(OLYMPICS, opponent=f"{file},vecnormalize={tmp_path}/other.pkl")
    with pytest.raises(ValueError, match="not a file that VecNormalize's save"):
        gym.make(OLYMPICS, opponent=f"{file},vecnormalize={file}")
    normalised_model(norm_obs=False).save(file)
    with warnings.catch_warnings(action="error"):
        gym.make(OLYMPICS, opponent=str(file))


@over("learner", [MaskablePPO, PPO, DQN, QRDQN, RecurrentPPO])
def test_a_diverged_model_is_an_error(learner):
    player = copy.deepcopy(Player(shared_model(learner)))
    with torch.no_grad():
        for weights in player.policy.policy.parameters():
            weights[-1] = np.nan
    with pytest.raises(PlayerError, match=r"NaN or infinite.*diverged"):
        parlour.match(OLYMPICS, [player, "random"], 10)


def test_scores_that_are_not_numbers_are_an_error_whatever_the_weights():
    model = normalised_model(DQN)
    model.get_vec_normalize_env().obs_rms.mean[0] = np.nan
    with pytest.raises(PlayerError, match=r"player DQN .*scores its actions as NaN"):
        parlour.match(OLYMPICS, [model, "random"], 10)


def test_a_compiled_policy_plays_as_it_did(tmp_path):
    model = new_model(MaskablePPO)
    expected = games_against(model)
    model.policy = torch.compile(model.policy, backend="eager")
    model.save(tmp_path / "model.zip")
    for player in model, copy.deepcopy(Player(model)), tmp_path / "model.zip":
        assert games_against(player) == expected


def test_a_part_of_a_model_is_not_taken_for_a_policy():
    model = shared_model(MaskablePPO)
    for method in model.predict, model.policy.predict, model.policy:
        with pytest.raises(PlayerError, match="pass the SB3 model itself"):
            gym.make(OLYMPICS, opponent=method)


@over("learner", [MaskablePPO, RecurrentPPO, DQN])
def test_a_model_is_an_agent_whose_values_are_in_the_games_units(learner):
    model = normalised_model(learner, norm_obs=False)
    statistics = model.get_vec_normalize_env()
    statistics.ret_rms.var = 9.0
    turn = parlour.batch(OLYMPICS, 5, seed=0).reset()
    agent, starts = parlour.load_agent(model, OLYMPICS), np.ones(5, bool)
    prediction = agent.evaluate(turn.observation, turn.mask, np.arange(5), starts)
    seen, policy = torch.tensor(turn.observation), model.policy
    with torch.no_grad():
        if learner is DQN:
            own = policy.q_net(seen)[:, :8].amax(1)
        elif learner is RecurrentPPO:
            blank = torch.zeros(2, 1, 5, policy.lstm_hidden_state_shape[2])
            own = policy.predict_values(seen, tuple(blank), torch.ones(5))[:, 0]
        else:
            own = policy.predict_values(seen)[:, 0]
    np.testing.assert_allclose(prediction.values, 3 * own, rtol=1e-4, atol=1e-6)
    assert (prediction.action_values is None) == (learner is not DQN)
    assert agent.discount == model.gamma
