"""A batch's gradients from the CPU's kernels, called in a row.

For tables and a small decoder, autograd's own work would be a tenth of a step.
"""

from collections.abc import Sequence

import torch

from ..backend import active_backend
from ..signals import Batch, Signal
from .mlp import MLP
from .stack import cpu_passes
from .tables import Tables
from .twins import kernel_family


def applies(encoder: torch.nn.Module, heads: Sequence[torch.nn.Module], signal: Signal) -> bool:
    """The kernels check no bounds, so autograd takes, and rejects, any other shapes."""
    layers = {head.layers if type(head) is MLP else None for head in heads}
    if type(encoder) is not Tables or len(layers) > 1 or not (shared := layers.pop()):
        return False
    weights = [weight for part in (encoder, *heads) for weight in part.parameters()]
    widths = shared.widths
    return (
        len(set(weights)) == 1 + len(heads)
        and all(weight.requires_grad for weight in weights)
        and kernel_family([*weights, signal.values], None) == "numba"
        and encoder.takes(len(signal.grid.dims))
        and encoder.width == widths[0]
        and len(heads) * widths[-1] == len(signal.fields)
    )


@torch.no_grad()
def set_gradients(tables: Tables, heads: Sequence[MLP], batch: Batch) -> None:
    """Of the L1 loss."""
    active_backend().used = "numba"
    features, pullback = tables.on_cpu(tables.values, batch.points)
    weights = torch.stack([head.weights for head in heads])
    _, d_weights, d_features = cpu_passes(
        heads[0].layers, weights, features.requires_grad_(), batch.values, batch.mask
    )
    assert d_features is not None
    d_values, _ = pullback(d_features)
    assert d_values is not None
    if len(heads) > 1:
        d_weights /= len(heads)
        d_values /= len(heads)
    tables.values.grad = d_values
    for head, gradient in zip(heads, d_weights, strict=True):
        head.weights.grad = gradient
