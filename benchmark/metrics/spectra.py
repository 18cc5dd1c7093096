"""The squared error, shared out among long, middle and short wavelengths.

Each axis has an orthonormal basis of waves, so the bands add up to the whole (Parseval).
"""

from functools import lru_cache
from itertools import product

import torch
from torch import Tensor

from ..grid import Grid
from .chunks import Pair, cut

BANDS = ("low", "middle", "high")
EDGES = (1 / 16, 1 / 4)  # cycles per node; an edge belongs to the band above it
BLOCK = (512, 512, 512, 128, 32)  # the longest side transformed at once, by number of dimensions


def band_errors(pair: Pair, grid: Grid) -> Tensor:
    """Σ ((prediction - truth) / range)² in each band, as `(field, band)`."""
    side = BLOCK[min(sum(length > 1 for length in pair.space), len(BLOCK) - 1)]
    sums = pair.low.new_zeros(len(pair.low), len(BANDS))
    for block in product(*(cut(length, side) for length in pair.space)):
        shape = pair[block].space
        periodic = [a.periodic and len(a) == n for a, n in zip(grid.space, shape, strict=True)]
        bases = [_waves(*axis, sums.device) for axis in zip(shape, periodic, strict=True)]
        squared = sums.new_zeros(())
        for _, frequency in bases:
            squared = squared[..., None] + frequency**2
        edges = sums.new_tensor(EDGES) ** 2 * (1 - 1e-12)  # whichever way a wave on an edge rounds
        band = torch.bucketize(squared.flatten(), edges)
        for field, row in enumerate(sums):
            error = pair[block].field(field).error(invalid=0)[0].mul_(pair.scale[field])
            for waves, _ in bases:  # transforms the first axis of space, and makes it the last
                error = error.view(len(error), len(waves), -1).mT @ waves
            power = error.square_().sum(0).flatten()
            row += torch.stack([power @ (band == i).double() for i in range(len(BANDS))])
    return sums


@lru_cache(maxsize=16)
def _waves(length: int, periodic: bool, device: torch.device) -> tuple[Tensor, Tensor]:
    """An orthonormal basis `(node, wave)`, and each wave's cycles per node."""
    k = torch.arange(length, dtype=torch.float64, device=device)
    if periodic:  # Hartley's: the Fourier basis in real numbers
        phase = 2 * torch.pi * k[:, None] * k / length
        waves, frequency = phase.cos() + phase.sin(), k.minimum(length - k) / length
    else:  # cosines (DCT-II), which see no jump between the two ends
        waves, frequency = (torch.pi * (k[:, None] + 0.5) * k / length).cos(), k / (2 * length)
    return waves / waves.norm(dim=0), frequency
