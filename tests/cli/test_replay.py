import re

import numpy as np
import pytest
from PIL import Image, ImageSequence

import parlour
from parlour.cli import main, replay
from tests.cli.terminal import Terminal


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    parlour.match("olympics", ["proportional", "random"], 2, record=folder / "olympics")
    parlour.match(
        "tropico", ["recent", "card_counter"], 2, picks="random", record=folder / "tropico"
    )
    return folder


@pytest.fixture
def run(capsys):
    def run(*args, code=0):
        assert main(["replay", *map(str, args)]) == code
        printed = capsys.readouterr()
        return printed.err if code else printed.out

    return run


@pytest.mark.parametrize("game", ["olympics", "tropico"])
def test_a_pipe_gets_every_position(run, files, game, monkeypatch):
    monkeypatch.setattr(replay, "AT_ONCE", 7)
    _, record = parlour.read_records(files / game)
    pages = re.split(r"^Move \d+ of", run(files / game, "--game", 2, "--spectator"), flags=re.M)[1:]
    assert len(pages) == len(record.actions) + 1
    points = [*record.decisions, len(record.actions)]
    frames = record.batch(points, render_mode="ansi", spectator=True).render()
    for point, frame in zip(points, frames, strict=True):
        assert frame in pages[point]
    if game == "olympics":
        for page, action, seat in zip(pages[1:], record.actions, record.seats, strict=True):
            assert re.search(
                f"Seat {seat} (put|passed)" if action == 8 else f"slot {action} and", page
            )


def test_the_default_view_is_a_seats(run, files):
    assert "as seat 0 sees it" in run(files / "olympics")
    assert not re.search(r"\(\d+\)", run(files / "olympics"))
    assert "Seat 1 (you)" in run(files / "olympics", "--seat", 1)
    assert re.findall(r"Move (\d+)", run(files / "olympics", "--start=2", "--stop=3")) == ["2", "3"]


def test_a_forfeit_and_a_name_with_terminal_codes(run, tmp_path):
    passer = parlour.Player(lambda observations, masks: np.full(len(masks), 8), name="\x1b[2J")
    with pytest.warns(parlour.ForfeitWarning):
        parlour.match(
            "olympics", [passer, "random"], 2, on_illegal="forfeit", record=tmp_path / "f"
        )
    printed = run(tmp_path / "f", "--spectator")
    assert "Seat 0 forfeited by illegal action 8." in printed
    assert "\x1b" not in printed


def test_keys_step_through_a_game_in_a_terminal(files):
    last = len(next(parlour.read_records(files / "tropico")).actions)
    with Terminal("replay", files / "tropico") as terminal:
        steps = [("\x1b[D", 0), ("\x1b[C", 1), ("\r", 2), ("?", 2), ("\x1b[D", 1)]
        for key, point in [*steps, ("\x1b[F", last), (" ", last), ("\x1b[H", 0)]:
            assert terminal.type(key).startswith(f"Move {point} of {last}, as seat 0 sees it")
        assert "Seat 1 (you)" in terminal.type("v")
        assert "Stack of 54" in terminal.type("v")
        terminal.type("q")
        assert terminal.exit_code() == 0


@pytest.mark.parametrize("game", ["olympics", "tropico"])
def test_a_gif_shows_the_pictures(run, files, game, tmp_path):
    path, record = tmp_path / "game.gif", next(parlour.read_records(files / game))
    assert "4 frames" in run(files / game, "--gif", path, "--spectator", "--stop=3", "--fps=4")
    pictures = np.array(record.batch(range(4), render_mode="rgb_array", spectator=True).render())
    with Image.open(path) as gif:
        for point, frame in enumerate(ImageSequence.Iterator(gif)):
            errors = abs(np.asarray(frame.convert("RGB"), np.int16) - pictures).mean((1, 2, 3))
            assert errors.argmin() == point
            assert errors[point] < 3
            assert frame.info["duration"] == [500, 250, 250, 1000][point]
    assert point == 3


def test_a_gif_replaces_a_file_only_if_asked_and_never_the_records(run, files, tmp_path):
    path, records = tmp_path / "game.gif", files / "olympics"
    path.write_text("mine")
    assert "or --overwrite" in run(records, "--gif", path, code=2)
    assert path.read_text() == "mine"
    assert "1 frame " in run(records, "--gif", path, "--overwrite", "--stop=0")
    assert path.read_bytes().startswith(b"GIF")
    (link := tmp_path / "link.gif").symlink_to(records)
    assert "own inputs" in run(records, "--gif", link, "--overwrite", code=2)
    assert len(list(parlour.read_records(records))) == 2


@pytest.mark.parametrize(
    ("args", "error"),
    [
        (["--game=3"], "holds 2 games, so it has no game 3"),
        (["--game=0"], "--game must be an integer of 1 or more"),
        (["--seat=2"], "--seat must be an integer from 0 to 1"),
        (["--stop=9999"], "--stop must be an integer from 0 to"),
        (["--start=3", "--stop=2"], "--start must be an integer from 0 to 2"),
        (["--gif=game.mp4", "--stop=0"], "must end in .gif"),
        (["--gif=game.gif", "--fps=99"], "--fps must be a number from 0.1 to 50"),
        (["--gif=game.gif", "--stop=5"], "a GIF may have 5 positions, not 6"),
        (["--gif=no/game.gif", "--stop=0"], "no/game.gif: No such file"),
    ],
)
def test_a_faulty_command_is_refused(run, files, args, error, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(replay, "MAX_FRAMES", 5)
    assert error in run(files / "olympics", *args, code=2)
    assert not list(tmp_path.iterdir())


def test_a_faulty_file_is_named(run, tmp_path):
    path = tmp_path / "games"
    assert "games: No such file" in run(path, code=2)
    path.write_text("")
    assert "holds 0 games" in run(path, code=2)
    path.write_text('{"format": 1, "game"')
    assert "line 1: this is not a whole game record" in run(path, code=2)
