import pytest

from tropico_env.memory import MEMORIES


@pytest.fixture(autouse=True)
def forget_new_memories():
    known = dict(MEMORIES)
    yield
    MEMORIES.clear()
    MEMORIES.update(known)
