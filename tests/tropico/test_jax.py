"""The JAX copy of the solitaire rules, held to the engine."""

import copy
import itertools
import os
import subprocess
import sys
import types

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import olympics_env  # noqa: F401
import parlour
from tests import oracle
from tests.tropico.test_rules import cards
from tropico_env.deck import KINDS
from tropico_env.jax import make

STEPS, GAMES = 200, 3
SOLITAIRE = [id for id in gymnasium.registry if id.startswith(("TropicoShuffle", "TropicoBlind"))]
SOLITAIRE += ["TropicoRecall-v0", "TropicoHazy-v0", "TropicoHazyWhat-v0"]


def quickly(function):
    """Compiling takes most of these tests' time."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def keys(seed, *shape):
    return jax.random.split(jax.random.key(seed), shape)


def play(env, seed, steps, games, skill=0.5):
    """Each game's steps, as (before, action, after). Watch steps get any action, legal or not."""
    rng = np.random.default_rng(seed)
    blind = rng.integers(0, env.settings.covers, (steps, games))
    stray = rng.integers(-1, env.num_actions + 1, (steps, games))
    knows = rng.random((steps, games)) < skill

    def step(now, inputs):
        key, blind, stray, knows = inputs
        guess = jnp.where(knows, now["info"]["right_place"], blind)
        action = jnp.where(now["state"].guessing, guess, stray)
        observation, state, reward, done, info = jax.vmap(env.step)(key, now["state"], action)
        outcome = {"action": action, "reward": reward, "done": done, "illegal": info.pop("illegal")}
        outcome["discount"] = info.pop("discount")
        after = {"observation": observation, "state": state, "info": info}
        return after, now | outcome | {"mask": env.action_mask(now["state"]), "next": state}

    def run(key):
        observation, state = jax.vmap(env.reset)(key[0])
        info = dict.fromkeys(["right_place", "age", "moves"], jnp.full(games, -1, jnp.int32))
        info["animals"] = jnp.int32(state.animals)
        first = {"observation": observation, "state": state, "info": info}
        return jax.lax.scan(step, first, (key[1:], blind, stray, knows))[1]

    return jax.device_get(quickly(run)(keys(seed, steps + 1, games)))


def as_record(settings, episode):
    """The same deal, picks and actions, for the engine."""
    before, after, colours = episode["state"], episode["next"], settings.colours
    actions, seats, order = [], [], []
    for t, action in enumerate(episode["action"].tolist()):
        actions.append(action if before.guessing[t] else settings.pass_action)
        seats.append(0)
        if after.turned[t] > before.turned[t]:
            order.append(int(after.card[t]))
            kind, _, first_colour, _ = settings.cards[order[-1]]
            picks = [] if kind == "animal" else np.flatnonzero(after.in_event[t]).tolist()
            picks.sort(key=lambda place: before.colours[t, place] != first_colour)
            rolls, deceit = [], int(after.deceit[t])
            if {"swap_places": settings.feints, "lift": settings.mistakes}.get(kind):
                rolls = [0 if deceit else 9] + [deceit] * (deceit and kind == "lift")
            actions += rolls + picks
            seats += [None] * len(rolls + picks)
    size = len(settings.cards)
    covers = [iter(range(colour, settings.covers, colours)) for colour in range(colours)]
    deal = {
        "animals": before.animals[0],
        "covers": [next(covers[colour]) for colour in before.colours[0]],
        "order": order[:size] + sorted(set(range(size)) - set(order)),
    }
    ending = {"winners": (), "returns": (), "forfeit": False}
    return parlour.GameRecord("tropico", settings, ("jax",), deal, actions, seats, **ending)


