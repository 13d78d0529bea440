"""The adapter, against the real OpenSpiel."""

import collections
import copy
import dataclasses
import math
import pickle
import random
import subprocess
import sys

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability, ismcts, mcts

import parlour
from parlour import kit, registry
from parlour.interfaces import openspiel_outline, positions
from parlour.interfaces.openspiel import SpielGame
from parlour.interfaces.positions import Tree
from tests.interfaces.drivers import DARE, IDS, OLYMPICS, over
from tests.interfaces.drivers import policy as arbitrary

KUHN, PIG = "examples.kuhn_poker:Kuhn-v0", "tests.pig:Pig-v0"
SMALL = {"cards": 8, "slots": 3}
TINY_TROPICO = {"covers": 2, "colours": 1, "deck": {"lift": 1}, "max_rounds": 2}
UTILITY, REWARDS = pyspiel.GameType.Utility, pyspiel.GameType.RewardModel


@pytest.fixture(autouse=True)
def short_walks(monkeypatch):
    """Pig has no end, and each walk of it goes on up to the limit."""
    monkeypatch.setattr(positions, "MAX_POSITIONS", 5000)


def after(game, *history):
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def random_game(game, seed):
    """Each state of one game, from the first to the last."""
    generator, state = random.Random(seed), game.new_initial_state()
    yield state
    while not state.is_terminal():
        state = state.child(generator.choice(state.legal_actions()))
        yield state


def decisions(game, seed):
    return [state for state in random_game(game, seed) if state.is_player_node()]


def without_a_walk(id, monkeypatch):
    monkeypatch.setattr(positions, "MAX_POSITIONS", 1)
    return parlour.openspiel_game(id)


@over("id", sorted({*IDS, KUHN, PIG}))
def test_every_id_passes_the_random_simulation(id):
    short = {"Olympics": {"slots": 2, "cards": 10}, "Tropico": {"max_rounds": 2}}
    settings = next((each for name, each in short.items() if name in id), {})
    game = parlour.openspiel_game(id, **settings)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.slow
@over("id", IDS)
def test_every_id_passes_at_full_length(id):
    pyspiel.random_sim_test(parlour.openspiel_game(id), num_sims=1, serialize=True, verbose=False)


def test_a_large_pile_is_dealt():
    game = parlour.openspiel_game("TropicoShuffle-v0", deck={"swap_places": 40}, max_rounds=1)
    assert game.max_chance_outcomes() == 360
    chances = [s.chance_outcomes() for s in random_game(game, 0) if s.is_chance_node()]
    assert [len(each) for each in chances[17:20]] == [1, 360, 359]
    assert len(chances) == 9 + 9 + 360 + 2 <= game.max_chance_nodes_in_history()


@pytest.mark.parametrize(
    ("id", "settings"),
    [
        (KUHN, {}),
        (DARE, {}),
        ("OlympicsThree-v0", {}),
        ("Tropico-v0", {"notebook": 2, "reward": "guess", "max_rounds": 9}),
        ("TropicoDuel-v0", {}),
        ("TropicoHazy-v0", {"max_rounds": 12}),
    ],
)
def test_the_same_actions_give_what_the_batch_gives(id, settings, tmp_path):
    game = parlour.openspiel_game(id, **settings)
    path = tmp_path / "games.jsonl"
    seats = game.num_players()
    parlour.match(id, [arbitrary] * seats, 2 * seats, seed=0, record=path, **settings)
    for record in list(parlour.read_records(path))[:3]:
        state = after(game, *game.tree.settings.read_deal(record.deal))
        for move, action in enumerate(record.actions):
            if state.is_player_node() and move % 7 < 2:
                turn = record.batch(move).observe()
                assert state.current_player() == turn.seat[0]
                assert state.observation_tensor() == turn.observation[0].tolist()
                assert state.legal_actions_mask() == turn.mask[0].tolist()
            state.apply_action(action)
        assert state.is_terminal()
        assert state.returns() == pytest.approx(record.returns)


def outline(game):
    kind = game.get_type()
    return game.min_utility(), game.max_utility(), kind.utility, kind.reward_model


def test_kuhn_poker_is_described_as_openspiels_own():
    ours, theirs = parlour.openspiel_game(KUHN), pyspiel.load_game("kuhn_poker")
    assert outline(ours) == outline(theirs)
    assert ours.max_game_length() == theirs.max_game_length()
    assert len(policy.TabularPolicy(ours).states) == len(policy.TabularPolicy(theirs).states)


@pytest.mark.parametrize(
    ("id", "settings", "expected"),
    [
        ("OlympicsFour-v0", {}, (-1, 1, UTILITY.ZERO_SUM, REWARDS.TERMINAL)),
        ("Tropico-v0", {}, (-1, 1, UTILITY.ZERO_SUM, REWARDS.TERMINAL)),
        ("Tropico-v0", {"reward": "guess"}, (-25, 5, UTILITY.GENERAL_SUM, REWARDS.REWARDS)),
        ("TropicoBlind-v0", {}, (-6.75, 54, UTILITY.GENERAL_SUM, REWARDS.REWARDS)),
    ],
)
def test_the_utilities_follow_the_settings(id, settings, expected):
    assert outline(parlour.openspiel_game(id, **settings)) == expected


