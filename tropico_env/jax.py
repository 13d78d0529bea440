"""Mémo Tropico's solitaire tasks in pure JAX, with the interface of gymnax.

This repeats `rules.py` and `observe.py` for one seat, with no notebook and with random picks.
The tests hold it to them, step by step.
"""

import functools
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parlour import registry
from parlour.support import checks, extras
from tropico_env.deck import ANIMAL, EVENTS, GUESSED, KINDS, LIFT, STUDY, SWAP_PLACES
from tropico_env.game import GAME
from tropico_env.settings import MAX_COVERS, Settings
from tropico_env.state import GUESS, STEPS, WATCH

__all__ = ["make"]

jax = extras.need("jax", "jax")
jnp = jax.numpy
Array: TypeAlias = Any

# The one value that is covered, of each setting or keyword that the other interfaces let you vary.
SETTINGS = {"players": 1, "notebook": None, "picks": "random"}
OPTIONS = {
    "opponent": None,
    "on_illegal": "random",
    "render_mode": None,
    "dict_observations": False,
}
KIND, NAMED = 0, 1  # The first two columns of a card.
INSTEAD = "use gymnasium.make_vec, which runs on NumPy"


class Params(NamedTuple):
    """The settings fix the shapes, so they belong to the environment. Trainers read this bound."""

    max_steps_in_episode: int

    def replace(self, **changes: Any) -> "Params":
        return self._replace(**changes)


class State(NamedTuple):
    animals: Array  # By place, like the next four.
    colours: Array
    in_event: Array
    ages: Array  # The events since the counter was last shown...
    moves: Array  # ...and how often it has moved since.
    event: Array  # The kind of the last one.
    deceit: Array  # Its deceit: 0 for none, 1 for a feint, or how far off a mistaken animal is.
    stack: Array  # A ring of indices into the deck, shuffled card by card as they are turned.
    card: Array  # The index of the last that was turned.
    card_up: Array
    guessing: Array  # If not, this is a watch step.
    turned: Array
    score: Array


class Discrete(NamedTuple):
    n: int
    shape: tuple[()] = ()
    dtype: Any = np.int32

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, (), 0, self.n, self.dtype)

    def contains(self, action: Array) -> Array:
        return jnp.logical_and(action >= 0, action < self.n)


class Box(NamedTuple):
    low: float
    high: float
    shape: tuple[int]
    dtype: Any = np.float32

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, self.shape, self.dtype, self.low, self.high)

    def contains(self, observation: Array) -> Array:
        return jnp.all((observation >= self.low) & (observation <= self.high))


def make(id: str, *, diagnostics: bool = False, **settings: Any) -> tuple["Env", Params]:
    """Return `(env, params)` for a solitaire `id` of Tropico's, with these `settings` changed.

    `diagnostics` adds the array `animals` to each step's `info`.
    """
    keywords = registry.lookup_for(id) | settings
    if keywords.pop("game") != GAME.address:
        raise ValueError(f"only Tropico's solitaire runs in JAX: for {id!r}, {INSTEAD}")
    options = {name: keywords.pop(name) for name in OPTIONS if name in keywords}
    checked = registry.settings_for(GAME, id, keywords)
    for name, covered in (SETTINGS | OPTIONS).items():
        value = options.get(name, getattr(checked, name, covered))
        if value not in (covered, (covered,)):
            wanted = f"JAX covers only {name}={covered!r}"
            raise ValueError(f"{wanted}: for {id!r} with {name}={checks.shown(value)}, {INSTEAD}")
    env = Env(registry.full_id(id), checked, checks.flag("diagnostics", diagnostics))
    return env, env.default_params


