"""The ladder of bots at every table, and what each seat is worth there."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import parlour
from parlour import Estimate, registry
from parlour.display import pages
from parlour.evaluation.intervals import estimate
from parlour.players import loading
from parlour.support import checks, files, options
from parlour.support.options import option

Row = dict[str, Any]
SEED = 2028  # No bot was trained or tuned on these deals.


@dataclasses.dataclass(frozen=True)
class Table:
    id: str
    bots: tuple[str, ...]  # The yardstick first, and the strongest last.
    games: int  # In each match.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    def pairings(self) -> list[tuple[str, str]]:
        """Each against the yardstick, the strongest against the rest, and two against random."""
        yardstick, *others, strongest = self.bots
        upwards = [(bot, yardstick) for bot in (*others, strongest)]
        downwards = [(strongest, bot) for bot in others]
        return [*upwards, *downwards, (others[0], "random"), (strongest, "random")]


OLYMPICS = "proportional", "planner", "search", "champion"
TROPICO = "recent", "card_counter", "champion"
TABLES = {
    "2-basic": Table("Olympics-v0", OLYMPICS, 30_000),
    "2-advanced": Table("OlympicsAdvanced-v0", OLYMPICS, 30_000),
    "3-basic": Table("OlympicsThree-v0", OLYMPICS, 30_000, {"advanced": False}),
    "3-advanced": Table("OlympicsThree-v0", OLYMPICS, 12_000),
    "4-basic": Table("OlympicsFour-v0", OLYMPICS, 12_000, {"advanced": False}),
    "4-advanced": Table("OlympicsFour-v0", OLYMPICS, 12_000),
    "notebook": Table("TropicoNotebook-v0", TROPICO, 30_000),
    "duel": Table("TropicoDuel-v0", TROPICO, 30_000),
    "memory": Table("Tropico-v0", ("recent", "recent,notebook=5", "recent,notebook=9"), 30_000),
}


@dataclasses.dataclass(frozen=True)
class Options:
    tables: str = option(f"some of {','.join(TABLES)}", ",".join(TABLES))
    scale: float = option("play this many times the usual games", 1.0, (0.0001, 1000))
    out: Path | None = option("a JSON file, in which these tables' results are replaced")

    def __post_init__(self) -> None:
        options.check(self)


def run(chosen: Options) -> None:
    names = [checks.choice("a table", name, TABLES) for name in chosen.tables.split(",")]
    out = files.path(chosen.out) if chosen.out else None
    results = json.loads(out.read_bytes()) if out and out.exists() else {}
    for name in names:
        at = TABLES[name]
        games = math.ceil(at.games * chosen.scale)
        matches = [play(at, bot, rival, games) for bot, rival in at.pairings()]
        results[name] = matches + seats(at, math.ceil(games / 2))
        print(text(name, results[name]), end="\n\n", flush=True)
        if out:
            files.write_text(out, json.dumps(results, indent=1) + "\n")


def play(at: Table, bot: str, rival: str, games: int) -> Row:
    """One bot, with its rival in all the other seats."""
    _, settings = registry.configure_id(at.id, at.settings)
    players = [bot, *[rival] * (settings.players - 1)]
    result = parlour.match(at.id, players, games, seed=SEED, **at.settings)
    return row(bot, rival, result.games, result.score)


def seats(at: Table, games: int) -> list[Row]:
    """The strongest bot in every seat. A match would play each such deal several times over."""
    bot = loading.parse(at.bots[-1])
    batch = parlour.batch(at.id, games, seed=SEED, autoreset=False, **at.settings, **bot.perception)
    turn = batch.reset()
    while not turn.done.all():
        turn = batch.step(batch.bot_actions(bot.policy))
    wins = [estimate(won.astype(float)) for won in turn.won.T]
    return [row(f"seat {seat}", bot.name, games, rate) for seat, rate in enumerate(wins)]


def row(player: str, rival: str, games: int, wins: Estimate) -> Row:
    ends = {end: round(rate, 5) for end, rate in dataclasses.asdict(wins).items()}
    return {"player": player, "against": rival, "games": games, "wins": ends}


def text(name: str, results: list[Row]) -> str:
    rows = [[name, "against", "games", "wins"]]
    for each in results:
        wins = Estimate(**each["wins"])
        rows.append([each["player"], each["against"], f"{each['games']:,}", f"{wins:.2%}"])
    return pages.text(rows)