def test_a_large_game_that_states_nothing_claims_nothing(monkeypatch):
    game = without_a_walk(KUHN, monkeypatch)
    assert outline(game) == (-math.inf, math.inf, UTILITY.GENERAL_SUM, REWARDS.REWARDS)
    assert game.max_game_length() == openspiel_outline.NO_LIMIT
    assert game.max_move_number() > 0
    pyspiel.random_sim_test(game, num_sims=3, serialize=False, verbose=False)


@pytest.mark.parametrize("advanced", [False, True])
def test_olympics_longest_game_is_nearly_reached(advanced):
    """Every seat holds out until one pass before the draw. Slots are filled from the left."""
    game = parlour.openspiel_game(OLYMPICS, cards=5, slots=2, advanced=advanced)
    tree, deal = game.tree, [2, 3, 4, 0, 1]

    def longest(position):
        return max((1 + longest(tree.after(position, a)) for a in position.legal), default=0)

    found = max(longest(tree.dealt(deal[turn:] + deal[:turn])) for turn in range(0, 5, 2))
    assert game.max_game_length() - 2 <= found <= game.max_game_length()


@pytest.mark.parametrize("settings", [{}, {"notebook": 0}, {"players": 1}])
def test_what_tropico_states_holds_of_its_whole_tree(settings):
    game, checked = registry.configure_id("Tropico-v0", TINY_TROPICO | settings)
    stated = openspiel_outline.declared(game, checked)
    true = openspiel_outline.measured(Tree(game, checked).walk())
    assert stated.least <= true.least and true.most <= stated.most
    assert true.longest_game <= stated.longest_game
    assert (true.zero_sum, true.paid_at_the_end) == (stated.zero_sum, stated.paid_at_the_end)


def test_an_information_state_recalls_the_past_and_hides_the_rest():
    game = parlour.openspiel_game(OLYMPICS, cards=7, slots=2)
    moves = 0, 2, 2, 2, 2  # A trade, and then two cards are drawn and passed on.
    true = after(game, 0, 1, 2, 3, 4, 5, 6, *moves)
    hidden_swap = after(game, 0, 3, 2, 1, 4, 5, 6, *moves)
    seen_swap = after(game, 1, 0, 2, 3, 4, 5, 6, *moves)
    for seat in range(2):
        assert true.observation_string(seat) == seen_swap.observation_string(seat)
        assert true.information_state_string(seat) != seen_swap.information_state_string(seat)
        assert true.information_state_string(seat) == hidden_swap.information_state_string(seat)
    assert true.information_state_string(0) != true.information_state_string(1)


def test_a_seat_does_not_count_the_rolls_that_decide_a_feint():
    game = parlour.openspiel_game("TropicoBlind-v0", feints=0.15)
    watched = decisions(game, 0)[0].child(9)
    feint, honest = watched.child(1).child(0), watched.child(5)
    for pick in 0, 1:
        feint, honest = feint.child(pick), honest.child(pick)
    assert str(feint) != str(honest)
    assert feint.information_state_string(0) == honest.information_state_string(0)


@pytest.mark.parametrize("walked", [True, False])
@pytest.mark.parametrize("player", [0, 1])
def test_resampling_kuhn_poker_redeals_the_other_seats_card(walked, player, monkeypatch):
    game = parlour.openspiel_game(KUHN) if walked else without_a_walk(KUHN, monkeypatch)
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    drawn = []
    for deal in ([0, 1, 2], [0, 2, 1]) if player == 0 else ([1, 0, 2], [2, 0, 1]):
        state, worlds = after(game, *deal, 0), collections.Counter()
        for _ in range(200):
            world = state.resample_from_infostate(player, sampler)
            assert world.information_state_string(player) == state.information_state_string(player)
            assert world.current_player() == 1
            card = np.argmax(world.observation_tensor(1 - player)[:3])
            worlds[card, world.information_state_string(1 - player), world.history_str()] += 1
            assert world.child(0).returns()[player] == -1  # It still holds the jack.
            assert not walked or str(after(game, *world.history())) == str(world)
        assert sorted(card for card, *_ in worlds) == [1, 2] and min(worlds.values()) > 70
        drawn.append(set(worlds))
    assert drawn[0] == drawn[1]  # Nothing in a resampled state tells of the true card.


def test_resampling_olympics_keeps_the_information_state():
    game = parlour.openspiel_game(OLYMPICS, players=3)
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    for state in decisions(game, 1)[:20:4]:
        for seat in range(3):
            world = state.resample_from_infostate(seat, sampler)
            assert world.information_state_string(seat) == state.information_state_string(seat)
            assert world.legal_actions() == state.legal_actions()
            assert world.position.state != state.position.state


