"""A network as a player."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parlour.engine import Array, Game
from parlour.players import States, eval_mode
from parlour.training import networks, repeatable

ILLEGAL = -1e9  # The logit of an illegal action. With -inf, the entropy would be NaN.
DIVERGED = "the network's logits are NaN: if it diverged, lower --learning-rate"


class Agent:
    """It takes the likeliest legal action, and keeps a network's memory under each game's id."""

    def __init__(self, network: Any, stamp: dict[str, Any] | None = None) -> None:
        self.network = network
        self.parlour_training = stamp
        self.parlour_options: dict[str, Any] = {"algorithm": "ppo"}
        self._states = States(self.network.state_shape) if networks.has_memory(network) else None

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return np.asarray(self.parlour_logits(observations, masks, ids, starts).argmax(1))

    def parlour_logits(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        logits = np.where(masks, 0, -np.inf)
        choosing = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        with eval_mode(self.network):
            found, _ = self.evaluate(observations, choosing, ids, starts)
        logits[choosing] += found.cpu().numpy()
        return logits

    def parlour_weights(self) -> dict[str, Array]:
        return networks.weights_of(self.network)

    @torch.no_grad()
    def evaluate(
        self, observations: Array, choosing: Array, ids: Array, starts: Array
    ) -> tuple[Tensor, Tensor]:
        """The logits and values of the `choosing` rows. Only a memory needs to see the others."""
        device = next(self.network.parameters()).device
        if self._states is not None:
            seen = torch.as_tensor(observations[None], device=device)
            state = torch.as_tensor(self._states.get(ids, starts), device=device)
            logits, values, state = self.network(seen, state)
            self._states.put(ids, state.cpu().numpy())
            logits, values = logits[0, choosing], values[0, choosing]
        elif len(choosing):
            logits, values = self.network(torch.as_tensor(observations[choosing], device=device))
        else:
            logits, values = torch.zeros(0, 1), torch.zeros(0)
        if logits.isnan().any():
            raise ValueError(DIVERGED)
        return logits.clamp(min=ILLEGAL / 2), values  # A network may do some masking of its own.


def restored(
    header: Mapping[str, Any], arrays: Mapping[str, Array], game: Game, network: Any
) -> Agent:
    """The agent of a file. Nothing that the file names is imported: `network` is the user's."""
    if header["game"] != game.name:
        raise ValueError(f"it was trained for {header['game']}, not {game.name}")
    if not network and header["network"] not in networks.built_in(game):
        raise ValueError(
            f"its network is your own, and is not imported unasked. If you trust the name, "
            f"add ,network={header['network']}"
        )
    cls = networks.find(network or header["network"], game)
    settings = game.settings(**header["settings"])
    with repeatable.fork_rng():  # Loading an opponent must not change a run.
        agent = Agent(networks.build(cls, game, settings, header["width"]), game.stamp(settings))
    networks.load_weights(agent.network, arrays)
    agent.parlour_options |= {"network": cls, "width": header["width"]}
    return agent
