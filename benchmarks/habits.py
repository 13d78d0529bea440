"""What the champion of OlympicsThree-v0 does that `planner` does not."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import parlour
from olympics_env.settings import Settings
from olympics_env.state import OFFERED, TRADED
from parlour import Estimate
from parlour.evaluation.intervals import estimate
from parlour.kit import Array
from parlour.support import extras, files, options
from parlour.support.options import option

ID, SEED = "OlympicsThree-v0", 2029
SETTINGS = Settings(players=3, advanced=True)
SEATS, PASS = SETTINGS.players, SETTINGS.pass_action
KINDS = "which slot", "pass on or discard", "refusing an offer", "passing a drawn card"

# From some games and the planner's moves in them, to the moves that are made.
Chooser = Callable[[parlour.Batch, Array], Array]


@dataclasses.dataclass(frozen=True)
class Options:
    games: int = option("for each win rate", 9000, (300, 300_000))
    out: Path | None = option("a JSON file for the figures")
    picture: Path | None = option("a PNG file")

    def __post_init__(self) -> None:
        options.check(self)


def run(chosen: Options) -> None:
    players = {kind: with_one_habit(kind) for kind in KINDS}
    players |= {"all, with the stack scrambled": with_scrambled_stack, "all": as_champion}
    wins = {name: against_planners(choose, chosen.games) for name, choose in players.items()}
    rates = refusals(chosen.games // SEATS)
    found = {"seed": SEED, "games": chosen.games, "wins": wins, "refusals by depth": rates}
    text = json.dumps(found, indent=1, default=dataclasses.asdict)
    print(text)
    if chosen.out:
        files.write_text(chosen.out, text + "\n")
    if chosen.picture:
        with files.replacing(chosen.picture) as temporary:
            draw(wins, rates).savefig(temporary, dpi=100)


def against_planners(choose: Chooser, games: int) -> Estimate:
    """The win rate of one seat, which plays each deal from every place at the table."""
    deals = parlour.batch(ID, games // SEATS, seed=SEED, autoreset=False)
    deals.reset()
    each = np.arange(len(deals) * SEATS)
    batch, seat = deals.select(each // SEATS), each % SEATS
    turn = batch.observe()
    while not turn.done.all():
        moves = batch.bot_actions("planner")
        mine = np.flatnonzero((turn.seat == seat) & (turn.mask.sum(1) > 1))
        if len(mine):
            moves[mine] = choose(batch.select(mine), moves[mine])
        turn = batch.step(moves)
    return estimate(turn.won[each, seat].reshape(-1, SEATS).mean(1))


def as_champion(games: parlour.Batch, planned: Array) -> Array:
    return np.asarray(games.bot_actions("champion"))


def with_one_habit(kind: str) -> Chooser:
    """The planner, but for one kind of decision, which the champion takes."""

    def choose(games: parlour.Batch, planned: Array) -> Array:
        own = as_champion(games, planned)
        phase = games.layout.split(games.observe().observation)["phase"].argmax(1)
        both_trade = (own < PASS) & (planned < PASS)
        kinds = np.select([both_trade, phase == TRADED, phase == OFFERED], KINDS[:3], KINDS[3])
        return np.where(kinds == kind, own, planned)

    return choose


def with_scrambled_stack(games: parlour.Batch, planned: Array) -> Array:
    """The champion's network, shown the right cards under the stack in a random order."""
    turn, rng = games.observe(), np.random.default_rng([SEED, len(games)])
    for depths in games.layout.split(turn.observation)["depth"]:
        depths[depths > 0] = rng.permutation(depths[depths > 0])
    return parlour.load_agent("champion", ID).act(turn.observation, turn.mask)


def refusals(games: int) -> dict[str, dict[int, float]]:
    """How often each bot refuses an offer that fits, in the champion's games against itself.

    It counts where the next seat lacks one card, by how deep in the stack that card is known to be.
    """
    batch = parlour.batch(ID, games, seed=SEED, autoreset=False)
    turn, steps = batch.reset(), []
    while not turn.done.all():
        moves = batch.bot_actions("champion")
        step = turn.observation, moves, batch.bot_actions("planner")
        steps.append([part[turn.mask.sum(1) > 1] for part in step])
        turn = batch.step(moves)
    observations, *moves = map(np.concatenate, zip(*steps, strict=True))
    seen = batch.layout.split(observations)
    lacking = SETTINGS.slots - seen["face_up"].sum(2)
    blocking = (seen["phase"][:, OFFERED] == 1) & (lacking[:, 0] > 1) & (lacking[:, 1] == 1)
    depths = depth_of_next_seats_card(seen) * blocking
    return {
        bot: {depth: float(np.mean(played[depths == depth] == PASS)) for depth in range(1, 7)}
        for bot, played in zip(["champion", "planner"], moves, strict=True)
    }


def depth_of_next_seats_card(seen: dict[str, Array]) -> Array:
    """The depth of the first known card that fits the next seat's row, or 0 if there is none."""
    low, high = (
        np.rint(seen[end][:, 1, :, None] * (SETTINGS.cards + 1)) for end in ("low", "high")
    )
    cards = np.arange(1, SETTINGS.cards + 1)
    fits = ((low < cards) & (cards < high)).any(1)
    depths = np.ma.masked_equal(np.rint(seen["depth"] * SETTINGS.loose) * fits, 0)
    return np.asarray(depths.min(1).filled(0))


def draw(wins: dict[str, Estimate], rates: dict[str, dict[int, float]]) -> Any:
    figure = extras.figure(9.6, 3.2)
    left, right = figure.subplots(1, 2)
    gains = [rate.mean - 1 / SEATS for rate in wins.values()]
    errors = [rate.high - rate.mean for rate in wins.values()]
    left.barh(list(wins), gains, left=1 / SEATS, xerr=errors)
    left.invert_yaxis()
    left.set(title="Decisions taken from the champion", xlabel="wins against two planners")
    left.xaxis.set_major_formatter("{x:.0%}")
    for (bot, by_depth), style in zip(rates.items(), ["o-", "s--"], strict=True):
        right.plot(list(by_depth), list(by_depth.values()), style, label=bot)
    right.set(title="Offers that fit, but are refused", ylim=(0, 1), xticks=list(by_depth))
    right.set_xlabel("depth of the card that the next seat needs to win")
    right.yaxis.set_major_formatter("{x:.0%}")
    right.legend()
    return figure
