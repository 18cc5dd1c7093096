"""Multilinear lookup in feature tables, and its gradient. A program takes one group of tables."""

from typing import Any, NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from ..kernels.lookup import Layout

_VALUES = 512  # points times features, in one program
_SPREAD = 1 << 12  # a table's gradient is summed in copies that have up to this many rows together
_MOST_COPIES = 128
_HEAD = tl.constexpr(5)  # entries of a table's description before those of its axes


class Plan(NamedTuple):
    """A layout as the kernels read it."""

    # For each table: first row, modulus, rows, copies, first spare row; then for each axis that it
    # varies on: the axis, its nodes, its multiplier.
    tables: Tensor
    homes: Tensor  # the true row of each spare row
    groups: int
    per_group: int
    axes: int


def plan(layout: Layout, rows: list[int], device: torch.device) -> Plan:
    shapes, multipliers, moduli, offsets, per_group = layout
    varying = np.argsort(shapes == 1, axis=1, stable=True)[:, : max((shapes > 1).sum(1).max(), 1)]
    nodes, steps = (np.take_along_axis(each, varying, 1) for each in (shapes, multipliers))
    axes = np.stack([varying, nodes, np.where(nodes > 1, steps, 0)], -1).reshape(len(shapes), -1)
    # Atomic additions to one address queue up, and a coarse table has few addresses.
    copies = 2 ** np.log2(np.clip(_SPREAD / np.array(rows), 1, _MOST_COPIES)).astype(int)
    homes = [
        np.tile(np.arange(first, first + count), more) if more else np.zeros(0, int)
        for first, count, more in zip(offsets, rows, copies - 1, strict=True)
    ]
    spare = sum(rows) + np.cumsum([0, *map(len, homes[:-1])])
    tables = np.column_stack([offsets, moduli, rows, copies, spare, axes]).astype(np.uint32)
    return Plan(
        torch.from_numpy(tables.view(np.int32)).to(device),
        torch.from_numpy(np.concatenate(homes)).to(device),
        len(shapes) // per_group,
        per_group,
        varying.shape[1],
    )


def forward(plan: Plan, values: Tensor, points: Tensor) -> Tensor:
    features = values.new_empty(len(points), plan.groups * values.shape[1])
    _launch(plan, values, points, features, None)
    return features


def backward(plan: Plan, values: Tensor, points: Tensor, d_features: Tensor) -> Tensor:
    sums = values.new_zeros(len(values) + len(plan.homes), values.shape[1])
    _launch(plan, values, points, d_features.contiguous(), sums)
    return sums[: len(values)].index_add_(0, plan.homes, sums[len(values) :])


def _launch(
    plan: Plan, values: Tensor, points: Tensor, features: Tensor, sums: Tensor | None
) -> None:
    lanes = triton.next_power_of_2(values.shape[1])
    block = max(_VALUES // max(lanes, 4), 1)
    _lookup[(triton.cdiv(len(points), block) * plan.groups,)](
        plan.tables,
        values.contiguous(),
        points.contiguous(),
        features,
        sums,
        len(points),
        plan.groups,
        DIMS=points.shape[1],
        AXES=plan.axes,
        PER_GROUP=plan.per_group,
        FEATURES=values.shape[1],
        LANES=lanes,
        BLOCK=block,
    )


@triton.jit(do_not_specialize=["count", "groups"])
def _lookup(
    tables: tl.tensor,
    values: tl.tensor,
    points: tl.tensor,
    features: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    groups: tl.tensor,
    DIMS: tl.constexpr,
    AXES: tl.constexpr,
    PER_GROUP: tl.constexpr,
    FEATURES: tl.constexpr,
    LANES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Fills `features`; or, given `sums`, reads their gradient there and adds up the tables'."""
    group = tl.program_id(0) % groups
    point = (tl.program_id(0) // groups * BLOCK + tl.arange(0, BLOCK))[:, None]
    lane = tl.arange(0, LANES)[None, :]
    live = (point < count) & (lane < FEATURES)
    where = points + tl.minimum(point, count - 1).to(tl.int64) * DIMS
    features += (point.to(tl.int64) * groups + group) * FEATURES + lane
    tables += group * PER_GROUP * (_HEAD + 3 * AXES)

    found = ()
    if sums is None or PER_GROUP > 1:
        for t in tl.static_range(PER_GROUP):
            table = tables + t * (_HEAD + 3 * AXES)
            rows, weights = _corners(table, where, AXES)
            total = tl.zeros((BLOCK, LANES), tl.float32)
            for c in tl.static_range(1 << AXES):
                row = (tl.load(table) + rows[c]).to(tl.int64)
                total += weights[c] * tl.load(values + row * FEATURES + lane, live)
            found += (total,)

    if sums is None:
        product = found[0]
        for t in tl.static_range(1, PER_GROUP):
            product *= found[t]
        tl.store(features, product, live)
    else:
        gradient = tl.load(features, live)
        for t in tl.static_range(PER_GROUP):
            share = gradient
            for other in tl.static_range(PER_GROUP):
                if other != t:
                    share *= found[other]
            table = tables + t * (_HEAD + 3 * AXES)
            rows, weights = _corners(table, where, AXES)
            copy = point & (tl.load(table + 3) - 1)
            spare = tl.load(table + 4) + (copy - 1) * tl.load(table + 2)
            first = tl.where(copy == 0, tl.load(table), spare)
            for c in tl.static_range(1 << AXES):
                row = (first + rows[c]).to(tl.int64)
                tl.atomic_add(sums + row * FEATURES + lane, weights[c] * share, live, "relaxed")


@triton.jit
def _corners(table: tl.tensor, points: tl.tensor, AXES: tl.constexpr) -> Any:
    """The row, within its table, and the weight of each corner of the points' cells."""
    modulus = tl.load(table + 1).to(tl.uint32)
    cells, fractions, steps = (), (), ()
    for a in tl.static_range(AXES):
        last = tl.load(table + _HEAD + 3 * a + 1) - 1
        position = tl.load(points + tl.load(table + _HEAD + 3 * a)) * last.to(tl.float32)
        position = tl.where(last > 0, position, 0.0)
        inside = tl.minimum(tl.where(position > 0, position, 0.0), tl.maximum(last - 1, 0))
        cell = inside.to(tl.int32)
        cells += (cell.to(tl.uint32),)
        fractions += (position - cell.to(tl.float32),)
        steps += (tl.load(table + _HEAD + 3 * a + 2).to(tl.uint32),)
    rows, weights = (), ()
    for c in tl.static_range(1 << AXES):
        row = tl.zeros(points.shape, tl.uint32)
        weight = tl.full(points.shape, 1, tl.float32)
        for a in tl.static_range(AXES):
            term = (cells[a] + ((c >> a) & 1)) * steps[a]
            row = tl.where(modulus > 0, row ^ term, row + term)
            weight *= fractions[a] if (c >> a) & 1 else 1 - fractions[a]
        rows += (tl.where(modulus > 0, row % tl.maximum(modulus, 1), row).to(tl.int32),)
        weights += (weight,)
    return rows, weights
