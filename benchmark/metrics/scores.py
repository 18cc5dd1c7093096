"""All the metrics of a prediction, in one pass over its frames."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from ..errors import Diverged
from ..signals import Signal
from . import derivatives, pointwise, spectra
from .chunks import Pair, Predict, frame_groups, layers
from .pointwise import psnr
from .ssim import ssim_sums, ssim_window

OVERFLOW = 1e290  # a sum of squares that leaves the other metrics no room in float64
_BY_FRAME = "ssim", "gradient_rmse", "vorticity_rmse"


class Quality(NamedTuple):
    """`error` is the mean over fields of MSE / range², or 0 if every field is constant."""

    error: float
    ssim: float | None


@dataclass(frozen=True)
class FieldScores:
    """One field's scores. `rmse` and `max_error` are in its own units."""

    psnr: float
    ssim: float | None
    rmse: float
    max_error: float


@dataclass(frozen=True)
class Scores:
    """Finite numbers, or None where a metric does not apply. docs/metrics.md defines each."""

    psnr: float | None
    ssim: float | None
    rmse: float | None
    max_error: float | None
    gradient_rmse: float | None
    vorticity_rmse: float | None
    psnr_mean: float | None
    psnr_peak: float | None
    constant_psnr: float | None
    divergence_rmse: dict[str, float | None]
    spectral_error: dict[str, float | None]
    fields: dict[str, FieldScores]
    frames: dict[str, list[float | None]]  # each frame's SSIM and errors of derivatives
    notes: list[str]


def measure(truth: Signal, predict: Predict, with_ssim: bool) -> Quality:
    """The quick part of `score`, for checks during training. It never asks for much at once."""
    basics, window = _Basics(truth), ssim_window(truth.grid)
    for frames in frame_groups(truth.grid):
        windows = []
        for layer, own in layers(truth.grid.shape[1:], window):
            pair = Pair.of(truth, predict, (frames, *layer))
            basics.add_errors(pair[own])
            windows += [ssim_sums(pair, window)] if with_ssim else []
        if with_ssim:
            basics.add_ssim(torch.stack(windows).sum(0))
    ssim = basics.pool(basics.ssim) if with_ssim else None
    return Quality(basics.pool(basics.errors) or 0.0, ssim)


def score(truth: Signal, predict: Predict) -> Scores:
    """Scores a prediction, asking for each frame once.

    Raises `Diverged` for NaN or infinity at a valid point, and `ShapeMismatch` for another shape.
    """
    sums = _Everything(truth)
    for frames in frame_groups(truth.grid):
        sums.add(Pair.of(truth, predict, (frames,)))

    fields = sums.fields()
    error, worst = sums.pool(sums.errors), sums.worst[sums.scored].tolist()
    mean, mean_square = sums.moments / sums.count
    low, high = truth.bounds
    has_peak = bool((high[sums.scored] > 0).all())
    peak_error = sums.pool(sums.errors * ((high - low) / high) ** 2) if has_peak else None
    squares = torch.cat(sums.derivatives, -1)
    gradient, vorticity, *divergences = (_root(total / n) for total, n in squares.sum(-1))
    by_frame = torch.cat(sums.ssims, 1)[sums.scored].nanmean(0)
    each = torch.cat([by_frame[None], (squares[:2, 0] / squares[:2, 1]).sqrt()]).tolist()
    bands = (_root(sums.pool(band / sums.count)) for band in sums.bands.T)
    return Scores(
        psnr=_decibels(error),
        ssim=sums.pool(sums.ssim),
        rmse=_root(error),
        max_error=max(worst, default=None),
        gradient_rmse=gradient,
        vorticity_rmse=vorticity,
        psnr_mean=fmean(field.psnr for field in fields.values()) if fields else None,
        psnr_peak=_decibels(peak_error),
        constant_psnr=_decibels(sums.pool(mean_square - mean**2)),
        divergence_rmse=dict(zip(truth.vectors, divergences, strict=True)),
        spectral_error=dict(zip(spectra.BANDS, bands, strict=True)),
        fields=fields,
        frames={key: list(map(_finite, row)) for key, row in zip(_BY_FRAME, each, strict=True)},
        notes=sums.notes(),
    )


