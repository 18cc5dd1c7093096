"""Rectilinear grids: named axes with physical coordinates."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

type Index = tuple[slice, ...]


def slabs(shape: Sequence[int], most: int) -> Iterator[Index]:
    cut = next(i for i in range(len(shape)) if math.prod(shape[i + 1 :]) <= most)
    thickness = most // math.prod(shape[cut + 1 :])
    for *outer, start in product(*map(range, shape[:cut]), range(0, shape[cut], thickness)):
        yield (*(slice(i, i + 1) for i in outer), slice(start, start + thickness))


class Factors(NamedTuple):
    """A subsample that keeps every `space`-th node and every `time`-th frame."""

    space: int
    time: int

    @classmethod
    def named(cls, name: str) -> Self | None:
        """The factors that a name such as "s4t2" spells, if it spells any."""
        found = re.fullmatch(r"s([1-9]\d{0,5})t([1-9]\d{0,5})", name)
        return cls(int(found[1]), int(found[2])) if found else None

    def __str__(self) -> str:
        return f"s{self.space}t{self.time}"

    def kept(self, grid: "Grid") -> Index:
        """What is kept of a grid."""
        return slice(None, None, self.time), *[slice(None, None, self.space)] * len(grid.space)


@dataclass(frozen=True, eq=False)
class Axis:
    """Strictly monotonic coordinates, which may be uneven or descending.

    `span` holds the coordinates that map to 0 and 1 in the unit cube. It defaults to the two ends
    and survives slicing, so a slab or a coarse copy stays registered with the whole.
    A periodic axis does not repeat its first node at its end.
    """

    name: str
    coords: NDArray[np.float64]
    periodic: bool = False
    span: tuple[float, float] = (math.nan, math.nan)

    def __post_init__(self) -> None:
        coords = np.array(self.coords, dtype=np.float64)
        gaps = np.diff(coords)
        if not (coords.size and np.isfinite(coords).all() and (all(gaps > 0) or all(gaps < 0))):
            raise ValueError(f"the coordinates of {self.name!r} must strictly rise or fall")
        coords.flags.writeable = False
        object.__setattr__(self, "coords", coords)
        if math.isnan(self.span[0]):
            object.__setattr__(self, "span", (float(coords[0]), float(coords[-1])))

    def __len__(self) -> int:
        return len(self.coords)

    def __getitem__(self, nodes: slice) -> Self:
        coords = self.coords[nodes]
        wraps = self.periodic and len(coords) * abs(nodes.step or 1) == len(self)
        return replace(self, coords=coords, periodic=wraps)

    @property
    def extent(self) -> float:
        """The signed physical length of the unit interval; 0 where the axis is not a dimension."""
        return self.span[1] - self.span[0]

    @property
    def unit(self) -> NDArray[np.float64]:
        """The coordinates in the unit cube."""
        return (self.coords - self.span[0]) / (self.extent or 1.0)

    def positions(self, unit: NDArray[np.floating]) -> NDArray[np.float64]:
        """Where these coordinates of the unit cube lie, counted in nodes.

        One within float32's rounding of a node is on it, since a model may jump there.
        """
        found = np.interp(unit, self.unit, np.arange(len(self)))
        nearest = found.round()
        gaps = np.interp(nearest, np.arange(len(self)), self.unit) - unit
        return np.asarray(np.where(abs(gaps) < 1e-7, nearest, found))


@dataclass(frozen=True, eq=False)
class Grid:
    """Time, then the axes of space. A snapshot has a time axis of length 1."""

    axes: tuple[Axis, ...]

    @property
    def time(self) -> Axis:
        return self.axes[0]

    @property
    def space(self) -> tuple[Axis, ...]:
        return self.axes[1:]

    @property
    def dims(self) -> tuple[Axis, ...]:
        """The axes that points have a coordinate for: those longer than 1 in the whole grid."""
        return tuple(axis for axis in self.axes if axis.extent)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: slice | Index) -> Self:
        """Slices the leading axes, as an array is sliced."""
        index = index if isinstance(index, tuple) else (index,)
        sliced = (axis[nodes] for axis, nodes in zip(self.axes, index, strict=False))
        return replace(self, axes=(*sliced, *self.axes[len(index) :]))

    def own(self) -> Self:
        """The same nodes as a whole grid, whose own ends span the unit cube."""
        return replace(self, axes=tuple(Axis(a.name, a.coords, a.periodic) for a in self.axes))

    def slabs(self, most: int) -> Iterator[Index]:
        """Cuts the grid, in storage order, into contiguous slabs of at most `most` nodes."""
        return slabs(self.shape, most)

    def points(self, nodes: Tensor | None = None, device: torch.device | None = None) -> Tensor:
        """Unit-cube positions `(n, dims)` of the nodes with these flat indices, or of all nodes."""
        if nodes is None:
            mesh = torch.meshgrid(*(unit.to(device) for unit in self._units), indexing="ij")
            return torch.stack(mesh, dim=-1).view(-1, len(mesh))
        if nodes.device not in self._tables:  # kept, so that a batch copies nothing to its device
            lengths = [len(axis) for axis in self.dims]
            strides = [math.prod(lengths[i + 1 :]) for i in range(len(lengths))]
            indexing = torch.tensor([strides, lengths, [0, *accumulate(lengths[:-1])]])
            self._tables[nodes.device] = [
                table.to(nodes.device) for table in (torch.cat(self._units), *indexing)
            ]
        units, stride, length, start = self._tables[nodes.device]
        return units[nodes[..., None] // stride % length + start].to(device)

    @cached_property
    def _units(self) -> list[Tensor]:
        return [torch.from_numpy(axis.unit).float() for axis in self.dims]

    @cached_property
    def _tables(self) -> dict[torch.device, list[Tensor]]:
        return {}