def assert_same_as_engine(id, settings, seed, skill, steps=STEPS):
    """Return how many games were played to their end."""
    env, params = make(id, diagnostics=True, **settings)
    played = play(env, seed, steps, GAMES, skill)
    for game in range(GAMES):
        bounds = sorted({0, *np.flatnonzero(played["done"][:, game]) + 1, steps})
        for start, stop in itertools.pairwise(bounds):
            episode = jax.tree.map(lambda x, at=(slice(start, stop), game): x[at], played)
            record = as_record(env.settings, episode)
            engine = record.batch(record.decisions, diagnostics=True, on_illegal="random")
            turn = engine.observe()
            np.testing.assert_array_equal(episode["observation"], turn.observation, strict=True)
            np.testing.assert_array_equal(episode["mask"], turn.mask)
            np.testing.assert_equal(episode["info"], turn.info)
            inside = (episode["action"] >= 0) & (episode["action"] < env.num_actions)
            turn = engine.step(np.where(inside, episode["action"], 0))
            np.testing.assert_array_equal(episode["reward"], turn.rewards[:, 0], strict=True)
            np.testing.assert_array_equal(episode["done"], turn.done, strict=True)
            np.testing.assert_array_equal(episode["illegal"], turn.illegal, strict=True)
            np.testing.assert_array_equal(episode["discount"], ~turn.done)
            assert stop - start <= params.max_steps_in_episode
    return played["done"].sum()


@st.composite
def tables(draw):
    covers = draw(oracle.between(2, 32, usual=7))
    colours = draw(oracle.between(1, covers, usual=3))
    copies = st.dictionaries(st.sampled_from(KINDS), oracle.between(1, 32, 2), min_size=1)
    return {
        "covers": covers,
        "colours": colours,
        "deck": draw(copies | st.lists(cards(covers, colours), min_size=1, max_size=8)),
        "cards_to_win": draw(st.none() | oracle.between(1, 10**6, usual=8)),
        "max_rounds": draw(oracle.between(1, 30_000, usual=40)),
        "show_guesses": draw(st.booleans()),
        "study": draw(st.sampled_from(["each", "all"])),
    }


@pytest.mark.parametrize("id", SOLITAIRE)
def test_an_id_means_what_it_does_on_the_engine(id):
    assert make(id, max_rounds=7)[0].settings == parlour.batch(id, 1, max_rounds=7).settings


def test_the_rulebooks_deck_plays_as_on_the_engine():
    assert assert_same_as_engine("TropicoRecall-v0", {}, seed=0, skill=0.5) == GAMES


def test_the_settings_beyond_the_rulebook_play_as_on_the_engine():
    settings = {"study": "each", "colours": 2, "deck": dict.fromkeys(KINDS, 1), "feints": 0.5}
    assert assert_same_as_engine("TropicoHazyWhat-v0", settings, seed=0, skill=0.5) >= GAMES


def test_feints_and_mistakes_have_their_chances_and_a_mistake_is_any_other_animal():
    env, _ = make("TropicoHazy-v0")
    _, state = quickly(jax.vmap(env.reset))(neighbours(0))
    state = quickly(jax.vmap(env.step))(neighbours(1), state, np.full(20_000, 6))[1]
    deceit, lifted = np.asarray(state.deceit), np.asarray(state.event) == KINDS.index("lift")
    assert deceit[~lifted].mean() == pytest.approx(0.1, abs=0.012)
    assert (deceit[lifted] > 0).mean() == pytest.approx(0.3, abs=0.02)
    oracle.assert_uniform(deceit[lifted & (deceit > 0)], range(1, 6))


def test_missed_cards_come_round_again_with_no_watch_step_between_rounds():
    settings = {"covers": 3, "colours": 2, "deck": dict.fromkeys(KINDS, 1), "show_guesses": False}
    assert_same_as_engine("TropicoRecall-v0", settings, seed=0, skill=0)


@pytest.mark.slow
@oracle.examples(6)
@given(tables(), st.integers(0, 2**31 - 1), st.sampled_from([0.3, 0, 1]))
@example(
    {"covers": 32, "colours": 32, "deck": dict.fromkeys(KINDS, 32), "max_rounds": 30_000}, 0, 0
)
def test_any_settings_play_as_on_the_engine(settings, seed, skill):
    assert_same_as_engine("TropicoRecall-v0", settings, seed, skill)


@pytest.mark.slow
@pytest.mark.parametrize("id", ["TropicoShuffleEasy-v0", "TropicoBlind-v0"])
def test_the_other_tasks_play_as_on_the_engine(id):
    assert assert_same_as_engine(id, {}, seed=1, skill=0.5) == GAMES


