"""One trainer for every game. Torch is imported only when a run starts or an agent is loaded."""

from typing import Any, cast

from parlour.support import extras, options
from parlour.training.config import Config
from parlour.training.result import Run


def train(id: str | None = None, **keywords: Any) -> Run:
    """Train an agent, as `parlour train` does. Under `torchrun`, ranks but the first get None.

    Args:
        id: An id, or a game's name. A resumed run needs none.
        **keywords: The game's settings, and the command's flags: `opponent="self"`, `n_envs=256`.
            `network` may be a class, and `opponent` any player, a list with one for each other
            seat, or a `Pool`. `settings` is a dict, for any that are named as a flag is.
    """
    for module in "torch", "matplotlib", *(["tensorboard"] if keywords.get("tensorboard") else []):
        extras.need(module, "train")
    given = options.take(Config, keywords)
    given |= {"id": id, "settings": {**given.get("settings", {}), **keywords}}
    from parlour.training.run import run  # It imports torch.

    return cast(Run, run({name: value for name, value in given.items() if value is not None}))
