"""Lossy compressors, through hdf5plugin. Each is handed values in units of its tolerance."""

import math
from dataclasses import dataclass
from typing import Any

from .blocks import Block
from .codec import Codec, plugins


@dataclass(frozen=True)
class SZ3(Codec):
    """SZ3 (Liang et al., 2023): prediction and quantisation, with a bound on the error."""

    version = 1
    ranks = (4, 3, 2, 1)

    def filter(self, block: Block | None) -> Any:
        return plugins().SZ3(absolute=1.0)


@dataclass(frozen=True)
class Sperr(Codec):
    """SPERR (Li et al., 2023): wavelets and bit-plane coding, to a target error."""

    version = 1
    ranks = (3, 2)
    shortest = 9

    bounded: bool = False  # bound the largest error, which costs PSNR

    def filter(self, block: Block | None) -> Any:
        # Unless it swaps, the filter takes the first axis for the fastest, and scrambles a box.
        if self.bounded or block is None:
            return plugins().Sperr(absolute=1.0, swap=True)
        peak = max(float(block.max() - block.min()), 1.01)
        return plugins().Sperr(peak_signal_to_noise_ratio=20 * math.log10(peak), swap=True)


@dataclass(frozen=True)
class Zfp(Codec):
    """ZFP (Lindstrom, 2014): a transform of small blocks, in fixed-accuracy mode."""

    version = 1
    ranks = (4, 3, 2, 1)

    def filter(self, block: Block | None) -> Any:
        return plugins().Zfp(accuracy=32.0)  # its errors are far below its bound
