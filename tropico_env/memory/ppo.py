"""Masked, recurrent PPO, for any of Tropico's ids.

Each iteration plays a batch of whole games, and gradients run back through the whole of each.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from tropico_env.memory.agent import EVALUATION_SEED, Agent
from tropico_env.memory.models import Memory


@dataclass(frozen=True)
class Training:
    games: int = 8192  # Rounded up to whole batches.
    batch: int = 256  # Games played between rounds of updates...
    minibatch: int = 16  # ...and games in one update.
    epochs: int = 1
    learning_rate: float | None = None  # By default, the memory's own. It falls to 0.
    discount: float | None = None  # Per decision. By default 0 if each guess is paid, else 1.
    gae_lambda: float = 0.8
    clip: float = 0.2
    entropy_bonus: float = 0.01
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "games", "batch", "minibatch", "epochs", "learning_rate":
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be above 0 and finite, not {value}")
        if not 0 <= self.seed < EVALUATION_SEED:
            raise ValueError(f"seed must be from 0 to {EVALUATION_SEED - 1}, not {self.seed}")


class Games(NamedTuple):
    """Whole games, as (steps, games, ...). A game that ends early has no more decisions."""

    observations: Tensor
    masks: Tensor
    decisions: Tensor  # The steps with a choice of actions. Only these have a loss.
    actions: Tensor
    log_chances: Tensor
    values: Tensor
    rewards: Tensor


@torch.no_grad()
def play(agent: Agent, envs: Any) -> Games:
    observations, info = envs.reset()
    state, playing, steps = agent.blank(envs.num_envs), np.ones(envs.num_envs, bool), []
    while playing.any():
        seen, masks = torch.from_numpy(observations), torch.from_numpy(info["action_mask"])
        notes, state = agent.remember(seen[None], state)
        free = torch.from_numpy(playing & (info["action_mask"].sum(1) > 1))
        actions = torch.from_numpy(info["action_mask"].argmax(1))
        log_chances, values = torch.zeros(2, envs.num_envs)
        if free.any():
            policy, values[free] = agent(notes[0, free], seen[free], masks[free])
            drawn = torch.multinomial(policy.exp(), 1)
            actions[free], log_chances[free] = drawn[:, 0], policy.gather(1, drawn)[:, 0]
        observations, rewards, done, _, info = envs.step(actions)
        rewards = torch.from_numpy(rewards * playing).float()
        steps.append((seen, masks, free, actions, log_chances, values, rewards))
        playing &= ~done
    return Games(*map(torch.stack, zip(*steps, strict=True)))


def advantages(games: Games, discount: float, gae_lambda: float) -> Tensor:
    """GAE from decision to decision: a forced step passes its reward back, and takes no time."""
    found, ahead = torch.zeros_like(games.values), torch.zeros_like(games.values[0])
    for t in reversed(range(len(found))):
        ahead = ahead + games.rewards[t]
        found[t] = ahead - games.values[t]
        ahead = ahead.where(~games.decisions[t], discount * games.values[t].lerp(ahead, gae_lambda))
    return found


def loss(agent: Agent, games: Games, advantage: Tensor, how: Training) -> Tensor:
    steps, columns = at = games.decisions.nonzero(as_tuple=True)
    observations = games.observations[: int(steps[-1]) + 1]
    notes, _ = agent.remember(observations, agent.blank(observations.shape[1]))
    notes = notes.flatten(0, 1).index_select(0, steps * notes.shape[1] + columns)
    policy, values = agent(notes, observations[at], games.masks[at])
    ratio = (policy.gather(1, games.actions[at][:, None])[:, 0] - games.log_chances[at]).exp()
    gain, target = advantage[at], advantage[at] + games.values[at]
    gain = (gain - gain.mean()) / (gain.std(correction=0) + 1e-3)
    clipped = torch.minimum(ratio * gain, ratio.clamp(1 - how.clip, 1 + how.clip) * gain)
    entropy = -(policy.exp() * policy).sum(1)
    return torch.mean(0.5 * (values - target) ** 2 - clipped - how.entropy_bonus * entropy)


def train(
    memory: str | type[Memory],
    id: str,
    how: Training,
    *,
    opponent: Any = None,
    log: Callable[[int, float], object] | None = None,
    **settings: Any,
) -> Agent:
    """`log` gets the games played so far and the last batch's mean return."""
    torch.manual_seed(how.seed)
    agent = Agent(memory, id, settings)
    keywords = settings | ({"opponent": opponent} if opponent else {})
    envs: Any = gymnasium.make_vec(id, min(how.batch, how.games), **keywords)
    envs.reset(seed=how.seed)
    discount = float(envs.settings.reward == "win") if how.discount is None else how.discount
    rate = how.learning_rate or agent.memory.learning_rate
    optimizer = torch.optim.Adam(agent.parameters(), rate, betas=(0.9, 0.99), foreach=True)
    for played in range(0, how.games, envs.num_envs):
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - played / how.games))
        games = play(agent, envs)
        advantage = advantages(games, discount, how.gae_lambda)
        for _ in range(how.epochs):
            for some in torch.split(torch.randperm(envs.num_envs), how.minibatch):
                minibatch = Games(*(part.index_select(1, some) for part in games))
                if not minibatch.decisions.any():
                    continue
                optimizer.zero_grad()
                torch.autograd.backward(loss(agent, minibatch, advantage[:, some], how))
                nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
                optimizer.step()
        if log:
            log(played + envs.num_envs, games.rewards.sum(0).mean().item())
    return agent
