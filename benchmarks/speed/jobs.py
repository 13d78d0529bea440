"""How much sooner a match ends with two jobs. Run it as `python -m benchmarks.speed.jobs`."""

import subprocess
import sys
import time

from benchmarks.speed.race import spread

MATCH = "match", "OlympicsThree-v0", "champion", "planner", "planner", "--json"
SECONDS = 30  # About how long the match takes with one job.
TRIAL_GAMES = 20_000


def two_jobs(rounds: int = 3) -> dict[str, float]:
    """How many times as fast the whole command is with two jobs, its start-up included."""
    _timed(games=3, jobs=1)  # This compiles the game, if the cache lacks it.
    start_up, _ = _timed(games=3, jobs=1)
    trial, _ = _timed(TRIAL_GAMES, jobs=1)
    games = round(TRIAL_GAMES * (SECONDS - start_up) / (trial - start_up))
    ratios = []
    for _ in range(rounds):
        alone, wanted = _timed(games, jobs=1)
        shared, printed = _timed(games, jobs=2)
        if printed != wanted:
            raise AssertionError("two jobs gave other figures than one")
        ratios.append(alone / shared)
    return spread(ratios) | {"games": games}


def _timed(games: int, jobs: int) -> tuple[float, bytes]:
    """The seconds that the command took, and what it printed."""
    command = sys.executable, "-m", "parlour", *MATCH, f"--games={games}", f"--jobs={jobs}"
    start = time.perf_counter()
    printed = subprocess.check_output(command)
    return time.perf_counter() - start, printed


if __name__ == "__main__":
    print(two_jobs())
