"""Groups of integers to words and back, through constriction's range coder.

A magnitude's symbol is itself below 8, and above that its two leading bits and its length. The
symbols are coded by their counts in their group. The other bits and the signs are as if random.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark import kernel

from ..streams import package
from .contexts import GROUPS, half_octaves

_ABOVE = np.arange(2 * 28)
_BITS = np.r_[[0] * 8, 2 + _ABOVE // 2]  # that each symbol leaves open
_FIRST = np.r_[:8, 2 + _ABOVE % 2] << _BITS  # the least magnitude of each
_PIECE = 16  # bits; the coder takes up to 24 at once
SYMBOLS = len(_BITS)


def library() -> Any:
    return package("constriction").stream


def encode(
    indices: NDArray[np.int32], groups: NDArray[np.uint8], counts: NDArray[np.int64]
) -> NDArray[np.uint32]:
    stream, totals = library(), counts.sum(1)
    symbols, rests = _sorted(indices, groups, totals.cumsum() - totals)
    coder = stream.queue.RangeEncoder()
    for part, model in zip(np.split(symbols, totals.cumsum()), _models(counts), strict=False):
        if model:
            coder.encode(part, model)
    for places, shift, sizes in _pieces(symbols):
        coder.encode((rests[places] >> shift) & (sizes - 1), stream.model.Uniform(), sizes)
    return np.asarray(coder.get_compressed())


def decode(words: NDArray[np.uint32], counts: NDArray[np.int64]) -> NDArray[np.int32]:
    """The indices of each group in turn."""
    stream = library()
    coder, pairs = stream.queue.RangeDecoder(words), zip(_models(counts), counts, strict=True)
    indices: NDArray[np.int32] = np.concat([coder.decode(m, row.sum()) for m, row in pairs if m])
    some, rests = np.flatnonzero(indices), np.zeros_like(indices)
    for places, shift, sizes in _pieces(indices):
        rests[places] |= coder.decode(stream.model.Uniform(), sizes) << shift
    indices[some] = (_FIRST[indices[some]] + (rests[some] >> 1)) * (1 - 2 * (rests[some] & 1))
    return indices


def _models(counts: NDArray[np.int64]) -> Iterator[Any]:
    for row in counts:
        yield library().model.Categorical(row.astype(float), perfect=False) if row.any() else None


def _pieces(symbols: NDArray[np.int32]) -> Iterator[tuple[Any, int, NDArray[np.int32]]]:
    """Where bits are left open, the sign among them; their shift; and how many values they have."""
    places = np.flatnonzero(symbols > 0)
    bits = (1 + _BITS[symbols[places]]).astype(np.int32)
    for shift in 0, _PIECE:
        yield places[bits > shift], shift, 1 << (bits[bits > shift] - shift).clip(max=_PIECE)


@kernel()
def counted(indices: NDArray[np.int32], groups: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How often each group holds each symbol."""
    counts = np.zeros((GROUPS, SYMBOLS), np.int64)
    for i in range(len(indices)):
        counts[groups[i], _symbol(abs(indices[i]))] += 1
    return counts


@kernel()
def _sorted(
    indices: NDArray[np.int32], groups: NDArray[np.uint8], heads: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    symbols, rests = np.zeros_like(indices), np.zeros_like(indices)
    for i, index in enumerate(indices):
        if index:
            symbols[heads[groups[i]]] = symbol = _symbol(abs(index))
            rests[heads[groups[i]]] = (abs(index) - _FIRST[symbol]) << 1 | (index < 0)
        heads[groups[i]] += 1
    return symbols, rests


@kernel(inline="always")
def _symbol(size: int) -> int:
    return size if size < 8 else half_octaves(size) + 2
