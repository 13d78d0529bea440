import sys
from pathlib import Path

import pytest

from parlour import scripts


def parsed(*words):
    parser = scripts.Parser("train")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--memory", choices=["gru", "per-place"])
    parser.add_argument_group("tuning").add_argument("--rate", type=float)
    (value,) = (v for v in vars(parser.parse_args(words)).values() if v is not None)
    return value


@pytest.mark.parametrize(
    ("flag", "spellings", "expected"),
    [
        ("--steps", "1500000 1,500,000 1_500_000 1.5e6 1.5M 1500k 1,500K +1500000", 1_500_000),
        ("--steps", "1" + "0" * 39 + "1", 10**40 + 1),
        ("--rate", "0.007 .007 7e-3 0.7% .7%", 0.007),
        ("--rate", "-0.05 -5% -5e-2", -0.05),
        ("--memory", "GRU Gru gru", "gru"),
    ],
)
def test_what_people_type_is_understood(flag, spellings, expected):
    for text in spellings.split():
        found = parsed(flag, text)
        assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("flag", "spellings", "cause"),
    [
        ("--steps", "1,5 1,00 1.000 10,00,000 1.000,5", "is ambiguous"),
        ("--rate", "1,5 0,500 0,5%", "is ambiguous"),
        ("--steps", "1.5 100% 1e-1", "is not a whole number"),
        ("--rate", "nan inf many . 1e99999999 %", "is not a finite number"),
        ("--rate", "1e999", "is too large"),
    ],
)
def test_an_unclear_number_is_refused(flag, spellings, cause, capsys):
    for text in spellings.split():
        with pytest.raises(SystemExit, match="2"):
            parsed(flag, text)
        assert f"argument {flag}: {text!r} {cause}" in capsys.readouterr().err


def test_a_path_may_start_with_a_tilde():
    assert parsed("--out=~/runs") == Path.home() / "runs"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TRUE", True),
        ("None", None),
        ("30,000", 30_000),
        ("1e3", 1000),
        ("2.0", 2.0),
        ("25%", 0.25),
        ("3,5", (3, 5)),
        ('{"lift": 2}', {"lift": 2}),
        ("History", "History"),
    ],
)
def test_a_settings_value(text, expected):
    found = scripts.settings([f"Max-Rounds = {text}"])["max_rounds"]
    assert (found, type(found)) == (expected, type(expected))


def test_a_players_options_may_hold_numbers_with_commas():
    player = scripts.player("search,Budget=1,000,name=1,2")
    assert (player.budget, player.name) == (1000, "1,2")


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (ValueError("no such\nbot"), 2, "train.py: error: no such\\nbot\n"),
        (
            FileNotFoundError(2, "No such file", "a.zip"),
            2,
            "train.py: error: a.zip: No such file\n",
        ),
        (KeyboardInterrupt(), 130, "\ntrain.py: interrupted\n"),
        (BrokenPipeError(), 141, ""),
    ],
)
def test_an_error_is_one_line_and_a_code(error, code, said, capsys, monkeypatch):
    def main():
        raise error

    monkeypatch.setattr(sys, "argv", ["examples/train.py"])
    with pytest.raises(SystemExit) as leaving:
        scripts.run(main)
    assert (leaving.value.code, capsys.readouterr().err) == (code, said)


def test_a_bug_keeps_its_traceback(capsys):
    with pytest.raises(SystemExit, match="2"):
        scripts.run(lambda: {}["oops"])
    assert "Traceback" in capsys.readouterr().err
