"""Searches a compressor's options and tolerance for the least error within a budget."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

FINEST, COARSEST = 2.0**-26, 2.0**4  # from float32's rounding to beyond the values' range
_ROUGH, _FULL = 0.9, 0.995  # shares of the budget: to compare options by, and to end at
_TRIES = 14


class Attempt[T](NamedTuple):
    tolerance: float
    size: int
    result: T
    error: Callable[[], float]  # the sum of squares, which takes decoding


def coarsest[T](attempt: Callable[[float], Attempt[T]], error: float) -> Attempt[T]:
    """The attempt at the coarsest tolerance that leaves no more than this error, by bisection."""
    good, bad, found = FINEST, COARSEST, None
    for _ in range(_TRIES):
        if (tried := attempt(math.sqrt(good * bad))).error() <= error:
            good, found = tried.tolerance, tried
        else:
            bad = tried.tolerance
    return found or attempt(FINEST)


class Tuner[O, T]:
    """Keeps the best option so far. The others' attempts are dropped: each takes a budget."""

    def __init__(
        self, budget: int, attempt: Callable[[O, float], Attempt[T]], start: float = 0.01
    ) -> None:
        self._budget, self._attempt = budget, attempt
        self._tried: set[O] = set()
        self._best: tuple[tuple[float, float], O, Search[T]] | None = None
        self._start = start  # each option starts where the last one ended

    def best(self, options: Iterable[O]) -> O:
        """Of these and all earlier ones."""
        for option in (option for option in options if option not in self._tried):
            self._tried.add(option)
            search = Search(partial(self._attempt, option), self._budget)
            found = search.refine(self._start, _ROUGH, 1 / _ROUGH)
            if FINEST < found.tolerance < COARSEST:
                self._start = found.tolerance
            promise = search.promise(found)
            if not self._best or promise < self._best[0]:
                self._best = promise, option, search
        assert self._best
        return self._best[1]

    def fill(self) -> Attempt[T]:
        """The best option at the finest tolerance that fits. If none does, its smallest attempt."""
        assert self._best
        return self._best[2].refine(self._start, _FULL, 1.0)


class Search[T]:
    """Size falls with the tolerance, about as a power: the secant method, on their logarithms."""

    def __init__(self, attempt: Callable[[float], Attempt[T]], budget: int) -> None:
        self._attempt, self._budget = attempt, budget
        self._points: list[tuple[float, float]] = []  # logarithms of tolerance and size / budget
        self._over: Attempt[T] | None = None  # the nearest attempts on either side of the budget
        self._under: Attempt[T] | None = None

    def refine(self, start: float, least: float, most: float) -> Attempt[T]:
        """Goes on until an attempt takes from `least` to `most` of the budget, if one can."""
        for _ in range(_TRIES):
            for known in filter(None, (self._under, self._over)):
                if least <= known.size / self._budget <= most:
                    return known
            tolerance = self._guess(math.log(least * most) / 2) if self._points else start
            if any(math.isclose(math.log(tolerance), x, abs_tol=1e-4) for x, _ in self._points):
                break
            found = self._attempt(tolerance)
            self._points.append((math.log(tolerance), math.log(found.size / self._budget)))
            self._over, self._under = (
                (found, self._under) if found.size > self._budget else (self._over, found)
            )
        closest = self._under or self._over
        assert closest
        return closest

    def promise(self, known: Attempt[T]) -> tuple[float, float]:
        """Lower is better: any excess over the budget, then the error to expect at the budget."""
        excess = math.log(known.size / self._budget)
        if excess > -math.log(_ROUGH) or (excess > 0 and known.tolerance >= COARSEST):
            return excess, 0.0
        # The error goes about as the tolerance to the power 1.5.
        return 0.0, known.error() * math.exp(1.5 * max(excess, math.log(_ROUGH)) / self._slope)

    @property
    def _slope(self) -> float:
        """How fast the size falls, between the two attempts nearest to the budget."""
        if len(self._points) < 2:
            return 0.7
        (x0, y0), (x1, y1) = sorted(self._points, key=lambda point: abs(point[1]))[:2]
        return min(max((y0 - y1) / (x1 - x0), 0.03), 5.0)

    def _guess(self, goal: float) -> float:
        x, y = min(self._points, key=lambda point: abs(point[1]))
        guess = math.exp(x + min(max((y - goal) / self._slope, -5), 5))
        if self._over and self._under and not self._over.tolerance < guess < self._under.tolerance:
            guess = math.sqrt(self._over.tolerance * self._under.tolerance)
        elif self._over and guess <= self._over.tolerance:
            guess = 4 * self._over.tolerance
        elif self._under and guess >= self._under.tolerance:
            guess = self._under.tolerance / 4
        return min(max(guess, FINEST), COARSEST)
