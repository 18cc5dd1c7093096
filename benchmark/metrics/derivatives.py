"""Errors in gradient, vorticity and divergence.

Differences are linear, so the error of a derivative is the derivative of the error.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..errors import Diverged
from ..grid import Axis
from ..signals import Signal
from .chunks import Pair, require_shape, tiles

STENCIL = 5  # nodes, for fourth order
AUTOGRAD_CHUNK = 1 << 14


class Term(NamedTuple):
    """sign * d(field) / d(axis of space)."""

    field: int
    axis: int
    sign: int = 1


type Operator = list[list[Term]]  # components, each a sum of terms


def main_scalar(signal: Signal) -> int | None:
    """Density, or else the first field that is in no vector."""
    in_vectors = {name for vector in signal.vectors.values() for name in vector.values()}
    density = [i for i, name in enumerate(signal.fields) if name.lower() in ("density", "rho")]
    scalars = density or [i for i, name in enumerate(signal.fields) if name not in in_vectors]
    return next(iter(scalars), None)


def gradient(signal: Signal, field: int | None) -> Operator:
    axes = [i for i, axis in enumerate(signal.grid.space) if len(axis) > 1]
    return [] if field is None else [[Term(field, axis)] for axis in axes]


def curl(signal: Signal, vector: str) -> Operator:
    """dv/dx - du/dy, in each plane in which the vector has both components."""
    planes = combinations(_components(signal, vector), 2)
    return [[Term(v, x), Term(u, y, -1)] for (u, x), (v, y) in planes]


def divergence(signal: Signal, vector: str) -> Operator:
    terms = [Term(field, axis) for field, axis in _components(signal, vector)]
    return [terms] if terms else []


def _components(signal: Signal, vector: str) -> Iterator[tuple[int, int]]:
    names = signal.vectors.get(vector, {})
    for i, axis in enumerate(signal.grid.space):
        if len(axis) > 1 and (name := names.get(axis.name)) in signal.fields:
            yield signal.fields.index(name), i


class Stencil(NamedTuple):
    """The derivative at node i of an axis is Σ weights[k, i] * values[nodes[i + k]]."""

    nodes: Tensor  # (length + width - 1,)
    weights: Tensor  # (width, length)

    @classmethod
    def along(cls, axis: Axis, device: torch.device) -> Self:
        length, coords = len(axis), axis.coords
        if length == 1:
            return cls(torch.tensor([0], device=device), torch.zeros(1, 1, device=device))
        width = STENCIL if axis.periodic else min(STENCIL, length)
        padded = np.arange(length + width - 1) - width // 2
        if axis.periodic:
            turns, nodes = np.divmod(padded, length)
            positions = coords[nodes] + turns * (coords[-1] - coords[0]) * length / (length - 1)
        else:
            # A node beyond a wall is replaced by the one a width further in: a one-sided stencil.
            nodes = padded + width * (padded < 0) - width * (padded >= length)
            positions = coords[nodes]
        offsets = np.lib.stride_tricks.sliding_window_view(positions, width) - coords[:, None]
        reach = np.abs(offsets).max(1, keepdims=True)
        # Exact for polynomials: Σ weight * offset^p is 1 for p = 1, and 0 for other p < width.
        powers = (offsets / reach)[:, None, :] ** np.arange(width)[:, None]
        weights = np.linalg.solve(powers, np.eye(width)[1]) / reach
        return cls(
            torch.tensor(nodes, device=device), torch.tensor(weights.T.copy(), device=device)
        )

    def within(self, part: slice) -> Self:
        halo = len(self.weights) - 1
        return type(self)(self.nodes[part.start : part.stop + halo], self.weights[:, part])


def derivative(padded: Tensor, stencils: Sequence[Stencil], axis: int) -> Tensor:
    """The derivative `(frames, *space)` of values taken at every stencil's `nodes`."""
    for other, stencil in enumerate(stencils):
        if other != axis:
            width, length = stencil.weights.shape
            padded = padded.narrow(1 + other, width // 2, length)
    width, length = stencils[axis].weights.shape
    weights = stencils[axis].weights.view(width, length, *[1] * (len(stencils) - 1 - axis))
    total = padded.narrow(1 + axis, 0, length) * weights[0]
    for k in range(1, width):
        total.addcmul_(padded.narrow(1 + axis, k, length), weights[k])
    return total


def components(operator: Operator, padded: Tensor, stencils: Sequence[Stencil]) -> Iterator[Tensor]:
    """Each `(frames, *space)`, of values `(field, frames, *space)` at every stencil's `nodes`."""
    for terms in operator:
        total = padded.new_zeros(())
        for field, axis, sign in terms:
            total = total.add(derivative(padded[field], stencils, axis), alpha=sign)
        yield total


def squared_errors(pair: Pair, stencils: Sequence[Stencil], operators: list[Operator]) -> Tensor:
    """Each operator's sum of squared errors and their count, as `(operator, 2, frames)`."""
    sums = pair.low.new_zeros(len(operators), 2, len(pair.truth))
    if not any(operators):
        return sums
    for tile in tiles(pair.space):
        local = [stencil.within(part) for stencil, part in zip(stencils, tile, strict=True)]
        mesh = torch.meshgrid(*(stencil.nodes for stencil in local), indexing="ij")
        error = pair[mesh].error(invalid=torch.nan)  # NaN spreads to each stencil that touches it
        for row, operator in zip(sums, operators, strict=True):
            for component in components(operator, error, local):
                frames = component.reshape(len(component), -1)
                row[1] += frames.shape[1] - frames.isnan().sum(1, dtype=torch.int32)
                row[0] += frames.square_().nansum(1)
    return sums


def exact_gradient_rmse(
    truth: Signal, query: Callable[[Tensor], Tensor], gradient: Callable[[Tensor], Tensor]
) -> float:
    """The RMSE of a model's own gradient of the first field, against the analytic one.

    `query` maps unit-cube points `(n, dims)` to physical values `(n, fields)`, differentiably.
    `gradient` maps physical positions `(n, space dims)`, in float64, to `(n, space dims)`.
    """
    grid, device = truth.grid, truth.values.device
    axes = [axis for axis in grid.space if axis.extent]
    coords = [torch.tensor(axis.coords, device=device) for axis in axes]
    extents = torch.tensor([axis.extent for axis in axes], dtype=torch.float64, device=device)
    total, count = 0.0, 0
    for start in range(0, grid.size, AUTOGRAD_CHUNK):
        nodes = torch.arange(start, min(start + AUTOGRAD_CHUNK, grid.size), device=device)
        if truth.mask is not None:
            nodes = nodes[truth.mask.view(grid.size, -1)[nodes, 0]]
        if not len(nodes):
            continue
        with torch.enable_grad():
            points = grid.points(nodes).requires_grad_()
            values = query(points)
            require_shape(values.shape, (len(nodes), len(truth.fields)), "the query's result")
            (slopes,) = torch.autograd.grad(values[:, 0].sum(), points)
        if not (values[:, 0].isfinite().all() and slopes.isfinite().all()):
            raise Diverged("the model or its gradient is NaN or infinite at a valid point")
        indices = torch.unravel_index(nodes % math.prod(map(len, axes)), list(map(len, axes)))
        exact = gradient(torch.stack([c[i] for c, i in zip(coords, indices, strict=True)], dim=-1))
        require_shape(exact.shape, (len(nodes), len(axes)), "the analytic gradient")
        total += float((slopes[:, -len(axes) :] / extents - exact.to(device)).square().sum())
        count += exact.numel()
    if not count:
        raise ValueError(f"{truth.fields[0]!r} has no valid point")
    if not math.isfinite(total):
        raise Diverged("the error of the gradient is NaN or infinite at a valid point")
    return math.sqrt(total / count)
