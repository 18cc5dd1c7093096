"""SSIM on the CPU. Its twin is `ssim.plain_sums`.

A frame streams along its first axis, a strip of rows at a time, so that the sums stay in cache.
A strip is one flat array, in which a step along an axis is a fixed stride. So every loop is long
and contiguous, for any number of axes. Windows that run off an edge are computed like the rest,
and dropped at the end.

There are no running sums, which would carry a NaN, or an outlier's rounding, past its windows.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..jit import kernel, prange
from .chunks import Pair, cut

WIDTH = 7
C1, C2 = 0.01**2, 0.03**2
ROW = 1 << 12  # the most nodes that a caller should leave in a row
_STRIP = 1 << 11  # nodes, where rows are short enough

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

# Without "nnan": NaN marks the windows that touch an invalid point.
_inner = kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True)


class _Plan(NamedTuple):
    jobs: Ints  # (jobs, 4): the planes that its windows start in; and its strip's nodes in a plane
    passes: Ints  # the window's width and the stride: along the stream, then on the other axes
    fits: NDArray[np.bool_]  # whether the window that starts at a node of a strip stays in its row


def kernel_sums(pair: Pair, window: Sequence[int]) -> Tensor:
    """The sum of the valid windows' SSIM and their count, as `(2, field, frames)`."""
    single = pair.truth.dtype == pair.prediction.dtype == torch.float32
    dtype, (frames, *_, fields) = torch.float32 if single else torch.float64, pair.truth.shape
    mask = torch.ones(0, 0, 0, dtype=torch.bool) if pair.mask is None else pair.mask
    x, y, valid = (
        values.flatten(1, -2).contiguous().numpy()
        for values in (pair.truth.to(dtype), pair.prediction.to(dtype), mask)
    )
    threads = torch.get_num_threads()
    plan = _plan(pair.space, tuple(window), threads // math.gcd(threads, frames * fields))
    sums = np.empty((2, fields, frames, len(plan.jobs)))
    lanes, length = min(threads, sums[0].size), len(plan.fits) // 8 * 8 + 8 | 8  # odd in lines
    scratch = torch.empty(lanes, 2 * WIDTH + 5, length, dtype=torch.float64).numpy()  # aligned
    _all_jobs(x, y, valid, pair.low.numpy(), pair.scale.numpy(), *plan, scratch, sums)
    return torch.from_numpy(sums.sum(-1))


@lru_cache(64)
def _plan(space: tuple[int, ...], window: tuple[int, ...], bands: int) -> _Plan:
    if len(space) < 3:  # it has one plane
        space, window = (1, *space), (1, *window)
    corners = [length - width + 1 for length, width in zip(space, window, strict=True)]
    row, halo = math.prod(space[2:]), window[1] - 1
    strips = cut(corners[1], max(_STRIP // row, 3 * WIDTH))
    spans = [(strip.start * row, (strip.stop + halo) * row) for strip in strips]
    planes = [(band.start, band.stop) for band in cut(corners[0], -(-corners[0] // bands))]
    fits = np.zeros((max(stop - start for start, stop in spans) // row, *space[2:]), np.bool_)
    fits[:, *map(slice, corners[2:])] = True
    passes = [(width, math.prod(space[axis + 1 :])) for axis, width in enumerate(window)]
    jobs = [(*band, *span) for band, span in product(planes, spans)]
    return _Plan(np.array(jobs), np.array(passes), fits.ravel())


@kernel(parallel=True)
def _all_jobs(
    x: NDArray[np.floating],  # (frames, nodes, field), as are y and valid; valid may be empty
    y: NDArray[np.floating],
    valid: NDArray[np.bool_],
    low: Floats,
    scale: Floats,
    jobs: Ints,
    passes: Ints,
    fits: NDArray[np.bool_],
    scratch: Floats,
    sums: Floats,
) -> None:
    frames, _, fields = x.shape
    (depth, plane), total = passes[0], frames * len(jobs) * fields
    for lane in prange(len(scratch)):
        rows = scratch[lane]
        for job in range(lane * total // len(scratch), (lane + 1) * total // len(scratch)):
            t, j, f = job // fields // len(jobs), job // fields % len(jobs), job % fields
            (first, end, start, stop), found, windows = jobs[j], 0.0, 0.0
            for at in range(first, end + depth - 1):
                s, d, node = rows[at % depth], rows[WIDTH + at % depth], at * plane + start
                _terms(x[t, node:], y[t, node:], f, low[f], scale[f], s, d, stop - start)
                if valid.size:
                    _hide(valid[t, node:], f, d, stop - start)
                if at >= first + depth - 1:
                    more = _one_strip(rows, passes, fits, stop - start)
                    found, windows = found + more[0], windows + more[1]
            sums[0, f, t, j], sums[1, f, t, j] = found, windows


@kernel(no_cpython_wrapper=True)
def _terms(
    x: NDArray[np.floating],
    y: NDArray[np.floating],
    field: int,
    low: float,
    scale: float,
    s: Floats,
    d: Floats,
    count: int,
) -> None:
    if x.shape[1] == 1:  # which vectorises
        first, second = x.flat, y.flat
        for i in range(count):
            a, b = (first[i] - low) * scale, (second[i] - low) * scale
            s[i], d[i] = a + b, a - b
        return
    for i in range(count):
        a, b = (x[i, field] - low) * scale, (y[i, field] - low) * scale
        s[i], d[i] = a + b, a - b


@_inner
def _hide(valid: NDArray[np.bool_], field: int, d: Floats, count: int) -> None:
    for i in range(count):
        if not valid[i, field]:
            d[i] = np.nan


@_inner
def _one_strip(
    rows: Floats, passes: Ints, fits: NDArray[np.bool_], count: int
) -> tuple[float, float]:
    """`rows` holds the last planes of s, those of d, and then room for the sums."""
    s, d, ss, dd, spare = rows[-5], rows[-4], rows[-3], rows[-2], rows[-1]
    points = float(passes[0, 0])
    _across_planes(rows[: passes[0, 0]], s, ss, count)
    _across_planes(rows[WIDTH : WIDTH + passes[0, 0]], d, dd, count)
    for axis in range(1, len(passes)):
        width, stride = passes[axis, 0], passes[axis, 1]
        count -= (width - 1) * stride
        points *= width
        s, spare = _box_sum(s, width, stride, spare, count), s
        d, spare = _box_sum(d, width, stride, spare, count), d
        ss, spare = _box_sum(ss, width, stride, spare, count), ss
        dd, spare = _box_sum(dd, width, stride, spare, count), dd
    # The formula in sums, not means: the constants take up the factors.
    c1, c2 = 2 * C1 * points**2, 2 * C2 * points * max(points - 1, 1.0)
    total = windows = 0.0
    for i in range(count):
        s2, d2 = s[i] * s[i], d[i] * d[i]
        var_s, var_d = max(points * ss[i] - s2, 0.0), max(points * dd[i] - d2, 0.0)
        ssim = (1 - 2 * d2 / (s2 + d2 + c1)) * (1 - 2 * var_d / (var_s + var_d + c2))
        keep = fits[i] & (ssim == ssim)
        total += ssim if keep else 0.0
        windows += 1.0 if keep else 0.0
    return total, windows


@_inner
def _across_planes(planes: Floats, sums: Floats, squares: Floats, count: int) -> None:
    if len(planes) == WIDTH:
        for i in range(count):
            total = square = 0.0
            for k in range(WIDTH):
                total, square = total + planes[k, i], square + planes[k, i] * planes[k, i]
            sums[i], squares[i] = total, square
        return
    for i in range(count):
        sums[i], squares[i] = planes[0, i], planes[0, i] * planes[0, i]
    for k in range(1, len(planes)):
        for i in range(count):
            sums[i], squares[i] = sums[i] + planes[k, i], squares[i] + planes[k, i] * planes[k, i]


@_inner
def _box_sum(values: Floats, width: int, stride: int, out: Floats, count: int) -> Floats:
    if width == WIDTH:
        a, b, c = values[stride:], values[2 * stride :], values[3 * stride :]
        d, e, f = values[4 * stride :], values[5 * stride :], values[6 * stride :]
        for i in range(count):
            out[i] = (values[i] + a[i]) + (b[i] + c[i]) + (d[i] + e[i] + f[i])
    else:
        for i in range(count):
            out[i] = values[i]
        for k in range(1, width):
            shifted = values[k * stride :]
            for i in range(count):
                out[i] += shifted[i]
    return out
