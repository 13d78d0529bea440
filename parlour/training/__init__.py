"""One trainer for every game and algorithm. Torch is imported only when a run starts."""

from collections.abc import Callable
from typing import Any, cast

from parlour.support import checks, extras
from parlour.training.result import Run


def train(
    id: str | None = None,
    *,
    callback: Callable[[dict[str, float]], object] | None = None,
    **keywords: Any,
) -> Run:
    """Train an agent, as `parlour train` does. Under `torchrun`, ranks but the first get None.

    Args:
        id: An id, or a game's name. A resumed run needs none.
        callback: It is given each row of metrics.csv as a dict, which has a `score` where one was
            measured. If it returns False, or raises, the run saves and stops.
        **keywords: The game's settings, and the command's flags: `opponent="self"`, `n_envs=256`.
            `algorithm` and `network` may be classes, and `opponent` any player, a list with one
            for each other seat, or a `Pool`. `settings` is a dict, for any that are named as a
            flag is.
    """
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function, not {checks.shown(callback)}")
    for module in "torch", "matplotlib":
        extras.need(module, "train")
    from parlour.training.run import run

    return cast(Run, run(keywords | {"id": id}, callback))
