"""`Run`: what a method is handed, and the loop that it trains in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import torch

from ..domain import Domain
from ..grid import Factors, Grid
from ..interfaces import Recipe
from ..options import Scale
from .checkpoints import Checkpoints, cuda_in_use
from .clock import Clock
from .monitor import Monitor

CHECKPOINT_SECONDS = 30.0
_REPORT_SECONDS = 0.2


@dataclass
class Loop:
    """Counts a job's steps, and between them reports, checks quality and saves progress."""

    clock: Clock
    report: Callable[[int, int], None] = lambda step, total: None
    checkpoints: Checkpoints | None = None
    monitor: Monitor | None = None
    eager: bool = False  # it saves at every step
    step: int = 0
    stages: int = 0

    def stage(
        self, count: int, keep: Sequence[Any], preview: Callable[[], Any] | None
    ) -> Iterator[int]:
        stage, end = self.stages, self.step + count
        self.stages += 1
        checkpoints = self.checkpoints if keep else None
        if checkpoints:
            with self.clock.paused():
                self._resume(checkpoints.restore(stage, keep))
        reported = saved = monotonic()
        while self.step < end:
            self.step += 1  # first, so that a step that ends in `break` counts
            yield self.step - 1
            if preview and self.monitor and self.monitor.is_due(self.step):
                with self.clock.paused(), torch.random.fork_rng(devices=cuda_in_use()):
                    self.monitor.check(self.step, self.clock.seconds, preview())
            now = monotonic()
            # Never after the last step: code that follows a loop may count on its having run.
            left = end - self.step
            due = self.eager or left == 1 or now - saved >= CHECKPOINT_SECONDS
            if checkpoints and left and due:
                with self.clock.paused():
                    checkpoints.save(stage, self._progress(), keep)
                saved = monotonic()
            if now - reported >= _REPORT_SECONDS:
                self.report(self.step, end)
                reported = now

    def _progress(self) -> dict[str, Any]:
        history = self.monitor and vars(self.monitor.history)
        return {"step": self.step, "seconds": self.clock.seconds, "history": history}

    def _resume(self, progress: dict[str, Any] | None) -> None:
        if progress:
            self.step, self.clock.seconds = progress["step"], progress["seconds"]
            if self.monitor:
                vars(self.monitor.history).update(progress["history"])


@dataclass(eq=False)
class Run:
    """The terms of one job."""

    domain: Domain
    recipe: Recipe
    budget: int  # bytes that the model's state may take
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    generator: torch.Generator = field(default_factory=torch.Generator)
    factors: Factors | None = None  # the subsampling that was applied, or is to be trained for
    scale: Scale = "small"
    _loop: Loop = field(default_factory=lambda: Loop(Clock(torch.device("cpu"))), repr=False)

    @property
    def observed_grid(self) -> Grid:
        """The part of the domain's grid that `fit` is given."""
        grid = self.domain.grid
        return grid[self.factors.kept(grid)] if self.factors else grid

    def steps(
        self,
        count: int | None = None,
        keep: Sequence[Any] = (),
        preview: Callable[[], Any] | None = None,
    ) -> Iterator[int]:
        """Yields `count` step numbers, by default the recipe's. A later call counts on from there.

        `keep` holds all that the loop changes: tensors, arrays, generators, and objects with
        `state_dict`. An interrupted job then goes on from its last checkpoint.
        `preview` returns the model as it stands, for quality checks off the clock.
        """
        count = self.recipe.steps if count is None else count
        return self._loop.stage(count, (*keep, self.generator) if keep else (), preview)
