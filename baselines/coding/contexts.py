"""Sorts indices into groups by the size that their earlier neighbours lead one to expect.

Each group is then coded with its own frequencies. The sums are integers, so that every machine
finds the same groups.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from benchmark import kernel

from .trellis import NEXT

GROUPS = 2 * 60  # two contexts to each doubling of a 32-bit sum, for each quantiser
_LARGEST = 1 << 21  # of the indices, as their neighbours count them
_SOME = 1 << 14  # indices from which the weights are learned


def neighbours(shape: Sequence[int], periods: Sequence[int]) -> NDArray[np.int64]:
    """How far back they lie in storage order: along the axes, across pairs, and in other fields."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    moves = {strides[axis] * count for axis in axes for count in (1, periods[axis])}
    found = {move * count for move in moves for count in (1, 2)}
    found |= {far + way * near for near, far in combinations(sorted(moves), 2) for way in (1, -1)}
    found |= {strides[0] * count for count in range(1, min(shape[0], 16))}
    return np.array(sorted(found), np.int64)


def learned(indices: NDArray[np.int32], offsets: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Weights, in 256ths, by which the neighbours best foretell a geometric magnitude."""
    places = np.random.default_rng(0).integers(len(indices), size=min(_SOME, len(indices)))
    back = places[:, None] - offsets
    seen = abs(indices.take(back, mode="clip")).astype(np.float32) * (back >= 0)
    sizes = abs(indices[places]).astype(np.float32)
    seen, sizes = seen[informative := seen.any(1)], sizes[informative]
    weights = np.ones(len(offsets), np.float32) / max(len(offsets), 1)
    for _ in range(20):  # multiplicative steps up the likelihood keep the weights positive
        means = seen @ weights + 0.02
        weights *= (sizes / (means * (means + 1))) @ seen / (1 / (means + 1) @ seen + 1e-9)
    return np.asarray((256 * weights).round().clip(0, 255), np.uint8)


def groups_of(
    indices: NDArray[np.int32], offsets: NDArray[np.int64], weights: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    return _walk(indices, offsets[weights > 0], weights[weights > 0], indices[:0], offsets[:0])


def unsorted(
    queue: NDArray[np.int32],
    counts: NDArray[np.int64],
    offsets: NDArray[np.int64],
    weights: NDArray[np.uint8],
) -> NDArray[np.int32]:
    """The indices in storage order, from each group's in turn."""
    indices = np.empty_like(queue)
    _walk(indices, offsets[weights > 0], weights[weights > 0], queue, counts.cumsum() - counts)
    return indices


@kernel()
def _walk(
    indices: NDArray[np.int32],
    offsets: NDArray[np.int64],
    weights: NDArray[np.uint8],
    queue: NDArray[np.int32],
    heads: NDArray[np.int64],
) -> NDArray[np.uint8]:
    """Each index's group. Given a queue, it first takes the index from its group's head."""
    count, state, reach = len(indices), 0, offsets[-1] if len(offsets) else 0
    sums, groups = np.zeros(count + reach, np.uint32), np.empty(count, np.uint8)
    for i in range(count):
        context = half_octaves(sums[i] + 7) - 5  # so that a sum of 0 has context 0 to itself
        groups[i] = group = 2 * context + (state >> 1)
        if len(queue):
            indices[i] = queue[min(heads[group], count - 1)]
            heads[group] += 1
        size = min(abs(indices[i]), _LARGEST)
        if size > 0:
            for k in range(len(offsets)):
                sums[np.uint64(i + offsets[k])] += size * weights[k]
        state = NEXT[state, indices[i] & 1]
    return groups


@kernel()
def half_octaves(number: int) -> int:
    """Twice the place of its first bit, plus its second bit, as a float holds them."""
    return int(np.float64(number).view(np.int64) >> 51) - 2 * 1023
