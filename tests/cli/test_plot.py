"""`parlour plot`, on folders whose numbers are known."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from parlour import cli

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plot(monkeypatch):
    """Run the command, and return its figure without the cost of rendering it."""
    figures = []

    def keep(figure, path, **_):
        figures.append(figure)
        path.touch()

    def run(*words):
        assert cli.main(["plot", *map(str, words), "--out", "out.png", "--overwrite"]) == 0
        return figures[-1]

    monkeypatch.setattr(Figure, "savefig", keep)
    return run


def write(folder, scores=None, metrics=None, measure="win_rate", **options):
    """`scores` are by step, and `metrics` is the file's text. With options, there is a run.json."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if scores is not None:
        rows = [f"{steps},{score},{score},{score}\n" for steps, score in scores.items()]
        (folder / "curve.csv").write_text("".join([f"steps,{measure},low,high\n", *rows]))
    if metrics is not None:
        (folder / "metrics.csv").write_text(metrics)
    if options:
        run = {"format": 2, "options": {"seed": 0, "seeds": 1} | options, "files": []}
        (folder / "run.json").write_text(json.dumps(run))


def names(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def lines(figure):
    """A run's seeds come before their mean."""
    return [line.get_xydata().tolist() for line in figure.axes[0].lines]


def band_at(figure, steps):
    outline = figure.axes[0].collections[0].get_paths()[0].vertices
    heights = outline[outline[:, 0] == steps, 1]
    return heights.min(), heights.max()


def test_the_folders_of_earlier_releases_are_drawn_together(plot):
    old, seeds = DATA / "release-0.2.0/tropico-run", DATA / "release-0.3.0/trained/seeds"
    figure = plot(old, seeds)
    assert lines(figure)[0][:2] == [[0, 0.0615], [5120, 0.109]]
    recorded = np.loadtxt(seeds / "curve.csv", delimiter=",", skiprows=1, ndmin=2)
    assert np.allclose(lines(figure)[-1], recorded[:, :2])
    assert names(figure)[1].replace("\n", " ").endswith("(2 seeds)")


def test_seeds_are_pooled_only_as_far_as_all_have_got(plot):
    write("run", seeds=3)
    write("run/seed-0", {10: 0.50, 20: 0.52, 30: 0.54, 40: 0.56})
    write("run/seed-1", {10: 0.50, 30: 0.50})
    figure = plot("run")
    ahead, _, mean = lines(figure)
    assert ahead[-1] == [40, 0.56]
    assert np.allclose(mean, [[10, 0.50], [20, 0.51], [30, 0.52]])
    # Student's t is 12.706 for two seeds, whose standard error here is 0.01.
    assert band_at(figure, 20) == pytest.approx((0.51 - 0.12706, 0.51 + 0.12706), abs=1e-3)
    assert names(figure) == ["run (2 of 3 seeds)"]


def test_a_metric_may_miss_rows_and_fall_at_other_steps_in_each_seed(plot):
    write("run/seed-0", metrics="steps,loss\n10,1\n15,\n20,2\n30,3\n40,4", seed=0)
    write("run/seed-5", metrics="steps,loss\n10,3\n50,7\n", seed=5)
    write("waiting", seed=0)
    figure = plot("run", "waiting", "--metric", "loss")
    assert lines(figure)[2] == [[10, 2], [20, 3], [30, 4]]  # The row of 40 is still being written.
    assert band_at(figure, 20) == (2, 4)
    assert names(figure) == ["run (2 seeds)", "waiting (no points)"]


def test_thousands_of_rows_are_averaged_and_the_legend_says_so(plot):
    rows = [f"{step},{step % 2 if step else 'inf'}\n" for step in range(5000)]
    write("run", metrics="".join(["steps,loss\n", *rows]))
    figure = plot("run", "--metric", "loss")
    (_, gap), *points = lines(figure)[0]
    assert math.isnan(gap)
    assert points == [[step + 4.5, 0.5] for step in range(10, 5000, 10)]
    assert names(figure) == ["run (means of 10 rows)"]


def test_a_curve_that_a_spreadsheet_saved_again_is_read_whole(plot):
    write("run")
    text = '\ufeff"steps","win_rate","low","high"\r\n2.0E+01,0.5,0,1\r\n,,,\r\n10.0,0.25,0,1'
    Path("run/curve.csv").write_bytes(text.encode())
    assert lines(plot("run")) == [[[10, 0.25], [20, 0.5]]]


def test_names_stay_text():
    write("_mine $x^$", metrics="steps,$y^$\n1,1\n")
    assert cli.main(["plot", "_mine $x^$", "--metric", "$y^$", "--out", "out.svg"]) == 0
    assert "_mine $x^$" in Path("out.svg").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("wins --metric los", "wins has no metric 'los'. It has steps, loss"),
        ("wins returns", "wins goes by win_rate and returns goes by mean_return"),
        ("returns --metric loss", "returns has no metrics.csv"),
        ("mixed", "not seeds of one method: the first has learning_rate=0"),
        ("waiting", "no run has logged its score so far"),
        ("percent", "curve.csv: line 2 must be four plain numbers, not ['10', '50%'"),
        ("wins/curve.csv", "is a file"),
        ("absent", "absent does not exist"),
        (".", "holds no run"),
        ("wins --out out.csv", "--out must end in .png"),
        ("wins --out mine.png", "--overwrite"),
        ("wins --out wins/curve.png --overwrite", "inputs"),
    ],
)
def test_bad_input_is_named_and_no_file_changes(words, message, capsys):
    write("wins", {10: 0.5}, "steps,loss\n10,1\n")
    write("returns", {10: 5}, measure="mean_return")
    write("percent", {10: "50%"})
    write("waiting", {})
    for seed in 0, 1:
        write(f"mixed/seed-{seed}", {10: 0.5}, seed=seed, learning_rate=seed)
    for picture in "mine.png", "wins/curve.png":
        Path(picture).write_text("kept")

    def contents():
        return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}

    before = contents()
    assert cli.main(["plot", "--out", "out.png", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert contents() == before
