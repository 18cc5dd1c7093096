"""How long jobs would train, from a few steps on a stand-in of their data's shape."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from ..backend import using_backend
from ..domain import Domain
from ..errors import Unsupported
from ..grid import Axis, Factors, Grid
from ..signals import Signal
from .clock import Clock
from .jobs import Terms
from .loop import Loop
from .worker import Report

_SMALL = 1 << 15  # values, on which a method shows whether it has a loop
_LOOP = 3  # fewer steps than this only mark the stages of a direct method
_WARM = 2  # steps that are not timed: a GPU compiles in the first, and records the second
_SECONDS = 0.1  # of timed steps in a stage
_LONGEST = 0.3  # seconds that a step should take here
_FIRST_BATCH = 1024


@dataclass(frozen=True)
class Probe:
    """A job that returns the seconds of a fit, or with `related` signals of a pretraining."""

    terms: Terms
    shape: tuple[int, ...]
    factors: Factors | None
    related: int = 0

    def __call__(self, report: Report) -> float:
        try:
            with using_backend(self.terms.backend):
                return self._seconds()
        except Unsupported:
            return 0.0

    def _seconds(self) -> float:
        batch, small = self.terms.recipe.batch, self._shrunk(_SMALL)
        first = min(batch, _FIRST_BATCH) if batch > 64 else 1  # of points, or else of patches
        with suppress(Unsupported):  # perhaps only of so small a budget
            if self._try(small, first, timed=False).step < min(_LOOP, self.terms.recipe.steps):
                shapes = small, self._shrunk(8 * _SMALL)
                seconds = (self._try(shape, batch, timed=False).clock.seconds for shape in shapes)
                return _extrapolated(list(map(math.prod, (*shapes, self.shape))), *seconds)
        if not (one := self._try(self.shape, first)).step:
            return one.clock.seconds
        second = min(batch, first * max(2, int(_LONGEST * one.step / one.projected)))
        other = one if second == first else self._try(self.shape, second)
        return _extrapolated([first, second, batch], one.projected, other.projected)

    def _shrunk(self, size: int) -> tuple[int, ...]:
        *sides, fields = self.shape
        space, time = self.factors or (1, 1)
        units = [time, *[space] * (len(sides) - 1)]
        share = min(1, size / math.prod(self.shape)) ** (1 / sum(side > 1 for side in sides))
        cells = (max(int(side * share / unit), 3) for side, unit in zip(sides, units, strict=True))
        return *map(
            min, sides, (n * unit + 1 for n, unit in zip(cells, units, strict=True))
        ), fields

    def _try(self, shape: tuple[int, ...], batch: int, timed: bool = True) -> "_Brief":
        terms = replace(self.terms, recipe=replace(self.terms.recipe, batch=batch))
        signal, loop = _stand_in(shape), _Brief(Clock(terms.open_device()), timed=timed)
        bounds = torch.tensor([[-1.0], [1.0]]).double().expand(2, shape[-1])
        domain = Domain.of(signal, (bounds[0], bounds[1]))
        run = terms.start(domain, terms.budget(signal, self.factors), self.factors, loop)
        signal, method = terms.place(signal, max(self.related, 1)), terms.new_method()
        with loop.clock.running():
            if self.related:
                method.pretrain((signal,) * self.related, run)
            else:
                method.fit(
                    signal.coarsen(self.factors) if self.factors else signal, None, run
                ).state()
        return loop


@dataclass
class _Brief(Loop):
    """Cuts each stage short, and adds up how long the whole would take."""

    timed: bool = field(default=True, kw_only=True)
    projected: float = 0.0

    def stage(
        self, count: int, keep: Sequence[Any], preview: Callable[[], Any] | None
    ) -> Iterator[int]:
        if not count:
            return
        yield from range(self.step, self.step + min(_WARM if self.timed else 1, count))
        begun, steps, quickest = self.clock.seconds, 1, math.inf
        while self.timed and (steps == 1 or self.clock.seconds - begun < _SECONDS):
            start = self.clock.seconds
            yield from [self.step + min(_WARM, count - 1)] * steps
            quickest = min(quickest, (self.clock.seconds - start) / steps)
            steps *= 2  # since reading the clock stalls a GPU
        self.projected += count * quickest
        self.step += count


def _extrapolated(amounts: list[int], first: float, second: float) -> float:
    """The seconds of the third amount of work, on the line through those of the first two."""
    slope = max(second - first, 0) / max(amounts[1] - amounts[0], 1)
    return second + slope * (amounts[2] - amounts[1])


def _stand_in(shape: tuple[int, ...]) -> Signal:
    """Smooth values in [-1, 1], with a little noise."""
    *sides, fields = shape
    axes = (Axis(f"x{i}" if i else "time", np.arange(float(n))) for i, n in enumerate(sides))
    values = torch.empty(shape[1:]).uniform_(-0.01, 0.01).expand(shape).clone()
    for axis, side in enumerate(sides):
        phases = 0.3 * torch.arange(side)[:, None] + torch.arange(fields)
        values += 0.9 / len(sides) * phases.sin().view(side, *[1] * (len(sides) - axis - 1), fields)
    return Signal(values, Grid(tuple(axes)), tuple(f"f{i}" for i in range(fields)))
