"""A grid cut into cells: each starts at a node of the coarse lattice, and reaches to the next."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from benchmark import Factors, Grid

STENCIL = range(-1, 3)  # the lattice nodes that a cell sees along each axis, from its own


@dataclass(frozen=True)
class Cells:
    """They are numbered in storage order, frame after frame."""

    grid: Grid
    side: int  # in nodes

    @cached_property
    def lattice(self) -> Grid:
        return self.grid[Factors(self.side, 1).kept(self.grid)]

    @property
    def count(self) -> int:
        """In a frame."""
        return math.prod(self.lattice.shape[1:])

    def split(self, maps: Tensor) -> Tensor:
        """`(frames, *space, channels)` to a row for each cell, with zeros beyond the grid."""
        counts = self.lattice.shape[1:]
        padded = maps.new_zeros(len(maps), *(n * self.side for n in counts), maps.shape[-1])
        padded[*map(slice, maps.shape)] = maps
        paired = padded.view(len(maps), *(k for n in counts for k in (n, self.side)), -1)
        return paired.permute(self._order).reshape(len(maps) * self.count, -1)

    def join(self, rows: Tensor) -> Tensor:
        """The inverse of `split`."""
        counts, frames = self.lattice.shape[1:], len(rows) // self.count
        apart = rows.view(frames, *counts, *[self.side] * len(counts), -1)
        paired = apart.permute(*np.argsort(self._order))
        padded = paired.reshape(frames, *(n * self.side for n in counts), -1)
        return padded[:, *map(slice, self.grid.shape[1:])]

    def around(self, places: Tensor) -> Tensor:
        """`(places, nodes)`: the stencils of these cells of a frame, in which the edges repeat."""
        counts, nodes = self.lattice.shape[1:], np.zeros((len(places), 1), int)
        for count, own in zip(counts, np.unravel_index(places.numpy(), counts), strict=True):
            along = np.add.outer(own, STENCIL).clip(0, count - 1)
            nodes = (count * nodes[:, :, None] + along[:, None]).reshape(len(places), -1)
        return torch.from_numpy(nodes)

    @property
    def _order(self) -> list[int]:
        last = 2 * len(self.grid.space) + 1
        return [0, *range(1, last, 2), *range(2, last, 2), last]
