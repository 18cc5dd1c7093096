"""Searches for the largest network, or the finest grid, that a budget holds."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..grid import Grid

_FULL = 0.98  # of the budget, past which a shape is chosen for its proportions


def largest(cost: Callable[[int], int], budget: int) -> int:
    """The largest size from 1 whose cost is within the budget, or 0. Cost must not fall with size."""
    cost, low, high = cache(cost), 0, 1
    while cost(high) <= budget:
        if high > budget:  # the knob no longer adds anything
            return high
        steep = low and cost(high) > 8 * cost(low)  # perhaps an exponent: doubling it could be vast
        slow = steep or (low and high < 2 * low)
        low, high = high, high + max(1, high // 4) if slow else 2 * high
    return low + bisect_right(range(low + 1, high), budget, key=cost)


def finest_shape(
    grid: Grid, cost: Callable[[Sequence[Any]], Any], budget: float, frames: int | None = None
) -> tuple[int, ...]:
    """Nodes on each of `grid.dims`, at least 2, as many as `budget` pays for.

    Space keeps the grid's proportions. Time gets `frames` nodes; by default as many as the longest
    axis of space, if it has that many. `cost` takes a shape, whose entries may be arrays.
    """
    lengths = np.array([len(axis) for axis in grid.dims])
    is_time = np.array([axis is grid.time for axis in grid.dims])
    longest = lengths[~is_time].max(initial=2)

    def ideal(nodes: Any) -> Any:  # (dims, n) shapes, from the nodes on the longest axis of space
        time = np.minimum(frames or nodes, len(grid.time))
        return np.maximum(np.where(is_time[:, None], time, lengths[:, None] * nodes / longest), 2)

    nodes = 2.0
    for reach in (max(budget, 2), 1.2):  # a coarse scan, then a fine one
        scan = nodes * np.geomspace(1, reach, 200)
        nodes = scan[max(np.count_nonzero(cost(ideal(scan)) <= budget) - 1, 0)]
    target = ideal(np.array([nodes]))
    # Rounding every axis down could waste much of the budget, so try the shapes around it.
    settled = is_time & (frames is not None or target[0, 0] == len(grid.time))
    offsets = np.meshgrid(*([0] if fixed else range(-2, 4) for fixed in settled), indexing="ij")
    shapes = np.maximum(np.floor(target) + np.reshape(offsets, (len(lengths), -1)), 2)
    shapes[is_time] = np.minimum(shapes[is_time], len(grid.time))
    fill = cost(shapes) / budget
    distortion = np.square(np.log(shapes / target)).sum(0)
    merit = np.where(fill <= 1, np.minimum(fill, _FULL) - 0.2 * distortion, -fill)
    return tuple(int(n) for n in shapes[:, merit.argmax()])