@pytest.mark.slow
def test_double_precision_changes_nothing():
    with jax.enable_x64():
        assert assert_same_as_engine("TropicoRecall-v0", {}, seed=0, skill=0.5) == GAMES


@pytest.fixture(scope="module")
def small():
    """Games of three rounds, each a swap of any two of four covers."""
    deck = [("swap_places", animal, 0, 0) for animal in range(3)]
    env, _ = make("TropicoShuffle-v0", covers=4, deck=deck, max_rounds=3)
    return env, quickly(jax.vmap(env.reset)), quickly(jax.vmap(env.step))


def neighbours(step, games=20_000):
    """The most alike that keys can be: those of consecutive seeds, in the old format."""
    seeds = np.arange(step * games, (step + 1) * games, dtype=np.uint32)
    return np.stack([np.zeros_like(seeds), seeds], 1)


def test_deals_are_uniform_and_animals_are_independent_of_covers():
    env, _ = make("TropicoRecall-v0", covers=4, colours=4)
    _, state = quickly(jax.vmap(env.reset))(neighbours(0))
    orders = list(itertools.permutations(range(4)))
    deals = [animals + covers for animals in orders for covers in orders]
    oracle.assert_uniform(np.hstack([state.animals, state.colours]), deals)


def test_the_stack_the_picks_and_the_next_deal_are_uniform(small):
    _, reset, step = small
    _, first = _, state = reset(neighbours(0))
    turned, picked = [], []
    for t in range(9):
        _, state, _, done, _ = step(neighbours(t + 1), state, np.zeros(20_000, np.int32))
        if t % 3 == 0:
            turned.append(state.card)
            picked.append(np.nonzero(np.asarray(state.in_event))[1].reshape(-1, 2))
    assert done.all()
    pairs = list(itertools.combinations(range(4), 2))
    games = itertools.product(itertools.permutations(range(3)), pairs, pairs, pairs)
    oracle.assert_uniform(np.column_stack([*turned, *picked]), [sum(game, ()) for game in games])
    orders = list(itertools.permutations(range(4)))
    both = [old + new for old in orders for new in orders]
    oracle.assert_uniform(np.hstack([first.animals, state.animals]), both)


@pytest.mark.parametrize("illegal", [4, 5, -1])
def test_an_illegal_guess_is_replaced_by_a_uniform_one(small, illegal):
    _, reset, step = small
    _, state = reset(neighbours(0))
    actions = np.full(20_000, illegal, np.int32)
    for t in 1, 2:
        _, state, *_ = step(neighbours(t), state, actions)
    *replaced, info = step(neighbours(3), state, actions)
    places = np.asarray(replaced[1].in_event).argmax(1).astype(np.int32)
    *chosen, chosen_info = step(neighbours(3), state, places)
    oracle.assert_uniform(places, range(4))
    np.testing.assert_equal(jax.device_get(replaced), jax.device_get(chosen))
    assert info["illegal"].all()
    assert not chosen_info["illegal"].any()


SHARDED = """
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from tropico_env.jax import make

env, params = make("TropicoBlind-v0", covers=3, max_rounds=4)

def play(key):
    def step(state, key):
        observation, state, reward, done, _ = env.step(key, state, 0, params)
        return state, (observation, reward, done)

    return jax.lax.scan(step, env.reset(key, params)[1], jax.random.split(key, 20))[1]

run = jax.jit(jax.vmap(play), compiler_options={"xla_backend_optimization_level": 0})
keys = jax.random.split(jax.random.key(0), 8)
sharding = NamedSharding(Mesh(jax.devices(), "games"), PartitionSpec("games"))
sharded = run(jax.device_put(keys, sharding))
assert [shard.data.shape[0] for shard in sharded[0].addressable_shards] == [2] * 4
assert sharded[2].sum() == 8 * 2
np.testing.assert_equal(jax.device_get(sharded), jax.device_get(run(keys)))
"""


@pytest.mark.slow
def test_four_devices_play_as_one_does():
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", SHARDED], env=os.environ | flags, check=True)


