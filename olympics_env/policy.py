"""A policy for sb3-contrib's `MaskablePPO` that shares its weights across the slots.

A *run* is a stretch of face-down slots. What matters about it is its length, and its *room*: how
many cards could still fill it. One small network describes any run, and a row is the sum of its
runs. A trade splits a run in two, and is scored from that change.
"""

import torch
from torch import Tensor, nn

from olympics_env.game import GAME
from olympics_env.settings import Settings
from olympics_env.state import PHASES
from parlour.interfaces.sb3_policy import GamePolicy, Network
from parlour.kit import Layout

__all__ = ["SlotPolicy"]

LOGIT_SCALE = 3.0  # Lets the policy grow sharp in few updates.


class SlotNetwork(Network):
    runs: Tensor

    def __init__(self, settings: Settings, layout: Layout, width: int) -> None:
        super().__init__(settings, layout, width)
        self.critic_width = 2 * width
        self.register_buffer("runs", every_run(settings), persistent=False)
        self.run = nn.Sequential(nn.Linear(self.runs.shape[1], 64), nn.ReLU(), nn.Linear(64, width))
        inputs = (settings.players + 1) * width + len(PHASES)
        self.context = nn.Sequential(nn.Linear(inputs, 2 * width), nn.ReLU())
        self.kinds = nn.Linear(2 * width, 3 * width)  # For a trade, PASS and DISCARD.
        self.score = nn.Linear(width, 1)
        self.critic = nn.Sequential(nn.Linear(3 * width, self.critic_width), nn.ReLU())

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.layout.split(observations)  # A slot's fields have the axes (game, row, slot).
        face_up = seen["face_up"] > 0
        fits = seen["fits"] > 0
        left = face_down_before(face_up)
        right = face_down_before(face_up.flip(2)).flip(2)
        low, high, hand = self.ranks(seen, face_up)

        # There are fewer kinds of run than slots in a batch, so each kind is described only once.
        table = self.run(self.runs) * self.runs[:, -1:]

        def describe(length: Tensor, room: Tensor) -> Tensor:
            index = length * (self.settings.cards + 1) + room
            return torch.index_select(table, 0, index.flatten()).view(*index.shape, -1)

        runs = describe((left + 1 + right) * ~face_up, high - low + fits)
        once = runs * (left == 0)[..., None]  # Each run, at its first slot.
        rows = once.sum(2).flatten(1)
        next_row = (once[:, 1] * fits[:, 1, :, None]).sum(1)  # The run that a pass would serve.
        context = self.context(torch.cat([rows, next_row, seen["phase"]], 1))

        trades = fits[:, 0]
        below = describe(left[:, 0] * trades, (hand - low[:, 0]) * trades)
        above = describe(right[:, 0] * trades, (high[:, 0] - hand) * trades)
        kinds = self.kinds(context).unflatten(1, (3, -1))
        actions = torch.cat([kinds[:, :1] + below + above - runs[:, 0], kinds[:, 1:]], 1).relu()
        logits = LOGIT_SCALE * self.score(actions).squeeze(2)

        # The critic sees the actions too, each by how likely it is.
        possible = nn.functional.pad(trades, (0, 2), value=True)
        chances = logits.detach().masked_fill(~possible, -torch.inf).softmax(1)
        likely = (actions * chances[..., None]).sum(1)
        return logits, self.critic(torch.cat([context, likely], 1))

    def ranks(self, seen: dict[str, Tensor], face_up: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`low`, `high` and `hand`, each as the number of cards below it that are not on show."""
        top = self.settings.cards + 1
        low, high, hand = ((seen[name] * top).round().long() for name in ("low", "high", "hand"))
        on_show = torch.cat([(low * face_up).flatten(1), hand], 1)
        hidden = low.new_ones(len(low), top + 1).scatter_(1, on_show, 0)
        hidden[:, 0] = hidden[:, top] = 0  # The ends of a row, which are no cards.
        rank = hidden.cumsum(1)
        low, high = (rank.gather(1, card.flatten(1)).view(card.shape) for card in (low, high))
        return low, high, rank.gather(1, hand)


def face_down_before(face_up: Tensor) -> Tensor:
    """For each face-down slot, how many slots of its run lie to its left."""
    slots = torch.arange(face_up.shape[2], device=face_up.device)
    return slots - torch.where(face_up, slots, -1).cummax(2).values - 1


def every_run(settings: Settings) -> Tensor:
    """The network's inputs for each length and room. The last is 0 where there is no run."""
    lengths = torch.arange(settings.slots + 1.0)
    rooms = torch.arange(settings.cards + 1.0)
    length, room = torch.cartesian_prod(lengths, rooms).T
    inputs = [
        2 * length / settings.slots,
        2 * room / settings.cards,
        length.log1p(),
        room.log1p() / 2,
        ((room + 0.5) / (length + 0.5)).log(),
        (length / (room + 1)).clamp(max=1),
        room < length,
        length > 0,
    ]
    return torch.stack(inputs, 1)


class SlotPolicy(GamePolicy):
    """`MaskablePPO(SlotPolicy, env, policy_kwargs={"settings": env.settings, "width": 24})`"""

    _game = GAME
    _network = SlotNetwork
