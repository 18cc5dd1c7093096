"""About how many bytes coefficients will take, and the bases in which that is least."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from ..tolerance import COARSEST, FINEST
from .transform import Array, Basis, Transform

_SOME = 1 << 16
# A forecast flatters the wavelet, which is not quite orthogonal, by 2 to 6% for each axis.
_DOUBTS = 1.02, 1.06
_CHOICES = [basis for basis in Basis if basis not in (Basis.COARSE, Basis.FOURIER)]


class Forecast(NamedTuple):
    sizes: Array  # of some of the coefficients
    total: int  # their number

    @classmethod
    def of(cls, coefficients: Array) -> Self:
        size = coefficients.size  # a stride that shares no factor with it meets every band
        stride = next(n for n in count(1 + size // _SOME) if math.gcd(n, size) == 1)
        return cls(abs(coefficients.ravel()[::stride]), size)

    def bytes_at(self, step: float) -> float:
        bits = np.log2(1 + np.square(self.sizes / np.float32(1.5 * step)))
        return float(bits.mean()) * self.total / 6  # fitted to the tuning data


def step_for(size: float, forecasts: Sequence[Forecast]) -> float:
    fine, coarse = FINEST, COARSEST
    for _ in range(10):
        step = math.sqrt(fine * coarse)
        fits = sum(forecast.bytes_at(step) for forecast in forecasts) <= size
        fine, coarse = (fine, step) if fits else (step, coarse)
    return coarse


def finalists(values: Array, periodic: Sequence[bool], size: float) -> Iterator[Transform]:
    """For each doubt, it tries the bases on time, on all of space, and on each axis of space."""

    @cache
    def forecast(transform: Transform) -> Forecast:
        return Forecast.of(transform.forward(values))

    def cost(step: float, doubt: float, transform: Transform) -> float:
        return forecast(transform).bytes_at(step) * doubt ** transform.bases.count(Basis.WAVELET)

    def on(axis: int, basis: Basis) -> Basis:
        return Basis.FOURIER if basis == Basis.COSINE and periodic[axis] else basis

    space = range(2, values.ndim)
    for doubt in _DOUBTS:
        best = Transform.in_space(values.shape, Basis.WAVELET)
        for axes in [1], space, *([axis] for axis in space):
            tried = (best.with_bases({a: on(a, basis) for a in axes}) for basis in _CHOICES)
            best = min(best, *tried, key=partial(cost, step_for(size, [forecast(best)]), doubt))
        yield best
