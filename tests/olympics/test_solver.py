"""The solver and the best response, against known values and a search of every real deal."""

import functools
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest

import parlour
from olympics_env import best_response, exploitability, solve
from olympics_env.game import GAME
from olympics_env.observe import layout
from olympics_env.settings import Settings
from parlour.engine.games import Games
from parlour.evaluation import randomness, strategies
from parlour.players.runner import Runner

solved = functools.cache(solve)


@pytest.fixture(autouse=True)
def no_search_for_generators(monkeypatch):
    """It reads the whole heap for each measurement, and has tests of its own."""
    monkeypatch.setattr(randomness, "generators_alive", lambda *kinds: [])


def game(slots, cards, advanced=False):
    return {"slots": slots, "cards": cards, "advanced": advanced}


def each(*games):
    return pytest.mark.parametrize("settings", games, ids=lambda g: "-".join(map(str, g.values())))


def brute_force(settings, players):
    """Seat 0's mean return over every deal, in the real game. A seat that is None plays its best.

    It assumes nothing about unseen cards: a node is the deals that share a whole visible history.
    """
    deals = np.array(list(itertools.permutations(range(settings["cards"]))))
    runner = Runner(Games(GAME, Settings(**settings, view="history"), len(deals)))
    turn = runner.reset(deals=deals)
    edges, live, levels = np.zeros(len(deals), int), np.arange(len(deals)), []
    while len(live):
        seen, seats, masks = turn.observation[live], turn.seat[live], turn.mask[live]
        histories = np.hstack([edges[:, None], seen], dtype=np.float32)
        histories = histories.view(f"V{4 * histories.shape[1]}").ravel()
        _, first, nodes = np.unique(histories, return_index=True, return_inverse=True)
        moves = masks[first]
        for seat, player in enumerate(players):
            if player and len(mine := np.flatnonzero(seats[first] == seat)):
                actions = player(seen[first[mine]], moves[mine])
                moves[mine] = np.eye(moves.shape[1])[actions]
        parents = edges[first]
        which, actions = np.nonzero(moves[nodes])
        runner, edges = runner.select(live[which]), nodes[which] * moves.shape[1] + actions
        turn = runner.step(actions)
        returns = np.bincount(edges, turn.rewards[:, 0], moves.size)
        levels.append((parents, 1 - 2 * seats[first], moves, returns))
        live, edges = np.flatnonzero(~turn.done), edges[~turn.done]
    later, totals = np.zeros(0, int), np.zeros(0)
    for parents, signs, moves, returns in reversed(levels):
        by_move = (returns + np.bincount(later, totals, moves.size)).reshape(moves.shape)
        later, totals = parents, signs * np.where(moves, signs[:, None] * by_move, -np.inf).max(1)
    return totals.sum() / len(deals)


def whimsical(observations, masks):
    """Deterministic, often passes, and swayed by all that it sees, the count of passes too."""
    weights = np.random.default_rng(0).integers(1, 1000, (observations.shape[1], masks.shape[1]))
    scores = np.rint(observations * 840).astype(int) @ weights % 101 + 1
    scores[:, -2:] *= 2
    return (scores * masks).argmax(1)


def stubborn(observations, masks):
    """Passes until the repetition draw is one pass away, and only then trades."""
    slots = masks.shape[1] - 2
    return np.where((observations[:, -1] > 0.7) | (masks[:, slots] == 0), masks.argmax(1), slots)


def on_table(policy, settings):
    size = layout(Settings(**settings)).size  # The history view starts with the table view.
    return lambda observations, masks: policy(observations[:, :size], masks)


def brute_exploitability(settings, policy):
    return (brute_force(settings, [None, policy]) - brute_force(settings, [policy, None])) / 2


@pytest.mark.parametrize(
    ("settings", "value"),
    [(game(2, 5), 7 / 15), (game(2, 6), 5 / 6), (game(2, 6, True), 3 / 5), (game(3, 7), 7 / 45)],
)
def test_known_values(settings, value):
    assert solved(**settings).value == pytest.approx(value, abs=1e-12)


@each(game(2, 5), game(2, 5, True), game(2, 6))
def test_value_is_that_of_a_search_of_every_deal(settings):
    assert solved(**settings).value == pytest.approx(brute_force(settings, [None, None]), abs=1e-12)


@each(game(2, 7), game(2, 7, True), game(3, 7, True), game(3, 8))
def test_optimal_play_of_every_deal_returns_the_value(settings):
    solution = solved(**settings)
    mean = brute_force(settings, [agent_for(settings).act] * 2)
    assert mean == pytest.approx(solution.value, abs=1e-12)