def test_ismcts_plays_olympics():
    game, generator = parlour.openspiel_game(OLYMPICS, **SMALL), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(
        game, mcts.RandomRolloutEvaluator(1, generator), 2.0, 60, random_state=generator
    )
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, sampler))
    lowest, highest = [1, 2, 3, 4, 5, 6, 0, 7], [1, 2, 3, 4, 5, 6, 7, 0]
    assert [bot.step(after(game, *deal)) for deal in (lowest, highest)] == [0, 2]

    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 2.0, 4)
    state = after(game, *lowest)
    while not state.is_terminal():
        state.apply_action(bot.step(state))
    assert sum(state.returns()) == 0


def test_cfr_solves_kuhn_poker():
    game = parlour.openspiel_game(KUHN)
    uniform = policy.UniformRandomPolicy(game)
    assert exploitability.exploitability(game, uniform) == pytest.approx(11 / 24)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(60):
        solver.evaluate_and_update_policy()
    players = [solver.average_policy()] * 2
    value, _ = expected_game_score.policy_value(game.new_initial_state(), players)
    assert value == pytest.approx(-1 / 18, abs=3e-4)


@pytest.mark.slow
def test_openspiels_dqn_learns_small_olympics():
    pytest.importorskip("tree", reason="OpenSpiel's DQN needs dm-tree")
    from open_spiel.python.pytorch import dqn

    game = parlour.openspiel_game(OLYMPICS, **SMALL)
    env = rl_environment.Environment(game)
    env.seed(0)
    np.random.seed(0)
    options = {"optimizer_str": dqn.Optimiser.ADAM, "learning_rate": 0.003, "learn_every": 4}
    options |= {"epsilon_decay_duration": 4000, "min_buffer_size_to_learn": 200}
    sizes = game.observation_tensor_size(), game.num_distinct_actions()
    agents = [
        dqn.DQN(seat, *sizes, [64], update_target_network_every=100, **options) for seat in range(2)
    ]

    def player(observations, masks):
        each = zip(observations, map(np.flatnonzero, masks), strict=True)
        return [agents[0].act_epsilon_greedy(seen, legal, 0)[0] for seen, legal in each]

    def score():
        return parlour.match(OLYMPICS, [player, "random"], 1000, seed=0, **SMALL).mean_return[0]

    before = score()
    for _ in range(800):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    assert score().low > max(before.high, 0.2)


def test_copies_go_on_alike_and_leave_the_original_alone():
    state = decisions(parlour.openspiel_game("Tropico-v0", notebook=(2, None)), 0)[30]
    before, action = state.serialize(), state.legal_actions()[0]
    for twin in state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state)):
        twin.apply_action(action)
        assert twin.serialize() == state.child(action).serialize()
    assert state.serialize() == before


def test_another_process_reads_a_pickle_and_exits_cleanly():
    game = parlour.openspiel_game(KUHN)
    program = (
        "import pickle, sys, parlour; assert 'pyspiel' not in sys.modules; "
        "print(pickle.load(sys.stdin.buffer).child(1).information_state_string())"
    )
    pickled = pickle.dumps(after(game, 0, 1, 2))
    done = subprocess.run([sys.executable, "-c", program], input=pickled, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().strip() == after(game, 0, 1, 2, 1).information_state_string()


def test_bad_calls_are_named():
    game, sampler = parlour.openspiel_game(KUHN), pyspiel.UniformProbabilitySampler(0.0, 1.0)
    with pytest.raises(parlour.IllegalActionError, match=r"action 1 is illegal.*\[0, 2\]"):
        after(game, 1, 1)
    with pytest.raises(parlour.IllegalActionError, match="action 2 is illegal"):
        after(game, 0, 1, 2, 2)
    with pytest.raises(ValueError, match="no information-state tensor"):
        after(game, 0, 1, 2).information_state_tensor()
    with pytest.raises(ValueError, match="only where a seat is to move"):
        after(game, 0).resample_from_infostate(0, sampler)
    with pytest.raises(ValueError, match="no player 2"):
        after(game, 0, 1, 2).resample_from_infostate(2, sampler)
    with pytest.raises(ValueError, match="tropico has no redeal"):
        decisions(parlour.openspiel_game("Tropico-v0"), 0)[0].resample_from_infostate(0, sampler)
    with pytest.raises(TypeError, match="opponent is not a setting"):
        parlour.openspiel_game(OLYMPICS, opponent="random")


@kit.kernel
def redeal_for_seat_0(state, key):
    state.card[1] = 3 - state.card[0] - state.card[1]


def test_a_redeal_that_changes_the_players_view_is_refused(monkeypatch):
    kuhn = without_a_walk(KUHN, monkeypatch).tree
    faulty = dataclasses.replace(kuhn.game, redeal=redeal_for_seat_0)
    state = after(SpielGame(KUHN, Tree(faulty, kuhn.settings)), 0, 1, 2)
    with pytest.raises(ValueError, match="changes what seat 1 sees"):
        state.resample_from_infostate(1, lambda: 0.5)
