"""Matches, gates and reviews in several processes give what one process gives."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import numpy as np
import pytest

import olympics_env
import parlour
from olympics_env.game import GAME
from parlour import registry
from parlour.cli import main
from parlour.evaluation import matches
from parlour.evaluation.arena import Arena
from parlour.support.workers import Workers
from tropico_env.memory import memory_report

ROOT = Path(__file__).parents[2]
LIKING = np.arange(10)
OWN_GENERATOR = np.random.default_rng(0)
SCRIPT = """
import os, pathlib, time
import parlour

def waiting(observations, masks):
    if len(masks) > 400:  # The match has begun.
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(100)
    return masks.argmax(1)

parlour.match("olympics", [waiting, "random"], jobs=2)  # With no guard, as a short script has it.
"""


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as started:
        yield started


def play(players, games, workers=None, id="olympics", **keywords):
    """`parlour.match`, on workers that have already started."""
    game, settings = matches.configure_for(id, players, {}, ())
    return matches.play(Arena(game, settings, None, workers=workers, **keywords), players, games)


class Counting:
    """A player with a memory."""

    def __init__(self):
        self.moves = np.zeros(20_000, int)

    def act(self, observations, masks, ids, starts):
        self.moves[ids] = np.where(starts, 0, self.moves[ids] + 1)
        return (masks * (1 + (np.arange(10) + self.moves[ids, None]) % 10)).argmax(1)


def test_functions_and_memories_play_the_same_games_and_the_same_batches(workers):
    def by_batch(observations, masks):  # As rounding can make a network's move depend on its batch.
        return (masks * (1 + (np.arange(10) + len(masks)) % 10)).argmax(1)

    players = [by_batch, Counting(), "proportional"]
    assert play(players, 3500, workers) == play(players, 3500)


def test_a_match_of_the_usual_length_has_batches_for_many_jobs():
    batches = []
    parlour.gate("olympics", ["proportional", "random"], at_least=0, progress=batches.append)
    assert batches == [1024] * 9 + [784]


def test_the_work_is_shared_and_comes_back_in_order(workers):
    def slowly(number):
        print("What a player prints does no harm.")
        time.sleep(0.02 * (number % 3))
        return number, os.getpid()

    numbers, processes = zip(*workers.map(slowly, range(12)), strict=True)
    assert numbers == tuple(range(12))
    assert len(set(processes) - {os.getpid()}) == 2


def test_no_two_batches_repeat_a_stream(workers):
    closed_over, old_style = random.Random(0), np.random.RandomState(0)

    def draw(number):
        generators = OWN_GENERATOR, closed_over, old_style, random, np.random
        return [generator.random() for generator in generators]

    draws = list(workers.map(draw, range(8)))
    assert len({value for row in draws for value in row}) == 8 * 5


def test_a_player_that_draws_from_the_global_generators_plays_alike_in_any_job(workers):
    def drawing(observations, masks):
        return (masks * (1 + np.random.random(masks.shape) + random.random())).argmax(1)

    assert play([drawing, "random"], 3000, workers) == play([drawing, "random"], 3000)


def test_an_error_waits_for_its_turn_and_a_warning_is_given_once(workers):
    results = workers.map(lambda number: 1 / number, [1, 0])
    assert next(results) == 1
    results.close()
    with pytest.raises(parlour.PlayerError, match="raised ZeroDivisionError"):
        play([lambda observations, masks: 1 / 0, "random"], 10, workers)
    with pytest.warns(parlour.ForfeitWarning) as warned:
        play([lambda _, masks: masks.argmin(1), "random"], 5000, workers, on_illegal="forfeit")
    assert len(warned) == 1


def by_liking(observations, masks):
    return (masks * (1 + LIKING)).argmax(1)


def test_a_function_whose_module_was_changed_after_its_import_is_refused(workers, monkeypatch):
    assert play([by_liking, "random"], 10, workers) == play([by_liking, "random"], 10)
    monkeypatch.setitem(globals(), "LIKING", LIKING[::-1])
    with pytest.raises(ValueError, match="by_liking plays differently in another process"):
        play([by_liking, "random"], 10, workers)


def test_what_cannot_go_to_another_process_is_refused(monkeypatch):
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"copied to other processes.*cannot pickle"):
        parlour.match("olympics", [lambda observations, masks: lock, "random"], jobs=2)
    monkeypatch.setitem(vars(GAME), "address", "__main__:GAME")
    with pytest.raises(ValueError, match="move the game to a module"):
        Arena(GAME, GAME.settings(), None, workers=Workers(2))


@pytest.mark.slow
def test_torchs_generators_do_not_repeat_either(workers):
    import torch

    model = types.SimpleNamespace(generator=torch.Generator().manual_seed(0))

    def draw(number):
        return [torch.rand(1, generator=each).item() for each in (model.generator, None)]

    assert len({value for row in workers.map(draw, range(6)) for value in row}) == 6 * 2


@pytest.mark.slow
def test_a_worker_that_dies_is_an_error():
    with Workers(2) as dying, pytest.raises(ChildProcessError, match="died"):
        list(dying.map(os._exit, [1]))


@pytest.mark.slow
def test_a_gate_stops_at_the_same_game_and_records_the_same(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("in_this_folder.py").write_text("def lowest(_, masks):\n    return masks.argmax(1)\n")
    words = "match olympics random in_this_folder:lowest --baseline in_this_folder:lowest "
    words += "-s slots=3 --at-least 0.1 --games 3000 --json"
    printed = []
    for jobs in "1", "3":
        main([*words.split(), "--jobs", jobs, "--record", jobs])
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert [gate["games"] < 3000 for gate in json.loads(printed[0])["gates"]] == [False, True]
    assert Path("1").read_bytes() == Path("3").read_bytes()


@pytest.mark.slow
def test_a_ranking_of_searches_is_the_same():
    class Searcher:
        def search(self, request):
            return request.simulate(1).bot_actions("random")

    players = ["search,budget=2", Searcher(), "random"]
    one, two = (parlour.rank("olympics", players, 130, slots=3, jobs=jobs) for jobs in (1, 2))
    assert one.json() == two.json()


@pytest.mark.slow
def test_a_trained_agent_with_a_memory_plays_the_same(workers):
    run = ROOT / "tests" / "data" / "release-0.3.0" / "trained" / "memory"
    options = json.loads((run / "run.json").read_text())["options"]
    game, settings = registry.configure_id(options["id"], options["settings"])
    players = [parlour.Player(run, sample=True), *["random"] * (settings.players - 1)]
    arenas = (Arena(game, settings, None, workers=each) for each in (None, workers))
    one, two = (matches.play(arena, players, 1100) for arena in arenas)
    assert one == two


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"cards": 7, "slots": 2}], ids=["champion", "solver"])
def test_a_review_is_the_same(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    keywords = {"opponent": "proportional", **settings}
    one, two = (olympics_env.review("random", 300, jobs=jobs, **keywords) for jobs in (1, 2))
    assert one == two


@pytest.mark.slow
def test_tropicos_reviews_are_the_same(capsys):
    for jobs in "1", "2":
        assert main(["review", "TropicoTrack-v0", "recent", "--games=300", "--jobs", jobs]) == 0
    printed = capsys.readouterr().out
    assert printed == 2 * printed[: len(printed) // 2]
    assert memory_report("recent", games=50) == memory_report("recent", games=50, jobs=2)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_after_a_signal(number, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        try:
            while len(list(tmp_path.glob("*.pid"))) < 2 and parent.poll() is None:
                time.sleep(0.05)
            parent.send_signal(number)
            parent.communicate(timeout=30)  # It ends once no process has that pipe open.
        except subprocess.TimeoutExpired:
            for file in tmp_path.glob("*.pid"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(file.stem), signal.SIGKILL)
            raise
    assert len(list(tmp_path.glob("*.pid"))) == 2
