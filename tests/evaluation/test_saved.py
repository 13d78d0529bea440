import copy
import hashlib
import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest

import parlour
from parlour import Player
from parlour.cli import main

RELEASED = Path(__file__).parents[1] / "data" / "match-0.1.0.json"  # As the release printed it.
SAMPLES = RELEASED.parent / "release-0.3.0" / "matches"
PLAYERS = ["card_counter", "recent"]
LOADER = "def load(path):\n    return lambda observations, masks: masks.argmax(1)\n"
RIVAL = """
import numpy as np, parlour

LAYOUT = parlour.batch("olympics", 1).layout

def policy(observations, masks):
    wanted = LAYOUT.split(observations)["hand"] * ({slots}) - 0.45
    return (abs(wanted - range(10)) + 99 * (masks == 0)).argmin(1)
"""


@pytest.fixture(scope="module")
def stored():
    return json.loads(parlour.rank("tropico", PLAYERS, 4000, seed=8).json())


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, stored):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("old.json").write_text(json.dumps(stored))
    return lambda words: (main(["match", *words.split()]), *capsys.readouterr())


def test_the_json_says_what_wrote_it(stored):
    assert (stored["format"], stored["parlour"]) == (1, parlour.__version__)


def test_the_json_keeps_every_key_of_the_release(run):
    words = "card_counter recent,notebook=2 random --games 20000 --at-least 0.5 --baseline recent"
    now = json.loads(run(f"tropico {words} --seed 0 --json")[1])
    then = json.loads(RELEASED.read_text())
    for key in "game", "seed", "players", "passed":
        assert now[key] == then[key]
    assert now["settings"].items() >= then["settings"].items()
    for new, old in zip(now["matches"], then["matches"], strict=True):
        assert all(new[key] == old[key] for key in old.keys() - {"baseline"})
    for new, old in zip(now["gates"], then["gates"], strict=True):
        assert new["gate"] == old["gate"] and new.keys() >= old.keys()


def test_a_saved_baseline_is_unpaired_and_counts_both_intervals(run, stored):
    result = parlour.match("tropico", PLAYERS, 4000, seed=1, baseline=Path("old.json"))
    new, old, difference = result.score, result.baseline.score, result.difference
    assert vars(old) == stored["matches"][0]["win_rate"][0]
    assert difference.mean == new.mean - old.mean != 0
    widths = [value.high - value.low for value in (difference, new, old)]
    assert widths[0] == pytest.approx(math.hypot(*widths[1:]), rel=0.01)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("recent,notebook=5 recent", 0),
        ("Card_Counter RECENT --margin 4%", 0),
        ("card_counter recent,name=other --better-by 4%", 1),
        ("recent recent", 1),
        ("recent recent --margin 4%", 1),
        ("recent,notebook=5 recent --better-by 4%", 0),
    ],
)
def test_gates_against_a_saved_baseline(run, words, code):
    assert run(f"TropicoNotebook-v0 -s notebook=none {words} --baseline old.json")[0] == code