class _Basics:
    """Running sums, per field, for PSNR and SSIM."""

    def __init__(self, truth: Signal) -> None:
        low, high = truth.bounds
        self.truth, self.scored = truth, high > low
        self.count, self.squares = torch.zeros_like(low), torch.zeros_like(low)
        self.ssims: list[Tensor] = []  # each (field, frames)

    def add_errors(self, pair: Pair) -> None:
        for tile in pair.tiles():
            self.count += pointwise.valid_count(tile)
            self.squares += pointwise.squared_error(tile)
        # Checked first, because the other metrics take NaN to mean an invalid point.
        for name, squares in zip(self.truth.fields, self.squares.tolist(), strict=True):
            if not squares < OVERFLOW:
                raise Diverged(
                    f"the prediction of {name!r} is NaN, infinite or overflows at a valid point"
                )

    def add_ssim(self, sums: Tensor) -> None:
        self.ssims.append(sums[0] / sums[1])  # NaN for a frame with no valid window

    @property
    def errors(self) -> Tensor:
        return self.squares / self.count

    @property
    def ssim(self) -> Tensor:
        """NaN for a field with no valid window."""
        return torch.cat(self.ssims, 1).nanmean(1)

    def pool(self, per_field: Tensor) -> float | None:
        """The mean over the fields that are not constant and have a value."""
        return _finite(per_field[self.scored].nanmean())


class _Everything(_Basics):
    """Running sums for all the metrics."""

    def __init__(self, truth: Signal) -> None:
        super().__init__(truth)
        device, fields = truth.values.device, len(truth.fields)
        self.stencils = [derivatives.Stencil.along(axis, device) for axis in truth.grid.space]
        self.operators = [
            derivatives.gradient(truth, derivatives.main_scalar(truth)),
            derivatives.curl(truth, "velocity"),
            *(derivatives.divergence(truth, vector) for vector in truth.vectors),
        ]
        zeros = self.count.new_zeros
        self.worst, self.moments = zeros(fields), zeros(2, fields)
        self.derivatives: list[Tensor] = []
        self.bands = zeros(fields, len(spectra.BANDS))

    def add(self, pair: Pair) -> None:
        self.add_errors(pair)
        self.add_ssim(ssim_sums(pair, ssim_window(self.truth.grid)))
        for tile in pair.tiles():
            self.worst = torch.maximum(self.worst, pointwise.max_error(tile))
            self.moments += pointwise.truth_moments(tile)
        self.derivatives.append(derivatives.squared_errors(pair, self.stencils, self.operators))
        self.bands += spectra.band_errors(pair, self.truth.grid)

    def fields(self) -> dict[str, FieldScores]:
        low, high = self.truth.bounds
        rows = torch.stack([high - low, self.errors, self.ssim, self.worst], dim=1).tolist()
        return {
            name: FieldScores(psnr(error), _finite(ssim), math.sqrt(error) * span, worst * span)
            for name, (span, error, ssim, worst) in zip(self.truth.fields, rows, strict=True)
            if span
        }

    def notes(self) -> list[str]:
        notes = []
        for i, name in enumerate(self.truth.fields):
            if not self.count[i]:
                notes.append(f"{name!r} has no valid point and is left out")
            elif not self.scored[i]:
                notes.append(f"{name!r} is constant and is left out")
            elif self.ssim[i].isnan():
                notes.append(f"{name!r} has no window of valid points and is left out of SSIM")
        return notes


def _finite(value: Tensor | float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _root(mean_square: Tensor | float | None) -> float | None:
    return None if mean_square is None else _finite(mean_square**0.5)


def _decibels(error: float | None) -> float | None:
    return None if error is None else psnr(error)
