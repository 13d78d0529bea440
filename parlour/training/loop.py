"""One seed's learning: it iterates, logs, scores and saves, for any learner."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
from tqdm import tqdm

from parlour.agents import agent_file, trees
from parlour.agents.agent_file import AgentFile, Checkpoint
from parlour.players.folders import AGENT
from parlour.support import DivergedError, checks, jobs, seeds
from parlour.support.generators import seed_everything
from parlour.training import curves, metrics, soundness
from parlour.training.episodes import Episodes
from parlour.training.experiment import Experiment
from parlour.training.folder import CHECKPOINT, Folder
from parlour.training.metrics import Row
from parlour.training.ranks import Ranks
from parlour.training.readings import Reading, reading_of
from parlour.training.task import Ledger, Task

CURVE_POINTS = 20  # Each is also a checkpoint...
SAVE_EVERY = 60  # ...and so many seconds are the most between two.

Callback = Callable[[Row], object]


@dataclass
class Progress:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0  # By the clock.
    cpu_seconds: float = 0.0  # Of all ranks, without the evaluations.
    curve: list[list[int | float]] = field(default_factory=list)
    start: Reading | None = None  # Of the agent before it learned, for the diagnosis.


@dataclass(frozen=True)
class Report:
    """What one rank did in one iteration."""

    steps: int
    metrics: Row
    episodes: Episodes
    cpu_seconds: float
    is_signalled: bool


class Loop:
    """A learner with its folder. Every rank has one, and only the first touches the folder."""

    def __init__(
        self, experiment: Experiment, folder: Folder, ranks: Ranks, callback: Callback | None
    ) -> None:
        self._experiment = experiment
        self._folder = folder
        self._ranks = ranks
        self._callback = callback
        self._ledger = Ledger()
        measure, tensorboard = experiment.scoring.measure, experiment.config.tensorboard
        self._log = metrics.Log(folder.path, measure, tensorboard)

        stored = ranks.from_first(self._last_save)
        checkpoint = stored.checkpoint if stored else None
        self.progress = msgspec.convert(checkpoint.progress if checkpoint else {}, Progress)
        self._task = Task(experiment, ranks, self.progress.iteration + 1, self._ledger)
        seed_everything(experiment.config.seed)
        self.learner = experiment.learner(self._task, experiment.options)
        if stored and checkpoint:
            self.learner.load_state_dict(trees.unpacked(checkpoint.state, checkpoint.arrays))
            soundness.check_restored(self.learner, stored)
        # A buffer that is not yet filled may hold NaN from the start.
        self._unfilled = soundness.with_nan(trees.packed(self.learner.state_dict())[1])
        self._networks = soundness.networks_of(self.learner)
        for network in self._networks:
            ranks.copy_from_first([*network.parameters(), *network.buffers()])
        if ranks.is_first and not checkpoint:
            self.progress.start = reading_of(self.learner.agent())
        self._steps_seen = 0  # That this rank's games have made in this process.
        self._saved_steps = self.progress.steps
        self._saved_at = time.monotonic()
        self._started_at = time.monotonic() - self.progress.seconds

    def _last_save(self) -> AgentFile | None:
        file = self._folder.path / CHECKPOINT
        return agent_file.read(file) if self._folder.is_current and file.exists() else None

    def learn(self) -> None:
        """Iterate to the end, or until the callback says to stop.

        At Ctrl-C or SIGTERM, this saves and then raises `KeyboardInterrupt`.
        """
        if self._ranks.is_first and self._folder.is_current:
            self._log.open(self.progress.steps)
        try:
            with contextlib.closing(self._log), self._ranks.averaging_gradients():
                self._iterate_and_save()
        except DivergedError as error:
            kept = f"its checkpoint of step {self._saved_steps:,} is kept"
            raise DivergedError(
                f"training diverged after {self.progress.steps:,} steps, since {error}. The usual "
                f"cure is a lower --learning-rate{f', and {kept}' if self._saved_steps else ''}"
            ) from error

    def _iterate_and_save(self) -> None:
        total, config = self._experiment.steps, self._experiment.config
        hidden = True if config.quiet or not self._ranks.is_first else None  # None: in a terminal.
        name = f"seed {config.seed}"
        bar = tqdm(desc=name, total=total, unit=" steps", unit_scale=True, disable=hidden)
        bar.update(min(self.progress.steps, total))

        is_signalled, goes_on = False, True
        with bar, jobs.signals_put_off() as signals:
            while self.progress.steps < total and goes_on and not is_signalled:
                point = self.progress.steps * CURVE_POINTS // total
                reports = self._ranks.gathered(self._iterate(signals))
                is_signalled = any(report.is_signalled for report in reports)
                row = self._advance(reports)
                is_on_curve = self.progress.steps * CURVE_POINTS // total > point
                if is_on_curve:
                    self._check_ranks_agree()
                goes_on = self._ranks.from_first(functools.partial(self._record, row, is_on_curve))
                bar.update(min(self.progress.steps, total) - bar.n)
                if metrics.SCORE in row:
                    bar.set_postfix(score=row[metrics.SCORE])
            if self._ranks.is_first:  # A resumed run too may have only its files left to write.
                if self.progress.steps >= total and not self.progress.curve:
                    self._extend_curve()
                self._save()
        if is_signalled:  # On another rank.
            raise KeyboardInterrupt

    def _iterate(self, signals: list[float]) -> Report:
        self._task.begin(self.progress.iteration + 1)
        clock = time.process_time()
        returned = self.learner.iterate(self.progress.steps / self._experiment.steps)
        self._ranks.end_iteration()
        for network in self._networks:  # Such as a batch norm's statistics, which each rank moves.
            self._ranks.copy_from_first(network.buffers())
        cpu_seconds = time.process_time() - clock
        steps, own = _checked_metrics(returned, type(self.learner).__name__)
        episodes = self._ledger.episodes.taken()
        self._steps_seen += episodes.steps
        if steps == self._steps_seen > episodes.steps > 0:
            raise ValueError(
                f"iterate must return the steps of that call alone, which were {episodes.steps:,}, "
                f"and not the {steps:,} of the run so far"
            )
        return Report(steps, own, episodes, cpu_seconds, bool(signals))

    def _advance(self, reports: list[Report]) -> Row:
        """Count an iteration as done, and return its row, with the mean of the ranks' metrics."""
        progress = self.progress
        progress.iteration += 1
        progress.steps += sum(report.steps for report in reports)
        progress.cpu_seconds += sum(report.cpu_seconds for report in reports)
        progress.seconds = round(time.monotonic() - self._started_at, 3)
        row: Row = {metrics.STEPS: progress.steps, metrics.SECONDS: progress.seconds}
        if games := sum(report.episodes.count for report in reports):
            row[metrics.EPISODE_RETURN] = sum(each.episodes.returns for each in reports) / games
            row[metrics.EPISODE_LENGTH] = sum(each.episodes.lengths for each in reports) / games
        for name in dict.fromkeys(name for report in reports for name in report.metrics):
            values = [report.metrics[name] for report in reports if name in report.metrics]
            row[name] = sum(values) / len(values)
        return row

    def _record(self, row: Row, is_on_curve: bool) -> bool:
        """Score, log and save as is due, and say whether the callback lets the run go on."""
        if is_on_curve:
            row[metrics.SCORE] = self._extend_curve()
        self._log.add(row)
        if is_on_curve or time.monotonic() - self._saved_at > SAVE_EVERY:
            self._save()
        if self._callback is None:
            return True
        seed = {"seed": self._experiment.config.seed} if self._folder.whole else {}
        try:
            answer = self._callback(row | seed)
        except Exception:  # That is how Optuna prunes a trial.
            self._save()
            raise
        return not isinstance(answer, bool | np.bool_) or bool(answer)

    def _extend_curve(self) -> float:
        self._sound_agent()  # Or a match would blame a diverged agent for its moves.
        games = math.ceil(self._experiment.config.games / CURVE_POINTS)
        score = self._experiment.score(self.learner.agent(), games, seeds.CURVE)
        self.progress.curve.append([self.progress.steps, score.mean, score.low, score.high])
        return score.mean

    def _check_ranks_agree(self) -> None:
        if self._ranks.size == 1:
            return
        if len(set(self._ranks.gathered(soundness.digest(self._sound_agent())))) > 1:
            raise ValueError(
                f"the ranks no longer hold the same agent, so {self._experiment.config.algorithm} "
                "cannot run under torchrun: only what a torch optimiser learns is shared"
            )

    def _sound_agent(self) -> AgentFile:
        agent = self.learner.agent()
        stored = agent.stored()
        soundness.check_finite(agent, stored)
        algorithm = self._experiment.config.algorithm
        return dataclasses.replace(stored, algorithm=algorithm, run=self._folder.digest)

    def _save(self) -> None:
        agent = self._sound_agent()
        state, arrays = trees.packed(self.learner.state_dict())
        if spoiled := soundness.with_nan(arrays) - self._unfilled:
            raise DivergedError(f"{min(spoiled)} holds NaN")
        progress = dataclasses.asdict(self.progress)
        checkpoint = Checkpoint(self._folder.run.options, progress, state, arrays)
        self._log.flush()
        with self._folder.saving(steps_done=self.progress.steps) as staging:
            agent_file.write(
                staging / CHECKPOINT, dataclasses.replace(agent, checkpoint=checkpoint)
            )
            agent_file.write(staging / AGENT, agent)
            curves.write(staging, self._experiment.scoring.measure, self.progress.curve)
        if not self._log.is_open:  # It waited for the run that this one overwrites to go.
            self._log.open(0)
        self._saved_steps = self.progress.steps
        self._saved_at = time.monotonic()


def _checked_metrics(returned: object, learner: str) -> tuple[int, Row]:
    """Return the steps that a call of `iterate` played, and its other metrics as numbers."""
    if not isinstance(returned, Mapping) or metrics.STEPS not in returned:
        raise TypeError(
            f"{learner}.iterate must return a dict of metrics with the 'steps' that it played, "
            f"not {checks.shown(returned)}"
        )
    steps = checks.integer(f"the steps that {learner}.iterate returns", returned[metrics.STEPS], 1)
    found: Row = {}
    for name, value in returned.items():
        if name == metrics.STEPS or value is None:
            continue
        if not isinstance(name, str) or name in metrics.OWN:
            taken = f"any text but {', '.join(metrics.OWN[1:])}, which the run logs itself"
            raise ValueError(f"{learner}'s metrics are named by {taken}, not {checks.shown(name)}")
        try:
            found[name] = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, RuntimeError):
            fault = f"must be one number, not {checks.shown(value)}"
            raise TypeError(f"{learner}'s metric {name!r} {fault}") from None
    return steps, found
