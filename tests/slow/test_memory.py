"""Memory stays flat over a long run."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# Run in a process of its own. It prints its resident KiB after each tenth of the steps.
SCRIPT = """
import re, sys
from pathlib import Path
import gymnasium as gym, parlour

def first_legal(observations, masks):
    return masks.argmax(1)

id, steps, games = sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
if sys.argv[1] == "batch":
    env = parlour.batch(id, games, seed=0, on_illegal="random")
    env.reset()
else:
    env = gym.make_vec(id, games, on_illegal="random")
    env.reset(seed=0)
for tenth in range(10):
    if sys.argv[1] == "league":
        env.set_opponent(parlour.Pool(["random", first_legal], [3, 1]))
    for step in range(steps // games // 10):
        if step % 10 == 0:
            actions = env.bot_actions("random")
        env.step(actions)
    print(re.search(r"VmRSS:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("interface", "id", "steps", "games"),
    [
        ("vector", "olympics_env:Olympics-v0", 100_000_000, 1000),
        ("batch", "tropico_env:TropicoNotebook-v0", 100_000_000, 1000),
        ("league", "olympics_env:Olympics-v0", 1_000_000, 20),
    ],
)
def test_memory_stays_flat(interface, id, steps, games):
    def resident(steps):
        command = [sys.executable, "-c", SCRIPT, interface, id, str(steps), str(games)]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], timeout=1800)
        return list(map(int, output.split()))

    resident(100 * games)  # Fills the cache: a leak could hide in memory that the compiler freed.
    sizes = resident(steps)
    print(sizes)
    assert len(sizes) == 10 and max(sizes) - sizes[0] < 1024
