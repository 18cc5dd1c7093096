"""Dense grids of B-splines, fitted by least squares. No network and no training loop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor

from benchmark import Grid, Run, Signal, Unsupported
from benchmark.nn import finest_shape

from .bspline import Spline, fit_spline, interpolant


@dataclass(frozen=True)
class _Splines:
    degree: ClassVar[int]

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> Spline:
        if run.factors and run.budget >= observed.values.nbytes:
            return interpolant(observed, run.domain.grid, self.degree)
        shapes = _shapes(observed.grid, run.budget // (4 * len(observed.fields)))
        if not shapes:
            raise Unsupported(f"{run.budget} bytes do not hold two nodes an axis; lower --ratio")
        fits = (fit_spline(observed, run.domain.grid, shape, self.degree) for shape in shapes)
        return min(fits, key=lambda fit: fit[1])[0]

    def load(self, state: Mapping[str, Tensor], run: Run) -> Spline:
        return Spline(state["coefficients"], run.domain.grid, self.degree)


@dataclass(frozen=True)
class Trilinear(_Splines):
    """Linear interpolation; in a fitting task, the finest grid of the budget, by least squares."""

    version = 1
    degree = 1


@dataclass(frozen=True)
class Cubic(_Splines):
    """Cubic splines; in a fitting task, the finest grid of the budget, by least squares."""

    version = 1
    degree = 3


def _shapes(grid: Grid, nodes: int) -> list[tuple[int, ...]]:
    """Grids that fill the budget. How to share it between time and space depends on the data."""
    own = tuple(len(axis) for axis in grid.dims)
    if math.prod(own) <= nodes:
        return [own]

    def capped(shape: Sequence[int]) -> list[int]:
        return [np.minimum(n, most) for n, most in zip(shape, own, strict=True)]

    frames = len(grid.time)
    ladder = np.geomspace(2, frames, math.ceil(1.5 * math.log2(frames))) if frames > 2 else [frames]
    shapes = [
        tuple(map(int, capped(finest_shape(grid, lambda s: math.prod(capped(s)), nodes, round(n)))))
        for n in ladder
    ]
    shapes = [shape for shape in dict.fromkeys(shapes) if math.prod(shape) <= nodes]
    return [shape for shape in shapes if math.prod(shape) >= 0.95 * nodes] or shapes
