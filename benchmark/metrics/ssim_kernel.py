"""SSIM on the CPU. Its twin is `ssim.plain_sums`.

A frame is handled as one flat array, in which a step along an axis is a fixed stride. So every
loop is long and contiguous, for any number of axes. Windows that run off an edge are computed
like the rest, and dropped at the end.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..jit import kernel, prange
from .chunks import Pair

WIDTH = 7
C1, C2 = 0.01**2, 0.03**2

type Floats = NDArray[np.float64]


def kernel_sums(pair: Pair, window: Sequence[int]) -> Tensor:
    """The sum of the valid windows' SSIM and their count, as `(2, field, frames)`."""
    single = pair.truth.dtype == pair.prediction.dtype == torch.float32
    dtype = torch.float32 if single else torch.float64
    mask = torch.ones(0, 0, 0, dtype=torch.bool) if pair.mask is None else pair.mask
    x, y, valid = (
        values.flatten(1, -2).contiguous().numpy()
        for values in (pair.truth.to(dtype), pair.prediction.to(dtype), mask)
    )
    fits = np.zeros(pair.space, np.bool_)
    fits[*(slice(n - width + 1) for n, width in zip(pair.space, window, strict=True))] = True
    strides = [math.prod(pair.space[axis + 1 :]) for axis in range(len(window))]
    passes = np.array([p for p in zip(window, strides, strict=True) if p[0] > 1], np.int64)
    sums = np.empty((2, x.shape[2], len(x)))
    lanes = min(torch.get_num_threads(), sums[0].size)
    scratch = torch.empty(lanes, 5, fits.size, dtype=torch.float64).numpy()  # aligned for SIMD
    low, scale = pair.low.numpy(), pair.scale.numpy()
    _all_frames(x, y, valid, low, scale, passes.reshape(-1, 2), fits.ravel(), scratch, sums)
    return torch.from_numpy(sums)


@kernel(parallel=True)
def _all_frames(
    x: NDArray[np.floating],  # (frames, nodes, field), as are y and valid; valid may be empty
    y: NDArray[np.floating],
    valid: NDArray[np.bool_],
    low: Floats,
    scale: Floats,
    passes: NDArray[np.int64],  # the window's width and the stride, for each axis
    fits: NDArray[np.bool_],  # (nodes,): whether the window that starts here stays in the frame
    scratch: Floats,
    sums: Floats,
) -> None:
    frames, nodes, fields = x.shape
    for lane in prange(len(scratch)):
        rows = scratch[lane]
        for job in range(np.int64(lane), frames * fields, len(scratch)):
            t, f = job // fields, job % fields
            least, factor = low[f], scale[f]
            for i in range(nodes):
                a, b = (x[t, i, f] - least) * factor, (y[t, i, f] - least) * factor
                rows[1, i], rows[2, i] = a + b, a - b
            if valid.size:
                for i in range(nodes):
                    rows[2, i] = rows[2, i] if valid[t, i, f] else np.nan
            sums[0, f, t], sums[1, f, t] = _one_frame(rows, passes, fits)


# Without "nnan": NaN marks the windows that touch an invalid point.
@kernel(fastmath={"reassoc", "contract"})
def _one_frame(
    rows: Floats, passes: NDArray[np.int64], fits: NDArray[np.bool_]
) -> tuple[float, float]:
    spare, s, d, ss, dd = rows[0], rows[1], rows[2], rows[3], rows[4]
    count, points = len(s), 1.0
    for i in range(count):
        ss[i], dd[i] = s[i] * s[i], d[i] * d[i]
    for axis in range(len(passes)):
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


@kernel()
def _box_sum(values: Floats, width: int, stride: int, out: Floats, count: int) -> Floats:
    # Not a running sum, which would carry a NaN, or an outlier's rounding, past its windows.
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
