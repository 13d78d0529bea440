"""Recurrent PPO for Mémo Tropico's solitaire tasks, as one jitted JAX program over several seeds.

    python train_tropico_jax.py --id TropicoShuffleEasy-v0 --seeds 2

The agent is a GRU over the flat observation. It learns from rewards and its own
observations alone. Each seed's agent then plays on the NumPy engine, for its memory report.
The script stores nothing: to keep the weights, copy it and save what `train` returns.
"""

import functools
import operator
import signal
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from tqdm import tqdm

import tropico_env.jax
from parlour import scripts

Array: TypeAlias = Any
Weights: TypeAlias = dict[str, dict[str, Array]]

NUM_ENVS, NUM_MINIBATCHES = 128, 4
NUM_STEPS = 48  # Of each rollout, and so of backpropagation through time.
UNITS = 12  # Of the GRU, for each action.
LEARNING_RATE = 0.01  # It falls to 0 in the second half.
CLIP_COEF, ENT_COEF, VF_COEF, MAX_GRAD_NORM = 0.2, 0.01, 0.5, 0.5


class Transition(NamedTuple):
    obs: Array
    starts: Array
    masks: Array
    actions: Array
    logprobs: Array
    values: Array
    rewards: Array


def init_weights(key: Array, inputs: int, actions: int) -> Weights:
    hidden = actions * UNITS
    shapes = {
        "input": (inputs, 3 * hidden),
        "recurrent": (hidden, 3 * hidden),
        "query": (inputs, UNITS),
        "critic": (hidden, 1),
    }
    weights = {}
    for number, (name, (rows, columns)) in enumerate(shapes.items()):
        noise = jax.random.uniform(jax.random.fold_in(key, number), (rows, columns), minval=-1)
        weights[name] = {"kernel": noise / rows**0.5, "bias": jnp.zeros(columns)}
    return weights


def dense(layer: dict[str, Array], x: Array) -> Array:
    return x @ layer["kernel"] + layer["bias"]


def forward(weights: Weights, memory: Array, obs: Array, starts: Array, masks: Array) -> Any:
    """From sequences of (steps, games, ...): the last memory, log-probabilities and values."""

    def gru(memory: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        inputs, start = step
        memory = jnp.where(start[:, None], 0, memory)
        input_r, input_z, input_n = jnp.split(inputs, 3, -1)
        memory_r, memory_z, memory_n = jnp.split(dense(weights["recurrent"], memory), 3, -1)
        reset = jax.nn.sigmoid(input_r + memory_r)
        update = jax.nn.sigmoid(input_z + memory_z)
        memory = (1 - update) * jnp.tanh(input_n + reset * memory_n) + update * memory
        return memory, memory

    memory, outputs = jax.lax.scan(gru, memory, (dense(weights["input"], obs), starts))
    # An action scores by how well its share of the memory answers a query, made from the present
    # observation. An MLP in this place learns far more slowly.
    query = dense(weights["query"], obs)[..., None, :]
    logits = jnp.where(masks, (outputs.reshape(*masks.shape, -1) * query).sum(-1), -1e9)
    return memory, jax.nn.log_softmax(logits), dense(weights["critic"], outputs)[..., 0]


def of_actions(logprobs: Array, actions: Array) -> Array:
    return (logprobs * jax.nn.one_hot(actions, logprobs.shape[-1])).sum(-1)


def loss(weights: Weights, memory: Array, batch: Transition) -> Array:
    _, logprobs, values = forward(weights, memory, batch.obs, batch.starts, batch.masks)
    guesses = batch.masks.sum(-1) > 1  # Watch steps feed the memory, but offer no choice.

    def mean(x: Array) -> Array:
        return (x * guesses).sum() / jnp.maximum(guesses.sum(), 1)

    # Each guess is paid at once, so gamma is 0, and its return is its reward.
    advantages = batch.rewards - batch.values
    advantages -= mean(advantages)
    advantages /= jnp.sqrt(mean(advantages**2)) + 1e-3
    ratio = jnp.exp(of_actions(logprobs, batch.actions) - batch.logprobs)
    clipped = ratio.clip(1 - CLIP_COEF, 1 + CLIP_COEF)
    pg_loss = -mean(jnp.minimum(ratio * advantages, clipped * advantages))
    v_loss = 0.5 * mean((values - batch.rewards) ** 2)
    entropy = -mean((jnp.exp(logprobs) * logprobs).sum(-1))
    return pg_loss + VF_COEF * v_loss - ENT_COEF * entropy


def train(env: Any, iterations: int, log: Any, key: Array) -> tuple[Weights, Array]:
    """One seed's weights, and each iteration's share of right guesses. `log` is called in each."""
    half = iterations * NUM_MINIBATCHES // 2
    adam = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, half, half), b2=0.99)
    optimizer = optax.chain(optax.clip_by_global_norm(MAX_GRAD_NORM), adam)

    def play(weights: Weights, games: Any, key: Array) -> tuple[Any, Transition]:
        state, obs, starts, memory = games
        action_key, env_key = jax.random.split(key)
        masks = env.action_mask(state)
        sequences = obs[None], starts[None], masks[None]
        memory, (logprobs,), (values,) = forward(weights, memory, *sequences)
        actions = jax.random.categorical(action_key, logprobs)
        env_keys = jax.random.split(env_key, NUM_ENVS)
        next_obs, state, rewards, dones, _ = jax.vmap(env.step)(env_keys, state, actions)
        chosen = of_actions(logprobs, actions)
        transition = Transition(obs, starts, masks, actions, chosen, values, rewards)
        return (state, next_obs, dones, memory), transition

    def update(learner: Any, minibatch: tuple[Array, Transition]) -> tuple[Any, None]:
        weights, moments = learner
        updates, moments = optimizer.update(jax.grad(loss)(weights, *minibatch), moments)
        return (optax.apply_updates(weights, updates), moments), None

    def by_minibatch(x: Array, axis: int = 1) -> Array:
        return jnp.stack(jnp.split(x, NUM_MINIBATCHES, axis))

    def iteration(carry: Any, key: Array) -> tuple[Any, Array]:
        (weights, moments), games = carry
        memories = by_minibatch(games[-1], axis=0)
        keys = jax.random.split(key, NUM_STEPS)
        games, batch = jax.lax.scan(functools.partial(play, weights), games, keys)
        minibatches = memories, jax.tree.map(by_minibatch, batch)
        learner, _ = jax.lax.scan(update, (weights, moments), minibatches)
        jax.debug.callback(log)
        return (learner, games), (batch.rewards > 0).sum() / (batch.rewards != 0).sum()

    weights_key, reset_key, play_key = jax.random.split(key, 3)
    weights = init_weights(weights_key, env.layout.size, env.num_actions)
    obs, state = jax.vmap(env.reset)(jax.random.split(reset_key, NUM_ENVS))
    games = state, obs, jnp.ones(NUM_ENVS, bool), jnp.zeros((NUM_ENVS, env.num_actions * UNITS))
    learner, keys = (weights, optimizer.init(weights)), jax.random.split(play_key, iterations)
    ((weights, _), _), accuracy = jax.lax.scan(iteration, (learner, games), keys)
    return weights, accuracy


