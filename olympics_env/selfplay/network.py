"""The value network, in torch. `forward.py` has the same pass, compiled, for playing."""

import torch
from torch import Tensor, nn

from olympics_env.selfplay.features import PER_ROW, PER_RUN, PER_TABLE, Positions


class Network(nn.Module):
    """One small network reads every run of face-down slots. A second reads each row's sum."""

    def __init__(self, players: int, width: int) -> None:
        super().__init__()
        self.players = players
        self.run = nn.Sequential(
            nn.Linear(PER_RUN, width), nn.ReLU(True), nn.Linear(width, width), nn.ReLU(True)
        )
        self.table = nn.Sequential(
            nn.Linear(players * (width + PER_ROW) + PER_TABLE, width), nn.ReLU(True),
            nn.Linear(width, width), nn.ReLU(True),
            nn.Linear(width, players + 1),
        )  # fmt: skip

    def forward(self, positions: Positions) -> Tensor:
        """Logits of the outcomes: each seat wins, from the one that moved on; then a draw."""
        device = next(self.parameters()).device
        runs, owners, tables, won = (torch.as_tensor(part, device=device) for part in positions)
        runs = self.run(runs)
        rows = runs.new_zeros(len(tables) * self.players, runs.shape[1]).index_add_(0, owners, runs)
        logits: Tensor = self.table(torch.cat([rows.view(len(tables), -1), tables], 1))
        certain = -100.0 * (torch.arange(self.players + 1, device=device) > 0)
        return torch.where(won[:, None], certain, logits)
