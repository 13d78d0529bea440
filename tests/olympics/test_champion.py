"""The bot `champion`, the positions that it looks at, and files of weights."""

import dataclasses
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import parlour
from olympics_env.bots import champion
from olympics_env.selfplay import features
from olympics_env.settings import Settings
from parlour.agents import agent_file, archive

ID = "Olympics-v0"
WEIGHTS = champion.file(Settings())
# By players and rule: a win rate that is well above a fair share.
TABLES = {(2, False): 0.52, (3, False): 0.34, (4, False): 0.27}
TABLES |= {(2, True): 0.52, (3, True): 0.45, (4, True): 0.3}


def load(file=WEIGHTS):
    return parlour.load_agent(file, ID)


def match(table, rival, games, **options):
    players, advanced = table
    seats = ["champion", *[rival] * (players - 1)]
    return parlour.match(ID, seats, games, seed=1, advanced=advanced, **options)


@pytest.mark.parametrize(("table", "least"), TABLES.items(), ids=str)
def test_it_beats_the_rulebooks_advice(table, least):
    assert match(table, "proportional", 6000 if table[0] == 2 else 1800).score.low > least
    assert champion.file(Settings(table[0], advanced=table[1])).stat().st_size < 200_000


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_it_finishes_its_row_against_dead_ones_as_planner_does(table):
    # With two players, the network alone wins 94%. The ladder has the figures with their intervals.
    assert match(table, "random", 600, baseline="planner").difference.mean > -0.02


def test_an_afterstate_agent_plays_by_its_network_alone(tmp_path):
    plain = dataclasses.replace(agent_file.read(WEIGHTS), kind="afterstate")
    agent_file.write(tmp_path / "agent.npz", plain)
    own = load(tmp_path / "agent.npz")
    assert parlour.match(ID, [own, "random"], games=1000, seed=1).draw_rate[0].mean > 0.03


def test_the_command_knows_a_file_of_weights_by_its_content(tmp_path):
    (tmp_path / "copy").write_bytes(WEIGHTS.read_bytes())
    assert parlour.match(ID, [str(tmp_path / "copy"), "champion"], 20).win_rate[0].mean == 0.5


def test_it_plays_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None; import olympics_env, parlour; "
        "print(parlour.match('Olympics-v0', ['champion', 'random'], games=20).win_rate[0].mean)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", code])) > 0.8


def test_its_moves_depend_on_neither_hidden_cards_nor_the_view_nor_the_batch():
    games, agent = parlour.batch(ID, 300, seed=3), load("champion")
    twins = parlour.batch(ID, 300, seed=3, view="history")
    turn, moved = twins.reset(), 0
    games.reset()
    for step in range(60):
        actions = games.bot_actions("champion")
        assert (actions == agent.act(turn.observation, turn.mask)).all()
        others = games.select(np.arange(step, 300, 3))
        others.redeal(step)
        moved += (others.hidden_state() != games.hidden_state()[step::3]).any(1).sum()
        assert (others.bot_actions("champion") == actions[step::3]).all()
        games.step(actions)
        turn = twins.step(actions)
    assert moved > 4000


@pytest.mark.parametrize(
    ("name", "trained", "given"),
    [("players", 2, 3), ("cards", 39, 40), ("slots", 8, 7), ("advanced", False, True)],
)
def test_other_settings_are_refused(name, trained, given):
    message = f"trained for {name}={trained}, not {name}={given}"
    if name in ("cards", "slots"):  # The other tables have champions of their own.
        with pytest.raises(parlour.PlayerError, match=f"'champion' was .* not .*{name}={given}"):
            gym.make(ID, opponent="champion", **{name: given})
    with pytest.raises(parlour.PlayerError, match=message):
        gym.make(ID, opponent=load(), **{name: given})


def test_transfer_lets_an_agent_play_the_other_rule():
    players = [f"{WEIGHTS},transfer", "random"]
    assert parlour.match("OlympicsAdvanced-v0", players, 100).score.low > 0.6


def test_a_loaded_agent_is_a_player_that_pickles():
    agent = pickle.loads(pickle.dumps(load(str(WEIGHTS))))
    result = parlour.match(ID, [agent, "champion"], games=100)
    assert result.win_rate[0].mean == result.win_rate[1].mean > 0.45


