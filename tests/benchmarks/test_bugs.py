"""The bugs that are planted in copies of examples/dqn.py."""

import pytest

from benchmarks import bugs


@pytest.mark.parametrize("copy", bugs.EDITS)
def test_each_edit_still_fits_the_example(copy):
    text = bugs.edited(copy)
    compile(text, copy, "exec")
    assert (text == bugs.edited(bugs.CORRECT)) == (copy == bugs.CORRECT)


@pytest.mark.slow
@pytest.mark.parametrize("copy", bugs.EDITS)
def test_a_review_tells_each_bug_from_the_correct_copy(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found = bugs.trial(copy, seed=100, steps=50_000, games=20)
    assert bool(found["alarms"]) == (copy != bugs.CORRECT), found
