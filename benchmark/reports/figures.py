"""What the board needs to know of each figure: its name, its sense, and how frames pool."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from ..records import Record

BLOCKS = 6  # of frames, for an interval in super-resolution

_HEADINGS = {
    "psnr": "PSNR",
    "psnr_early": "early PSNR",
    "psnr_mean": "mean PSNR of fields",
    "psnr_fluid": "PSNR, fluid",
    "psnr_between": "PSNR, between",
    "psnr_seen": "PSNR, seen",
    "ssim": "SSIM",
    "gradient_rmse": "gradient error",
    "vorticity_rmse": "vorticity error",
    "exact_gradient_rmse": "exact gradient error",
    "steps_to_psnr": "steps to PSNR",
    "steps_to_ssim": "steps to SSIM",
    "seconds_to_psnr": "seconds to PSNR",
    "pretrain_seconds": "pretraining (s)",
    "fit_seconds": "fit (s)",
    "inference_seconds": "inference (s)",
    "prior_bytes": "prior bytes",
}


def heading(key: str) -> str:
    """A key may be followed by a case or a field, as in "psnr s2t2" or "rmse u"."""
    first, *rest = key.split(" ", 1)
    return " ".join([_HEADINGS.get(first, first.replace("rmse", "RMSE")), *rest])


def is_gain(key: str) -> bool:
    """Whether more is better. The other figures are costs and errors, which compare as ratios."""
    return key.startswith(("psnr", "ssim", "ratio"))


def is_timed(key: str) -> bool:
    return "seconds" in key


def value(record: Record, key: str) -> float | None:
    """A figure of the row or of the scores; or of one field, as in "rmse u"."""
    name, _, field = key.partition(" ")
    figures = record.scores.get("fields", {}).get(field, {}) if field else record.scores
    found = vars(record.row).get(key, figures.get(name))
    return found if isinstance(found, int | float) else None


def by_block(overall: float, frames: Sequence[float | None], key: str) -> list[float]:
    """The overall figure, moved by each block of frames' influence on it: the delta method.

    The mean of the blocks' own decibels would not be the figure, which pools squared errors.
    """
    scored = [found for found in frames if found is not None]
    if (count := min(BLOCKS, len(scored) // 2)) < 2:
        return [overall]
    decibels, root = key.startswith("psnr"), key.endswith("rmse")
    terms = [10 ** (-v / 10) if decibels else v * v if root else v for v in scored]
    edges = pairwise(len(terms) * i // count for i in range(count + 1))
    blocks = [fmean(terms[start:stop]) for start, stop in edges]
    centre = fmean(blocks) or 1.0
    slope = -10 / math.log(10) / centre if decibels else overall / 2 / centre if root else 1
    return [overall + slope * (block - centre) for block in blocks]
