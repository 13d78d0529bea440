"""A player that looks ahead gets a simulator, and cannot peek through it."""

import gymnasium as gym
import numpy as np
import pytest

import olympics_env
import parlour

ID, SMALL = "Olympics-v0", {"cards": 8, "slots": 3}


class Playouts:
    """Takes the move whose playouts by `proportional` return most."""

    def search(self, request):
        games, actions = request.masks.shape
        values = np.full((games, actions), -np.inf)
        copies = request.simulate(16)
        movers = np.arange(len(copies)), request.seats.repeat(16)
        for action in range(actions):
            legal = request.masks[:, action] != 0
            playouts = copies.select(movers[0])
            turn = playouts.step(np.where(legal, action, request.masks.argmax(1)).repeat(16))
            returns = turn.rewards[movers]
            while not turn.done.all():
                turn = playouts.step(playouts.bot_actions("proportional"))
                returns += turn.rewards[movers]
            values[legal, action] = returns.reshape(games, 16).mean(1)[legal]
        return values.argmax(1)


class Spy:
    """Keeps all that its simulations show, and plays its first legal move."""

    def __init__(self):
        self.seen = []

    def search(self, request):
        for _ in range(2):
            copies = request.simulate(5)
            assert (copies.observe().observation == request.observations.repeat(5, 0)).all()
            self.seen += [copies.hidden_state(), copies.bot_actions("random"), copies.states()]
            self.seen.append(copies.reset().observation)
        return request.masks.argmax(1)


def test_two_games_that_differ_only_in_unseen_cards_give_the_same_simulations():
    def simulations(deal):
        spy, games = Spy(), parlour.batch(ID, 1, seed=0, **SMALL)
        games.reset(options={"deal": deal})
        games.bot_actions(spy)
        return spy.seen

    one, other = simulations([1, 2, 3, 4, 5, 6, 7, 8]), simulations([8, 6, 5, 4, 3, 2, 7, 1])
    assert all(np.array_equal(ours, theirs) for ours, theirs in zip(one, other, strict=True))
    assert len(np.unique(np.vstack([one[0], one[4]]), axis=0)) > 8  # Copies and calls differ.


def test_a_games_simulations_do_not_depend_on_the_rest_of_the_batch():
    games, all_three, alone = parlour.batch(ID, 3, seed=0, **SMALL), Spy(), Spy()
    games.reset()
    games.bot_actions(all_three)
    games.select([2]).bot_actions(alone)
    assert np.array_equal(all_three.seen[0][10:], alone.seen[0])


def test_a_search_is_a_player_in_a_match_that_repeats_and_is_recorded(tmp_path):
    result = parlour.match(ID, [Playouts(), "random"], 100, seed=1, **SMALL)
    file = tmp_path / "games.jsonl"
    assert parlour.match(ID, [Playouts(), "random"], 100, seed=1, record=file, **SMALL) == result
    assert result.score.low > 0.7 and "Playouts" in next(parlour.read_records(file)).players


def test_a_search_is_an_opponent_in_a_pool_and_can_be_reviewed():
    envs = gym.make_vec(ID, 8, opponent=parlour.Pool([Playouts(), "random"]), seat=1, **SMALL)
    assert set(envs.reset(seed=0)[1]["opponent"]) == {0, 1}
    assert olympics_env.review(Playouts(), games=20, **SMALL).decisions > 20


def test_a_search_has_its_own_view_and_may_ask_a_trained_agent():
    class AsTheChampion:
        agent = parlour.load_agent("champion", ID)

        def search(self, request):
            copies = request.simulate(1)
            assert copies.layout.size == request.observations.shape[1] == 150
            return copies.bot_actions(self.agent)

    player = parlour.Player(AsTheChampion(), view="history")
    result = parlour.match(ID, [player, "proportional"], 40, baseline="champion")
    assert result.difference.mean == 0


def test_a_game_with_no_redeal_refuses_at_once_and_says_why():
    with pytest.raises(parlour.PlayerError, match=r"tropico has no redeal.*had to remember"):
        parlour.match("tropico", [Playouts(), "recent"])


def test_bot_actions_takes_any_player_that_has_no_memory():
    games = parlour.batch("TropicoNotebook-v0", 4, seed=0)
    turn = games.reset()
    assert (games.bot_actions(lambda _, masks: masks.argmax(1)) == turn.mask.argmax(1)).all()
    with pytest.raises(TypeError, match="cannot have its own notebook"):
        games.bot_actions("recent,notebook=5")


def test_a_player_with_act_may_have_a_helper_that_is_named_search():
    class Own:
        def act(self, observations, masks, ids, starts):
            return self.search(masks)

        def search(self, masks):
            return masks.argmax(1)

    assert parlour.match("tropico", [Own(), "recent"], 2).games == 2
