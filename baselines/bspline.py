"""Tensor-product B-splines on a grid: evaluation, and least squares one axis at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu
from torch import Tensor

from benchmark import Axis, Grid, Signal

from .gaps import without_gaps

type Array = NDArray[np.floating[Any]]

_MOST_TERMS = 1 << 22  # coefficients gathered at once by `query`


class Basis:
    """`count` B-splines along an axis, with knots as dense as the axis's own nodes."""

    def __init__(self, axis: Axis, count: int, degree: int) -> None:
        self.count, self.degree = count, min(degree, count - 1)
        sites = np.interp(np.linspace(0, len(axis) - 1, count), range(len(axis)), axis.unit)
        skipped = (self.degree + 1) // 2  # "not a knot": well conditioned up to interpolation
        inner = sites[skipped : skipped + count - self.degree - 1]
        self.knots = torch.from_numpy(np.pad(inner, self.degree + 1, constant_values=(0, 1)))

    def at(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Indices and values `(n, degree + 1)` of the nonzero splines, by Cox and de Boor."""
        knots, x = self.knots.to(x.device), x.double()[:, None].contiguous()
        span = (torch.searchsorted(knots, x, right=True) - 1).clamp(self.degree, self.count - 1)
        values = torch.ones_like(x)
        for degree in range(1, self.degree + 1):
            right = span + torch.arange(1, degree + 1, device=x.device)
            rising = values * (x - knots[right - degree]) / (knots[right] - knots[right - degree])
            pad = torch.nn.functional.pad
            values = pad(values - rising, (0, 1)) + pad(rising, (1, 0))
        return span + torch.arange(-self.degree, 1, device=x.device), values

    def matrix(self, axis: Axis) -> Any:
        """The sparse `(nodes, count)` matrix from coefficients to values on the axis."""
        columns, values = (part.numpy().ravel() for part in self.at(torch.from_numpy(axis.unit)))
        starts = np.arange(len(axis) + 1) * (self.degree + 1)
        return sparse.csr_array((values, columns, starts), shape=(len(axis), self.count))


@dataclass(frozen=True)
class Spline:
    coefficients: Tensor  # (*counts, fields)
    domain: Grid
    degree: int

    @cached_property
    def bases(self) -> list[Basis]:
        return _bases(self.domain, self.coefficients.shape[:-1], self.degree)

    def sample(self, grid: Grid) -> Array:
        first, *others = (b.matrix(axis) for b, axis in zip(self.bases, grid.dims, strict=True))
        near = slice(first.indices.min(), first.indices.max() + 1)  # all that a slab needs
        steps = [matrix.dot for matrix in (first[:, near], *others)]
        return _along_axes(steps, self.coefficients[near].numpy(force=True)).reshape(
            *grid.shape, -1
        )

    def query(self, points: Tensor) -> Tensor:
        table = self.coefficients.flatten(0, -2)
        terms = (self.degree + 1) ** len(self.bases) * table.shape[1]
        results = []
        for chunk in points.split(max(1, _MOST_TERMS // terms)):
            rows, weights = chunk.new_zeros(1, 1, dtype=torch.int64), chunk.new_ones(1, 1)
            for basis, x in zip(self.bases, chunk.T, strict=True):
                indices, values = basis.at(x)
                rows = (rows[:, :, None] * basis.count + indices[:, None]).flatten(1)
                weights = (weights[:, :, None] * values[:, None]).flatten(1)
            results.append((weights[..., None] * table[rows]).sum(1))
        return torch.cat(results)

    def state(self) -> dict[str, Tensor]:
        return {"coefficients": self.coefficients}


def fit_spline(
    signal: Signal, domain: Grid, counts: Sequence[int], degree: int
) -> tuple[Spline, float]:
    """The least-squares spline over valid points, and its squared error less that of zero."""
    pairs = zip(_bases(domain, counts, degree), signal.grid.dims, strict=True)
    matrices = [basis.matrix(axis) for basis, axis in pairs]
    evaluate = partial(_along_axes, [matrix.dot for matrix in matrices])
    project = partial(_along_axes, [matrix.T.tocsr().dot for matrix in matrices])
    solve = partial(_along_axes, [splu((matrix.T @ matrix).tocsc()).solve for matrix in matrices])

    def operator(apply: Callable[[Array], Array]) -> Any:
        size = int(np.prod(counts))
        return LinearOperator((size, size), lambda c: apply(c.reshape(counts)).ravel(), dtype=float)

    shape, fields, error = [len(axis) for axis in signal.grid.dims], [], 0.0
    for i in range(len(signal.fields)):
        moments = project(signal.values[..., i].numpy(force=True).reshape(shape))  # invalid are 0
        best = solve(moments)
        if signal.mask is not None:  # no longer separable, but that solve preconditions it well
            valid = signal.mask[..., i].numpy(force=True).reshape(shape)
            normal = operator(lambda c, valid=valid: project(valid * evaluate(c)))  # type: ignore[misc]
            best = cg(normal, moments.ravel(), rtol=1e-7, maxiter=100, M=operator(solve))[0]
        fields.append(torch.from_numpy(best.reshape(counts)).float())
        error -= float((best.ravel() * moments.ravel()).sum())
    return Spline(torch.stack(fields, dim=-1), domain, degree), error


def interpolant(signal: Signal, domain: Grid, degree: int) -> Spline:
    """The spline through every node of a subsample. Nothing would hold it in a gap, unfilled."""
    whole = replace(without_gaps(signal), mask=None)
    return fit_spline(whole, domain, [len(axis) for axis in signal.grid.dims], degree)[0]


def _bases(domain: Grid, counts: Sequence[int], degree: int) -> list[Basis]:
    return [Basis(axis, count, degree) for axis, count in zip(domain.dims, counts, strict=True)]


def _along_axes(steps: Sequence[Callable[[Array], Array]], values: Array) -> Array:
    """Applies each linear map to its own axis."""
    for axis, step in enumerate(steps):
        moved = np.moveaxis(values, axis, 0)
        mapped = step(moved.reshape(len(moved), -1))
        values = np.moveaxis(mapped.reshape(-1, *moved.shape[1:]), 0, axis)
    return values