def test_the_releases_json_serves_for_each_opponent_of_its_first_player():
    then = json.loads(RELEASED.read_text())
    for opponent, match in zip(
        [Player("recent", notebook=2), "random"], then["matches"], strict=False
    ):
        report = parlour.gate("tropico", ["card_counter", opponent], baseline=RELEASED, margin=0.02)
        assert vars(report.matches[0].baseline.score) == match["win_rate"][0]
    with pytest.raises(ValueError, match="it played recent,notebook=2 or random, and this"):
        parlour.gate("tropico", PLAYERS, baseline=RELEASED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_is_known_by_its_content_in_any_encoding(run, stored, encoding):
    Path("result.txt").write_text(json.dumps(stored), encoding)
    assert run("tropico card_counter recent --games 2 --baseline result.txt")[0] == 1


def test_solitaire_has_saved_baselines_too(run):
    Path("alone.json").write_text(run("TropicoRecall-v0 recent random --games 500 --json")[1])
    words = "--baseline alone.json --margin 1.5 --seed 1"
    assert run(f"TropicoRecall-v0 recent {words}")[0] == 0
    assert run(f"TropicoRecall-v0 recent,notebook=2 {words}")[0] == 1


def test_an_opponents_file_counts_by_its_content(run):
    Path("any_loader.py").write_text(LOADER)
    for name in "a.pt", "b.pt":
        Path(name).write_bytes(b"weights")
    words = "tropico recent {}.pt,loader=any_loader:load --games 2"
    Path("old.json").write_text(run(words.format("a") + " --json")[1])
    hashes = [source["sha256"] for source in json.loads(Path("old.json").read_text())["sources"]]
    assert hashes == [{}, {"a.pt": hashlib.sha256(b"weights").hexdigest()}]
    assert run(words.format("b") + " --baseline old.json")[0] == 1  # Undecided, and not refused.
    Path("a.pt").write_bytes(b"trained on")
    assert "its file or options are not" in run(words.format("a") + " --baseline old.json")[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("olympics random random", "it is of another game: 'tropico', not 'olympics'"),
        ("tropico recent recent -s max_rounds=5", "has other settings: max_rounds="),
        ("tropico recent recent --on-illegal random", "on_illegal='raise' there and 'random' here"),
        ("tropico recent random", "it played recent, and this match is against random"),
        ("tropico recent recent,notebook=4,name=recent", "its file or options are not"),
        ("tropico recent recent random", "has other opponents"),
        ("tropico recent recent --margin 1%", "finer than the baseline's stored interval"),
        ("tropico recent recent --better-by 1e-300", "save the baseline again"),
    ],
)
def test_a_baseline_that_does_not_fit_is_refused(run, words, cause):
    code, out, err = run(f"{words} --baseline old.json")
    assert (code, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "", "it is empty"),
        (lambda text: text[:200], "line 1 column"),
        (lambda text: "[1]", "Expected `object`, got `array`"),
        (lambda text: '{"format": 2}', "a newer Parlour wrote it, in format 2"),
        (lambda text: text.replace('"matches"', '"m"'), "missing required field `matches`"),
        (lambda text: text.replace('"mean": 0.6', '"mean": 0.1'), "is damaged"),
        (lambda text: (RELEASED.parent / "records-format-1.jsonl").read_text(), "Extra data"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(run, stored, change, cause):
    Path("old.json").write_text(change(json.dumps(stored)))
    with pytest.raises(ValueError, match=f"the baseline old.json cannot serve.*{cause}"):
        parlour.gate("tropico", PLAYERS, baseline="old.json")


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def test_no_odd_value_anywhere_gives_another_score_or_another_kind_of_error(run, stored):
    expected = stored["matches"][0]["win_rate"][0]
    for *parents, last in list(places(stored))[1:]:
        for odd in None, "x", [], {}, math.nan, -(10**400):
            holder = changed = copy.deepcopy(stored)
            for key in parents:
                holder = holder[key]
            holder[last] = odd
            Path("old.json").write_text(json.dumps(changed))
            try:
                result = parlour.match("tropico", PLAYERS, 1, baseline="old.json")
                assert vars(result.baseline.score) == expected
            except ValueError as error:
                assert str(error).startswith("the baseline old.json ")


def test_loaded_agents_of_one_class_are_not_taken_for_the_same_opponent(tmp_path):
    sample, saved = RELEASED.with_name("selfplay-checkpoint-1.npz"), tmp_path / "old.json"
    with np.load(sample) as arrays:
        np.savez(tmp_path / "other.npz", **dict(arrays) | {"table.4.bias": np.ones(3)})
    settings = {"cards": 9, "slots": 3}
    agent = parlour.load_agent(sample, "olympics", **settings)
    other = parlour.load_agent(tmp_path / "other.npz", "olympics", **settings)
    saved.write_text(parlour.rank("olympics", ["random", agent], 20, **settings).json())
    assert parlour.match("olympics", ["random", agent], 20, baseline=saved, **settings).difference
    with pytest.raises(ValueError, match="has other opponents"):
        parlour.match("olympics", ["random", other], 20, baseline=saved, **settings)


def test_a_result_of_0_2_0_serves():
    sample = RELEASED.parent / "release-0.2.0" / "match.json"
    report = parlour.gate("tropico", ["card_counter", "RECENT"], baseline=sample)
    assert report.matches[0].baseline.score.mean == 0.65656


@pytest.mark.parametrize(
    ("strong", "weak"),
    [
        ("8", "3"),
        (
            "8 + np.random.normal(0, 0.3, (len(masks), 1))",
            "np.random.normal(8, 6, (len(masks), 1))",
        ),
    ],
    ids=["steady", "at random"],
)
def test_an_opponent_that_has_been_weakened_is_refused(run, monkeypatch, strong, weak):
    def against(slots, options, comment=""):
        Path("rival.py").write_text(RIVAL.format(slots=slots) + comment)
        sys.modules.pop("rival", None)
        return run(f"olympics proportional rival:policy --games 2 {options}")

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(sys.modules, "rival", None)  # So that it is forgotten afterwards.
    np.random.seed(0)
    Path("old.json").write_text(against(strong, "--json")[1])
    assert "undecided" in against(strong, "--baseline old.json", "# A comment.")[1]
    code, out, err = against(weak, "--baseline old.json")
    assert (code, out) == (2, "")
    assert "old.json was saved against rival:policy, which has changed since: it now" in err


def test_results_of_0_3_0_serve(run):
    Path("rival.py").write_text("def policy(observations, masks):\n    return masks.argmax(1)\n")
    for name, words in {
        "two-seats": "tropico card_counter recent",
        "three-seats": "tropico card_counter recent random -s players=3",
        "gate": "tropico recent,notebook=5 recent",
        "function": "olympics proportional rival:policy",
    }.items():
        sample = SAMPLES / f"{name}.json"
        code, out, err = run(f"{words} --baseline {sample} --json")
        assert code == 0, err
        (then,), (now,) = json.loads(sample.read_text())["matches"], json.loads(out)["matches"]
        assert now["baseline"]["win_rate"] == then["win_rate"]
    del sys.modules["rival"]


@pytest.mark.parametrize(
    ("name", "players", "seating"),
    [("two-seats", PLAYERS, None), ("three-seats", [*PLAYERS, "random"], "rotated")],
)
def test_the_figures_of_0_3_0_can_be_played_again(name, players, seating):
    (then,) = json.loads((SAMPLES / f"{name}.json").read_text())["matches"]
    now = parlour.match("tropico", players, then["games"], seating=seating)
    for figure in "win_rate", "mean_return", "seat_win_rate":
        for found, wanted in zip(getattr(now, figure), then[figure], strict=True):
            assert vars(found) == pytest.approx(wanted, abs=1e-12)


def test_a_saved_result_is_compared_under_its_own_seating(tmp_path):
    def against(baseline, *opponents, **keywords):
        players = ["card_counter", *opponents]
        return parlour.match("tropico", players, 30, baseline=baseline, **keywords)

    old, new = SAMPLES / "three-seats.json", tmp_path / "new.json"
    rotated = against(None, "recent", "random", seating="rotated")
    assert against(old, "recent", "random").win_rate == rotated.win_rate
    with pytest.raises(ValueError, match="was played with seating='rotated'"):
        against(old, "recent", "random", seating="all")
    with pytest.raises(ValueError, match="the order counts too"):
        against(old, "random", "recent")

    new.write_text(parlour.gate("tropico", [*PLAYERS, "random"], 30, at_least=0).json())
    assert against(new, "random", "recent").seating == "all"
    with pytest.raises(ValueError, match="has other opponents"):
        against(new, "recent", "recent")
    with pytest.raises(ValueError, match="was played with seating='all'"):
        against(new, "recent", "random", seating="rotated")

    copies = parlour.gate("tropico", [*PLAYERS, "recent"], 30, at_least=0, seating="rotated")
    new.write_text(copies.json())
    assert against(new, "recent", "recent", seating="all").difference.mean == 0


def test_a_short_result_soon_leaves_the_default_margin_undecided_and_says_what_it_needs(run):
    Path("old.json").write_text(run("tropico card_counter recent --games 1000 --json")[1])
    code, out, _ = run("tropico card_counter recent --baseline old.json --json")
    (verdict,) = json.loads(out)["gates"]
    assert (code, verdict["decided"], verdict["needs"]) == (1, False, "a longer saved baseline")
    assert verdict["games"] < 5000


@pytest.mark.parametrize("before_0_3", [False, True])
@pytest.mark.parametrize("named", ["", ",name=theirs"])
def test_an_opponents_loader_counts(run, named, before_0_3):
    Path("two_loaders.py").write_text(LOADER + LOADER.replace("load(", "other("))
    Path("a.pt").write_bytes(b"weights")
    words = "tropico recent a.pt,loader=two_loaders:{} --games 2"
    saved = json.loads(run(words.format("load" + named) + " --json")[1])
    if before_0_3:
        del saved["matches"][0]["forfeits"], saved["sources"][1]["options"]["loader"]
    Path("old.json").write_text(json.dumps(saved))
    assert "undecided" in run(words.format("load" + named) + " --baseline old.json")[1]
    assert "has other opponents" in run(words.format("other") + " --baseline old.json")[2]


@pytest.mark.parametrize("from_a_file", [False, True])
def test_an_opponent_that_nothing_identifies_must_be_named(from_a_file, tmp_path):
    def opponent(**name):
        if from_a_file:
            return Player(RELEASED, loader=lambda path: lambda _, masks: masks.argmax(1), **name)
        return Player(lambda _, masks: masks.argmax(1), **name)

    def compare(then, now):
        (tmp_path / "old.json").write_text(parlour.rank("olympics", ["random", then], 2).json())
        return parlour.match("olympics", ["random", now], 2, baseline=tmp_path / "old.json")

    with pytest.raises(ValueError, match=r"name it with parlour\.Player"):
        compare(opponent(), opponent())
    with pytest.raises(ValueError, match="has other opponents"):
        compare(opponent(name="a"), opponent(name="b"))
    assert compare(opponent(name="a"), opponent(name="a")).difference.mean == 0


def test_a_ranking_of_fewer_players_than_seats_serves_as_a_baseline(tmp_path):
    ranking = parlour.rank("olympics", ["proportional", "random"], 300, seats=3)
    (path := tmp_path / "old.json").write_text(ranking.json())
    result = parlour.match("olympics", ["proportional", "random", "random"], 3, baseline=path)
    assert result.baseline.score == ranking.matches[0].score
