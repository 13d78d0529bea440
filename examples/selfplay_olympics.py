"""Learn Animal Olympics by self-play, in one process or under torchrun.

A network estimates each seat's chance to win from the position after a move. The seat to move
takes the move that is best for itself, and TD(lambda) draws each estimate towards those that
follow it. With --lookahead, a search of the next card settles close calls, and teaches the network.
Run the same command again to resume.

It shares private modules with the bot `champion`, so pin Parlour's version if you copy it.
"""

import argparse
import dataclasses
import math
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor, nn

import parlour
from olympics_env.selfplay import lookahead, weights
from olympics_env.selfplay.agent import WEIGHTS, Agent
from olympics_env.selfplay.features import (
    PER_ROW,
    PER_RUN,
    PER_TABLE,
    Positions,
    after_moves,
    payoffs,
)
from olympics_env.settings import Settings

Array = NDArray[Any]
ID = "olympics_env:Olympics-v0"
UPDATES = 32  # Of the weights, in each round.
TEACHER = 10  # The weight of a look ahead, which has far less noise than a game's course.
GAMES_AT_ONCE = 512  # On a CPU, this keeps the layers in the cache.


def option(default: Any, text: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": text, "range": (least, most)})


@dataclass(frozen=True)
class Recipe:
    """All that decides what is learned. A checkpoint holds it, and a resumed run must match."""

    players: int = option(2, "seats at the table")
    cards: int = option(39, "cards in the deck")
    slots: int = option(8, "slots in a row")
    advanced: bool = option(False, "play the advanced rule")
    rounds: int = option(200, "times to play games and learn from them", 1, 10**9)
    games: int = option(1024, "games that each rank plays in a round", 2 * UPDATES, 65_536)
    width: int = option(64, "of the network", 1, 1024)
    learning_rate: float = option(4e-3, "at the start; it falls to 0", 0, 1)
    trace: float = option(0.6, "the lambda of TD(lambda)", 0, 1)
    temperature: float = option(0.02, "of the choice of moves, in units of return", 0, 10)
    lookahead: float = option(0.0, "learn from the next card where two moves are this close", 0, 2)
    opponent: str = option("", "learn a best response to this bot or file of weights")
    initial: str = option("", "begin from this file of weights, or from 'champion'")
    seed: int = option(0, "of the network, the deals and the exploration", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            value, (least, most) = getattr(self, spec.name), spec.metadata["range"]
            if not isinstance(value, str) and not least <= value <= most:
                raise ValueError(f"{flag(spec.name)} must be from {least} to {most}, not {value}")
        if self.lookahead and self.opponent:
            raise ValueError("--lookahead plays every seat, so it cannot go with --opponent")
        Settings(**self.game)

    @property
    def game(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("players", "cards", "slots", "advanced")}

    def read_weights(self, name: str) -> tuple[int, dict[str, Array]]:
        """The width and the layers of a network that was trained for the same game."""
        header, arrays = weights.read(WEIGHTS if name == "champion" else name)
        if header["settings"] != self.game:
            raise ValueError(f"{name} was trained for {header['settings']}, not {self.game}")
        return header["width"], {k: v for k, v in arrays.items() if not k.startswith("adam/")}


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

    @torch.no_grad()
    def chances(self, settings: Settings, observations: Array, masks: Array) -> Array:
        """Games x actions x outcomes, and 0 for an action that is not in the mask."""
        chances = np.zeros((*masks.shape, self.players + 1), np.float32)
        at_once = GAMES_AT_ONCE if next(self.parameters()).is_cpu else len(masks) + 1
        for start in range(0, len(masks), at_once):
            part = slice(start, start + at_once)
            logits = self(after_moves(settings, observations[part], masks[part]))
            chances[part][masks[part] != 0] = logits.T.softmax(0).T.cpu().numpy()
        return chances


class Lessons(NamedTuple):
    """Moves, and what the network should say of each."""

    observations: Array
    actions: Array
    targets: Array


class Step(NamedTuple):
    """The learner's moves, in the games where it had one to weigh."""

    games: Array
    seats: Array
    observations: Array
    actions: Array
    best: Array  # The chances after the best move...
    chosen: Array  # ...and after the one that was made.
    close_calls: Lessons  # Pairs of moves, with their returns by a look at the next card.


class Table:
    """One rank's games."""

    def __init__(self, recipe: Recipe, rank: int) -> None:
        self.recipe, self.rank, self.settings = recipe, rank, Settings(**recipe.game)
        self.games = parlour.batch(ID, recipe.games, autoreset=False, view="history", **recipe.game)
        self.deal(0)
        self.opponent = self.find_opponent(recipe.opponent) if recipe.opponent else None
        # A network has the mover's win first. For each mover, that order in terms of the seats:
        seats, self.payoffs = range(recipe.players), payoffs(recipe.players)
        self.orders = np.array([[*np.roll(seats, -seat), len(seats)] for seat in seats])
        self.learner = np.arange(recipe.games) % recipe.players  # Its seat, against an opponent.

    def deal(self, number: int) -> None:
        # Each round of each rank has its own seed, far above any that people evaluate on.
        seed = 1 << 96 | self.recipe.seed << 64 | number << 32 | self.rank
        self.turn, self.random = self.games.reset(seed), np.random.default_rng(seed)

    def find_opponent(self, name: str) -> Callable[[Array], Array]:
        if not name.endswith(".npz"):
            self.games.select([0]).bot_actions(name)  # Refuses a bot that cannot play this game.
            return lambda which: self.games.select(which).bot_actions(name)
        self.recipe.read_weights(name)
        agent = Agent(name)
        return lambda which: agent(self.turn.observation[which], self.turn.mask[which])

    def weigh(self, network: Network, turn: parlour.Turn, which: Array) -> tuple[Array, Array]:
        """The chances after each action in these games, and its return to the mover."""
        legal = turn.mask[which] != 0
        chances = network.chances(self.settings, turn.observation[which], legal)
        return chances, np.where(legal, chances @ self.payoffs, -np.inf)

    def look_ahead(self, network: Network, which: Array, actions: Array) -> Array:
        """The return of each action: the mean over the next card, with the best move after it."""
        if not len(which):
            return np.zeros(0)
        origins, turn = lookahead.outcomes(self.games, which, actions)
        results, going = outcomes(turn), np.flatnonzero(~turn.done)
        chances, returns = self.weigh(network, turn, going)
        best = chances[np.arange(len(going)), returns.argmax(1)]
        results[going[:, None], self.orders[turn.seat[going]]] = best
        results = np.take_along_axis(results, self.orders[self.turn.seat[which[origins]]], 1)
        return np.asarray(np.bincount(origins, results @ self.payoffs) / np.bincount(origins))

    def move(self, network: Network) -> Step:
        """Make one move in every game."""
        turn, margin = self.turn, self.recipe.lookahead
        actions, choosing = turn.mask.argmax(1), np.count_nonzero(turn.mask, axis=1) > 1
        if self.opponent and len(theirs := np.flatnonzero(choosing & (turn.seat != self.learner))):
            actions[theirs], choosing[theirs] = self.opponent(theirs), False
        # Only a look ahead needs the values of forced moves.
        mine = np.flatnonzero(~turn.done if margin else choosing)
        each, (chances, returns) = np.arange(len(mine)), self.weigh(network, turn, mine)

        top = np.argsort(-returns, kind="stable")[:, :2]
        close = returns[each, top[:, 0]] - returns[each, top[:, 1]] < margin
        which, pairs = mine[close].repeat(2), top[close].ravel()
        close_calls = Lessons(
            turn.observation[which], pairs, self.look_ahead(network, which, pairs)
        )

        legal = np.isfinite(returns)
        returns[legal] += self.random.gumbel(0, self.recipe.temperature, np.count_nonzero(legal))
        actions[mine] = chosen = returns.argmax(1)
        self.turn = self.games.step(actions)
        seen = mine, turn.seat[mine], turn.observation[mine]
        return Step(*seen, chosen, chances[each, top[:, 0]], chances[each, chosen], close_calls)

    def play(self, network: Network) -> tuple[Lessons, Lessons]:
        """Play the games out, then work back from their ends to the chances after each move."""
        steps, moves = [], []
        while not self.turn.done.all():
            steps.append(self.move(network))
        target = outcomes(self.turn)
        for step in reversed(steps):
            as_mover = step.games[:, None], self.orders[step.seats]
            later = target[as_mover]
            moves.append(Lessons(step.observations, step.actions, later))
            # Count the best move, so that exploring does not lower the values that are learned.
            target[as_mover] = step.best + self.recipe.trace * (later - step.chosen)
        return joined(moves), joined([step.close_calls for step in steps])


def outcomes(turn: parlour.Turn) -> Array:
    """For games that are done: a 1 for the seat that won, or last of all for a draw."""
    return np.column_stack([turn.won, ~turn.won.any(1)]).astype(np.float32)


def joined(parts: list[Lessons]) -> Lessons:
    return Lessons(*map(np.concatenate, zip(*parts, strict=True)))


def learn(
    model: nn.Module, optimiser: torch.optim.Adam, table: Table, moves: Lessons, pairs: Lessons
) -> float:
    """Use each lesson once, and return the mean loss. Every rank makes as many updates."""
    only, losses = np.eye(table.settings.actions, dtype=bool), []
    counts = len(moves.actions), len(pairs.actions) // 2
    parts = [np.array_split(table.random.permutation(count), UPDATES) for count in counts]
    for some, close in zip(*parts, strict=True):
        both = np.concatenate([2 * close, 2 * close + 1])
        observations = np.concatenate([moves.observations[some], pairs.observations[both]])
        masks = only[np.concatenate([moves.actions[some], pairs.actions[both]])]
        logs = model(after_moves(table.settings, observations, masks)).T.log_softmax(0)
        played, compared = logs.split([len(some), len(both)], 1)
        loss = -(logs.new_tensor(moves.targets[some]).T * played).sum() / len(some)
        if len(close):  # It is the difference between two moves that decides, so that counts most.
            returns = logs.new_tensor(table.payoffs) @ compared.exp()
            errors = (returns - logs.new_tensor(pairs.targets[both])).view(2, -1)
            loss += TEACHER * (errors.square().mean() + 2 * errors.diff(dim=0).square().mean())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def layers(network: Network) -> dict[str, Array]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def moments(network: Network, optimiser: torch.optim.Adam) -> dict[str, Array]:
    return {
        f"adam/{name}/{key}": tensor.cpu().numpy()
        for name, parameter in network.named_parameters()
        for key, tensor in optimiser.state[parameter].items()
    }


def restore(arrays: dict[str, Array], network: Network, optimiser: torch.optim.Adam) -> None:
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    state = optimiser.state_dict()
    for number, (name, _) in enumerate(network.named_parameters()):
        if f"adam/{name}/step" in arrays:
            keys = "step", "exp_avg", "exp_avg_sq"
            state["state"][number] = {k: torch.tensor(arrays[f"adam/{name}/{k}"]) for k in keys}
    optimiser.load_state_dict(state)


def starting_point(recipe: Recipe, out: Path) -> tuple[dict[str, int], dict[str, Array]]:
    """How far the run has come, and its arrays: from its checkpoint, from --initial, or none."""
    if (out / "checkpoint.npz").exists():
        header, arrays = weights.read(out / "checkpoint.npz")
        then = vars(Recipe()) | header["recipe"]
        if changed := [name for name, now in vars(recipe).items() if then[name] != now]:
            was = ", ".join(f"{flag(name)} {then[name]!r}" for name in changed)
            raise ValueError(f"{out} holds a run with {was}: repeat that, or give another --out")
        return header["progress"], arrays
    if (out / "weights.npz").exists():
        raise ValueError(f"{out} holds weights but no checkpoint: give another --out")
    arrays = {}
    if recipe.initial:
        width, arrays = recipe.read_weights(recipe.initial)
        if width != recipe.width:
            raise ValueError(f"--initial {recipe.initial} needs --width {width}")
    out.mkdir(parents=True, exist_ok=True)
    return {"rounds": 0, "games": 0, "cpu_seconds": 0}, arrays


def train(
    recipe: Recipe,
    out: Path,
    device: str = "cpu",
    save_every: int = 50,
    on_save: Callable[[dict[str, Any]], object] = lambda progress: None,
) -> Network:
    """Train to the end of the recipe. Only rank 0 touches `out`, so ranks need no shared disk."""
    rank, ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    shared: list[Any] = [starting_point(recipe, out) if rank == 0 else None]
    if ranks > 1:
        dist.broadcast_object_list(shared)
    progress, arrays = shared[0]

    torch.manual_seed(recipe.seed)
    network = Network(recipe.players, recipe.width).to(device)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    if arrays:
        restore(arrays, network, optimiser)
    model = nn.parallel.DistributedDataParallel(network) if ranks > 1 else network
    header = {"settings": recipe.game, "width": recipe.width, "recipe": vars(recipe)}
    header["command"] = command(recipe, ranks)
    table, clock = Table(recipe, rank), time.process_time()

    for done in range(progress["rounds"] + 1, recipe.rounds + 1):
        # The warm-up spares weights from --initial the first, blind steps of a new optimiser.
        share = min(done / 5, 1) * (1 - (done - 1) / recipe.rounds)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        table.deal(done)
        loss = learn(model, optimiser, table, *table.play(network))
        if done % save_every and done < recipe.rounds:
            continue
        seconds = torch.tensor(time.process_time() - clock, device=device)
        if ranks > 1:
            dist.all_reduce(seconds)
        progress = {
            "rounds": done,
            "games": progress["games"] + (done - progress["rounds"]) * recipe.games * ranks,
            "cpu_seconds": round(progress["cpu_seconds"] + seconds.item(), 2),
        }
        if rank == 0:
            arrays = layers(network) | moments(network, optimiser)
            weights.write(out / "checkpoint.npz", header | {"progress": progress}, arrays)
            print(
                f"round {done:,} of {recipe.rounds:,}: {progress['games']:,} games, "
                f"{progress['cpu_seconds']:,.0f} CPU seconds, loss {loss:.4f}",
                flush=True,
            )
            on_save(progress)
        clock = time.process_time()
    if rank == 0:
        weights.write(out / "weights.npz", header | {"progress": progress}, layers(network))
        print(f"The trained weights are in {out / 'weights.npz'}")
    return network


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command(recipe: Recipe, ranks: int) -> str:
    words = ["python"] if ranks == 1 else ["torchrun", f"--nproc-per-node={ranks}"]
    words.append("examples/selfplay_olympics.py")
    for name, value in vars(recipe).items():
        if value != getattr(Recipe, name):
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join(words)


def find_device(name: str) -> str:
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot use --device {name}: {str(error).splitlines()[0]}") from None
    if name.startswith("cuda:"):
        torch.cuda.set_device(name)
    return name


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    for spec in dataclasses.fields(Recipe):
        kind: Any = {"action": "store_true"} if spec.type is bool else {"type": spec.type}
        parser.add_argument(
            flag(spec.name), default=spec.default, help=spec.metadata["help"], **kind
        )
    parser.add_argument("--out", type=Path, default=Path("runs/selfplay"), help="the run's folder")
    parser.add_argument("--device", default="cpu", help="for the network: cpu, cuda, ...")
    parser.add_argument("--save-every", type=int, default=50, help="rounds between checkpoints")
    options = vars(parser.parse_args(arguments))
    out, device, save_every = (options.pop(name) for name in ("out", "device", "save_every"))

    torch.set_num_threads(1)  # The network is small: more cores are better spent on more ranks.
    try:
        if save_every < 1:
            raise ValueError(f"--save-every must be 1 or more, not {save_every}")
        recipe, device = Recipe(**options), find_device(device)
        if "RANK" in os.environ:
            dist.init_process_group("nccl" if device.startswith("cuda") else "gloo")
        train(recipe, out, device, save_every)
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the last checkpoint.")
    finally:
        if dist.is_initialized():
            dist.destroy_process_group()


if __name__ == "__main__":
    main()
