from pathlib import Path

import pytest

from parlour.training import curves


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(curves, "draw", lambda *_: None)
