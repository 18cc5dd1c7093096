"""Modulated deformable convolution: each tile of nodes is sampled, gated and mixed in cache.

Maps are `(items, groups, channels, *space)`, and item `i` is of way `i % ways`. Steering is
`(items, groups, dims + 1, taps, nodes)`: the shifts, last axis first, and then the gate.
Weights are `(ways, groups * taps * channels, outputs)`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...jit import kernel, prange
from .sampling import TILE, Cells, Shape, blend, locate, new_cells, slopes, spread
from .simd import LANES, ROWS, Floats, Lanes, inner, lanes, load, multiply, rounded, splat, store

_MARGIN = 2  # nodes of zeros around a map: a whole cell, in which nothing has a slope
_EXP = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))


class _Frame(NamedTuple):
    """A map inside its margin."""

    places: NDArray[np.uint64]  # (nodes,): each node's row there
    positions: Floats  # (dims, nodes)
    taps: Floats  # (dims, taps)
    size: int


def forward(maps: Floats, steering: Floats, weights: Floats) -> Floats:
    out = np.empty((len(maps), weights.shape[2], steering.shape[-1]), np.float32)
    given = *_frame(maps.shape[3:]), _flat(maps), steering, _padded(weights), out
    _run(*given, _flat(maps), steering, out[:, :0], lanes(maps.shape[2]))
    return out


def backward(
    maps: Floats, steering: Floats, weights: Floats, d_out: Floats
) -> tuple[Floats, Floats, Floats]:
    """The gradients of the maps, the steering and the weights."""
    (ways, depth, outputs), d_steering = weights.shape, np.empty_like(steering)
    d_maps = np.empty_like(maps)
    sums = np.zeros((len(maps), depth + -depth % ROWS, outputs + -outputs % LANES), np.float32)
    given = *_frame(maps.shape[3:]), _flat(maps), steering, _padded(weights.mT), d_out
    _run(*given, _flat(d_maps), d_steering, sums, lanes(maps.shape[2]))
    return d_maps, d_steering, sums.reshape(-1, ways, *sums.shape[1:]).sum(0)[:, :depth, :outputs]


@lru_cache(64)
def _frame(space: Shape) -> tuple[Shape, NDArray[np.uint64], Floats, Floats, int]:
    shape, dims = tuple(n + 2 * _MARGIN for n in space), len(space)
    nodes = np.indices(space).reshape(dims, -1) + _MARGIN
    taps = np.indices((3,) * dims, np.float32).reshape(dims, -1) - 1
    places = np.asarray(np.ravel_multi_index(tuple(nodes), shape), np.uint64)
    return shape, places, nodes.astype(np.float32), taps, math.prod(shape)


def _flat(maps: Floats) -> Floats:
    return maps.reshape(*maps.shape[:3], -1)


def _padded(matrices: Floats) -> Floats:
    """With a row of zeros after the last, for a product to start from."""
    ways, rows, columns = matrices.shape
    padded = np.zeros((ways, rows + 1, columns + -columns % LANES), np.float32)
    padded[:, :rows, :columns] = matrices
    return padded


@kernel(parallel=True)
def _run(
    shape: Shape,
    places: NDArray[np.uint64],
    positions: Floats,
    taps: Floats,
    size: int,
    maps: Floats,
    steering: Floats,
    weights: Floats,  # transposed going back
    out: Floats,  # written going forward; else its gradient
    d_maps: Floats,
    d_steering: Floats,
    sums: Floats,  # with no rows going forward
    width: Lanes,
) -> None:
    for i in prange(len(maps)):
        frame, own = _Frame(places, positions, taps, size), weights[np.int64(i) % len(weights)]
        gradients = d_maps[i], d_steering[i], sums[i]
        _run_item(shape, frame, maps[i], steering[i], own, out[i], gradients, width)


@kernel(fastmath={"contract"}, no_cpython_wrapper=True)
def _run_item(
    shape: Shape,
    frame: _Frame,
    maps: Floats,
    steering: Floats,
    weights: Floats,
    out: Floats,
    gradients: tuple[Floats, Floats, Floats],
    width: Lanes,
) -> None:
    (d_maps, d_steering, sums), (outputs, length) = gradients, out.shape
    tables, cells, gates = _framed(frame, maps), new_cells(shape), np.empty(TILE, np.float32)
    learning, taps = len(sums) > 0, frame.taps.shape[1]
    depth, d_tables = len(maps) * taps * len(width), np.zeros_like(tables[: len(maps) * learning])
    found = np.zeros((TILE, rounded(depth, LANES)), np.float32)
    d_found, mixed = np.empty_like(found), np.zeros((TILE, rounded(outputs, LANES)), np.float32)
    for start in range(0, length, TILE):
        count = min(TILE, length - start)
        if learning:
            for channel in range(outputs):
                row = out[channel, start:]
                for i in range(count):
                    mixed[i, channel] = row[i]
            multiply(d_found, mixed, weights, weights[outputs], count, depth, outputs)
        for group in range(len(tables)):
            nodes = tables[group]
            for tap in range(taps):
                _aim(cells, shape, frame, steering[group], tap, start, count, gates)
                column = (group * taps + tap) * len(width)
                for i in range(count):
                    value = blend(cells, shape, i, nodes, width) * splat(gates[i], width)
                    store(found, i, column, value)
                if learning:
                    d_nodes = d_tables[group]
                    for i in range(count):
                        gradient = load(d_found, i, column, width) * splat(gates[i], width)
                        spread(cells, shape, i, nodes, d_nodes, gradient, width)
                    _steer_back(cells, shape, gates, d_steering[group], tap, start, count)
        if learning:
            multiply(sums, found.T, mixed, sums, depth, outputs, count)
            continue
        multiply(mixed, found, weights, weights[depth], count, outputs, depth)
        for channel in range(outputs):
            row = out[channel, start:]
            for i in range(count):
                row[i] = mixed[i, channel]
    for group in range(len(d_tables)):
        for channel in range(len(width)):
            for node in range(length):
                d_maps[group, channel, node] = d_tables[group, frame.places[node], channel]


@kernel(no_cpython_wrapper=True)
def _framed(frame: _Frame, maps: Floats) -> Floats:
    groups, channels, nodes = maps.shape
    tables = np.zeros((groups, frame.size, channels), np.float32)
    for group in range(groups):
        for channel in range(channels):
            for node in range(nodes):
                tables[group, frame.places[node], channel] = maps[group, channel, node]
    return tables


@inner
def _aim(
    cells: Cells,
    shape: Shape,
    frame: _Frame,
    steering: Floats,
    tap: int,
    start: int,
    count: int,
    gates: Floats,
) -> None:
    """Finds where one tap of a tile of nodes lands, and how far its gate is open."""
    for axis in range(len(shape)):
        own, shifts = frame.positions[axis, start:], steering[len(shape) - 1 - axis, tap, start:]
        offset, target = frame.taps[axis, tap], cells.fractions[axis]
        for i in range(count):
            target[i] = own[i] + offset + shifts[i]
    locate(cells, shape, count)
    logits, most = steering[len(shape), tap, start:], np.float32(20)
    for i in range(count):  # exp x = (exp x/32)^32, since the library's does not vectorise
        logit = -most if logits[i] < -most else most if logits[i] > most else logits[i]
        power, small = _EXP[0], logit * np.float32(-1 / 32)
        for n in range(1, len(_EXP)):
            power = power * small + _EXP[n]
        for _ in range(5):
            power *= power
        gates[i] = np.float32(1) / (np.float32(1) + power)


@inner
def _steer_back(
    cells: Cells, shape: Shape, gates: Floats, d_steering: Floats, tap: int, start: int, count: int
) -> None:
    for axis in range(len(shape)):
        slopes(cells, shape, axis, d_steering[len(shape) - 1 - axis, tap, start:], count)
    out = d_steering[len(shape), tap, start:]
    for i in range(count):
        out[i] = 0
    for corner in range(len(cells.steps)):
        for i in range(count):
            share = cells.weights[corner, i] * cells.products[corner, i]
            out[i] += share * (np.float32(1) - gates[i])