@each(
    *(
        game(*size, rule)
        for size in [(2, 5), (2, 6), (2, 7), (2, 8), (3, 8)]
        for rule in (False, True)
    )
)
def test_the_optimal_policy_cannot_be_exploited(settings):
    assert repr(exploitability(solved(**settings).policy, **settings)) == "0.0"


@pytest.mark.slow
@each(game(2, 9), game(3, 9), game(3, 9, True), game(4, 9))
def test_nor_can_it_in_larger_games(settings):
    assert exploitability(solved(**settings).policy, **settings) == 0


@each(game(2, 5, True), game(2, 6), game(2, 6, True))
@pytest.mark.parametrize(
    ("policy", "view"), [(whimsical, "table"), (whimsical, "history"), (stubborn, "history")]
)
def test_exploitability_is_that_of_a_search_of_every_deal(settings, policy, view):
    seeing = on_table(policy, settings) if view == "table" else policy
    expected = brute_exploitability(settings, seeing)
    assert expected > 0
    assert exploitability(policy, view=view, **settings) == pytest.approx(expected, abs=1e-11)


@pytest.mark.slow
@each(game(2, 7), game(3, 7))
def test_exploitability_in_larger_games(settings):
    found = exploitability(parlour.Player(whimsical, view="history"), **settings)
    assert found == pytest.approx(brute_exploitability(settings, whimsical), abs=1e-11)


def test_a_bot_is_as_exploitable_as_the_same_rule_in_python():
    settings = game(3, 7)

    def proportional(observations, masks):
        seen = layout(Settings(**settings)).split(observations)
        first, run = masks.argmax(1), masks[:, :3].sum(1)
        at = np.arange(len(masks)), 0, first % 3
        card, low, high = (
            np.rint(8 * x) for x in (seen["hand"][:, 0], seen["low"][at], seen["high"][at])
        )
        return first + ((card - low - 1) * run // (high - low - 1)).astype(int)

    assert (
        exploitability("proportional", **settings) == exploitability(proportional, **settings) > 0
    )


def test_exploitability_does_not_depend_on_the_size_of_a_batch(monkeypatch):
    whole = exploitability(whimsical, **game(2, 6, True))
    sizes = []

    def counted(observations, masks):
        sizes.append(len(masks))
        return whimsical(observations, masks)

    monkeypatch.setattr(best_response, "_AT_ONCE", 64)
    monkeypatch.setattr(strategies, "_AT_ONCE", 64)
    assert exploitability(counted, **game(2, 6, True)) == whole
    assert max(sizes) <= 64


@each(game(3, 9), game(3, 10, True), game(4, 10))
def test_matches_agree_with_the_value(settings):
    solution = solved(**settings)
    result = parlour.match("Olympics-v0", [solution.policy] * 2, 40_000, seed=1, **settings)
    first, second = (rate.mean for rate in result.seat_win_rate)
    assert first - second == pytest.approx(solution.value, abs=4 / 20_000**0.5)


def agent_for(settings):
    return parlour.load_agent(solved(**settings).policy, "Olympics-v0", **settings)


def test_the_opening_values():
    settings = game(3, 8)
    games = parlour.batch("Olympics-v0", 1, view="history", **settings)
    turn = games.reset(options={"deal": [1, 2, 4, 5, 6, 7, 3, 8]})
    found = agent_for(settings).evaluate(turn.observation, turn.mask)
    expected = [0.0881, 0.0476, -0.8675, -np.inf, -np.inf]
    assert found.action_values[0] == pytest.approx(expected, abs=5e-5)
    assert found.values == pytest.approx([0.0881], abs=5e-5)
    assert found.probabilities.tolist() == [[1, 0, 0, 0, 0]]


@each(game(2, 7), game(2, 7, True), game(3, 7))
def test_a_value_is_the_mean_return_over_the_deals_that_look_alike(settings):
    """The first three moves are whimsical, to leave the best lines."""
    agent = agent_for(settings)
    deals = np.array(list(itertools.permutations(range(settings["cards"]))))
    runner = Runner(Games(GAME, agent.settings, len(deals)))
    turn = runner.reset(deals=deals)
    for _ in range(3):
        turn = runner.step(whimsical(turn.observation, turn.mask))
    moves, returns = [], np.zeros(len(deals))
    while len(moves) < 3 or not turn.done.all():
        actions = agent.act(turn.observation, turn.mask)
        moves.append((turn, actions))
        turn = runner.step(actions)
        returns += turn.rewards[:, 0]

    for turn, actions in moves[:3]:
        live = np.flatnonzero(~turn.done)
        rows = turn.observation[live].view(f"V{turn.observation[0].nbytes}").ravel()
        _, first, alike = np.unique(rows, return_index=True, return_inverse=True)
        first, for_mover = live[first], returns * (1 - 2 * turn.seat)
        means = np.bincount(alike, for_mover[live]) / np.bincount(alike)
        found = agent.evaluate(turn.observation[first], turn.mask[first])
        assert np.abs(found.values - means).max() < 1e-12
        played = found.action_values[np.arange(len(first)), actions[first]]
        assert np.abs(played - means).max() < 1e-12
    last = runner.current()
    won = returns != 0
    assert not agent.evaluate(last.observation[won], last.mask[won]).values.any()


def test_solving_keeps_no_values_until_they_are_asked_for():
    assert "_worth" not in vars(solve(**game(2, 6)).policy.policy)


def test_the_policy_is_an_opponent_whatever_the_view_and_survives_pickling():
    solution = pickle.loads(pickle.dumps(solved(**game(2, 6))))
    returns = []
    env = gym.make("Olympics-v0", opponent=solution.policy, seat=1, **game(2, 6))
    for seed in range(200):
        _, info = env.reset(seed=seed)
        done = False
        while not done:
            _, reward, done, _, info = env.step(info["action_mask"].argmax())
        returns.append(reward)
    assert np.mean(returns) < -solution.value + 0.15


@pytest.mark.parametrize("other", [game(3, 8), game(2, 11), game(3, 7, True)])
def test_the_policy_refuses_another_game(other):
    with pytest.raises(parlour.PlayerError, match=r"solved for .*cards=7, slots=3, advanced=False"):
        parlour.match("Olympics-v0", [solved(**game(3, 7)).policy, "random"], 10, **other)


def test_a_policy_for_the_advanced_rule_refuses_the_basic_game():
    with pytest.raises(parlour.PlayerError, match=r"advanced=True.* not .*advanced=False"):
        gym.make("Olympics-v0", opponent=solved(**game(3, 7, True)).policy, **game(3, 7))


@pytest.mark.parametrize(("slots", "cards"), [(2, 12), (3, 13), (5, 13), (6, 13), (8, 39)])
def test_solve_refuses_a_large_game(slots, cards):
    with pytest.raises(ValueError, match=r"too large for solve.* 12 cards with 3 slots"):
        solve(cards=cards, slots=slots)


@pytest.mark.parametrize(("slots", "cards"), [(2, 11), (3, 11), (5, 11), (8, 39)])
def test_exploitability_refuses_a_large_game(slots, cards):
    with pytest.raises(ValueError, match=r"too large for exploitability.* 10 cards with 3 slots"):
        exploitability("proportional", cards=cards, slots=slots)


@pytest.mark.parametrize("job", [solve, functools.partial(exploitability, "proportional")])
@pytest.mark.parametrize("bad", [{"cards": 6}, {"cards": 7.0}, {"slots": 1}, {"advanced": "no"}])
def test_bad_settings_are_named(job, bad):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(bad))}"):
        job(**game(3, 7) | bad)