class Env:
    """One game, as pure functions. `settings` and `layout` are those of the other interfaces.

    The settings fix the arrays' shapes, so they go to `make`, and `params` changes nothing. A key
    does not give the games of the engine's seed with the same number. The fields of a state may
    change between releases.
    """

    def __init__(self, name: str, settings: Settings, diagnostics: bool) -> None:
        self.name = name
        self.settings = settings
        self.layout = GAME.layout(settings)
        self.num_actions = settings.actions
        longer_study = settings.covers - 1 if settings.study == "each" else 0
        self.default_params = Params(max_steps_in_episode=3 * settings.max_rounds + longer_study)
        self._diagnostics = diagnostics
        self._cards = np.array([(KINDS.index(kind), *rest) for kind, *rest in settings.cards], "i1")

    def observation_space(self, params: Params | None = None) -> Any:
        """A gymnax `Box`, whatever the `params`."""
        return _spaces().Box(0.0, 1.0, (self.layout.size,))

    def action_space(self, params: Params | None = None) -> Any:
        """A gymnax `Discrete`, whatever the `params`."""
        return _spaces().Discrete(self.num_actions)

    def action_mask(self, state: State) -> Array:
        """The legal actions, as booleans. `state` may have leading batch axes."""
        is_place = jnp.arange(self.num_actions) != self.settings.pass_action
        return is_place == state.guessing[..., None]

    @functools.partial(jax.jit, static_argnums=0)
    def reset(self, key: Array, params: Params | None = None) -> tuple[Array, State]:
        """Deal a game, and return `(observation, state)`."""
        state = self._deal(_random_bits(key, 2, self.settings.covers))
        return self.get_obs(state), state

    @functools.partial(jax.jit, static_argnums=0)
    def step(
        self, key: Array, state: State, action: Array, params: Params | None = None
    ) -> tuple[Array, State, Array, Array, dict[str, Array]]:
        """Return `(observation, state, reward, done, info)`, as gymnax 0.0.9 does.

        A game that ends is dealt again: `reward` and `done` are then of the old game, and the
        observation and state are of the new one. An illegal action is replaced by a random legal
        one, since nothing can raise inside a jitted step.

        `info` has `illegal`, `discount`, and the diagnostics `right_place`, `age` and `moves`. All
        are scalars, because some trainers average them. Code that expects six results needs an
        adapter.
        """
        action = jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise TypeError(f"the action must be one integer (use jax.vmap for more), not {action}")
        settings, guessing = self.settings, state.guessing
        bits = _random_bits(key, 6, settings.covers)
        for_guess, for_card, for_picks, for_deal = bits[0, 0], bits[0, 1], bits[1:3], bits[3:5]

        is_place = (action >= 0) & (action < settings.covers)
        illegal = jnp.where(guessing, ~is_place, action != settings.pass_action)
        place = jnp.where(is_place, jnp.int32(action), _below(for_guess, settings.covers))
        named = self._card(state)[NAMED]
        asks_what = settings.question == "what"
        right = state.animals[named] == place if asks_what else state.animals[place] == named
        reward = guessing * jnp.where(right, 1, np.float32(-1 / (settings.covers - 1)))
        watched = state._replace(guessing=state.card_up)
        state = _where(guessing, self._guess(state, place, right), watched)

        next_round = self._act(self._deceive(self._turn_card(state, for_card), bits[5]), for_picks)
        round_is_over = ~state.card_up & ~(guessing & settings.show_guesses)
        if settings.study == "each":
            studying = (state.turned == 0) & ~state.in_event[-1]
            state = _where(studying, state._replace(in_event=jnp.roll(state.in_event, 1)), state)
            round_is_over &= ~studying
        last_round = (state.score == settings.top_score) | (state.turned == settings.max_rounds)
        done = guessing & last_round
        state = _where(round_is_over, next_round, state)
        state = _where(done, self._deal(for_deal), state)
        info = self._info(state) | {"illegal": illegal, "discount": jnp.float32(~done)}
        return self.get_obs(state), state, reward, done, info

    def _deal(self, bits: Array) -> State:
        covers = self.settings.covers
        first_shown = 1 if self.settings.study == "each" else covers
        return State(
            animals=_permutation(bits[0]),
            colours=_permutation(bits[1]) % self.settings.colours,
            in_event=jnp.arange(covers) < first_shown,
            ages=jnp.zeros(covers, jnp.int32),
            moves=jnp.zeros(covers, jnp.int32),
            event=jnp.int8(STUDY),
            deceit=jnp.int8(0),
            stack=jnp.arange(len(self._cards), dtype=jnp.int16),
            card=jnp.int16(0),
            card_up=jnp.array(False),
            guessing=jnp.array(False),
            turned=jnp.int32(0),
            score=jnp.int32(0),
        )

    def _guess(self, state: State, place: Array, right: Array) -> State:
        if self.settings.show_guesses:
            state = _with_event(state, jnp.int8(GUESSED), _one_hot(place, self.settings.covers))
        # Missed cards fill the ring from its start, behind the cards that are being turned.
        size, missed_before = len(self._cards), state.turned - 1 - state.score
        stack = jnp.where(_one_hot(missed_before % size, size) & ~right, state.card, state.stack)
        return state._replace(stack=stack, score=state.score + right, card_up=False, guessing=False)

    def _turn_card(self, state: State, bits: Array) -> State:
        """One step of a Fisher-Yates shuffle, so that a deal need not shuffle the whole deck."""
        size = len(self._cards)
        top = state.turned % size
        drawn = top + _below(bits, jnp.maximum(size - state.turned, 1))
        stack = jnp.where(_one_hot(drawn, size), state.stack[top], state.stack)
        card = state.stack[drawn]
        return state._replace(stack=stack, card=card, card_up=True, turned=state.turned + 1)

    def _deceive(self, state: State, bits: Array) -> State:
        """Settle whether this round's swap is a feint, or its lift a mistake."""
        settings, kind = self.settings, self._card(state)[KIND]
        if not (settings.feints or settings.mistakes):
            return state
        feint = (kind == SWAP_PLACES) & _by_chance(bits[0], settings.feints)
        mistake = (kind == LIFT) & _by_chance(bits[0], settings.mistakes)
        deceit = jnp.where(mistake, 1 + _below(bits[1], settings.covers - 1), feint)
        return state._replace(deceit=jnp.int8(deceit))

    def _act(self, state: State, bits: Array) -> State:
        """Pick the covers, and do what the card says."""
        kind, _, first_colour, second_colour = self._card(state)
        places = jnp.arange(self.settings.covers)
        first = _any_of(bits[0], state.colours == first_colour)
        second = _any_of(bits[1], (state.colours == second_colour) & (places != first))
        second = jnp.where(kind == LIFT, first, second)
        picked = (places == first) | (places == second)

        def swapped(row: Array) -> Array:
            return jnp.where(places == first, row[second], jnp.where(picked, row[first], row))

        moved = state._replace(
            animals=swapped(state.animals),
            ages=swapped(state.ages),
            moves=swapped(state.moves) + picked,
        )
        acted = _where((kind == SWAP_PLACES) & (state.deceit == 0), moved, state)
        acted = acted._replace(colours=swapped(state.colours))
        acted = _with_event(acted, kind, picked)
        return _where(kind == ANIMAL, state._replace(guessing=True), acted)

    def _card(self, state: State) -> Array:
        return jnp.asarray(self._cards)[state.card]

    def get_obs(self, state: State, params: Params | None = None) -> Array:
        """What is seen of `state`, whatever the `params`: the fields of `layout`, in order."""
        covers, colours = self.settings.covers, self.settings.colours
        kind, animal, first_colour, second_colour = self._card(state)
        watching, up = ~state.guessing, state.card_up
        in_event = (state.in_event & watching)[:, None]
        known = in_event & (state.event != SWAP_PLACES)
        shown = (state.animals + state.deceit) % covers if self.settings.mistakes else state.animals
        unused = jnp.zeros((covers, 1), bool)  # Only picks and notebooks fill these.
        places = [
            _one_hot(state.colours, colours),
            unused,
            in_event,
            known,
            known & _one_hot(shown, covers),
            known & up & (shown == animal)[:, None],
            unused,
            unused,
        ]
        flags = [
            jnp.hstack(places).ravel(),
            _one_hot(jnp.where(watching, WATCH, GUESS), len(STEPS)),
            up & _one_hot(kind, len(KINDS)),
            up & _one_hot(animal, covers),
            up & (kind != ANIMAL) & _one_hot(first_colour, colours),
            up & (kind != ANIMAL) & (kind != LIFT) & _one_hot(second_colour, colours),
            watching & _one_hot(state.event, len(EVENTS)),
            watching & (state.event == GUESSED),  # The actor.
            jnp.zeros(1 + covers, bool),  # Room for the rounds left, and the notebook's `unturned`.
        ]
        # Looked up, since XLA would multiply by a reciprocal, and differ in the last bit.
        rounds = self.settings.max_rounds
        rounds_left = jnp.asarray(np.arange(rounds, -1, -1, dtype=np.float32) / np.float32(rounds))
        return jnp.hstack(flags).astype(jnp.float32).at[-1 - covers].set(rounds_left[state.turned])

    def _info(self, state: State) -> dict[str, Array]:
        """As `observe.diagnose`. Trainers average `info`, so by default it has only scalars."""
        named = self._card(state)[NAMED]
        if self.settings.question == "what":
            place, right = named, jnp.int32(state.animals[named])
        else:
            place = right = jnp.int32((state.animals == named).argmax())
        facts = {"right_place": right, "age": state.ages[place], "moves": state.moves[place]}
        info = {name: jnp.where(state.guessing, fact, -1) for name, fact in facts.items()}
        return info | ({"animals": jnp.int32(state.animals)} if self._diagnostics else {})


