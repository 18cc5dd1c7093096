"""Cheap estimates of quality from a fixed subsample, to spare most checks the whole signal."""

import math

import torch
from torch import Tensor

from .. import metrics
from ..errors import Diverged
from ..models import Reconstruction
from ..signals import Signal

type Anchor = tuple[float, Tensor]  # the whole signal's SSIM at a check, and the windows' there

_DOUBT = 3.5  # standard errors by which an estimate must miss a threshold to rule it out
_POINTS = (1 << 13, 1 << 16)  # a first look, then a closer one
_FEWEST = 16  # valid samples of a field that say anything


class _Sample:
    """Fixed nodes of the truth, with the fields that vary mapped to [0, 1]."""

    def __init__(self, truth: Signal, nodes: Tensor) -> None:
        low, high = truth.bounds
        self._live = low < high
        self._low, self._range = low[self._live], (high - low)[self._live]
        self._points, values, mask = truth.at(nodes.flatten().to(truth.values.device))
        self._shape = (*nodes.shape, -1)
        self.truth = self._normalise(values)
        everywhere = torch.ones_like(self.truth, dtype=torch.bool)
        self.valid = everywhere if mask is None else mask[:, self._live].view(self._shape)

    @torch.no_grad()
    def predict(self, fitted: Reconstruction) -> Tensor:
        values = self._normalise(fitted.query(self._points.clone())).where(self.valid, self.truth)
        if not values.isfinite().all():
            raise Diverged("the model gives NaN or infinity")
        return values

    def _normalise(self, values: Tensor) -> Tensor:
        return ((values[:, self._live] - self._low) / self._range).view(self._shape)


def _mean_and_doubt(scores: Tensor, valid: Tensor) -> tuple[float, float]:
    """Of `(samples, fields)`: the mean over fields of their means, and how far off it may be."""
    counts = valid.sum(0)
    shares = scores.where(valid, 0) * (len(scores) / counts.clamp(min=1))
    samples = shares.mean(1)
    error = float(samples.std()) / math.sqrt(len(samples))
    return float(samples.mean()), _DOUBT * error if counts.min() >= _FEWEST else math.inf


class ErrorScreen:
    def __init__(self, truth: Signal) -> None:
        generator = torch.Generator().manual_seed(0)
        nodes = (torch.randint(truth.grid.size, (n,), generator=generator) for n in _POINTS)
        self._samples = [_Sample(truth, some) for some in nodes]

    def estimate(self, fitted: Reconstruction, threshold: float | None) -> tuple[float, bool]:
        """The PSNR, and whether the whole signal's might reach the threshold."""
        for sample in self._samples:
            squares = (sample.predict(fitted) - sample.truth).square()
            error, doubt = _mean_and_doubt(squares, sample.valid)
            if threshold is None or metrics.psnr(error - doubt) < threshold:
                return metrics.psnr(error), False
        return metrics.psnr(error), True


class SsimScreen:
    def __init__(self, truth: Signal) -> None:
        generator = torch.Generator().manual_seed(0)
        window = (1, *metrics.ssim_window(truth.grid))
        self._samples, self.latest = [], torch.empty(0)  # the closer look's last scores
        for points in _POINTS:
            count = max(points // math.prod(window), 2 * _FEWEST)
            nodes = torch.zeros((count, 1), dtype=torch.int64)
            for length, width in zip(truth.grid.shape, window, strict=True):
                first = torch.randint(length - width + 1, (count, 1, 1), generator=generator)
                nodes = (nodes[..., None] * length + first + torch.arange(width)).flatten(1)
            self._samples.append(_Sample(truth, nodes))

    def might_reach(self, threshold: float, fitted: Reconstruction, anchor: Anchor | None) -> bool:
        for sample in self._samples:
            scores, valid = _scores(sample, fitted), sample.valid.all(1)
            mean, doubt = _mean_and_doubt(scores, valid)
            if mean + doubt < threshold:
                return False
        self.latest = scores
        if anchor is None:
            return True
        # Windows differ far more from each other than from themselves a few steps ago.
        whole, before = anchor
        gain, doubt = _mean_and_doubt(scores - before.to(scores.device), valid)
        # The sample's own mean counts if it is higher: a flaw that it did not see may be gone.
        return max(whole + gain, mean) + doubt >= threshold


def _scores(sample: _Sample, fitted: Reconstruction) -> Tensor:
    return metrics.window_ssim(sample.truth.mT, sample.predict(fitted).mT)
