"""The error on one plane of a signal, in blocks of nodes."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from ..signals import Signal
from ..thumbnails import Thumbnail
from .chunks import Pair, by_field
from .pointwise import LEAST_ERROR

_PIXELS = 4096


class Section:
    """The first and last axes of space, or time and the only one. It cuts the others midway."""

    def __init__(self, truth: Signal) -> None:
        shape = truth.grid.shape
        long = [i for i, length in enumerate(shape) if i and length > 1]
        self._kept = (long[0], long[-1]) if len(long) > 1 else (0, [*long, len(shape) - 1][0])
        # An odd frame is one that super-resolution drops.
        middle = [min(shape[0] // 2 | 1, shape[0] - 1), *(length // 2 for length in shape[1:])]
        self._cut = {i: node for i, node in enumerate(middle) if i not in self._kept}
        self._truth, self._parts = truth, list[Tensor]()

    def add(self, frames: slice, prediction: Tensor) -> None:
        """Takes each group of frames once, in order."""
        cut = dict(self._cut)
        if 0 in cut:
            if not frames.start <= cut[0] < frames.stop:
                return
            cut[0] -= frames.start
        axes = range(prediction.ndim - 1)
        index = [slice(cut[i], cut[i] + 1) if i in cut else slice(None) for i in axes]
        pair = Pair.of(self._truth, lambda _: prediction, (frames,))[tuple(index[1:])]
        low, high = self._truth.bounds
        squares = (pair.error(invalid=0).movedim(0, -1) * pair.scale).square()
        valid = by_field(self._truth.valid[frames, *index[1:]]).movedim(0, -1)
        self._parts.append(torch.stack([squares, valid])[:, index[0]][..., low < high].sum(-1))

    @property
    def thumbnail(self) -> Thumbnail:
        axes = self._truth.grid.axes
        across, up = (axes[i] for i in self._kept)
        sums = torch.cat(self._parts, 1).reshape(2, len(across), -1)
        if up.name.lower().startswith(("x", "lon")):
            across, up, sums = up, across, sums.mT
        side = math.ceil(math.sqrt(sums[0].numel() / _PIXELS))
        block = [max(min(side, length), math.ceil(length / 256)) for length in sums.shape[1:]]
        squares, count = avg_pool2d(sums, block, ceil_mode=True)
        psnr = -10 * (squares / count).clamp(min=LEAST_ERROR).log10()
        psnr = psnr.flip([i for i, axis in enumerate((across, up)) if axis.extent < 0])
        place = ", ".join(f"{axes[i].name}={n}" for i, n in self._cut.items() if len(axes[i]) > 1)
        return Thumbnail.of(place, [across.name, up.name], psnr.numpy(force=True))
