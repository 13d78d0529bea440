import dataclasses
import json
import sys

import pytest

import parlour
from parlour import Player
from parlour.cli import main
from parlour.cli import match as command
from parlour.support import seeds

POLICIES = """
import sys

def lowest(observations, masks):
    print("thinking")
    return masks.argmax(1)

def stubborn(observations, masks):
    return [0] * len(masks)

def broken(observations, masks):
    raise KeyError("oops")

def leaving(observations, masks):
    sys.exit(0)

def interrupted(observations, masks):
    raise KeyboardInterrupt

def load(path):
    return lowest

class Agent:
    pass
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `parlour match` in a folder that holds `mine.py`, and gives (code, output, errors)."""
    (tmp_path / "mine.py").write_text(POLICIES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(words, *more):
        try:
            code = main(["match", *words.split(), *more])
        except SystemExit as leaving:
            code = leaving.code
        return code, *capsys.readouterr()

    yield run
    sys.modules.pop("mine", None)


def as_json(result):
    return json.loads(json.dumps(dataclasses.asdict(result)))


def played(outcome):
    code, out, err = outcome
    assert code == 0, err
    return json.loads(out)["matches"]


def test_the_table_has_the_figures_of_the_function(run):
    code, out, err = run("olympics proportional --games 99 random --seed 4 -s slots=3")
    result = parlour.match("olympics", ["proportional", "random"], 100, seed=4, slots=3)
    assert (code, err) == (0, "")
    assert out.startswith("olympics slots=3: 100 games on 50 deals, seed 4\n")
    table, last_line = str(result).split("\n\n")
    assert (table in out, last_line) == (True, "100 games, seed 4, scored by win rate")
    assert f"{result.win_rate[0].low:.2%} to {result.win_rate[0].high:.2%}" in out


def test_json_has_the_figures_of_the_function(run):
    (found,) = played(
        run(
            "tropico recent,notebook=5,name=a random mine:lowest --games 30 --json -s players=3 "
            '-s deck={"animal":2} -s cards_to_win=none -s show_guesses=False -s picks=random'
        )
    )
    lowest = Player(sys.modules["mine"].lowest, name="mine:lowest")
    players = [Player("recent", notebook=5, name="a"), "random", lowest]
    settings = {"cards_to_win": None, "show_guesses": False, "picks": "random"}
    assert found == as_json(parlour.match("tropico", players, 30, deck={"animal": 2}, **settings))


@pytest.mark.parametrize(
    ("seats", "seatings"),
    [
        (1, "a b c d"),
        (2, "ab ac ad bc bd cd"),
        (3, "abb acc add baa bcc bdd caa cbb cdd daa dbb dcc"),
    ],
)
def test_more_players_than_seats_make_a_cross_table(run, seats, seatings):
    players = " ".join(f"recent,notebook={k},name={name}" for k, name in enumerate("abcd"))
    words = f"tropico {players} --games 60 -s players={seats}"
    matches = played(run(words, "--json"))
    assert ["".join(match["players"]) for match in matches] == seatings.split()
    lines = run(words)[1].splitlines()
    order = [line.split()[1] for line in lines[3:7]]
    assert order[:2] == ["d", "c"]
    rows = dict(zip(order, lines[-7:-3], strict=True))
    for match in matches:
        for k, name in enumerate(match["players"][: 2 if seats == 2 else 1]):
            score = (match["win_rate"] or match["mean_return"])[k]["mean"]
            assert (f"{100 * score:.1f}" if seats > 1 else f"{score:+.3f}") in rows[name]


@pytest.mark.parametrize("words", ["tropico card_counter recent", "TropicoRecall-v0 recent"])
def test_at_least_is_about_the_lower_bound(run, words):
    (found,) = played(run(f"{words} --games 200 --json"))
    low = (found["win_rate"] or found["mean_return"])[0]["low"]
    code, out, _ = run(f"{words} --games 200 --at-least {low}")
    assert (code, "passed" in out) == (0, True)
    code, out, _ = run(f"{words} --games 200 --at-least {low + 1e-9}")
    assert (code, "FAILED" in out) == (1, True)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("tropico card_counter recent --baseline random", 0),
        ("tropico recent recent --baseline recent --games 2000", 0),
        ("tropico recent recent --baseline card_counter", 1),
        ("tropico recent recent --baseline card_counter --games 4", 1),  # Too few to tell.
        ("tropico recent recent --baseline random --at-least 0.6", 1),
        ("TropicoRecall-v0 random --baseline recent", 1),
        ("TropicoRecall-v0 random --at-least -1.5", 0),
        ("tropico card_counter random recent --at-least 0.55", 0),
        ("tropico recent random card_counter --at-least 0.55", 1),
    ],
)
def test_gates(run, words, code):
    outcome, out, _ = run(f"--games 600 --json {words}")
    assert (outcome, json.loads(out)["passed"]) == (code, code == 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("chess random random", "id must be one of"),
        ("olympics random", "name 2 players, not 1"),
        ("olympics mine:broken random randm", "must be one of 'random'"),
        ("olympics random random --baseline=", "must be one of 'random'"),
        ("olympics random random -s slot=3", "did you mean 'slots'"),
        ("olympics random random -s slots", "NAME=VALUE"),
        ("olympics random random -s slots=3 -s slots=4", "given twice"),
        ("olympics random random -s advanced=yes", "True or False"),
        ("olympics random random --games 0", "games must be"),
        ("olympics random random --games 1e400", "games must be an integer from 1 to 1000000000"),
        ("olympics random random --games many", "'many' is not a finite number"),
        ("olympics random random --seed -1", "seed must be"),
        ("olympics random random --at-least 53", "from 0 to 1"),
        ("TropicoRecall-v0 random --at-least nan", "finite"),
        ("olympics random,sample random", "cannot sample"),
        ("olympics random,notebook=3 random", "unknown option"),
        ("olympics random,player=3 random", "unknown option"),
        ("olympics absent.zip random", "'absent.zip': it is not a bot's name, an existing file"),
        ("olympics mine.py:lowest random", "module:function"),
        ("olympics mine.py random", "not a file that an SB3 model's save"),
        ("olympics absent:policy random", "No module named 'absent'"),
        ("olympics mine:absent random", "no attribute 'absent'"),
        ("olympics mine:Agent random", "a function or an instance"),
        ("olympics mine:broken random", "mine:broken raised KeyError: 'oops'"),
        ("olympics mine:stubborn random", "is illegal"),
        ("olympics mine:leaving random", "SystemExit"),
        ("olympics random random --record mine.py", "--overwrite"),
        ("olympics random random --record absent/games", "absent/games: No such file"),
    ],
)
def test_an_error_has_its_own_code_and_names_the_cause(run, words, message, tmp_path):
    code, out, err = run(f"--games 4 --at-least 0 --record games {words}")
    assert (code, out) == (2, "")
    assert message in err
    assert "Traceback" not in err
    assert not (tmp_path / "games").exists()
    assert (tmp_path / "mine.py").read_text() == POLICIES


