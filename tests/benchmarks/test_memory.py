import pytest

from benchmarks import memory


@pytest.mark.parametrize("change", [{"games": 64}, {"rate": 0.01}])
def test_runs_off_the_protocol_are_not_published(change, monkeypatch):
    monkeypatch.setattr(memory, "benchmark", lambda *_, **__: pytest.fail("it began to train"))
    with pytest.raises(ValueError, match="leave out --games and --rate"):
        memory.run(memory.Options(publish=True, **change))
