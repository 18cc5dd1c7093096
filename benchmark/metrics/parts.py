"""PSNR over parts of a signal: each frame, the frames that were dropped, and the fluid."""

from typing import NamedTuple

import torch
from scipy import ndimage
from torch import Tensor

from ..errors import Diverged
from ..signals import Signal
from .chunks import Pair, tiles
from .pointwise import psnr
from .scores import OVERFLOW

MARGIN = 4  # nodes around a solid that are not counted as fluid


class Series(NamedTuple):
    """A metric over all frames, and over each. It is None where there is nothing to score."""

    overall: float | None
    frames: list[float | None]


class Parts:
    """Running sums. Every part is relative to the ranges of the whole truth."""

    def __init__(self, truth: Signal) -> None:
        self._truth, self._fluid = truth, fluid(truth)
        shape = 2, len(truth.fields), len(truth.grid.time)  # of squares, and of points
        self._all, self._away = truth.values.new_zeros((2, *shape), dtype=torch.float64)

    def add(self, frames: slice, prediction: Tensor) -> None:
        whole = Pair.of(self._truth, lambda _: prediction, (frames,))
        for tile in tiles(whole.space):
            pair = whole[tile]
            squares = pair.error(invalid=0).flatten(2).mul_(pair.scale[:, None, None]).square_()
            valid = self._truth.valid[frames, *tile].movedim(-1, 0).flatten(2)
            both = torch.stack([squares, valid])
            self._all[..., frames] += both.sum(-1)
            self._away[..., frames] += both @ self._fluid[tile].flatten().double()

    @property
    def whole(self) -> Series:
        return self._series(self._all)

    @property
    def fluid(self) -> Series:
        return self._series(self._away)

    def between(self, factor: int) -> Series:
        frames = torch.arange(self._all.shape[-1], device=self._all.device)
        return self._series(self._all * (frames % factor > 0))

    def _series(self, sums: Tensor) -> Series:
        return Series(self._psnr(sums), list(map(self._psnr, sums.split(1, -1))))

    def _psnr(self, sums: Tensor) -> float | None:
        (squares, count), (low, high) = sums.sum(-1), self._truth.bounds
        if squares.isnan().any() or (squares > OVERFLOW).any():
            raise Diverged("the prediction is NaN, infinite or overflows at a valid point")
        error = (squares / count)[low < high].nanmean()
        return None if error.isnan() else psnr(float(error))


def fluid(truth: Signal) -> Tensor:
    """The nodes of space that are clear of solids, where the velocity is 0 in every frame."""
    names = truth.vectors["velocity"].values() if "velocity" in truth.vectors else truth.fields
    fields = list(map(truth.fields.index, names))
    moves, known = torch.zeros(2, *truth.grid.shape[1:], dtype=torch.bool)
    for values, valid in zip(truth.values, truth.valid, strict=True):
        moves |= ((values != 0) & valid)[..., fields].any(-1).cpu()
        known |= valid[..., fields].any(-1).cpu()
    near = ndimage.maximum_filter((known & ~moves).numpy(), 2 * MARGIN + 1, mode="nearest")
    return torch.from_numpy(~near).to(truth.values.device)