def test_methods_play_one_opponent_in_a_game_of_two(run):
    assert "name one opponent, not 2" in run("olympics random random --method a random")[2]


def test_an_interruption_and_a_traceback(run):
    assert run("olympics mine:interrupted random")[0] == 130
    assert 'raise KeyError("oops")' in run("olympics mine:broken random --traceback")[2]


def test_every_match_of_a_cross_table_is_recorded(run):
    assert run("tropico random recent card_counter --games 4 --record games")[0] == 0
    assert len(list(parlour.read_records("games"))) == 12
    assert run("olympics random random --games 4 --record games --overwrite")[0] == 0
    assert [record.game for record in parlour.read_records("games")] == ["olympics"] * 4


@pytest.mark.parametrize("more", ["--on-illegal forfeit", "--on-illegal forfeit random", ""])
def test_names_stay_text(run, more):
    player = "mine:stubborn,name=猫 {0} %s\x1b[2J\nFAILED"
    _, out, err = run("--games 4 --at-least 0 olympics", player, "random", *more.split())
    assert r"猫 {0} %s\x1b[2J\nFAILED" in err  # The warning, or the error.
    assert (r"猫 {0} %s\x1b[2J\nFAILED" in out) == bool(more)
    assert "\x1b" not in out + err


def test_a_progress_bar_shows_in_a_terminal_only(run, monkeypatch):
    monkeypatch.setattr(command, "PATIENCE", 1e-9)
    assert run("olympics proportional random")[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    err = run("olympics proportional random --games 400k")[2]
    assert "/400k" in err
    assert not err.split("\r")[-2].strip()


@pytest.mark.parametrize("algorithm", ["MaskablePPO", "RecurrentPPO", "PPO", "DQN"])
def test_a_saved_model_plays_as_the_live_one(run, algorithm):
    import sb3_contrib
    import stable_baselines3

    kind = getattr(sb3_contrib, algorithm, None) or getattr(stable_baselines3, algorithm)
    recurrent = algorithm == "RecurrentPPO"
    model = kind(
        "MlpLstmPolicy" if recurrent else "MlpPolicy",
        parlour.sb3_vec_env("olympics", 1, slots=3),
        policy_kwargs={"net_arch": [8]} | ({"lstm_hidden_size": 8} if recurrent else {}),
        seed=0,
        **({"buffer_size": 10} if algorithm == "DQN" else {}),
    )
    path, found = "my agent,v=1.zip", []
    model.save(path)
    for sample in [False] if algorithm == "DQN" else [False, True]:
        text = path + ",sample" * sample
        found += played(run("--games 60 --json -s slots=3 olympics", text, "random"))
        live = [Player(model, sample=sample, name=text), "random"]
        assert found[-1] == as_json(parlour.match("olympics", live, 60, slots=3))
    assert len({str(match["mean_return"]) for match in found}) == len(found)
    code, _, err = run("olympics", path, "random")
    assert (code, "was trained for slots=3, not slots=8" in err) == (2, True)


def test_the_table_says_what_each_player_perceives(run):
    _, output, _ = run("tropico mine:lowest recent random,notebook=5 --games 2")
    assert "notebook: mine:lowest has None, recent has 3, random,notebook=5 has 5" in output


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("mine.py", "mine:lowest random"),
        ("a.pt", "a.pt,loader=mine:load random"),
        ("a.pt", "random a.pt,loader=mine:load"),
        ("mine.py", "random a.pt,loader=mine:load"),
        ("link", "random random --baseline a.pt,loader=mine:load"),
        ("a.pt", "random --method m a.pt,loader=mine:load"),
        ("old.json", "random random --baseline old.json"),
    ],
)
def test_a_record_never_replaces_an_input(run, file, words, tmp_path):
    (tmp_path / "a.pt").write_text("weights")
    (tmp_path / "link").symlink_to("a.pt")
    (tmp_path / "old.json").write_text(run("olympics random random --games 2 --json")[1])
    before = (tmp_path / file).read_bytes()
    code, _, err = run(f"--games 2 --record {file} --overwrite olympics {words}")
    assert (code, (tmp_path / file).read_bytes()) == (2, before)
    assert f"{file} is one of this run's own inputs" in err


@pytest.mark.parametrize(
    ("words", "seed"),
    [
        ("", seeds.EVALUATION),
        ("--at-least 0", seeds.EVALUATION),
        ("--method a random", seeds.EVALUATION),
        ("--record games", seeds.RECORDING),
        ("--record games --at-least 0", seeds.RECORDED_GATE),
        ("--record games --seed 0", 0),
    ],
)
def test_each_purpose_has_its_own_default_seed_which_is_printed(run, words, seed):
    assert f", seed {seed}\n" in run(f"TropicoBlind-v0 --games 2 {words} recent")[1]


@pytest.mark.parametrize("form", ["", "--markdown"])
def test_illegal_moves_are_counted_in_every_format(run, form):
    words = f"olympics random mine:stubborn,name=x --games 20 {form} --on-illegal"
    assert "forfeits: random has 0, x has 20" in run(f"{words} forfeit")[1]
    assert "forfeits: x has 20, proportional has 0" in run(f"{words} forfeit proportional")[1]
    assert "replaced moves: random has 0, x has " in run(f"{words} random")[1]
    assert "No player forfeited" in run(f"olympics random random {form} --on-illegal random")[1]
