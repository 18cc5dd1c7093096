"""Multilinear lookups in dense or hashed tables, and their gradients.

All tables are rows of one matrix. The tables of a group are multiplied and the groups are
concatenated, which covers hash grids (one table a group) and K-Planes alike.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...jit import kernel, prange
from .simd import Floats, Lanes, aligned_zeros, inline, inner, lanes, load, splat, store

type Ints = NDArray[np.int64]
type Rows = NDArray[np.uint32]

MOST_FEATURES = 64
_TILE = 64
_MOST_COPIED = 1 << 26  # floats in the threads' private copies of the gradient


class Layout(NamedTuple):
    """Where each table lies and how it is indexed."""

    shapes: Ints  # (tables, dims): nodes on each axis; 1 where the table does not vary
    multipliers: Ints  # (tables, dims): strides, or the primes of the hash
    moduli: Ints  # (tables,): rows of a hashed table; 0 for a dense one
    offsets: Ints  # (tables,): each table's first row
    per_group: int


def forward(layout: Layout, tables: Floats, points: Floats) -> Floats:
    width = len(layout.shapes) // layout.per_group * tables.shape[1]
    features: Floats = torch.empty((len(points), width), dtype=torch.float32).numpy()
    parts = torch.get_num_threads()
    _forward(*layout, tables, points, features, parts, lanes(tables.shape[1]))
    return features


def backward(layout: Layout, tables: Floats, points: Floats, d_features: Floats) -> Floats:
    """The gradient of the tables."""
    # A thread owns whole groups. Where they do not share out evenly, the points are split too,
    # each part with its own copy of the gradient: no atomics, and the same sums on every run.
    threads, groups = torch.get_num_threads(), len(layout.shapes) // layout.per_group
    parts = max(1, min(threads // math.gcd(threads, groups), _MOST_COPIED // tables.size))
    sums = aligned_zeros(parts, *tables.shape)
    scratch = aligned_zeros(groups * parts, 2, _TILE, layout.per_group * tables.shape[1])
    _backward(*layout, tables, points, d_features, sums, scratch, lanes(tables.shape[1]))
    for part in sums[1:]:
        sums[0] += part
    gradient: Floats = sums[0]
    return gradient


@kernel(parallel=True)
def _forward(
    shapes: Ints,
    multipliers: Ints,
    moduli: Ints,
    offsets: Ints,
    per_group: int,
    tables: Floats,
    points: Floats,
    features: Floats,
    parts: int,
    width: Lanes,
) -> None:
    for part in prange(parts):
        layout = Layout(shapes, multipliers, moduli, offsets, per_group)
        first, end = part * len(points) // parts, (part + 1) * len(points) // parts
        _forward_points(layout, tables, points[first:end], features[first:end], width)


@kernel(parallel=True)
def _backward(
    shapes: Ints,
    multipliers: Ints,
    moduli: Ints,
    offsets: Ints,
    per_group: int,
    tables: Floats,
    points: Floats,
    d_features: Floats,
    sums: Floats,
    scratch: Floats,
    width: Lanes,
) -> None:
    groups, parts = len(shapes) // per_group, len(sums)
    for job in prange(groups * parts):
        layout = Layout(shapes, multipliers, moduli, offsets, per_group)
        part, group = divmod(int(np.int64(job)), groups)
        first, end = part * len(points) // parts, (part + 1) * len(points) // parts
        own, given = points[first:end], d_features[first:end]
        _backward_group(layout, group, tables, own, given, sums[part], scratch[job], width)


@kernel(no_cpython_wrapper=True)
def _forward_points(
    layout: Layout, tables: Floats, points: Floats, features: Floats, width: Lanes
) -> None:
    columns = np.zeros((points.shape[1], _TILE), np.float32)
    rows = np.empty((2 ** points.shape[1] + 1, _TILE), np.uint32)
    weights = np.empty(rows.shape, np.float32)
    for start in range(0, len(points), _TILE):
        count = _transpose(points, start, columns)
        for table in range(len(layout.shapes)):
            corners = _locate(layout, table, columns, rows, weights)
            group, factor = divmod(table, layout.per_group)
            column = group * len(width)
            for i in range(count):
                value = _blend(tables, rows, weights, corners, i, width)
                if factor:
                    value = value * load(features, start + i, column, width)
                store(features, start + i, column, value)


@kernel(fastmath={"contract"}, no_cpython_wrapper=True)
def _backward_group(
    layout: Layout,
    group: int,
    tables: Floats,
    points: Floats,
    d_features: Floats,
    sums: Floats,
    scratch: Floats,
    width: Lanes,
) -> None:
    factors, n, values, deltas = layout.per_group, len(width), scratch[0], scratch[1]
    columns = np.zeros((points.shape[1], _TILE), np.float32)
    all_rows = np.empty((factors, 2 ** points.shape[1] + 1, _TILE), np.uint32)
    all_weights = np.empty(all_rows.shape, np.float32)
    corners = np.empty(factors, np.int64)
    for start in range(0, len(points), _TILE):
        count = _transpose(points, start, columns)
        for f in range(factors):
            rows, weights = all_rows[f], all_weights[f]
            corners[f] = found = _locate(layout, group * factors + f, columns, rows, weights)
            for i in range(count if factors > 1 else 0):
                store(values, i, f * n, _blend(tables, rows, weights, found, i, width))
        for i in range(count):
            # A factor's gradient is the product of the factors before it and of those after it.
            product = load(d_features, start + i, group * n, width)
            store(deltas, i, 0, product)
            for f in range(1, factors):
                product = product * load(values, i, (f - 1) * n, width)
                store(deltas, i, f * n, product)
            product = splat(1.0, width)
            for f in range(factors - 1, 0, -1):
                product = product * load(values, i, f * n, width)
                store(deltas, i, (f - 1) * n, product * load(deltas, i, (f - 1) * n, width))
        for f in range(factors):
            rows, weights = all_rows[f], all_weights[f]
            for i in range(count):
                delta = load(deltas, i, f * n, width)
                for corner in range(corners[f]):
                    share = splat(weights[corner, i], width) * delta
                    row = rows[corner, i]
                    store(sums, row, 0, load(sums, row, 0, width) + share)


@inner
def _transpose(points: Floats, start: int, columns: Floats) -> int:
    tile = points[start : start + _TILE]
    for axis in range(len(columns)):
        for i in range(len(tile)):
            columns[axis, i] = tile[i, axis]
    return len(tile)


@inner
def _locate(layout: Layout, table: int, columns: Floats, rows: Rows, weights: Floats) -> int:
    """Fills `rows` and `weights`, `(corners, tile)`, for one table; returns how many corners."""
    modulus, corners = layout.moduli[table], 1
    cells, fractions = rows[len(rows) - 1], weights[len(rows) - 1]
    for i in range(_TILE):
        rows[0, i], weights[0, i] = 0, 1
    for axis in range(len(columns)):
        if layout.shapes[table, axis] == 1:
            continue
        scale = np.float32(layout.shapes[table, axis] - 1)
        last, step = scale - np.float32(1), np.uint32(layout.multipliers[table, axis])
        for i in range(_TILE):
            position = columns[axis, i] * scale
            cell = np.floor(position) if position > 0 else np.float32(0)  # NaN lands in the table
            cell = cell if cell < last else last
            cells[i], fractions[i] = np.int32(cell) * step, position - cell
        for corner in range(corners):  # each axis doubles the corners
            low, high = rows[corner], rows[corners + corner]
            near, far = weights[corner], weights[corners + corner]
            for i in range(_TILE):
                row, below, weight = low[i], cells[i], near[i] * fractions[i]
                low[i] = row ^ below if modulus else row + below
                high[i] = row ^ (below + step) if modulus else row + below + step
                near[i], far[i] = near[i] - weight, weight
        corners *= 2
    place(layout, table, rows, corners * _TILE)
    return corners


@inner
def place(layout: Layout, table: int, rows: Rows, count: int) -> None:
    """Turns the first `count` indices, or hashes, into rows of the whole matrix."""
    flat, offset, modulus = (
        rows.flat,
        np.uint32(layout.offsets[table]),
        np.uint32(layout.moduli[table]),
    )
    if not modulus:
        for i in range(count):
            flat[i] += offset
        return
    inverse = np.uint32(0xFFFFFFFF // modulus)
    for i in range(count):  # % does not vectorise; this quotient is right, or short by one
        quotient = np.uint32(flat[i] * inverse >> np.uint64(32))
        rest = np.uint32(flat[i] - quotient * modulus)
        flat[i] = offset + min(rest, np.uint32(rest - modulus))


@inline
def _blend(tables: Floats, rows: Rows, weights: Floats, corners: int, i: int, width: Lanes) -> Any:
    total = splat(0.0, width)
    for corner in range(corners):
        total = total + splat(weights[corner, i], width) * load(tables, rows[corner, i], 0, width)
    return total
