"""Lazy fields: which stored numbers lie along which named axes. Nothing here opens a file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .variables import Variable


@dataclass(frozen=True, eq=False)
class Dim:
    """An axis as a file describes it. Without coordinates, its stored indices stand in."""

    name: str
    nodes: Sequence[int]
    coords: NDArray[np.float64] | None = None
    role: str = ""  # "t", "x", "y" or "z", where known
    periodic: bool = False
    attrs: Mapping[str, str] = field(default_factory=dict)
    home: Path | None = None  # the file of the coordinates

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def units(self) -> str:
        return self.attrs.get("units", "")

    @property
    def named(self) -> bool:
        return bool(self.role) or not re.fullmatch(r"(phony_)?dim[_\d]+", self.name)

    @property
    def positions(self) -> NDArray[np.float64]:
        return np.array(self.nodes, np.float64) if self.coords is None else self.coords

    def take(self, picks: slice | list[int]) -> Self:
        if isinstance(picks, slice):
            nodes = self.nodes[picks]
            wraps = self.periodic and len(nodes) * abs(picks.step or 1) == len(self)
        else:
            nodes, wraps = [self.nodes[i] for i in picks], False
        coords = None if self.coords is None else self.coords[picks]
        return replace(self, nodes=nodes, coords=coords, periodic=wraps)


SNAPSHOT = Dim("time", range(1), role="t")


class Walk(NamedTuple):
    """The indices that an axis visits on a stored axis; with none, the values repeat along it."""

    stored: int | None
    nodes: range


@dataclass(frozen=True, eq=False)
class Piece:
    """Part of a variable. `origin` has the index on each stored axis that is not walked."""

    variable: Variable
    origin: tuple[int, ...]
    walks: tuple[Walk, ...]

    def take(self, axis: int, picks: slice) -> Self:
        stored, nodes = self.walks[axis]
        return replace(self, walks=_put(self.walks, axis, Walk(stored, nodes[picks])))

    def arrange(self, order: Sequence[int | None], dims: Sequence[Dim]) -> Self:
        firsts = {walk.stored: walk.nodes[0] for walk in self.walks}
        origin = tuple(firsts.get(i, index) for i, index in enumerate(self.origin))
        walks = tuple(
            Walk(None, range(len(dim))) if i is None else self.walks[i]
            for i, dim in zip(order, dims, strict=True)
        )
        return replace(self, origin=origin, walks=walks)


@dataclass(frozen=True, eq=False)
class Field:
    """One scalar quantity. Its pieces follow one another along the first axis, which is time."""

    name: str
    dims: tuple[Dim, ...]
    pieces: tuple[Piece, ...]
    whole: str = ""  # the array that this is a component of
    optional: bool = False  # read only when --fields names it
    unplaced: tuple[str, ...] = ()  # coordinates in the file that fit more than one of the axes

    @classmethod
    def of(cls, variable: Variable, name: str, dims: Sequence[Dim]) -> Self:
        """A whole variable, in its stored order."""
        walks = tuple(Walk(i, range(length)) for i, length in enumerate(variable.shape))
        return cls(name, tuple(dims), (Piece(variable, (0,) * len(walks), walks),))

    @property
    def variable(self) -> Variable:
        return self.pieces[0].variable

    @property
    def path(self) -> Path:
        return self.variable.path

    @property
    def time(self) -> Dim:
        return self.dims[0]

    @property
    def space(self) -> list[int]:
        """The positions of the axes of space that are longer than 1."""
        return [i for i, dim in enumerate(self.dims) if i and len(dim) > 1]

    @property
    def steady(self) -> bool:
        """Whether it is stored once for all frames."""
        dated = len(self.time) == 1 and self.time.coords is not None
        return len(self.pieces) == 1 and self.pieces[0].walks[0].stored is None and not dated

    @property
    def bare(self) -> bool:
        return not all(self.dims[i].named for i in self.space)

    @property
    def stored_order(self) -> list[int]:
        """The positions of the axes longer than 1, as the file orders them."""
        stored = [-1 if walk.stored is None else walk.stored for walk in self.pieces[0].walks]
        return sorted(
            (i for i, dim in enumerate(self.dims) if len(dim) > 1), key=stored.__getitem__
        )

    def with_dim(self, axis: int, dim: Dim) -> Self:
        return replace(self, dims=_put(self.dims, axis, dim))

    def take(self, axis: int, picks: slice) -> Self:
        if axis == 0 and len(self.pieces) > 1:
            pieces = self._frames(range(len(self.time))[picks])
        else:
            pieces = tuple(piece.take(axis, picks) for piece in self.pieces)
        return replace(self, pieces=pieces).with_dim(axis, self.dims[axis].take(picks))

    def frames(self, indices: list[int]) -> Self:
        return replace(self, pieces=self._frames(indices)).with_dim(0, self.time.take(indices))

    def arrange(self, order: Sequence[int | None], dims: Sequence[Dim] | None = None) -> Self:
        """The axes in `order`, renamed as `dims`. None adds an axis; one left out is dropped."""
        dims = dims or [self.dims[i] for i in order if i is not None]
        pieces = tuple(piece.arrange(order, dims) for piece in self.pieces)
        return replace(self, dims=tuple(dims), pieces=pieces)

    def split(self, axis: int, names: Iterable[str]) -> list[Self]:
        """A field for each index along `axis`."""
        rest = [i for i in range(len(self.dims)) if i != axis]
        return [
            replace(self.take(axis, slice(i, i + 1)).arrange(rest), name=name, whole=self.name)
            for i, name in enumerate(names)
        ]

    def _frames(self, indices: Iterable[int]) -> tuple[Piece, ...]:
        starts = [0, *accumulate(len(piece.walks[0].nodes) for piece in self.pieces)]
        homes = ((bisect_right(starts, i) - 1, i) for i in indices)
        return tuple(
            self.pieces[home].take(0, slice(i - starts[home], i - starts[home] + 1))
            for home, i in homes
        )


def monotonic(coords: NDArray[np.float64]) -> bool:
    gaps = np.diff(coords)
    return bool(np.isfinite(coords).all() and ((gaps > 0).all() or (gaps < 0).all()))


def spell(dims: Sequence[Dim]) -> str:
    """As in "(10, 32) over (time, y)", or "(10, 32)" where the axes have no names."""
    shape, names = tuple(map(len, dims)), ", ".join(dim.name for dim in dims)
    return f"{shape} over ({names})" if all(dim.named for dim in dims) else str(shape)


def _put[T](items: tuple[T, ...], i: int, item: T) -> tuple[T, ...]:
    return (*items[:i], item, *items[i + 1 :])