class Agent:
    """Trained weights, as a Parlour player that takes its likeliest action."""

    def __init__(self, weights: Weights) -> None:
        kernel = weights["recurrent"]["kernel"]
        self.weights, self.forward = weights, jax.jit(forward)
        self.memories = np.zeros((0, len(kernel)), kernel.dtype)  # By id.

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        lacking = max(0, ids.max() + 1 - len(self.memories))
        self.memories = np.pad(self.memories, [(0, lacking), (0, 0)])
        # Each new shape would compile again, so the batch is padded to a fixed size.
        rows = np.resize(np.arange(len(ids)), len(self.memories))
        step = observations[None, rows], starts[None, rows], masks[None, rows]
        memories, logprobs, _ = self.forward(self.weights, self.memories[ids[rows]], *step)
        self.memories[ids[rows]] = memories
        return np.asarray(logprobs)[0, : len(ids)].argmax(1)


def main() -> None:
    parser = scripts.Parser(description=__doc__)
    add = parser.add_argument
    add("--id", default="TropicoShuffleEasy-v0", help="a solitaire task (default: %(default)s)")
    scripts.add_settings(parser)
    add("--steps", type=int, default=3_000_000, help="for each seed (default: 3,000,000)")
    add("--seeds", type=int, default=2, help="how many agents to train at once (default: 2)")
    add("--seed", type=int, default=0, help="the first of the seeds (default: 0)")
    args = parser.parse_args()
    if not (1 <= args.steps <= 10**10 and 1 <= args.seeds <= 1024 and 0 <= args.seed < 2**30):
        parser.error("--steps takes 1 to 1e10, --seeds 1 to 1024, and --seed 0 to 2**30 - 1")
    settings = scripts.settings(args.set)
    env, _ = tropico_env.jax.make(args.id, **settings)
    tropico_env.memory_report("random", args.id, 1, **settings)  # It may refuse the settings.
    iterations = -(-args.steps // (NUM_ENVS * NUM_STEPS))
    seeds = np.arange(args.seed, args.seed + args.seeds)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Or Ctrl-C would wait for the jitted program.
    with tqdm(desc="Training", total=iterations, disable=None) as bar:
        train_seeds = jax.jit(jax.vmap(functools.partial(train, env, iterations, bar.update)))
        weights, accuracy = jax.device_get(train_seeds(jax.vmap(jax.random.key)(seeds)))

    for i, seed in enumerate(seeds):
        fifths = [part.mean() for part in np.array_split(accuracy[i], 5) if part.size]
        print(f"\nSeed {seed}, right guesses in training:", ", ".join(f"{x:.1%}" for x in fifths))
        agent = Agent(jax.tree.map(operator.itemgetter(i), weights))
        print(tropico_env.memory_report(agent, args.id, **settings))


if __name__ == "__main__":
    scripts.run(main)
