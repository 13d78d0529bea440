import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from tqdm import tqdm

import parlour
from parlour import cli, registry

ROOT = Path(__file__).parents[2]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a `parlour` command line in an empty folder, and gives (code, output, errors)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(line):
        try:
            code = cli.main(shlex.split(line))
        except SystemExit as leaving:
            code = leaving.code
        return code, *capsys.readouterr()

    return run


def shell(line, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    script = f'"$0" -m parlour {line}'
    return subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("name", ["", *cli.COMMANDS])
def test_every_help(command, name):
    code, out, err = command(f"{name} --help")
    assert (code, err) == (0, "")
    assert out.startswith(f"usage: parlour {name}")
    assert "%%" not in out


@pytest.mark.parametrize(
    "line", ["match tropico recent random --json --markdown", "replay games --seat 0 --spectator"]
)
def test_flags_that_exclude_each_other_are_refused(command, line):
    code, _, err = command(line)
    assert code == 2 and "not allowed with" in err


def test_names_in_any_case_and_numbers_as_they_are_printed(command):
    typed = "MATCH Olympics Proportional RANDOM --games 1,000 --at-least 60% -s Advanced=TRUE"
    plain = "match olympics proportional random --games 1000 --at-least 0.6 -s advanced=true"
    outcome = command(f"{typed} -s view=Table --on-illegal Raise --json")
    assert outcome == command(f"{plain} -s view=table --json")
    assert (outcome[0], json.loads(outcome[1])["matches"][0]["games"]) == (0, 1000)


def test_paths_may_start_with_a_tilde(command, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    assert command("match olympics random random --games 2 --record=~/games.gz")[0] == 0
    assert command("replay ~/games.gz --stop 0 --gif=~/game.gif")[0] == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["game.gif", "games.gz", "home"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "line", ["replay absent 2>&-", "replay absent 2>/dev/full", "replay 2>/dev/full"]
)
def test_an_error_exits_2_whatever_became_of_standard_error(line, tmp_path):
    done = shell(line, tmp_path)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_closed_standard_input_leaves_the_game(tmp_path):
    done = shell("play olympics <&-", tmp_path)
    assert done.returncode == 0 and "was not finished" in done.stdout


def test_a_terminated_match_keeps_its_games(command, tmp_path, monkeypatch):
    monkeypatch.setattr(tqdm, "update", lambda *_: signal.raise_signal(signal.SIGTERM))
    (path := tmp_path / "games").write_text("old")
    assert command("match olympics random random --record games --overwrite")[0] == 130
    assert (len(list(parlour.read_records(path))), list(tmp_path.iterdir())) == (256, [path])


def test_what_an_id_says_of_its_interface_does_not_reach_a_match(command, monkeypatch):
    options = {"on_illegal": "random", "opponent": "random", "seat": 0, "diagnostics": True}
    keywords = registry.lookup("olympics") | options | {"slots": 3}
    mine = gymnasium.envs.registration.EnvSpec(
        "Mine-v0", gymnasium.spec("Olympics-v0").entry_point, kwargs=keywords
    )
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", mine)
    expected = parlour.match("olympics", ["random"] * 2, 20, slots=3)
    assert parlour.match("Mine-v0", ["random"] * 2, 20) == expected
    table = str(expected).split("\n\n")[0]
    assert table in command("match Mine-v0 random random --games 20")[1]


@pytest.mark.slow
def test_a_game_in_the_current_folder_is_played_and_replayed(tmp_path):
    source = (ROOT / "examples/custom_game.py").read_text(encoding="utf-8")
    (tmp_path / "dare.py").write_text(source, encoding="utf-8")
    assert (
        shell("match dare:Dare-v0 bold random --games 2 --record games", tmp_path).returncode == 0
    )
    assert "--import MODULE" in shell("replay games", tmp_path).stderr
    assert "Move 0 of" in shell("replay games --import dare", tmp_path).stdout