def _with_event(state: State, event: Array, places: Array) -> State:
    shown = places & (event != SWAP_PLACES) & (state.deceit == 0)
    ages = jnp.where(shown, 0, state.ages + 1)
    moves = jnp.where(shown, 0, state.moves)
    return state._replace(event=event, in_event=places, ages=ages, moves=moves)


def _where(condition: Array, chosen: State, otherwise: State) -> State:
    return State(*(jnp.where(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)))


def _one_hot(index: Array, size: int) -> Array:
    return index[..., None] == jnp.arange(size, dtype=index.dtype)


def _random_bits(key: Array, rows: int, columns: int) -> Array:
    """MurmurHash3's mixer on a counter and the key. `jax.random.bits` is far slower on CPUs."""
    words = jax.random.key_data(key)
    if words.ndim > 1:
        raise TypeError(f"the key must be a single one (use jax.vmap for more), not {key}")
    bits = jnp.arange(rows * columns, dtype=jnp.uint32) * np.uint32(0x9E3779B9)
    for word in words:
        bits += word
        bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
        bits ^= bits >> 16
    return bits.reshape(rows, columns)


def _below(bits: Array, count: Array) -> Array:
    return jnp.int32(bits % jnp.uint32(count))


def _by_chance(bits: Array, chance: float) -> Array:
    return bits >> 1 < np.uint32(round(chance * 2**31))


def _lots(bits: Array) -> Array:
    """A random number for each place. The place is its remainder, so that no two are equal."""
    return bits // MAX_COVERS * MAX_COVERS + jnp.arange(len(bits), dtype=jnp.uint32)


def _any_of(bits: Array, allowed: Array) -> Array:
    return jnp.int32(jnp.where(allowed, _lots(bits), 0).max() % MAX_COVERS)


def _permutation(bits: Array) -> Array:
    """The rank of each place's lot. For so few, comparing all pairs is faster than sorting."""
    lots = _lots(bits)
    return (lots[:, None] > lots).sum(1, dtype=jnp.int8)


def _spaces() -> Any:
    """Trainers built on gymnax test for its own classes, and have imported them by now."""
    return sys.modules.get("gymnax.environments.spaces", sys.modules[__name__])
