"""Signals as the blocks that compressors take: few axes, none too short, and no gaps."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.grid import slabs

LARGEST = 1 << 25  # values in a block; a compressor holds several copies of one

type Block = NDArray[np.float32]
type Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Cuts `(field, time, *space)` into slabs, and stacks their leading axes into one."""

    order: int  # of the axes: an index into `orders`
    outer: int  # leading axes along which each index is a slab of its own
    rank: int  # axes of a block

    def cut(self, values: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Views of the slabs."""
        turned = values.transpose(orders(values.shape)[self.order])
        most = min(math.prod(turned.shape[self.outer :]), LARGEST)
        return (turned[index] for index in slabs(turned.shape, most))

    def folded(self, shape: Shape, shortest: int) -> Shape:
        return tuple(max(length, shortest) for length in self._stacked(shape))

    def fold(self, slab: Block, shortest: int) -> Block:
        stacked = self._stacked(slab.shape)
        block = (
            np.resize(slab, stacked) if math.prod(stacked) > slab.size else slab.reshape(stacked)
        )
        short = [(0, max(shortest - length, 0)) for length in stacked]
        return np.pad(block, short, "symmetric") if np.any(short) else block

    def unfold(self, block: Block, shape: Shape) -> Block:
        stacked = block[tuple(map(slice, self._stacked(shape)))]
        return stacked.ravel()[: math.prod(shape)].reshape(shape)

    def _stacked(self, shape: Shape) -> Shape:
        long = [length for length in shape if length > 1] or [1]
        if len(long) == 1 < self.rank:  # a line is wrapped into a square
            return (math.isqrt(long[0] - 1) + 1,) * 2
        leading = max(len(long) - self.rank, 0) + 1
        return math.prod(long[:leading]), *long[leading:]


def layouts(shape: Shape, ranks: Sequence[int], shortest: int, order: int = 0) -> list[Layout]:
    """Slabs of a field, a frame, or everything, at the two highest ranks that each can have."""
    found: dict[Shape, Layout] = {}
    for outer in 1, 2, 0:
        first = next(Layout(order, outer, 0).cut(np.broadcast_to(0, shape))).shape
        own = max(sum(length > 1 for length in first), min(ranks))
        for rank in [rank for rank in ranks if rank <= own][:2] if max(first) > 1 else ():
            layout = Layout(order, outer, rank)
            found.setdefault(layout.folded(first, shortest), layout)
    return list(found.values())


def orders(shape: Shape) -> list[Shape]:
    """Every order of the last three axes, the field's aside. The stored order is the first."""
    free = [axis for axis in range(1, len(shape)) if shape[axis] > 1][-3:]
    fixed = [axis for axis in range(len(shape)) if axis not in free]
    return [(*fixed, *order) for order in permutations(free)]
