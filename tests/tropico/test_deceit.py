"""The settings beyond the rulebook, and the exact filter that is their yardstick."""

import itertools
import re

import gymnasium
import numpy as np
import pytest

import parlour
from tests import oracle
from tests.tropico.model import KINDS, Tropico
from tropico_env.display.art import ANIMAL_NAMES
from tropico_env.memory import data
from tropico_env.memory.trackers import BayesFilter, Believer

HAZY, WHAT = "TropicoHazy-v0", "TropicoBlindWhat-v0"
ALONE = {"show_guesses": False, "cards_to_win": None, "max_rounds": 20}
EVERY_KIND = dict.fromkeys(KINDS, 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"question": "what"},
        {"feints": 0.25, "mistakes": 0.625, "picks": "random"},
        {"feints": 1, "mistakes": 1, "covers": 2, "colours": 1, "question": "what"},
    ],
    ids=str,
)
def test_recorded_games_agree_with_the_model(settings, tmp_path):
    settings = ALONE | settings
    parlour.match("Tropico-v0", ["random"], 10, record=tmp_path / "games", **settings)
    for record in parlour.read_records(tmp_path / "games"):
        games = record.batch(record.decisions, diagnostics=True)
        turn, moves = games.observe(), zip(record.seats, record.actions, strict=True)

        def table_pick(allowed, first, moves=moves):
            seat, action = next(moves)
            assert seat is None and action in allowed
            return action

        model, total = Tropico(record.deal, table_pick, players=1, **settings), 0
        for i, (seat, action) in enumerate(moves):
            assert seat == 0 and turn.mask[i].nonzero()[0].tolist() == model.legal()
            oracle.assert_fields(games, turn.observation[i], model.observation(0), "places")
            assert {key: fact[i].tolist() for key, fact in turn.info.items()} == model.diagnostics()
            total += model.step(action)[0]
        assert model.over and record.returns == pytest.approx([total])


def test_feints_and_mistakes_have_their_chances_and_a_mistake_is_any_other_animal():
    games = parlour.batch(HAZY, 40_000, seed=0, diagnostics=True, feints=0.137, mistakes=1 / 3)
    before = games.reset().info["animals"].copy()
    turn = games.step(np.full(len(games), 6))
    seen, after = games.layout.split(turn.observation), turn.info["animals"]
    lifts, places = np.nonzero(seen["known"])
    off = (seen["counter"][lifts, places].argmax(1) - after[lifts, places]) % 6
    assert (off > 0).mean() == pytest.approx(1 / 3, abs=0.014)
    oracle.assert_uniform(off[off > 0], range(1, 6))
    assert np.delete(before == after, lifts, 0).all(1).mean() == pytest.approx(0.137, abs=0.009)


@pytest.mark.parametrize("task", [{"question": "what"}, {"feints": 0.1}, {"mistakes": 1}])
@pytest.mark.parametrize("other", [{"players": 2}, {"notebook": 3}, {"show_guesses": True}])
def test_each_needs_solitaire_no_notebook_and_hidden_guesses(task, other):
    with pytest.raises(ValueError, match=f"{next(iter(task))}=.* needs players=1, notebook=None"):
        parlour.batch("TropicoBlind-v0", 1, **task | other)


@pytest.mark.parametrize("chance", [-0.1, 1.1, float("nan"), "0.1", True, None])
def test_a_chance_is_a_number_from_0_to_1(chance):
    with pytest.raises((ValueError, TypeError), match="feints must be a number from 0 to 1"):
        parlour.batch(HAZY, 1, feints=chance)


def test_players_that_cannot_play_are_refused():
    with pytest.raises(ValueError, match="notebook, which question='what' rules out"):
        parlour.match(WHAT, ["recent"], 1)
    with pytest.raises(ValueError, match="question='where', not question='what'"):
        parlour.match(WHAT, [Believer("TropicoBlind-v0")], 1)
    with pytest.raises(ValueError, match="up to 7 covers, not 8"):
        BayesFilter(HAZY, covers=8)


def test_a_seat_is_shown_the_mistake_and_only_a_spectator_is_told_of_deceit():
    own, spectator = (
        gymnasium.make(HAZY, render_mode="ansi", spectator=sees_all, diagnostics=True, feints=0.5)
        for sees_all in (False, True)
    )
    _, info = own.reset(seed=0)
    spectator.reset(seed=0)
    told = set()
    for _ in range(60):
        action, before = info["action_mask"].argmax(), info["animals"].copy()
        observation, *_, info = own.step(action)
        spectator.step(action)
        seen, text = own.unwrapped.layout.split(observation), own.render()
        places, animals = np.nonzero(seen["counter"])
        named = re.findall("|".join(ANIMAL_NAMES[:6]), text.partition("Card:")[0].lower())
        assert named == [ANIMAL_NAMES[animal] for animal in animals]
        assert not re.search("feint|mistake", text)
        if seen["in_event"].any():
            feint = not len(places) and (before == info["animals"]).all()
            mistake = (info["animals"][places] != animals).any()
            deceit = re.findall("feint|mistake", spectator.render())
            assert deceit == ["feint"] * int(feint) + ["mistake"] * int(mistake)
            told.update(deceit)
    assert told == {"feint", "mistake"}