@pytest.mark.parametrize(
    "game", [{}, {"players": 4, "advanced": True}, {"players": 6, "slots": 16, "cards": 127}]
)
def test_positions_have_the_runs_that_the_move_really_leaves(game):
    settings = Settings(**game)
    games = parlour.batch(ID, 8, seed=0, view="history", **game)
    turn, wins = games.reset(), 0
    for _ in range(80 * settings.players):
        which, actions = np.nonzero(turn.mask)
        found = features.after_moves(settings, turn.observation, turn.mask)
        after = games.select(which, autoreset=False).step(actions)
        mover = turn.seat[which]
        assert (found.won == after.won[range(len(which)), mover]).all()
        down = 1 - games.layout.split(after.observation)["face_up"]
        rows = (np.arange(settings.players) + (mover - after.seat)[:, None]) % settings.players
        down = np.take_along_axis(down, rows[..., None], 1).reshape(-1, settings.slots)
        owners, edges = np.nonzero(np.diff(down, prepend=0, append=0))
        assert (found.owners == owners[::2]).all()
        assert (found.runs[:, 0] * 2 == edges[1::2] - edges[::2]).all()
        assert np.isfinite(found.runs).all() and np.isfinite(found.tables).all()
        wins += found.won.sum()
        turn = games.step(games.bot_actions("proportional"))
    assert wins


def test_observations_of_another_view_are_refused():
    turn = parlour.batch(ID, 2).reset()
    with pytest.raises(ValueError, match="perceives view='history'"):
        load().act(turn.observation, turn.mask)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_with_a_pickle_runs_no_code(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.savez(tmp_path / "a.npz", **np.load(WEIGHTS), extra=trap)
    (tmp_path / "b.npz").write_bytes(pickle.dumps(trap))
    for name in "a.npz", "b.npz":
        with pytest.raises(ValueError, match="cannot read weights"):
            agent_file.read(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("changes", "weights", "message"),
    [
        ({"kind": "oracle"}, {}, "its kind is 'oracle'"),
        ({"settings": {"players": 9}}, {}, "players must be"),
        ({"settings": {"players": 3}}, {}, "table.0.weight must be"),
        ({"details": {"width": "wide"}}, {}, "width must be"),
        ({"details": {}}, {}, "lack 'width'"),
        ({}, {"table.4.bias": np.full(3, np.nan)}, "table.4.bias must be finite"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, changes, weights, message):
    stored = agent_file.read(WEIGHTS)
    wrong = dataclasses.replace(stored, weights=stored.weights | weights, **changes)
    agent_file.write(tmp_path / "w.npz", wrong)
    with pytest.raises(ValueError, match=rf"w\.npz.*{message}"):
        load(tmp_path / "w.npz")


def test_a_file_from_a_newer_release_says_so(tmp_path):
    archive.write(tmp_path / "w.npz", {"format": 3}, {})
    with pytest.raises(ValueError, match="a newer Parlour wrote it, in format 3"):
        load(tmp_path / "w.npz")


def test_a_cut_or_foreign_or_huge_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "w.npz"
    for size in 0, 10, 30_000, -1:
        path.write_bytes(WEIGHTS.read_bytes()[:size])
        with pytest.raises(ValueError, match="cannot read weights"):
            agent_file.read(path)
    np.savez(path, other=np.zeros(3))
    with pytest.raises(ValueError, match="it lacks"):
        agent_file.read(path)
    monkeypatch.setattr(archive, "MAX_BYTES", 1 << 20)
    np.savez_compressed(path, other=np.zeros(1 << 18))
    with pytest.raises(ValueError, match="more than 1 MiB"):
        agent_file.read(path)


def test_a_write_that_is_cut_short_leaves_the_old_file(tmp_path):
    class Interrupts:
        def __array__(self, *args, **keywords):
            raise KeyboardInterrupt

    load().save(tmp_path / "w.npz")
    with pytest.raises(KeyboardInterrupt):
        archive.write(tmp_path / "w.npz", {}, {"x": Interrupts()})
    assert agent_file.read(tmp_path / "w.npz").kind == "champion"
