"""A picture of a job's error that is small enough for its record."""

import base64
import zlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_STEP = 3  # dB between levels
_BLANK = 255


class Thumbnail(NamedTuple):
    place: str  # the nodes at which the other axes are cut, as in "time=5, y=24"
    axes: list[str]  # across, and up
    width: int
    levels: str  # a byte for each pixel, deflated, in base 64

    @classmethod
    def of(cls, place: str, axes: list[str], psnr: NDArray[np.floating]) -> Self:
        """From dB `(across, up)`, with NaN where no point is valid."""
        levels = np.nan_to_num((psnr.T / _STEP).round().clip(0, _BLANK - 1), nan=_BLANK)
        packed = zlib.compress(levels.astype(np.uint8).tobytes(), 9)
        return cls(place, axes, len(psnr), base64.b64encode(packed).decode())

    @property
    def psnr(self) -> NDArray[np.float64]:
        """As rows from the bottom up."""
        levels = np.frombuffer(zlib.decompress(base64.b64decode(self.levels)), np.uint8)
        return np.where(levels == _BLANK, np.nan, _STEP * levels.astype(float)).reshape(
            -1, self.width
        )
