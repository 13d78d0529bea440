"""What `hint` says in `parlour play`."""

import numpy as np

from olympics_env.reviewing import judges
from olympics_env.settings import Settings
from olympics_env.state import STATE
from parlour.kit import State


def hint(settings: Settings, state: State) -> str:
    """The default judge's move and values, or nothing if these settings have no judge."""
    try:
        judge = judges.find(settings)
    except ValueError:
        return ""
    values = judges.ranked(settings, judge.values(np.array([state], STATE))[0])
    typed = {move.removeprefix("slot "): value for move, value in values.items()}
    listed = ", ".join(f"{move} ({value:.1%})" for move, value in typed.items())
    return f"{judge.name} would play {next(iter(typed))}.\nYour chance to win: {listed}."
