"""Convolutions of few channels, with the join before them and the leaky ReLU after fused in.

A band of a map is laid out flat, with zeros between its rows, so that a tap is a fixed shift. The
convolution is then one product, whose right side is the band seen from each tap.

Item `i` of the maps is of way `i % ways`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...jit import kernel, prange
from .simd import (
    FULL,
    LANES,
    ROWS,
    Floats,
    Shifted,
    copy,
    inner,
    load,
    multiply,
    relu,
    rounded,
    splat,
    store,
)

type Ints = NDArray[np.int64]

_TAPS = 11  # where they start in a plan
_LEAST = 32  # nodes for a thread
_BAND = 1024  # nodes, so that a band's channels stay in cache


class Geometry(NamedTuple):
    height: int  # of the axis that is cut into bands
    middle: int  # 1 in two dimensions
    width: int
    reach: int  # of the window, to each side
    row: int  # the strides of a band
    plane: int
    lead: int  # zeros before its first node
    band: int  # planes in it, without those that the window reaches beyond
    length: int  # of one channel


@lru_cache(256)
def plan(shape: tuple[int, ...], ways: int, size: int, threads: int) -> Ints:
    """For maps of this shape: the ways, the threads, the `Geometry`, and the shift of each tap."""
    batch, _, height, *rest, width = shape
    middle, reach, between = math.prod(rest), size // 2, size // 2 * len(rest)
    plane, lead = (middle + between) * (row := width + reach), between * row + reach
    # A thread has its own sums for all the weights, which must not outweigh its share of the work.
    threads = max(1, min(threads, batch * height * plane // _LEAST))
    bands = max(threads // math.gcd(threads, batch * ways), -(-height * plane // _BAND))
    band = -(-height // bands)
    length = ((band + 2 * reach) * plane + 2 * lead + 2 * LANES) // 16 * 16 | 16  # odd in lines
    geometry = Geometry(height, middle, width, reach, row, plane, lead, band, length)
    taps = np.array([plane, row, 1]) @ np.indices((size, 2 * between + 1, size)).reshape(3, -1)
    return np.array([ways, threads, *geometry, *taps])


def forward(
    plan: Ints, slope: float, weights: Floats, bias: Floats, first: Floats, second: Floats
) -> Floats:
    """Arrays have the layer's shapes. `second` may have no channels."""
    out, none = np.empty((len(first), len(weights), *first.shape[2:]), np.float32), first[:, :0]
    _run(plan, slope, weights, bias, first, second, out, weights[:0], bias, none, none)
    return out


def backward(
    plan: Ints, d_out: Floats, for_maps: bool, weights: Floats, first: Floats, second: Floats
) -> list[Floats]:
    """The gradients of the weights, the bias and both maps, from that before the ReLU."""
    found = [np.empty_like(weights), np.empty(len(weights), np.float32)]
    found += (np.empty_like(maps) if for_maps else maps[:, :0] for maps in (first, second))
    _run(plan, 1.0, weights, found[1], first, second, d_out, *found)
    return found


@kernel()
def through_relu(d_out: Floats, out: Floats, slope: float) -> Floats:
    """The gradient before a leaky ReLU."""
    found, factor = np.empty_like(d_out), np.float32(slope)
    target, gradient, value = found.flat, d_out.flat, out.flat
    for i in range(found.size):
        target[i] = gradient[i] * (np.float32(1) if value[i] > 0 else factor)
    return found


