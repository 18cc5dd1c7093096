"""Table lookups at all the nodes of a grid, an axis at a time.

A point of a grid then costs a table about one interpolation, where a lookup blends 2^dims corners.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ...jit import kernel, prange
from .lookup import Ints, Layout, place
from .simd import Floats, Lanes, lanes, load, splat, store

type Places = tuple[Ints, NDArray[np.uint32], Floats]  # see `_places`

_helper = kernel(fastmath={"contract"}, no_cpython_wrapper=True)


def forward(layout: Layout, tables: Floats, units: list[Floats]) -> Floats:
    """The features `(nodes, width)` of the grid that has these coordinates on each axis."""
    shape, groups = np.array(list(map(len, units))), len(layout.shapes) // layout.per_group
    features = np.empty((shape.prod(), groups * tables.shape[1]), np.float32)
    axis = shape[:-1].argmax() if shape[:-1].prod() > 1 else -1  # each thread has a part of it
    cuts = np.linspace(0, shape[axis], min(torch.get_num_threads(), shape[axis]) + 1).astype(int)
    boxes = np.tile([0 * shape, shape], (len(cuts) - 1, 1, 1))
    boxes[:, 0, axis], boxes[:, 1, axis] = cuts[:-1], cuts[1:]
    padded = np.stack([np.resize(unit, shape.max()) for unit in units])
    _run(*layout, tables, padded, shape, boxes, features, lanes(tables.shape[1]))
    return features


@kernel(parallel=True)
def _run(
    shapes: Ints,
    multipliers: Ints,
    moduli: Ints,
    offsets: Ints,
    per_group: int,
    tables: Floats,
    units: Floats,
    shape: Ints,
    boxes: Ints,  # (parts, 2, dims): where each starts and stops
    features: Floats,
    width: Lanes,
) -> None:
    for part in prange(len(boxes)):
        layout = Layout(shapes, multipliers, moduli, offsets, per_group)
        _run_box(layout, tables, units, shape, boxes[part], features, width)


@_helper
def _run_box(
    layout: Layout,
    tables: Floats,
    units: Floats,
    shape: Ints,
    box: Ints,
    features: Floats,
    width: Lanes,
) -> None:
    """Interpolates each table on all axes but the last, and then finishes a line at a time."""
    last, lines, index = len(shape) - 1, 1, np.zeros(len(shape), np.int64)
    parts = [_all_but_last(layout, t, tables, units, box, width) for t in range(len(layout.shapes))]
    for axis in range(last):
        lines *= box[1, axis] - box[0, axis]
    for _ in range(lines):
        row = 0
        for axis in range(last + 1):
            row = row * shape[axis] + box[0, axis] + index[axis]
        for table in range(len(parts)):
            values, (nodes, cells, fractions) = parts[table]
            line = 0
            for axis in range(last):
                if layout.shapes[table, axis] > 1:
                    line = line * (box[1, axis] - box[0, axis]) + index[axis]
            (group, factor), step = divmod(table, layout.per_group), len(nodes) > 1
            for i in range(len(cells)):
                at, far = line * len(nodes) + cells[i], fractions[i]
                value = splat(np.float32(1) - far, width) * load(values, at, 0, width)
                value = value + splat(far, width) * load(values, at + step, 0, width)
                if factor:
                    value = value * load(features, row + i, group * len(width), width)
                store(features, row + i, group * len(width), value)
        for axis in range(last - 1, -1, -1):
            index[axis] += 1
            if index[axis] < box[1, axis] - box[0, axis]:
                break
            index[axis] = 0


@_helper
def _all_but_last(
    layout: Layout, table: int, tables: Floats, units: Floats, box: Ints, width: Lanes
) -> tuple[Floats, Places]:
    sides = layout.shapes[table]
    places = [_places(units[a, box[0, a] : box[1, a]], sides[a]) for a in range(len(sides))]
    modulus, rows = layout.moduli[table], np.zeros(1, np.uint32)
    for axis in range(len(sides)):
        rows = _more_rows(rows, places[axis][0], layout.multipliers[table, axis], modulus > 0)
    place(layout, table, rows, len(rows))
    values = np.empty((len(rows), len(width)), np.float32)
    for i in range(len(rows)):
        store(values, i, 0, load(tables, rows[i], 0, width))
    flat, before = values.ravel(), 1
    for axis in range(len(sides) - 1):
        if sides[axis] > 1:
            flat = _along(flat, before, places[axis])
            before *= len(places[axis][1])
    return flat.reshape(len(flat) // len(width), len(width)), places[-1]


@_helper
def _places(units: Floats, nodes: int) -> Places:
    """The nodes of one axis that the coordinates touch, and each one's cell and fraction there."""
    cells, fractions = np.zeros(len(units), np.uint32), np.zeros(len(units), np.float32)
    ranks, touched, count = np.zeros(nodes, np.uint32), np.zeros(nodes, np.int64), 0
    ranks[0] = nodes == 1
    for i in range(len(units) if nodes > 1 else 0):
        position = units[i] * np.float32(nodes - 1)
        cell = min(int(position), nodes - 2) if position > 0 else 0
        cells[i], fractions[i], ranks[cell], ranks[cell + 1] = cell, position - cell, 1, 1
    for node in range(nodes):
        if ranks[node]:
            touched[count], ranks[node] = node, count
            count += 1
    for i in range(len(units)):
        cells[i] = ranks[cells[i]]
    return touched[:count], cells, fractions


@_helper
def _more_rows(
    rows: NDArray[np.uint32], nodes: Ints, multiplier: int, hashed: bool
) -> NDArray[np.uint32]:
    more = np.empty((len(rows), len(nodes)), np.uint32)
    terms = np.empty(len(nodes), np.uint32)
    for j in range(len(nodes)):
        terms[j] = nodes[j] * multiplier
    for i in range(len(rows)):
        for j in range(len(nodes)):
            more[i, j] = rows[i] ^ terms[j] if hashed else rows[i] + terms[j]
    return more.ravel()


@_helper
def _along(values: Floats, before: int, places: Places) -> Floats:
    nodes, cells, fractions = places
    after = len(values) // (before * len(nodes))
    found = np.empty(before * len(cells) * after, np.float32)
    for outer in range(before):
        for i in range(len(cells)):
            low = values[(outer * len(nodes) + cells[i]) * after :]
            high, target, far = low[after:], found[(outer * len(cells) + i) * after :], fractions[i]
            for j in range(after):
                target[j] = (np.float32(1) - far) * low[j] + far * high[j]
    return found
