"""Each metric, and all of them together."""

import math
from statistics import fmean

import torch
from skimage.metrics import structural_similarity

from benchmark import metrics
from benchmark.metrics import derivatives, pointwise, spectra
from benchmark.metrics.chunks import Pair, frame_groups
from benchmark.metrics.ssim import ssim_sums

from .inputs import signal_of
from .work import DEVICE, OURS, Timed

SIZES = {  # shape and fields
    "48^3": ((1, 48, 48, 48), 1),
    "10x48^3x4": ((10, 48, 48, 48), 4),
    "97x61x83x9": ((1, 97, 61, 83), 9),
    "200^3": ((1, 200, 200, 200), 1),
}


def truth_and_prediction(size):
    truth = signal_of(*SIZES[size]).to(torch.device(DEVICE))
    torch.manual_seed(0)
    return truth, truth.values + 0.05 * torch.randn_like(truth.values)


def pairs_of(truth, values):
    return [Pair.of(truth, values.__getitem__, (frames,)) for frames in frame_groups(truth.grid)]


class Metric(Timed):
    param_names = "metric", "size"
    params = (
        ("psnr", "max_error", "gradient", "vorticity", "spectrum", "all"),
        ("10x48^3x4", "97x61x83x9"),
    )

    def prepare(self, metric, size):
        truth, values = truth_and_prediction(size)
        if metric == "all":
            return lambda: metrics.score(truth, values.__getitem__).rmse
        if metric == "psnr":
            return lambda: metrics.measure(truth, values.__getitem__, with_ssim=False).error
        stencils = [derivatives.Stencil.along(axis, values.device) for axis in truth.grid.space]
        gradient, curl = derivatives.gradient(truth, 3), derivatives.curl(truth, "velocity")
        of_pair = {
            "max_error": lambda pair: sum(map(pointwise.max_error, pair.tiles())),
            "gradient": lambda pair: derivatives.squared_errors(pair, stencils, [gradient]),
            "vorticity": lambda pair: derivatives.squared_errors(pair, stencils, [curl]),
            "spectrum": lambda pair: spectra.band_errors(pair, truth.grid),
        }[metric]
        return lambda: float(sum(map(of_pair, pairs_of(truth, values))).sum())

    def check(self, found):
        assert 0 < found < math.inf


class Ssim(Timed):
    """scikit-image gets float32, in which it is quickest, and a contiguous array for each field."""

    param_names = "size", "implementation"
    params = tuple(SIZES), (OURS, "scikit-image")

    def prepare(self, size, implementation):
        truth, values = truth_and_prediction(size)
        self.expected = metrics.measure(truth, values.__getitem__, with_ssim=True).ssim
        if implementation == OURS:
            window, pairs = metrics.ssim_window(truth.grid), pairs_of(truth, values)
            return lambda: fmean(float(torch.div(*ssim_sums(p, window)).mean()) for p in pairs)
        low, high = (bound.float() for bound in truth.bounds)
        first, second = (
            ((side - low) / (high - low)).movedim(-1, 1).flatten(0, 1).contiguous().cpu().numpy()
            for side in (truth.values, values)
        )
        return lambda: fmean(
            structural_similarity(*pair, data_range=1) for pair in zip(first, second, strict=True)
        )

    def check(self, found):
        assert abs(found - self.expected) < 1e-5