@kernel(parallel=True)
def _run(
    plan: Ints,
    slope: float,
    weights: Floats,
    bias: Floats,
    first: Floats,
    second: Floats,
    out: Floats,  # written going forward; else its gradient
    d_weights: Floats,  # empty going forward
    d_bias: Floats,
    d_first: Floats,
    d_second: Floats,
) -> None:
    """Both passes are one kernel, since a parallel one is slow to compile."""
    learning, given = len(d_weights) > 0, _by_way(plan, weights)
    a, b, c = _items(plan, first), _items(plan, second), _items(plan, out)
    d_a, d_b = _items(plan, d_first), _items(plan, d_second)
    matrices, sums = _prepare(plan, given, bias, learning)
    # Each thread has fixed bands and its own sums, so the result does not depend on timing.
    for part in prange(plan[1]):
        shape, taps, jobs = _share(plan, len(c), int(np.int64(part)))
        if learning:
            _weight_jobs(shape, taps, a, b, c, sums[part], jobs)
        _map_jobs(shape, taps, matrices, np.float32(slope), learning, (a, b, c, d_a, d_b), jobs)
    if learning:
        _add_up(sums, _by_way(plan, d_weights), d_bias)


@kernel(no_cpython_wrapper=True)
def _items(plan: Ints, maps: Floats) -> Floats:
    nodes = plan[2] * plan[3] * plan[4]
    return maps.reshape(len(maps) * plan[0], maps.shape[1] // plan[0], nodes)


@kernel(no_cpython_wrapper=True)
def _by_way(plan: Ints, weights: Floats) -> Floats:
    return weights.reshape(plan[0], len(weights) // plan[0], weights.size // len(weights))


@kernel(no_cpython_wrapper=True)
def _prepare(plan: Ints, weights: Floats, bias: Floats, learning: bool) -> tuple[Floats, Floats]:
    """The left side of the product, and each thread's sums for the weights' gradient."""
    rows, columns = rounded(weights.shape[2] + 1, ROWS), rounded(weights.shape[1], LANES)
    sums = np.zeros((plan[1], plan[0] * learning, rows, columns), np.float32)
    return _flipped(weights, len(plan) - _TAPS) if learning else _with_bias(weights, bias), sums


@inner
def _share(plan: Ints, items: int, part: int) -> tuple[Geometry, Ints, tuple[int, int, int]]:
    """With the layout come a thread's first job and its end, and the jobs in an item."""
    p = plan
    shape = Geometry(p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10])
    bands = -(-shape.height // shape.band)
    jobs = part * items * bands // p[1], (part + 1) * items * bands // p[1], bands
    return shape, plan[_TAPS:], jobs


@kernel(no_cpython_wrapper=True)
def _map_jobs(
    shape: Geometry,
    taps: Ints,
    matrices: Floats,
    slope: np.float32,
    learning: bool,
    maps: tuple[Floats, Floats, Floats, Floats, Floats],
    jobs: tuple[int, int, int],
) -> None:
    """Convolves two maps into one; or, going back, one into two."""
    first, second, out, rest = (maps[2], maps[2], maps[3], maps[4]) if learning else maps[:4]
    channels = first.shape[1] + (0 if learning else second.shape[1])
    outputs, (band, seen) = out.shape[1] + rest.shape[1], _new_band(shape, taps, channels)
    result = np.zeros((matrices.shape[1] + 1, shape.length), np.float32)
    for job in range(jobs[0], jobs[1] if outputs else 0):
        item, top = job // jobs[2], job % jobs[2] * shape.band
        count = _pack(shape, first[item], second[item], top, band)
        matrix = matrices[item % len(matrices)]
        multiply(result, matrix, seen, result[-1], outputs, count, matrix.shape[1])
        for channel in range(outputs if slope != 1 else 0):
            for i in range(0, count, LANES):
                value = load(result, channel, i, FULL)
                below = splat(-slope, FULL) * relu(splat(-1.0, FULL) * value)
                store(result, channel, i, relu(value) + below)
        _unpack(shape, result, top, out[item], rest[item])


@kernel(no_cpython_wrapper=True)
def _weight_jobs(
    shape: Geometry,
    taps: Ints,
    first: Floats,
    second: Floats,
    d_out: Floats,
    sums: Floats,
    jobs: tuple[int, int, int],
) -> None:
    band, seen = _new_band(shape, taps, first.shape[1] + second.shape[1])
    by_node, outputs = np.zeros((shape.length, sums.shape[2]), np.float32), d_out.shape[1]
    for job in range(jobs[0], jobs[1]):
        item, top = job // jobs[2], job % jobs[2] * shape.band
        count, given = _pack(shape, first[item], second[item], top, band), d_out[item]
        for plane in range(count // shape.plane):
            for row in range(shape.middle):
                source = ((top + plane) * shape.middle + row) * shape.width
                target = by_node[plane * shape.plane + row * shape.row :]
                for channel in range(outputs):
                    values = given[channel, source:]
                    for i in range(shape.width):
                        target[i, channel] = values[i]
        own = sums[item % len(sums)]
        multiply(own, seen, by_node, own, len(own), outputs, count)


@kernel(no_cpython_wrapper=True)
def _new_band(shape: Geometry, taps: Ints, channels: int) -> tuple[Floats, Shifted]:
    """After the channels comes a row of ones, which meets the bias."""
    band = np.zeros((channels + 1, shape.length), np.float32)
    band[channels] = 1
    starts = np.full(channels * len(taps) + ROWS, channels * shape.length)
    for channel in range(channels):
        for tap in range(len(taps)):
            starts[channel * len(taps) + tap] = channel * shape.length + taps[tap]
    return band, Shifted(band.ravel(), starts)


@inner
def _pack(shape: Geometry, first: Floats, second: Floats, top: int, band: Floats) -> int:
    """Lays out the band from plane `top` on, and returns its length."""
    planes = min(shape.band, shape.height - top)
    for channel in range(len(band) - 1):
        maps, own = (first, channel) if channel < len(first) else (second, channel - len(first))
        for plane in range(planes + 2 * shape.reach):
            at, where = shape.lead + plane * shape.plane, top + plane - shape.reach
            if not 0 <= where < shape.height:
                edge = band[channel, at:]
                for i in range(shape.plane):
                    edge[i] = 0
                continue
            for row in range(shape.middle):
                source = (where * shape.middle + row) * shape.width
                copy(maps, own, source, band, channel, at + row * shape.row, shape.width)
    return planes * shape.plane


@inner
def _unpack(shape: Geometry, band: Floats, top: int, first: Floats, second: Floats) -> None:
    for channel in range(len(first) + len(second)):
        maps, own = (first, channel) if channel < len(first) else (second, channel - len(first))
        for plane in range(min(shape.band, shape.height - top)):
            for row in range(shape.middle):
                at = plane * shape.plane + row * shape.row
                target = ((top + plane) * shape.middle + row) * shape.width
                copy(band, channel, at, maps, own, target, shape.width)


@kernel(no_cpython_wrapper=True)
def _with_bias(weights: Floats, bias: Floats) -> Floats:
    ways, outputs, depth = weights.shape
    matrices = np.zeros((ways, rounded(outputs, ROWS), depth + 1), np.float32)
    for way in range(ways):
        for output in range(outputs):
            copy(weights[way], output, 0, matrices[way], output, 0, depth)
            matrices[way, output, depth] = bias[way * outputs + output]
    return matrices


@kernel(no_cpython_wrapper=True)
def _flipped(weights: Floats, taps: int) -> Floats:
    """The weights of the convolution that gives the maps' gradient."""
    ways, outputs, depth = weights.shape
    flipped = np.zeros((ways, rounded(depth // taps, ROWS), outputs * taps), np.float32)
    for way in range(ways):
        for output in range(outputs):
            for channel in range(depth // taps):
                source = weights[way, output, channel * taps :]
                target = flipped[way, channel, output * taps :]
                for tap in range(taps):
                    target[tap] = source[np.uint64(taps - 1 - tap)]
    return flipped


@inner
def _add_up(sums: Floats, d_weights: Floats, d_bias: Floats) -> None:
    ways, outputs, depth = d_weights.shape
    first = sums[0].flat
    for part in range(1, len(sums)):
        other = sums[part].flat
        for i in range(sums[0].size):
            first[i] += other[i]
    for way in range(ways):
        for output in range(outputs):
            for i in range(depth):
                d_weights[way, output, i] = sums[0, way, i, output]
            d_bias[way * outputs + output] = sums[0, way, depth, output]
