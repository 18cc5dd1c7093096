"""A truth and its prediction, cut into pieces small enough to copy as float64."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import torch
from torch import Tensor

from ..errors import UsageError
from ..grid import Grid, Index
from ..signals import Signal

type Predict = Callable[[Index], Tensor]  # the values on a slab of the grid, in physical units

CHUNK = 1 << 18  # nodes in a group of frames, or in a tile of one large frame
_LAYER = 8  # chunks in a layer of a large frame


class ShapeMismatch(UsageError):
    """A prediction does not have the shape of its truth."""


def require_shape(found: Sequence[int], expected: Sequence[int], what: str) -> None:
    if tuple(found) != tuple(expected):
        raise ShapeMismatch(f"{what} has shape {tuple(found)}, but must have {tuple(expected)}")


def frame_groups(grid: Grid) -> list[slice]:
    """As many whole frames as fit in a chunk, and at least one."""
    count = len(grid.time)
    step = max(1, CHUNK * count // grid.size)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def layers(space: Sequence[int], window: Sequence[int]) -> Iterator[tuple[Index, Index]]:
    """Cuts a large frame across its first long axis, so that each window lies in one layer.

    With each layer comes the part of it that no later one overlaps.
    """
    if math.prod(space) <= _LAYER * CHUNK:
        yield (), ()
        return
    axis = next(i for i, length in enumerate(space) if 2 * length > max(space))
    before, halo = [slice(None)] * axis, window[axis] - 1
    thickness = max(_LAYER * CHUNK * space[axis] // math.prod(space), 4 * halo, 1)
    for part in cut(space[axis] - halo, thickness):
        own = None if part.stop + halo == space[axis] else part.stop - part.start
        yield (*before, slice(part.start, part.stop + halo)), (*before, slice(own))


def tiles(shape: Sequence[int], most: int | None = None) -> Iterator[Index]:
    """Cuts a frame into boxes that fit in a chunk: near cubes, so that their halos are small."""
    sides = list(shape)
    while math.prod(sides) > (most or CHUNK):
        longest = sides.index(max(sides))
        sides[longest] = math.ceil(sides[longest] / 2)
    return product(*map(cut, shape, sides))


def cut(length: int, most: int) -> list[slice]:
    """The fewest near-equal pieces of at most `most` nodes."""
    count = math.ceil(length / most)
    return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]


def by_field(values: Tensor) -> Tensor:
    """A float64 copy of `(frames, *space, field)` as `(field, frames, *space)`."""
    return values.movedim(-1, 0).to(torch.float64, memory_format=torch.contiguous_format, copy=True)


@dataclass(frozen=True)
class Pair:
    """Frames `(frames, *space, field)` of a truth and of its prediction."""

    truth: Tensor
    prediction: Tensor
    mask: Tensor | None
    low: Tensor  # (field,): the least value in the whole truth
    scale: Tensor  # (field,): 1 / range, or 1 for a constant field

    @classmethod
    def of(cls, truth: Signal, predict: Predict, index: Index) -> Self:
        values = truth.values[index].detach()
        prediction = torch.as_tensor(predict(index)).detach()
        require_shape(prediction.shape, values.shape, "the prediction")
        mask = None if truth.mask is None else truth.mask[index]
        low, high = truth.bounds
        scale = 1 / (high - low).where(high > low, 1.0)
        return cls(values, prediction.to(values.device), mask, low, scale)

    @property
    def space(self) -> tuple[int, ...]:
        return self.truth.shape[1:-1]

    def __getitem__(self, nodes: Index | tuple[Tensor, ...]) -> Self:
        """The same frames and fields at these nodes of space."""
        index = (slice(None), *nodes)
        mask = None if self.mask is None else self.mask[index]
        return type(self)(self.truth[index], self.prediction[index], mask, self.low, self.scale)

    def field(self, index: int) -> Self:
        """Only this field."""
        one = (..., slice(index, index + 1))
        mask = None if self.mask is None else self.mask[one]
        return type(self)(
            self.truth[one], self.prediction[one], mask, self.low[one], self.scale[one]
        )

    def tiles(self) -> Iterator[Self]:
        return (self[tile] for tile in tiles(self.space))

    def error(self, invalid: float) -> Tensor:
        """prediction - truth as `(field, frames, *space)`, with `invalid` at invalid points."""
        return self._fill(by_field(self.prediction).sub_(by_field(self.truth)), invalid)

    def unit(self, values: Tensor, invalid: float) -> Tensor:
        """Either side as `(field, frames, *space)`, mapped to [0, 1] by the truth's bounds."""
        shape = (-1, *[1] * (values.ndim - 1))
        unit = by_field(values).sub_(self.low.view(shape)).mul_(self.scale.view(shape))
        return self._fill(unit, invalid)

    def _fill(self, values: Tensor, invalid: float) -> Tensor:
        if self.mask is None:
            return values
        return values.masked_fill_(~self.mask.movedim(-1, 0), invalid)
