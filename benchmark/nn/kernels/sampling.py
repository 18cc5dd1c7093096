"""Multilinear samples of feature maps at any positions, and their gradients.

A map is held as `(nodes, channels)`, so that a node's channels are one vector. The length of a
shape tells Numba how many axes there are, and the loops over corners unroll.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...jit import kernel, prange
from .simd import Floats, Lanes, inline, inner, lanes, load, splat, store, total

type Shape = tuple[int, ...]

MOST_CHANNELS = 64
TILE = 64


class Cells(NamedTuple):
    """Where a tile of points lie. Bit `a` of a corner's number is its side on axis `a`."""

    fractions: Floats  # (dims, tile); `locate` finds the positions here
    first: NDArray[np.int32]  # (tile,): the node at corner 0
    steps: NDArray[np.int64]  # (corners,): from there to each corner
    weights: Floats  # (corners, tile)
    products: Floats  # (corners, tile): of each corner's channels and the sample's gradient


def forward(maps: Floats, positions: Floats) -> Floats:
    """From maps `(batch, *space, channels)` and positions `(batch, n, dims)`, counted in nodes."""
    out = np.empty((*positions.shape[:2], maps.shape[-1]), np.float32)
    _launch(maps, positions, out, maps[:0], positions[:0], torch.get_num_threads())
    return out


def backward(maps: Floats, positions: Floats, d_out: Floats) -> tuple[Floats, Floats]:
    gradients = np.zeros_like(maps), np.empty_like(positions)
    _launch(maps, positions, d_out, *gradients, parts=1)  # a map's sums belong to one thread
    return gradients


def _launch(
    maps: Floats, positions: Floats, out: Floats, d_maps: Floats, d_positions: Floats, parts: int
) -> None:
    shape, channels = maps.shape[1:-1], maps.shape[-1]
    nodes, d_nodes = (each.reshape(-1, math.prod(shape), channels) for each in (maps, d_maps))
    _run(shape, nodes, positions, out, d_nodes, d_positions, parts, lanes(channels))


@kernel(parallel=True)
def _run(
    shape: Shape,
    maps: Floats,
    positions: Floats,
    out: Floats,  # written going forward; else its gradient
    d_maps: Floats,  # empty going forward
    d_positions: Floats,
    parts: int,
    width: Lanes,
) -> None:
    for job in prange(len(maps) * parts):
        item, part = divmod(int(np.int64(job)), parts)
        span = part * out.shape[1] // parts, (part + 1) * out.shape[1] // parts
        _run_points(shape, item, span, maps, positions, out, d_maps, d_positions, width)


@kernel(no_cpython_wrapper=True)
def _run_points(
    shape: Shape,
    item: int,
    span: tuple[int, int],
    maps: Floats,
    positions: Floats,
    out: Floats,
    d_maps: Floats,
    d_positions: Floats,
    width: Lanes,
) -> None:
    cells, found, nodes = new_cells(shape), np.empty(TILE, np.float32), maps[item]
    for start in range(span[0], span[1], TILE):
        count = min(TILE, span[1] - start)
        where, samples = positions[item, start:], out[item, start:]
        for axis in range(len(shape)):
            for i in range(count):
                cells.fractions[axis, i] = where[i, axis]
        locate(cells, shape, count)
        if not len(d_maps):
            for i in range(count):
                store(samples, i, 0, blend(cells, shape, i, nodes, width))
            continue
        d_nodes, d_where = d_maps[item], d_positions[item, start:]
        for i in range(count):
            spread(cells, shape, i, nodes, d_nodes, load(samples, i, 0, width), width)
        for axis in range(len(shape)):
            slopes(cells, shape, axis, found, count)
            for i in range(count):
                d_where[i, axis] = found[i] if 0 < where[i, axis] < shape[axis] - 1 else 0


@kernel(no_cpython_wrapper=True)
def new_cells(shape: Shape) -> Cells:
    corners, stride = 1 << len(shape), 1
    steps, table = np.zeros(corners, np.int64), np.zeros((3, corners, TILE), np.float32)
    for axis in range(len(shape) - 1, -1, -1):
        for corner in range(corners):
            steps[corner] += stride * (corner >> axis & 1) * (shape[axis] > 1)
        stride *= shape[axis]
    return Cells(table[0], np.zeros(TILE, np.int32), steps, table[1], table[2])


@inner
def locate(cells: Cells, shape: Shape, count: int) -> None:
    """A position outside moves to the border. NaN lands in the map, with weights of NaN."""
    zero, first, weights = np.float32(0), cells.first, cells.weights
    for i in range(count):
        first[i], weights[0, i] = 0, 1
    for axis in range(len(shape)):
        nodes, fractions = np.int32(shape[axis]), cells.fractions[axis]
        edge, last = np.float32(nodes - 1), np.float32(max(shape[axis] - 2, 0))
        for i in range(count):
            position = zero if fractions[i] < 0 else edge if fractions[i] > edge else fractions[i]
            cell = np.floor(position) if position > 0 else zero
            cell = cell if cell < last else last
            first[i], fractions[i] = first[i] * nodes + np.int32(cell), position - cell
        for corner in range(1 << axis):
            near, far = weights[corner], weights[corner + (1 << axis)]
            for i in range(count):
                far[i] = near[i] * fractions[i]
                near[i] -= far[i]


@inline
def blend(cells: Cells, shape: Shape, i: int, nodes: Floats, width: Lanes) -> Any:
    found = splat(0.0, width)
    for corner in range(1 << len(shape)):
        node = load(nodes, cells.first[i] + cells.steps[corner], 0, width)
        found = found + splat(cells.weights[corner, i], width) * node
    return found


@inline
def spread(
    cells: Cells, shape: Shape, i: int, nodes: Floats, d_nodes: Floats, gradient: Any, width: Lanes
) -> None:
    """Adds a sample's gradient to its corners', and notes what `slopes` needs."""
    for corner in range(1 << len(shape)):
        row, weight = cells.first[i] + cells.steps[corner], splat(cells.weights[corner, i], width)
        cells.products[corner, i] = total(load(nodes, row, 0, width) * gradient)
        store(d_nodes, row, 0, load(d_nodes, row, 0, width) + weight * gradient)


@inner
def slopes(cells: Cells, shape: Shape, axis: int, out: Floats, count: int) -> None:
    """The gradient of the positions on one axis. Across it, a pair of corners share a weight."""
    for i in range(count):
        out[i] = 0
    for low in range(1 << len(shape)):
        if not low >> axis & 1:
            high = low | 1 << axis
            for i in range(count):
                rise = cells.products[high, i] - cells.products[low, i]
                out[i] += rise * (cells.weights[low, i] + cells.weights[high, i])
