"""The metrics: in physical units, over valid points, in float64, a chunk at a time."""

from .chunks import Predict, ShapeMismatch
from .derivatives import exact_gradient_rmse
from .parts import Parts, Series
from .pointwise import psnr
from .scores import FieldScores, Quality, Scores, measure, score
from .section import Section
from .ssim import ssim_window, window_ssim

__all__ = [
    "FieldScores",
    "Parts",
    "Predict",
    "Quality",
    "Scores",
    "Section",
    "Series",
    "ShapeMismatch",
    "exact_gradient_rmse",
    "measure",
    "psnr",
    "score",
    "ssim_window",
    "window_ssim",
]
