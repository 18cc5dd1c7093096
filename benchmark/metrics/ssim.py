"""Structural similarity, with scikit-image's defaults: a uniform window, sample covariance.

With s = x + y and d = x - y, the usual formula becomes

    (1 - mean(d)² / (mean(x)² + mean(y)² + C1)) * (1 - var(d) / (var(x) + var(y) + C2))

where mean(x)² + mean(y)² = (mean(s)² + mean(d)²) / 2, and likewise for the variances. That takes
four window means in place of five, and rounding cannot lift it above 1.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..grid import Grid
from .chunks import Pair, require_shape, tiles
from .ssim_kernel import C1, C2, ROW, WIDTH, kernel_sums


def ssim_window(grid: Grid) -> tuple[int, ...]:
    """The window's width on each axis of space: 7, or all of a shorter axis."""
    return tuple(min(WIDTH, len(axis)) for axis in grid.space)


def window_ssim(truth: Tensor, prediction: Tensor) -> Tensor:
    """The SSIM `(...)` of windows `(..., points)` that are already mapped to [0, 1]."""
    require_shape(prediction.shape, truth.shape, "the prediction")
    means = (term.mean(-1) for term in _terms(truth.double(), prediction.double()))
    return _formula(*means, points=truth.shape[-1])


def ssim_sums(pair: Pair, window: Sequence[int]) -> Tensor:
    """The summed SSIM and the count of the windows with no invalid point: `(2, field, frames)`."""
    sums = kernel_sums if pair.truth.is_cpu else plain_sums
    corners = [length - width + 1 for length, width in zip(pair.space, window, strict=True)]
    if sums is kernel_sums:  # which cuts up the leading axes by itself
        leading = [slice(0, length) for length in corners[: 1 + (len(corners) > 2)]]
        parts = [(*leading, *tile) for tile in tiles(corners[len(leading) :], ROW)]
    else:
        parts = list(tiles(corners))
    boxes = (
        tuple(slice(s.start, s.stop + width - 1) for s, width in zip(part, window, strict=True))
        for part in parts
    )
    totals = pair.low.new_zeros(2, len(pair.low), len(pair.truth))
    for box in boxes:
        totals += sums(pair[box], window)
    return totals


def plain_sums(pair: Pair, window: Sequence[int]) -> Tensor:
    def window_mean(values: Tensor) -> Tensor:
        for dim, width in enumerate(window, start=2):
            values = values.unfold(dim, width, 1).mean(-1)
        return values

    x, y = pair.unit(pair.truth, torch.nan), pair.unit(pair.prediction, torch.nan)
    ssim = _formula(*map(window_mean, _terms(x, y)), points=math.prod(window)).flatten(2)
    return torch.stack([ssim.nansum(2), ssim.isfinite().sum(2).double()])


def _terms(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    s, d = x + y, x - y
    return s, d, s * s, d * d


def _formula(*means: Tensor, points: int) -> Tensor:
    s, d, ss, dd = means
    sample = points / max(points - 1, 1)
    var_s, var_d = sample * (ss - s * s).clamp(min=0), sample * (dd - d * d).clamp(min=0)
    return (1 - 2 * d * d / (s * s + d * d + 2 * C1)) * (1 - 2 * var_d / (var_s + var_d + 2 * C2))
