"""Codes a signal in blocks, all at one step, and one at a time in memory."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..streams import packed, unpacked
from ..tolerance import Attempt, Search
from . import block
from .forecast import Forecast, finalists, step_for
from .transform import Array, Basis, Transform

type State = Mapping[str, Any]
type Index = tuple[slice, ...]
type Plan = tuple[Transform, ...]  # for each block

_BLOCK, _LONGEST = 1 << 23, 1 << 16  # the most values in a block, and nodes along its axes


class Coder:
    """Of values `(field, time, *space)`."""

    def __init__(self, values: Array, price: float, contexts: bool) -> None:
        blocks = [values[index] for index in _blocks(values.shape)]
        whole = lru_cache(1)(lambda i: np.ascontiguousarray(blocks[i]))
        self._values, self._blocks, self._block = values, blocks, whole
        self._encode = partial(block.encode, price=price, with_contexts=contexts)
        self._coefficients = lru_cache(1)(lambda i, transform: transform.forward(whole(i)))

    def in_space(self, basis: Basis) -> Plan:
        return tuple(Transform.in_space(one.shape, basis) for one in self._blocks)

    def draft(self, budget: int) -> Attempt[State]:
        """A model that is soon there: it takes few bytes, and on a small budget no finest level."""
        plan = self.in_space(Basis.COARSE if 8 * budget < self._values.size else Basis.WAVELET)
        search = Search(partial(self.attempt, plan), budget)
        return search.refine(self.step_for(plan, 0.2 * budget), 0.01, 1.0)

    def finalists(self, periodic: Sequence[bool], budget: int) -> list[Plan]:
        found = []
        for i, one in enumerate(self._blocks):
            wraps = np.equal(one.shape, self._values.shape) & periodic
            share = budget * one.size / self._values.size
            found.append(list(finalists(self._block(i), wraps.tolist(), share)))
        return list(zip(*found, strict=True))

    def step_for(self, plan: Plan, size: float) -> float:
        return step_for(size, [Forecast.of(self._coefficients(*one)) for one in enumerate(plan)])

    def attempt(self, plan: Plan, step: float) -> Attempt[State]:
        streams = [self._encode(self._coefficients(i, t), t, step) for i, t in enumerate(plan)]
        state: State = packed(streams)

        def error() -> float:
            pairs = zip(decoded(state, self._values.shape), self._blocks, strict=True)
            return sum(float(np.square(found - one).sum()) for (_, found), one in pairs)

        return Attempt(step, sum(part.nbytes for part in state.values()), state, error)


def decoded(state: State, shape: Sequence[int]) -> Iterator[tuple[Index, Array]]:
    for index, stream in zip(_blocks(shape), unpacked(state), strict=True):
        yield index, block.decode(stream.tobytes(), tuple(s.stop - s.start for s in index))


def _blocks(shape: Sequence[int]) -> Iterator[Index]:
    """Equal parts of `(field, time, *space)`: the longest side is cut, until they are small."""
    parts, sides = np.ones(len(shape), int), np.array(shape)
    while sides.prod() > _BLOCK or sides.max() > _LONGEST:
        parts[sides.argmax()] += 1
        sides = -(-np.array(shape) // parts)
    for place in np.ndindex(*parts):
        ends = ((shape * (np.array(place) + i) // parts).tolist() for i in (0, 1))
        yield tuple(map(slice, *ends))
