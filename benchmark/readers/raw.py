"""Raw binary: one array in C order, described by --shape and --dtype."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UsageError
from ..options import Reading
from .naming import MOST_COMPONENTS
from .npy import AnyKey
from .variables import UNNAMED, Variable

SUFFIXES = {".float": "<f4", ".f32": "<f4", ".double": "<f8", ".f64": "<f8", ".d64": "<f8"}


@dataclass(frozen=True)
class _Opener:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @contextmanager
    def __call__(self, path: Path) -> Iterator[AnyKey]:
        yield AnyKey(np.memmap(path, self.dtype, "r", shape=self.shape))


def fills(path: Path, reading: Reading) -> bool:
    """Whether the file is as long as the flags say."""
    if not all(length > 0 for length in reading.shape):
        raise UsageError(f"--shape needs lengths above 0, not {reading.shape}")
    if not reading.shape or (dtype := _dtype(path, reading)) is None:
        return False
    return path.stat().st_size == math.prod(reading.shape) * dtype.itemsize


def misfit(path: Path, reading: Reading) -> UsageError:
    size, count = path.stat().st_size, math.prod(reading.shape)
    each = f", {size // count} for each value" if size % count == 0 else ""
    if (dtype := _dtype(path, reading)) is None:
        return UsageError(f"{path} has {size:,} bytes{each}; say what they are with --dtype")
    return UsageError(
        f"{path} has {size:,} bytes{each}, but --shape {','.join(map(str, reading.shape))} "
        f"--dtype {dtype} takes {count * dtype.itemsize:,}"
    )


def variable(path: Path, reading: Reading, name: str = UNNAMED) -> Variable:
    """Without --axes, up to three axes are z, y and x, unless one might hold components."""
    shape, dtype = reading.shape, np.dtype(_dtype(path, reading))
    volume = not reading.axes and len(shape) <= 3 and min(shape) > MOST_COMPONENTS
    dims = tuple("zyx"[-len(shape) :]) if volume else ("",) * len(shape)
    return Variable(path, _Opener(dtype, shape), name, shape, dtype, dims)


def _dtype(path: Path, reading: Reading) -> np.dtype[Any] | None:
    if not (name := reading.dtype or SUFFIXES.get(path.suffix.lower())):
        return None
    try:
        if (dtype := np.dtype(name)).kind in "iuf":
            return dtype
    except (TypeError, ValueError, SyntaxError):
        pass
    raise UsageError(f"--dtype needs a type of number, as in float32, uint8 or '>f8', not {name!r}")
