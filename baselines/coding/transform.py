"""A block's transform: a basis for each axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import bases

type Array = NDArray[np.float32]

_SHORTEST = 4  # the wavelet splits no shorter axis


class Basis(IntEnum):
    """The numbers are stored in models."""

    NODES = 0
    WAVELET = 1  # all such axes are split together, level by level
    COARSE = 2  # the wavelet without its finest level
    COSINE = 3
    FOURIER = 4
    LOCAL_4 = 5  # cosines on pieces of about that many nodes
    LOCAL_8 = 6
    LOCAL_16 = 7


_PIECES = {Basis.LOCAL_4: 4, Basis.LOCAL_8: 8, Basis.LOCAL_16: 16}
_WAVELETS = Basis.WAVELET, Basis.COARSE


@dataclass(frozen=True)
class Transform:
    shape: tuple[int, ...]  # fields, time, space
    bases: tuple[Basis, ...]

    @classmethod
    def of(cls, shape: Sequence[int], wanted: Sequence[Basis]) -> Self:
        """An axis that cannot take its basis gets the wavelet, or if too short, none."""

        def possible(nodes: int, basis: Basis) -> Basis:
            if basis in _WAVELETS:
                return basis if nodes >= _SHORTEST else Basis.NODES
            if basis == Basis.NODES or nodes == 1:
                return Basis.NODES
            if nodes > bases.DENSE:
                return Basis.WAVELET
            return Basis.COSINE if nodes < 2 * _PIECES.get(basis, 0) else basis

        return cls(tuple(shape), tuple(map(possible, shape, wanted)))

    @classmethod
    def in_space(cls, shape: Sequence[int], basis: Basis) -> Self:
        return cls.of(shape, [Basis.NODES] * 2 + [basis] * (len(shape) - 2))

    @property
    def coded(self) -> tuple[int, ...]:
        """The shape of the coefficients."""
        pairs = zip(self.shape, self.bases, strict=True)
        return tuple((n + 1) // 2 if basis == Basis.COARSE else n for n, basis in pairs)

    @property
    def periods(self) -> tuple[int, ...]:
        """How far apart, on each axis, neighbouring frequencies of one place lie."""
        pairs = zip(self.shape, self.bases, strict=True)
        return tuple(
            n // _PIECES[b] if b in _PIECES else 1 + (b == Basis.FOURIER) for n, b in pairs
        )

    def forward(self, values: Array) -> Array:
        first, *others = self._levels()
        for axis, (matrix, _) in first.items():
            values = _along(matrix[: self.coded[axis]], values, axis)
        values = values if first else values.copy()
        for level in others:
            self._split(values, level, 0)
        return values

    def inverse(self, coefficients: Array) -> Array:
        """It overwrites them."""
        first, *others = self._levels()
        for level in reversed(others):
            self._split(coefficients, level, 1)
        for axis, (_, matrix) in first.items():
            coefficients = _along(matrix[:, : self.coded[axis]], coefficients, axis)
        return coefficients

    def _levels(self) -> Iterator[dict[int, tuple[Any, Any]]]:
        """Matrices and their inverses, by axis: of the whole, and then of each coarser half."""
        first, lengths = {}, {}
        for axis, (nodes, basis) in enumerate(zip(self.shape, self.bases, strict=True)):
            if basis in _WAVELETS:
                first[axis], lengths[axis] = bases.wavelet(nodes), nodes
            elif basis == Basis.FOURIER:
                first[axis] = (matrix := bases.fourier(nodes)), matrix.T
            elif basis != Basis.NODES:
                first[axis] = (matrix := bases.cosines(nodes, self.periods[axis])), matrix.T
        yield first
        while max(lengths.values(), default=0) >= 2 * _SHORTEST - 1:
            lengths = {axis: (n + 1) // 2 if n >= _SHORTEST else n for axis, n in lengths.items()}
            yield {a: bases.wavelet(n) if n >= _SHORTEST else _same(n) for a, n in lengths.items()}

    def _split(self, values: Array, level: dict[int, tuple[Any, Any]], way: int) -> None:
        corner = [slice(level[a][0].shape[0] if a in level else None) for a in range(values.ndim)]
        part = values[*corner]
        for axis, matrices in level.items():
            part = _along(matrices[way], part, axis)
        values[*corner] = part

    def with_bases(self, changes: dict[int, Basis]) -> Self:
        wanted = [changes.get(axis, basis) for axis, basis in enumerate(self.bases)]
        return self.of(self.shape, wanted)


def _same(nodes: int) -> tuple[Array, Array]:
    return (same := np.eye(nodes, dtype=np.float32)), same


def _along(matrix: Any, values: Array, axis: int) -> Array:
    before, (nodes, *after) = values.shape[:axis], values.shape[axis:]
    if sparse.issparse(matrix):
        lines = matrix @ np.moveaxis(values, axis, 0).reshape(nodes, -1)
        return np.ascontiguousarray(np.moveaxis(lines.reshape(-1, *before, *after), 0, axis))
    if math.prod(after) == 1:
        result = values.reshape(-1, nodes) @ matrix.T
    else:
        result = matrix @ values.reshape(math.prod(before), nodes, -1)
    return np.asarray(result).reshape(*before, -1, *after)
