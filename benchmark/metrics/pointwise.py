"""Errors node by node. Results are per field, and relative to the field's range."""

import math

import torch
from torch import Tensor

from .chunks import Pair

LEAST_ERROR = 2.0**-48  # the square of float32's rounding error: 144.5 dB


def psnr(error: float) -> float:
    """Decibels, from MSE / range². An exact copy scores 144.5, not infinity."""
    return -10 * math.log10(max(error, LEAST_ERROR))


def valid_count(pair: Pair) -> Tensor:
    if pair.mask is None:
        return torch.full_like(pair.low, pair.truth[..., 0].numel())
    return torch.stack([mask.count_nonzero() for mask in pair.mask.unbind(-1)]).double()


def squared_error(pair: Pair) -> Tensor:
    """Σ ((prediction - truth) / range)²."""
    return pair.error(invalid=0).flatten(1).mul_(pair.scale[:, None]).square_().sum(1)


def max_error(pair: Pair) -> Tensor:
    """max |prediction - truth| / range."""
    return pair.error(invalid=0).flatten(1).abs_().amax(1) * pair.scale


def truth_moments(pair: Pair) -> Tensor:
    """Σ x and Σ x² of the truth mapped to [0, 1], as `(2, field)`."""
    unit = pair.unit(pair.truth, invalid=0).flatten(1)
    return torch.stack([unit.sum(1), unit.square_().sum(1)])