def test_a_feint_is_drawn_as_any_swap_is():
    pictures = []
    for feint in False, True:
        games = parlour.batch(HAZY, 1, seed=0, render_mode="rgb_array", deck={"swap_places": 9})
        games.reset()
        games.step([6])
        games._games.states["feint"] = feint
        pictures.append(games.render()[0])
    np.testing.assert_array_equal(*pictures)


def by_enumeration(study, events, feints, mistakes):
    """Weigh every way in which the swaps might have been feints."""
    covers, swaps = len(study), sum(kind == "swap_places" for kind, _, _ in events)
    posterior = np.zeros((covers, covers))
    for feinted in map(iter, itertools.product([False, True], repeat=swaps)):
        animals, weight = list(study), 1.0
        for kind, places, shown in events:
            if kind == "swap_places" and next(feinted):
                weight *= feints
            elif kind == "swap_places":
                a, b = places
                animals[a], animals[b] = animals[b], animals[a]
                weight *= 1 - feints
            elif kind == "lift":
                true = animals[places[0]] == shown[0]
                weight *= 1 - mistakes if true else mistakes / (covers - 1)
            else:
                weight *= [animals[place] for place in places] == shown
        posterior[range(covers), animals] += weight
    return posterior / posterior.sum(1, keepdims=True)


def filtered(games, **settings):
    """Each step of the filter's play: the observations by field, the info, and its posterior."""
    batch = parlour.batch(HAZY, games, seed=3, diagnostics=True, autoreset=False, **settings)
    player, ids, turn = BayesFilter(HAZY, **settings), np.arange(games), batch.reset()
    starts = np.ones(games, bool)
    while not turn.done.any():
        actions = player.act(turn.observation, turn.mask, ids, starts)
        yield batch.layout.split(turn.observation), turn.info, player.posterior(ids), actions
        turn, starts = batch.step(actions), starts & False


@pytest.mark.parametrize(
    ("feints", "mistakes", "question"),
    [(0.1, 0.3, "where"), (0.4, 0, "what"), (0, 0.5, "where"), (1, 1, "what")],
)
def test_the_filter_agrees_with_enumeration(feints, mistakes, question):
    settings = {"feints": feints, "mistakes": mistakes, "question": question, "covers": 4}
    studies, events = [], [[] for _ in range(6)]
    for seen, info, posterior, actions in filtered(6, deck=EVERY_KIND, max_rounds=24, **settings):
        studies = studies or seen["counter"].argmax(2).tolist()
        for game, so_far in enumerate(events):
            places = seen["in_event"][game].nonzero()[0]
            if kind := seen["event"][game].argmax():
                so_far.append(
                    (KINDS[kind], places, seen["counter"][game, places].argmax(1).tolist())
                )
            exact = by_enumeration(studies[game], so_far, feints, mistakes)
            np.testing.assert_allclose(posterior[game], exact, atol=1e-9)
            if info["right_place"][game] >= 0:
                chances = (exact if question == "what" else exact.T)[seen["card_animal"][game] > 0][
                    0
                ]
                assert chances[actions[game]] == pytest.approx(chances.max())


def test_the_filters_probabilities_are_calibrated_in_the_engines_games():
    chances, truths = [], []
    for _, info, posterior, _ in itertools.islice(filtered(300), 2, None, 2):
        chances.append(posterior)
        truths.append(info["animals"][..., None] == np.arange(6))
    chances, truths = np.array(chances), np.array(truths)
    for low, high in itertools.pairwise([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.01]):
        inside = (low <= chances) & (chances < high)
        errors = ((truths - chances) * inside).sum((0, 2, 3))  # By game.
        assert abs(errors.mean()) < 4 * errors.std() / len(errors) ** 0.5
        assert abs(errors.sum() / inside.sum()) < 0.03


def test_the_yardsticks_get_the_shares_in_the_manual():
    def share(yardstick, id, games, **settings):
        envs = data.environments(id, games, 0, **settings)
        return data.share_right(data.play(envs, yardstick(id, seed=0, **settings).act))

    assert share(BayesFilter, HAZY, 300) == pytest.approx(0.795, abs=0.025)
    assert share(Believer, HAZY, 2000) == pytest.approx(0.617, abs=0.008)
    assert share(BayesFilter, WHAT, 5, max_rounds=540) == 1
