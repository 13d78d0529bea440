import dataclasses
import io
import json
import shutil
import sys

import pytest

import olympics_env
import parlour
import tropico_env
from olympics_env.bots import champion
from olympics_env.settings import Settings
from parlour.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `parlour review` in an empty folder, and gives (code, output, errors)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    return lambda words: (main(["review", *words.split()]), *capsys.readouterr())


def test_the_json_is_the_python_result(run):
    words = "Olympics Random --games 40 --opponent planner -s CARDS=8 -s slots=3 --seed 2 --json"
    expected = olympics_env.review("random", 40, opponent="planner", cards=8, slots=3, seed=2)
    printed = json.loads(run(words)[1])
    assert printed == json.loads(json.dumps(dataclasses.asdict(expected)))
    assert printed["points_lost"].keys() == {"mean", "low", "high"}


def test_a_persons_game_is_reviewed(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("7\n" + "pass\n" * 200))
    assert main(["play", "olympics", "--seed=1", "--seat=0", "--record=game.jsonl"]) == 0
    code, out, _ = run("olympics you --records game.jsonl")
    assert code == 0
    assert "you against proportional: 1 game," in out
    assert "game.jsonl --game 1 --seat 0 --start 0" in out


@pytest.mark.parametrize(
    ("sizes", "judge"), [("", "champion"), ("-s cards=8 -s slots=3", "solver")]
)
def test_a_hint_has_the_values_that_the_review_goes_by(run, monkeypatch, capsys, sizes, judge):
    monkeypatch.setattr(sys, "stdin", io.StringIO("hint\n1\n" + "pass\n" * 200))
    main(["play", "olympics", "--seed=1", "--seat=0", "--record=game.jsonl", *sizes.split()])
    printed = capsys.readouterr().out
    worst = json.loads(run("olympics you --records game.jsonl --json")[1])["worst"]
    [opening] = [mistake for mistake in worst if mistake["move"] == 0]
    assert f"{judge} would play {opening['better'][-1]}." in printed
    assert all(f"{move[-1]} ({value:.1f}%)" in printed for move, value in opening["values"].items())


def test_tropicos_review_is_the_memory_report(run):
    expected = tropico_env.memory_report("recent", "TropicoShuffle-v0", 30, seed=1)
    assert run("TropicoShuffle-v0 recent --games 30 --seed 1")[1] == f"{expected}\n"


@pytest.mark.parametrize(
    "words", ["TropicoTrack-v0", "TropicoNotebook-v0 -s guesses=notebook -s players=3"]
)
def test_card_counter_cannot_judge_itself_with_any_notebook(run, words):
    code, out, err = run(f"{words} card_counter,notebook=2 --games 20")
    assert (code, out) == (2, "") and "cannot judge card_counter" in err


def test_other_drops_are_sorted_and_costed(run, tmp_path):
    found = json.loads(run("TropicoTrack-v0 random --games 100 --json --picture a.svg")[1])
    match = parlour.match(
        "TropicoTrack-v0", ["random"], 100, baseline="card_counter", seed=found["seed"]
    )
    assert found["cost"]["mean"] == -match.difference.mean and found["cost"]["low"] > 0
    same, as_good, one_more, many_more, _ = found["drops"].values()
    assert min(as_good, one_more, many_more) > 0
    assert same / sum(found["drops"].values()) == pytest.approx(1 / 4, abs=0.05)
    assert (tmp_path / "a.svg").exists()
    cost = f"{parlour.Estimate(**found['cost']):.3f}"
    assert run("TropicoTrack-v0 random --games 100")[1].splitlines()[-1].endswith(cost)


def test_a_picture_is_not_replaced_unasked(run, tmp_path):
    words = "olympics proportional --games 2 --picture a.png"
    (tmp_path / "a.png").write_text("mine")
    assert run(words)[0] == 2
    assert (tmp_path / "a.png").read_text() == "mine"
    assert run(words + " --overwrite")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "words", ["olympics random --records {}", "olympics random --judge {}", "olympics {}"]
)
def test_a_picture_never_replaces_an_input(run, tmp_path, words):
    shutil.copy(champion.file(Settings()), "input.npz")
    (tmp_path / "link.png").symlink_to("input.npz")
    code, _, err = run(words.format("input.npz") + " --picture link.png --overwrite")
    assert code == 2 and "own inputs" in err
    assert (tmp_path / "input.npz").read_bytes() == champion.file(Settings()).read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("olympics planner -s slots=10", "there is no judge for"),
        ("olympics planner --judge missing.npz", "cannot load the player 'missing.npz'"),
        ("olympics you --records missing.jsonl", "missing.jsonl: No such file"),
        ("tropico recent --judge champion", "are for Olympics"),
        ("TropicoTrack-v0 recent --opponent recent", "solitaire has no opponent"),
        ("olympics nobody", "not 'nobody'"),
        ("olympics planner --picture a.txt", "--picture must end in"),
        ("olympics planner -s games=5", "unknown setting"),
    ],
)
def test_bad_input_is_one_line_and_code_2(run, words, message):
    code, out, err = run(words)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("words", "games"),
    [
        ("olympics random -s players=2", 4),
        ("tropico recent -s players=3 -s notebook=3 -s guesses=notebook", 6),
        ("TropicoTrack-v0 recent -s players=2 --opponent recent", 4),
    ],
)
def test_the_number_of_players_can_be_set(words, games, capsys):
    assert main(["review", *words.split(), "--games", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["games"] == games


def test_the_opponents_may_be_a_list():
    assert olympics_env.review("random", 2, opponent=["planner"]).opponents == ("planner",)