WITHOUT_JAX = """
import sys
import tropico_env

print("jax" in sys.modules)
sys.modules["jax"] = None
import tropico_env.jax
"""


def test_jax_loads_only_when_asked_and_its_absence_names_the_extra():
    run = subprocess.run([sys.executable, "-c", WITHOUT_JAX], capture_output=True, text=True)
    assert run.stdout == "False\n"
    assert 'pip install ".[jax]"' in run.stderr


def test_the_spaces_are_those_of_the_engine():
    env, params = make("TropicoShuffle-v0", covers=5, on_illegal="random")
    engine = gymnasium.make("TropicoShuffle-v0", covers=5)
    box, discrete = env.observation_space(params), env.action_space(params)
    assert gymnasium.spaces.Box(*box) == engine.observation_space
    assert discrete.n == env.num_actions == engine.action_space.n
    assert set(jax.vmap(discrete.sample)(keys(0, 200)).tolist()) == set(range(6))
    assert [discrete.contains(action) for action in (-1, 5, 6)] == [False, True, False]
    sample = box.sample(jax.random.key(0))
    assert engine.observation_space.contains(np.asarray(sample))
    assert box.contains(sample) and not box.contains(sample + 0.5)


@pytest.mark.slow
def test_a_python_integer_is_an_action_without_jit():
    env, _ = make("TropicoBlind-v0", covers=3)
    key = jax.random.key(0)
    with jax.disable_jit():
        _, state, _, _, info = env.step(key, env.reset(key)[1], 3)
    assert state.turned == 1 and not info["illegal"]


def test_it_has_what_trainers_built_on_gymnax_rely_on(monkeypatch):
    spaces = types.SimpleNamespace(Discrete=gymnasium.spaces.Discrete, Box=gymnasium.spaces.Box)
    monkeypatch.setitem(sys.modules, "gymnax.environments.spaces", spaces)
    env, params = copy.deepcopy(make("tropico_env:TropicoBlind-v0"))
    assert params == env.default_params and env.name == "TropicoBlind-v0"
    assert params.replace(max_steps_in_episode=5).max_steps_in_episode == 5
    assert isinstance(env.action_space(), spaces.Discrete)
    assert isinstance(env.observation_space(params), spaces.Box)
    key = jax.random.PRNGKey(0)
    _, state = jax.eval_shape(env.reset, key)
    _, after, _, _, info = jax.eval_shape(env.step, key, state, 0)
    assert after == state  # Or a scan could not carry it.
    assert {name: value.shape for name, value in info.items()} == dict.fromkeys(
        ["right_place", "age", "moves", "illegal", "discount"], ()
    )


@pytest.mark.parametrize(
    ("id", "settings", "cause"),
    [
        ("Olympics-v0", {}, "only Tropico"),
        ("Tropico-v0", {}, "players=2"),
        ("TropicoRecall-v0", {"notebook": 0}, "notebook=0"),
        ("TropicoRecall-v0", {"picks": "player"}, "picks='player'"),
        ("TropicoRecall-v0", {"on_illegal": "forfeit"}, "on_illegal='forfeit'"),
        ("TropicoRecall-v0", {"render_mode": "human"}, "render_mode='human'"),
    ],
)
def test_what_it_does_not_cover_is_refused_with_the_interface_to_use(id, settings, cause):
    with pytest.raises(ValueError, match=rf"{cause}.*gymnasium\.make_vec"):
        make(id, **settings)


def test_bad_settings_are_refused_as_everywhere():
    with pytest.raises(TypeError, match="did you mean 'covers'"):
        make("TropicoBlind-v0", cover=4)
    with pytest.raises(ValueError, match="covers must be an integer from 2 to 32"):
        make("TropicoBlind-v0", covers=33)


def test_batches_and_fractions_are_refused_while_tracing():
    env, _ = make("TropicoBlind-v0")
    key = jax.random.key(0)
    _, state = jax.eval_shape(env.reset, key)
    with pytest.raises(TypeError, match="key must be a single one"):
        env.reset(keys(0, 9))
    for action in np.zeros(9, np.int32), 1.5:
        with pytest.raises(TypeError, match="action must be one integer"):
            jax.eval_shape(env.step, key, state, action)
