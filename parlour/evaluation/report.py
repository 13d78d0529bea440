"""All that a run of one or many matches found, as a table, as Markdown or as JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from parlour.display import pages
from parlour.display.pages import Block, Rows
from parlour.engine.scoring import WIN_RATE
from parlour.evaluation import results, saved
from parlour.evaluation.gates import Verdict
from parlour.evaluation.ranking import Lead, Standing
from parlour.evaluation.results import MatchResult, notes_on, rows_of, with_interval
from parlour.support import __version__, counted


@dataclass(frozen=True, repr=False)
class Report:
    """What `gate` and `rank` return. Printing it gives what `parlour match` prints."""

    matches: tuple[MatchResult, ...]  # In the order of play. For methods, one for each run.
    gates: tuple[Verdict, ...] = ()  # One for each gate and match.
    ranking: tuple[Standing, ...] = ()  # Best first. Empty for a single match.
    leads: tuple[Lead, ...] = ()  # Between methods.
    _title: str = ""
    _about: dict[str, Any] = field(default_factory=dict)  # What was played, as the JSON has it.
    _notes: tuple[str, ...] = ()
    _cross_table: Rows = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self.gates)

    def json(self) -> str:
        """The stored format, which a later run can take as its baseline."""
        found = {
            name: [asdict(entry) for entry in getattr(self, name)]
            for name in ("matches", "gates", "ranking", "leads")
        }
        stamp = {"format": saved.FORMAT, "parlour": __version__}
        return json.dumps(stamp | self._about | found | {"passed": self.passed}, indent=2)

    def markdown(self) -> str:
        """A summary for a CI job, with the verdicts first."""
        page = pages.markdown(tuple(map(str, self.gates)), *self._figures())
        return f"### {pages.escaped(self._heading())}\n\n{page}"

    def __str__(self) -> str:
        return pages.text((self._heading(),), *self._figures(), tuple(map(str, self.gates)))

    __repr__ = __str__

    def _heading(self) -> str:
        counts = sorted({match.games for match in self.matches})
        each = " a match" if len(self.matches) > 1 else ""
        if len(counts) > 1:
            games = f"{counts[0]:,} to {counts[-1]:,} games{each}"
        else:
            deals = counts[0] // len(self.matches[0].players)
            games = f"{counts[0]:,} games{each} on {counted(deals, 'deal')}"
        return f"{self._title}: {games}, seed {self._about['seed']}"

    def _figures(self) -> list[Block]:
        first = self.matches[0]
        if not self.ranking:
            return [rows_of(first), (*_by_seat(first), *self._all_notes())]
        blocks: list[Block] = [_ranking(self.ranking, first.measure)]
        if self._cross_table:
            score = results.in_words(first.measure)
            caption = f"Each row's {score} against copies of each column, numbered by rank:"
            blocks += [(caption,), self._cross_table]
        spec = "+.2%" if first.measure == WIN_RATE else "+.3f"
        leads = (f"{x.method} less {x.over}: {x.difference:{spec}}" for x in self.leads)
        return [*blocks, tuple(leads), self._all_notes()]

    def _all_notes(self) -> tuple[str, ...]:
        notes = [results.how_scored(self.matches[0]), *self._notes]
        notes += [line for match in self.matches for line in notes_on(match)]
        played = [*self.matches, *(match.baseline for match in self.matches if match.baseline)]
        made_none = not any(any(match.forfeits + match.replaced) for match in played)
        if made_none and self._about["on_illegal"] != "raise":
            notes.append("No player forfeited a game or had a move replaced.")
        return tuple(notes)


def _by_seat(result: MatchResult) -> list[str]:
    """A line on how often each seat won, if wins are what counts."""
    if result.measure != WIN_RATE:
        return []
    seats = (f"seat {k} wins {rate.mean:.2%}" for k, rate in enumerate(result.seat_win_rate))
    return [", ".join(seats)]


def _ranking(ranking: tuple[Standing, ...], measure: str) -> Rows:
    score, spec = "wins" if measure == WIN_RATE else "return", results.score_format(measure)
    rows = []
    for place, standing in enumerate(ranking, 1):
        if standing.rating:
            heading = ["player", "rating", "95% interval", score]
            cells = [*with_interval(standing.rating, "+.0f"), f"{standing.score.mean:{spec}}"]
        elif standing.seeds:
            heading = ["method", "seeds", score, "95% interval"]
            cells = [str(len(standing.seeds)), *with_interval(standing.score, spec)]
        else:
            heading = ["player", score, "95% interval"]
            cells = with_interval(standing.score, spec)
        if measure == WIN_RATE:
            heading.append("draws")
            cells.append(f"{standing.draw_rate:.2%}")
        rows.append([f"{place}. {standing.name}", *cells])
    return [heading, *rows]
