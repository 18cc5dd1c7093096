"""The bases that an axis may be given, as matrices from its nodes to coefficients."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

DENSE = 512  # the longest axis whose matrices are dense
_PREDICT = np.array([1, -9, -9, 1]) / 16  # less the cubic through four neighbours


@lru_cache(64)
def wavelet(nodes: int) -> tuple[Any, Any]:
    """One level of the (4, 4) interpolating wavelet, coarse half first, and its inverse.

    The inverse's columns have unit length, so that an error counts alike in every coefficient.
    """
    mirrored = np.pad(np.arange(nodes), 3, "reflect")
    same = np.eye(nodes) if nodes <= DENSE else sparse.eye_array(nodes, format="csr")

    def lifting(first: int, taps: NDArray[np.float64]) -> Any:
        rows = np.arange(first, nodes, 2)
        places = rows.repeat(4), mirrored[rows[:, None] + np.arange(0, 8, 2)].ravel()
        return sparse.coo_array((np.tile(taps, len(rows)), places), shape=same.shape) @ same

    predict, update = lifting(1, _PREDICT), lifting(0, -_PREDICT / 2)
    order = np.r_[0:nodes:2, 1:nodes:2]
    forward, inverse = (same + update) @ (same + predict), (same - predict) @ (same - update)
    lengths = np.sqrt((inverse * inverse).sum(0))
    # The products with `same` give sparse matrices its format, which can be indexed.
    forward, inverse = same @ (forward * lengths[:, None]), same @ (inverse / lengths)
    return forward[order].astype(np.float32), inverse[:, order].astype(np.float32)


@lru_cache(64)
def cosines(nodes: int, pieces: int) -> NDArray[np.float32]:
    """Orthonormal cosines under overlapping sine windows, by frequency and then by piece.

    With one piece, this is the DCT-II.
    """
    x, reach = np.arange(nodes) + 0.5, nodes // pieces // 2
    rows, frequencies = [], []

    def rising(distance: NDArray[np.float64], at_end: bool) -> Any:
        return 1 if at_end else np.sin(np.pi / 4 * (1 + np.clip(distance / reach, -1, 1)))

    for left, right in pairwise(np.arange(pieces + 1) * nodes // pieces):
        window = rising(x - left, left == 0) * rising(right - x, right == nodes)
        frequencies.append(np.arange(right - left))
        # Even about the left edge, and odd about the right one, unless the axis ends there.
        turns = (frequencies[-1] + 0.5 * (right < nodes)) / (right - left)
        rows.append(window * np.cos(np.pi * turns[:, None] * (x - left)))
    return _unit(np.concat(rows)[np.concat(frequencies).argsort(stable=True)])


@lru_cache(64)
def fourier(nodes: int) -> NDArray[np.float32]:
    """The constant, then the cosine and sine of each frequency."""
    rank = np.arange(nodes)[:, None]
    angles = 2 * np.pi * ((rank + 1) // 2) * np.arange(nodes) / nodes
    return _unit(np.where((rank % 2 == 1) | (rank == 0), np.cos(angles), np.sin(angles)))


def forget() -> None:
    """So that each job is charged for its own matrices."""
    for made in wavelet, cosines, fourier:
        made.cache_clear()


def _unit(rows: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)
