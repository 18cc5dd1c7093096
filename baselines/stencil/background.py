"""What each node does over the training frames."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from benchmark import Factors, Signal

from ..bspline import interpolant


class Background(NamedTuple):
    mean: Tensor  # (1, *space, fields)
    spread: Tensor  # the standard deviation, which is 0 in a solid
    persistence: Tensor  # the share of the mean to expect of later frames

    @classmethod
    def of(cls, signal: Signal, factors: Factors) -> Self:
        spread, mean = torch.std_mean(signal.values, 0, correction=0, keepdim=True)
        return cls(mean, spread, _persistence(signal, factors))

    def window(self, space: tuple[slice, ...]) -> Self:
        return self._replace(mean=self.mean[:, *space], spread=self.spread[:, *space])

    @property
    def expected(self) -> Tensor:
        return self.persistence * self.mean

    @property
    def moves(self) -> Tensor:
        return self.spread > 0

    def solid(self, coarse: Tensor, kept: tuple[slice, ...]) -> Tensor:
        """The regions that were still in training, and still are at all their coarse nodes."""
        regions, _ = ndimage.label(~self.moves.numpy())
        woken = regions[kept][(coarse != self.mean[kept]).any(0, keepdim=True).numpy()]
        return torch.from_numpy(np.isin(regions, [0, *np.unique(woken)], invert=True))

    @property
    def maps(self) -> Tensor:
        """What the network is told of a place."""
        return torch.cat([self.mean, self.spread], -1)


def _persistence(signal: Signal, factors: Factors) -> Tensor:
    """How much of the early frames' mean detail, which interpolation misses, the late ones have."""
    cells = [slice(n - (n - 1) % factors.space) for n in signal.grid.shape[1:]]
    grid, known = signal.grid[:1, *cells].own(), signal.valid[:, *cells].any(0)

    def detail(frames: Tensor) -> Tensor:
        mean = Signal(frames.mean(0, keepdim=True)[:, *cells], grid, signal.fields)
        guess = interpolant(mean.coarsen(factors), mean.grid, degree=3).sample(mean.grid)
        return ((mean.values - torch.from_numpy(guess)) * known).flatten()

    early, late = map(detail, signal.values.tensor_split([len(signal.values) * 3 // 4]))
    return (early @ late / (early @ early)).nan_to_num().clamp(0, 1).float()
