"""Training examples: a patch of two coarse frames, and the fine nodes from the one to the other."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from benchmark import Factors, Run, Signal

from .layers import constant

SIDE = {2: 16, 3: 8}  # coarse nodes along a patch, by the dimensions of space


class Patches(NamedTuple):
    pairs: Tensor  # (2, batch, fields, *space)
    points: Tensor  # (batch, n, 1 + dims): time from 0 to 1, then space in coarse nodes
    values: Tensor  # (batch, n, fields)
    mask: Tensor | None
    time_factor: int


def draw(
    signal: Signal, factors: Factors, run: Run, most: int | None = None, stride: int = 1
) -> Patches:
    """Patches start at any frame, and lie on the nodes that the factor keeps, as a test's do.

    Each has all its fine nodes as targets, or `most` random ones, in every `stride`-th frame.
    """
    (frames, *space), batch = signal.grid.shape, run.recipe.batch
    coarse = [(n - 1) // factors.space + 1 for n in space]
    sides = [min(n, SIDE[len(space)]) for n in coarse]

    generator = signal.beside_values(run.generator)

    def uniform(count: int, *shape: int) -> Tensor:
        return torch.randint(count, shape, generator=generator, device=generator.device)

    def vector(*numbers: int) -> Tensor:
        return constant(numbers, generator.device)

    # A patch that would overhang moves inside, or the edges would hardly be seen.
    corners = [
        (uniform(n - side // 2, batch) - side // 4).clamp(0, n - side) * factors.space
        for n, side in zip(coarse, sides, strict=True)
    ]
    starts = torch.stack([uniform(frames - factors.time, batch), *corners], -1)[:, None]
    steps = vector(factors.time, *[factors.space] * len(space))
    fine = [factors.time // stride + 1, *((side - 1) * factors.space + 1 for side in sides)]
    if most and most < math.prod(fine):
        targets = torch.stack([uniform(n, batch, most) for n in fine], -1)
    else:
        targets = _nodes(fine, steps).expand(batch, -1, -1)
    targets = targets * vector(stride, *[1] * len(space))
    kept = (starts + _nodes([2, *sides], steps) * steps).unbind(-1)
    wanted = (starts + targets).unbind(-1)
    pairs = signal.values[kept].view(batch, 2, *sides, -1).movedim(-1, 2).transpose(0, 1)
    mask = None if signal.mask is None else signal.deliver(signal.mask[wanted])
    pairs, points = signal.deliver(pairs.contiguous()), signal.deliver(targets / steps)
    return Patches(pairs, points, signal.deliver(signal.values[wanted]), mask, fine[0] - 1)


def _nodes(shape: list[int], like: Tensor) -> Tensor:
    return torch.cartesian_prod(*(torch.arange(n, device=like.device) for n in shape))
