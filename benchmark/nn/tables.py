"""Feature tables with multilinear lookup: the one primitive of hash grids and K-Planes."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..grid import Grid
from .kernels import lookup, separable
from .trust import ROWS, Comparison, Trial
from .twins import Call, Pullback, accelerate, array, compare, kernel_family

PRIMES = (1, 2654435761, 805459861, 3674653429, 2097192037)

type Shape = Sequence[int]


class Tables(nn.Module):
    """Grids of `features` values a node, which span the unit cube. They start at U(±1e-4).

    Each shape gives the nodes on every axis, with 1 where the table does not vary. Lookups are
    multiplied within each run of `per_group` tables, and the products are concatenated.
    A table with more than `most_rows` nodes is hashed into that many rows, as in Instant-NGP.
    """

    def __init__(
        self,
        shapes: Sequence[Shape],
        features: int,
        per_group: int = 1,
        most_rows: int | None = None,
    ) -> None:
        super().__init__()
        if len(shapes) % per_group or min(map(min, shapes)) < 1:
            raise ValueError(f"cannot form groups of {per_group} from tables of shapes {shapes}")
        self.rows = [min(math.prod(shape), most_rows or math.prod(shape)) for shape in shapes]
        hashed = [rows < math.prod(shape) for rows, shape in zip(self.rows, shapes, strict=True)]
        multipliers = [
            [PRIMES[axis] if hashes else math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
            for shape, hashes in zip(shapes, hashed, strict=True)
        ]
        self.layout = lookup.Layout(
            np.array(shapes, np.int64),
            np.array(multipliers, np.int64),
            np.where(hashed, self.rows, 0),
            np.array([0, *accumulate(self.rows[:-1])]),
            per_group,
        )
        self.values = nn.Parameter(torch.empty(sum(self.rows), features).uniform_(-1e-4, 1e-4))
        self._plans: dict[torch.device, Any] = {}

    @property
    def width(self) -> int:
        """Of its output."""
        return len(self.rows) // self.layout.per_group * self.values.shape[1]

    def takes(self, dims: int) -> bool:
        """Whether the kernels, which check no bounds, may be given points of this many axes."""
        rows, features = self.values.shape
        whole = (dims, rows) == (self.layout.shapes.shape[1], sum(self.rows))
        return whole and features <= lookup.MOST_FEATURES

    def tables(self) -> tuple[Tensor, ...]:
        """A detached view of each table as `(rows, features)`, the last axis varying fastest."""
        return tuple(self.values.detach().split(self.rows))

    def forward(self, points: Tensor) -> Tensor:
        if points.shape[1:] != self.layout.shapes.shape[1:] or len(self.values) != sum(self.rows):
            raise ValueError(
                f"expected points (n, {self.layout.shapes.shape[1]}) and {sum(self.rows)} rows, "
                f"not {tuple(points.shape)} and {len(self.values)}"
            )
        if points.requires_grad or not self.takes(points.shape[1]):
            return self._plain(self.values, points)
        key = self.layout.shapes.tobytes(), self.layout.per_group, self.values.shape
        return accelerate(self._call(self.values, points), Trial("the lookup", key, self._trial))

    def on_grid(self, grid: Grid) -> Tensor:
        """`self(grid.points())`. Where no gradient is wanted, a CPU takes an axis at a time."""
        values, usual = self.values, self.takes(len(grid.dims)) and not torch.is_grad_enabled()
        if usual and kernel_family([values], None) == "numba":
            units = [axis.unit.astype(np.float32) for axis in grid.dims]
            return torch.from_numpy(separable.forward(self.layout, array(values), units))
        features: Tensor = self(grid.points(device=values.device))
        return features

    def _call(self, values: Tensor, points: Tensor) -> Call:
        return Call({"numba": self.on_cpu, "triton": self._on_gpu}, self._plain, (values, points))

    def _trial(self, generator: torch.Generator) -> Iterator[Comparison]:
        values = torch.empty_like(self.values).uniform_(-1, 1, generator=generator)
        points = values.new_empty(ROWS, self.layout.shapes.shape[1])
        points = points.random_(1025, generator=generator) / 1024  # so that cells come out exact
        return compare(self._call(values.requires_grad_(), points), generator, tolerance=1e-5)

    def _on_gpu(self, values: Tensor, points: Tensor) -> tuple[Tensor, Pullback]:
        from .gpu import lookup

        if values.device not in self._plans:
            self._plans[values.device] = lookup.plan(self.layout, self.rows, values.device)
        given = self._plans[values.device], values, points
        return lookup.forward(*given), lambda gradient: (lookup.backward(*given, gradient), None)

    def on_cpu(self, values: Tensor, points: Tensor) -> tuple[Tensor, Pullback]:
        given = self.layout, array(values), array(points)

        def pullback(gradient: Tensor) -> tuple[Tensor, None]:
            return torch.from_numpy(lookup.backward(*given, array(gradient))), None

        return torch.from_numpy(lookup.forward(*given)), pullback

    def _plain(self, values: Tensor, points: Tensor) -> Tensor:
        shapes, multipliers, moduli, _, per_group = self.layout
        tables = zip(
            values.split(self.rows), shapes.tolist(), multipliers.tolist(), moduli, strict=True
        )
        found = [_interpolate(points, *table) for table in tables]
        groups = [found[i : i + per_group] for i in range(0, len(found), per_group)]
        return torch.cat([math.prod(rest, start=first) for first, *rest in groups], dim=1)


def _interpolate(
    points: Tensor, table: Tensor, shape: Shape, multipliers: Shape, modulus: int
) -> Tensor:
    rows = points.new_zeros((1, len(points)), dtype=torch.int64)
    weights = points.new_ones((1, len(points)))
    for column, nodes, multiplier in zip(points.T, shape, multipliers, strict=True):
        if nodes > 1:
            position = column * (nodes - 1)
            cell = position.detach().nan_to_num().floor().clamp(0, nodes - 2)
            fraction, below = position - cell, cell.long() * multiplier
            ends = below, below + multiplier
            rows = torch.cat([rows ^ end if modulus else rows + end for end in ends])
            weights = torch.cat([weights * (1 - fraction), weights * fraction])
    if modulus:
        rows = (rows & 0xFFFFFFFF) % int(modulus)
    corners = table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])
    return (weights[..., None] * corners).sum(0)
