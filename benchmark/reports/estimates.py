"""Means with 95% intervals, by Student's t, and the tests that go with them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple, Self

type Samples = Mapping[Hashable, float]  # a figure in each repeat: a fold, a seed or a block

LEVEL = 0.95


class Estimate(NamedTuple):
    mean: float
    variance: float = 0.0  # of the mean
    freedom: float = 0.0  # its degrees; with none, there is no interval

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        if min(values) == max(values):
            return cls(values[0], 0.0, len(values) - 1)
        mean, count = fmean(values), len(values)
        return cls(
            mean, math.fsum((v - mean) ** 2 for v in values) / count / (count - 1), count - 1
        )

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float]) -> Self:
        """Of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
        terms = list(zip(parts, weights, strict=True))
        mean = math.fsum(weight * part.mean for part, weight in terms)
        if not all(part.freedom for part in parts):
            return cls(mean)
        shares = [(weight**2 * part.variance, part.freedom) for part, weight in terms]
        if not (variance := math.fsum(share for share, _ in shares)):
            return cls(mean, 0.0, 1)
        return cls(mean, variance, 1 / math.fsum((s / variance) ** 2 / n for s, n in shares))

    @property
    def margin(self) -> float | None:
        """Half the interval."""
        return _quantile(self.freedom) * math.sqrt(self.variance) if self.freedom else None

    @property
    def differs(self) -> bool | None:
        """From 0, by a two-sided t-test. None if there are too few repeats to test."""
        return None if self.margin is None else abs(self.mean) > self.margin


def difference(first: Samples, second: Samples) -> Estimate:
    """Paired if both have the same repeats, and otherwise as in Welch's test."""
    if first.keys() == second.keys():
        return Estimate.of([value - second[repeat] for repeat, value in first.items()])
    return Estimate.sum([Estimate.of(list(side.values())) for side in (first, second)], (1, -1))


@cache
def _quantile(freedom: float) -> float:
    from scipy.special import stdtrit  # what `scipy.stats.t` calls, at a third of its import time

    return float(stdtrit(freedom, (1 + LEVEL) / 2))
