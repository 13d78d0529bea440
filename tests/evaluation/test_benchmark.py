import runpy
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "intervals.py"


@pytest.mark.slow
def test_the_benchmark_finds_the_intervals_to_cover(monkeypatch, capsys):
    sizes = ["--simulated", "2000", "--played", "100", "--short", "40", "--long", "20000"]
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, *sizes])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    simulated, played, saved = capsys.readouterr().out.split("\n\n")
    cells = [cell for row in simulated.splitlines()[2:] for cell in row.split()[1:]]
    cells += [cell for cell in played.split() if cell.endswith("%")]
    assert len(cells) == 11 * 4 + 4 * 2
    assert min(float(cell.removesuffix("%")) for cell in cells) > 92
    (near_twins,) = (row for row in saved.splitlines() if "nudged" in row)
    assert float(near_twins.split()[-1]) > 5
