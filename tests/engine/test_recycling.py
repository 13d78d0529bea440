import tracemalloc

import numpy as np
import pytest
import torch

import parlour
from parlour.engine import recycling


@pytest.fixture(autouse=True)
def every_array_is_large(monkeypatch):
    monkeypatch.setattr(recycling, "LARGE", 1)


def test_a_dropped_array_gives_its_memory_to_the_next():
    held, dropped = recycling.empty(5, 7), recycling.empty(5, 7)
    dropped[:] = 3
    del dropped
    bait = np.zeros(35, np.float32)  # Would take a block that had been freed.
    again = recycling.empty(5, 7)
    assert (again == 3).all()
    assert not np.shares_memory(again, held) and not np.shares_memory(again, bait)


@pytest.mark.parametrize("keep", [lambda a: a, lambda a: a[3][2:].T, torch.from_numpy, memoryview])
def test_any_view_of_an_observation_keeps_it_intact(keep):
    games = parlour.batch("olympics_env:Olympics-v0", 8, seed=0)
    kept = keep(games.reset().observation)
    before = np.asarray(kept).copy()
    for _ in range(10):
        turn = games.step(games.bot_actions("random"))
        turn.observation[:] = -1
    assert (np.asarray(kept) == before).all()


def test_no_spare_outlasts_the_arrays():
    tracemalloc.start()
    arrays = [recycling.empty(1000, 1000) for _ in range(3)]
    del arrays
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak > 12e6 and held < 1e5
