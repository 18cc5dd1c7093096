"""Searches for the largest network, or the finest grid, that a budget holds."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..grid import Grid

_FULL = 0.98  # of the budget, past which a shape is chosen for its proportions


def largest(cost: Callable[[int], int], budget: int) -> int:
    """The largest size from 1 whose cost is within the budget, or 0. Cost rises with size.

    It is exact to a thousandth, since each try may build a network as large as the budget.
    """
    cost, low, high = cache(cost), 0, 1
    while cost(high) <= budget:
        if high > budget:  # the knob no longer adds anything
            return high
        steep = low and cost(high) > 8 * cost(low)  # perhaps an exponent: doubling it could be vast
        slow = steep or (low and high < 2 * low)
        low, high = high, high + max(1, high // 4) if slow else 2 * high
    step = 1 + low // 1024
    return low + step * bisect_right(range(low + step, high, step), budget, key=cost)


def finest_shape(
    grid: Grid, cost: Callable[[Sequence[Any]], Any], budget: float, frames: int | None = None
) -> tuple[int, ...]:
    """Nodes on each of `grid.dims`, at least 2, as many as `budget` pays for.

    The shape keeps the grid's proportions, except that time gets `frames` nodes if that is given,
    and never more than it has. `cost` takes a shape, whose entries may be arrays.
    """
    lengths = np.array([len(axis) for axis in grid.dims])
    is_time = np.array([axis is grid.time for axis in grid.dims])

    def ideal(shares: Any) -> Any:  # shapes (dims, n), from shares of the grid's own nodes
        shapes = lengths[:, None] * shares
        shapes[is_time] = np.minimum(frames or shapes[is_time], len(grid.time))
        return np.maximum(shapes, 2)

    share = 2 / lengths.max()
    for reach in (max(budget, 2), 1.2):  # a coarse scan, then a fine one
        scan = share * np.geomspace(1, reach, 200)
        share = scan[max(int(np.count_nonzero(cost(ideal(scan)) <= budget)) - 1, 0)]
    target = ideal(np.array([share]))
    # Rounding every axis down could waste much of the budget, so try the shapes around it.
    around = ([0] if time and frames else range(-2, 4) for time in is_time)
    offsets = np.reshape(np.meshgrid(*around, indexing="ij"), (len(lengths), -1))
    shapes = np.maximum(np.floor(target) + offsets, 2)
    shapes[is_time] = np.minimum(shapes[is_time], len(grid.time))
    fill = cost(shapes) / max(budget, 1e-9)
    distortion = np.square(np.log(shapes / target)).sum(0)
    merit = np.where(fill <= 1, np.minimum(fill, _FULL) - 0.2 * distortion, -fill)
    return tuple(int(n) for n in shapes[:, merit.argmax()])