class Remembering:
    def act(self, observations, masks, ids, starts):
        return masks.argmax(1)


def noisy(observations, masks, rng=np.random.default_rng(0)):  # noqa: B008
    return (rng.random(masks.shape) * masks).argmax(1)


@pytest.mark.parametrize(
    ("player", "cause"),
    [
        (noisy, "two different answers"),
        (Remembering(), "has a memory"),
        (lambda observations, masks: masks.argmin(1), "illegal"),
        (lambda observations, masks: np.full(len(masks), 99), "outside the action space"),
        (lambda observations, masks: [0], "shape"),
        (lambda observations, masks: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_exploitability_refuses_an_unfit_player(player, cause):
    with pytest.raises(parlour.PlayerError, match=cause):
        exploitability(player, **game(3, 7))


@pytest.mark.slow
def test_sb3_models_are_measured_unless_they_have_a_memory():
    from sb3_contrib import MaskablePPO, RecurrentPPO

    settings = game(2, 6)
    env = parlour.sb3_vec_env("Olympics-v0", 4, view="history", **settings)
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")

    def greedy(observations, masks):
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    expected = brute_exploitability(settings, greedy)
    assert exploitability(model, view="history", **settings) == pytest.approx(expected, abs=1e-11)
    # An untrained policy is nearly uniform.
    sampling = exploitability(parlour.Player(model, sample=True), view="history", **settings)
    assert sampling == pytest.approx(exploitability("random", **settings), abs=0.01)
    with pytest.raises(parlour.PlayerError, match="has a memory"):
        exploitability(RecurrentPPO("MlpLstmPolicy", env), view="history", **settings)
