"""Values for a file: in the units of the original, on its grid or another, NaN where invalid."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..domain import Domain
from ..errors import UsageError, unknown
from ..grid import Axis, Factors, Grid, Index
from ..models import Reconstruction
from ..readers.conventions import portable
from ..signals import SLAB, Signal

log = logging.getLogger("fieldbench")

MOST_NODES = 10**7  # on one axis


@dataclass(frozen=True)
class Samples:
    domain: Domain
    grid: Grid
    dtype: np.dtype[Any]
    values: Callable[[Index], Tensor]  # on a slab of `grid`
    about: str = ""

    @property
    def fields(self) -> list[str]:
        return [
            portable(name, [axis.name for axis in self.grid.axes]) for name in self.domain.fields
        ]

    def __getitem__(self, index: Index) -> NDArray[np.floating]:
        values = self.values(index).numpy().astype(self.dtype)
        for field in map(self.domain.fields.index, self.domain.logged):
            values[..., field] = 10 ** values[..., field].astype(np.float64)
        if self.domain.mask is not None:
            pairs = zip(self.domain.grid.axes, self.grid[index].axes, strict=True)
            nearest = np.ix_(*(a.positions(b.unit).round().astype(int) for a, b in pairs))
            values[~self.domain.mask.numpy()[nearest]] = np.nan
        return values


def resized(grid: Grid, sizes: Mapping[str, int], refine: Factors, kept: Factors) -> Grid:
    """Axes with a size are spread evenly; on others, the cells of `kept` are cut in `refine`."""
    axes = {"time": grid.time} | {axis.name: axis for axis in grid.axes}
    for name, size in sizes.items():
        if name not in axes:
            raise unknown("axis", name, axes)
        if not (2 <= size <= MOST_NODES if len(axes[name]) > 1 else size == 1):
            takes = f"2 to {MOST_NODES:,} nodes" if len(axes[name]) > 1 else "only its one node"
            raise UsageError(f"--size: {name} takes {takes}, not {size}")
    most = MOST_NODES // max(grid.shape)
    for factor in refine:
        if not 1 <= factor <= most:
            raise UsageError(f"--factor or --refine takes 1 to {most:,}, not {factor}")
    wanted = {axes[name]: size for name, size in sizes.items()}

    def new(axis: Axis) -> Axis:
        cuts, step = (f.time if axis is grid.time else f.space for f in (refine, kept))
        if axis in wanted:
            coords = np.linspace(axis.coords[0], axis.coords[-1], wanted[axis])
        elif cuts == step:
            return axis
        else:
            nodes = np.arange((len(axis) - 1) // step * cuts + 1) * step / cuts
            coords = np.interp(nodes, np.arange(len(axis)), axis.coords)
        return replace(axis, coords=coords, periodic=False)

    return Grid(tuple(map(new, grid.axes))) if wanted or refine != kept else grid


def samples_of_truth(truth: Signal) -> Samples:
    return Samples(
        Domain.of(truth), truth.grid, truth.values.numpy().dtype, truth.values.__getitem__
    )


def samples_of_model(fitted: Reconstruction, grid: Grid) -> Samples:
    @torch.no_grad()
    def values(index: Index) -> Tensor:
        if grid is fitted.domain.grid:
            return fitted.sample(grid[index])
        if not fitted.has_query:
            return _interpolated(fitted, grid[index])
        chunks = grid[index].points().split(SLAB // 8)
        return torch.cat(list(map(fitted.query, chunks))).view(*grid[index].shape, -1)

    if grid is not fitted.domain.grid and not fitted.has_query:
        log.warning("this model has values at its own nodes only; the others are linear between")
    return Samples(fitted.domain, grid, torch.empty(0, dtype=fitted.dtype).numpy().dtype, values)


def _interpolated(fitted: Reconstruction, grid: Grid) -> Tensor:
    own = fitted.domain.grid
    pairs = zip(own.axes, grid.axes, strict=True)
    positions = [torch.tensor(axis.positions(other.unit)) for axis, other in pairs]
    around = tuple(slice(int(along[0]), int(along[-1].ceil()) + 1) for along in positions)
    values = fitted.sample(own[around])
    for axis, (along, part) in enumerate(zip(positions, around, strict=True)):
        below, above = (end.long() - part.start for end in (along.floor(), along.ceil()))
        weights = along.frac().to(values.dtype).view(-1, *[1] * (values.ndim - axis - 1))
        values = values.index_select(axis, below).lerp(values.index_select(axis, above), weights)
    return values
