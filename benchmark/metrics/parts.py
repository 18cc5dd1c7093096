"""PSNR over parts of a signal: each frame, the frames that were dropped, and the fluid."""

import torch
from scipy import ndimage
from torch import Tensor

from ..signals import Signal
from .chunks import Pair, tiles
from .pointwise import psnr

MARGIN = 4  # nodes around a solid that are not counted as fluid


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
    def frames(self) -> list[float | None]:
        found = map(self._psnr, self._all.split(1, -1))
        return [value and round(value, 2) for value in found]

    @property
    def fluid(self) -> float | None:
        return self._psnr(self._away)

    def between(self, factor: int) -> float | None:
        return self._psnr(self._all[..., torch.arange(self._all.shape[-1]) % factor > 0])

    def _psnr(self, sums: Tensor) -> float | None:
        (squares, count), (low, high) = sums.sum(-1), self._truth.bounds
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
