"""The interface of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from parlour.agents import Agent
from parlour.engine import Game, Settings

if TYPE_CHECKING:  # They need torch, and `import parlour` must not.
    from parlour.agents.networks import Blueprint
    from parlour.training.task import Task

STEPS = 1_000_000  # For a learner that does not say.


class Learner(ABC):
    """An algorithm, which `parlour train --algorithm module:Class` runs.

    The run calls `iterate` until it has played `--steps`. It logs the metrics, scores the agent,
    saves the state and resumes from it.

    A subclass has its own dataclass named `Options`. Each field becomes a flag and a keyword, and
    is kept in run.json. A field named `steps` or `width` gives the default of the run's own flag.

    Args:
        task: The `Task`, which makes its games and its networks.
        options: An instance of its `Options`.
    """

    @dataclass(frozen=True)
    class Options:
        """A learner has none of its own, unless it says so."""

    def __init__(self, task: "Task", options: Any) -> None:
        self.task = task
        self.options = options

    @classmethod
    def defaults(cls, game: Game, settings: Settings, network: "Blueprint") -> Mapping[str, Any]:
        """Return any defaults that depend on the `game`, its `settings` or the `network`.

        They may be for the fields of `Options`, and for `steps`, `width` and `opponent`. The
        network has its `name`, and `build(settings)` makes one.
        """
        return {}

    @abstractmethod
    def iterate(self, progress: float) -> Mapping[str, Any]:
        """Play and learn once. `progress` is the share of the run that is done, from 0 to 1.

        Return a number for each metric, with the `steps` that this call played.
        """

    @abstractmethod
    def state_dict(self) -> Mapping[str, Any]:
        """Return all that it needs to go on: its networks, its optimisers, its replay buffer.

        That may be tensors, arrays, numbers, strings and None, in dicts, lists and tuples.
        """

    @abstractmethod
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a `state` that `state_dict` returned. Its tensors are now on the CPU."""

    @abstractmethod
    def agent(self) -> Agent:
        """Return the agent to score and to save, from `task.policy_agent` or `task.q_agent`."""
