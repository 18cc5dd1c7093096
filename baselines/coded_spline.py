"""Our field: a cubic spline whose values are transform coded, to the last byte of the budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark import Domain, Run, Signal, Unsupported

from .coding import block, entropy
from .coding.forecast import Forecast, finalists, step_for
from .coding.transform import Array, Basis, Transform
from .gaps import filled
from .nodes import AtNodes, ThroughNodes
from .tolerance import Attempt, Search, Tuner

type State = Mapping[str, Any]
type Index = tuple[slice, ...]
type Plan = tuple[Transform, ...]  # for each block

_BLOCK, _LONGEST = 1 << 23, 1 << 16  # the most values in a block, and nodes along its axes


@dataclass(frozen=True)
class CodedSpline:
    """A cubic spline through transform-coded values: a field at the size of a compressor's file."""

    version = 1

    price: float = 0.7  # how far the quantiser leans to small indices
    search: bool = True  # for each axis's basis; if not, wavelets in space
    contexts: bool = True

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> ThroughNodes:
        if run.factors:
            raise Unsupported("it fits a signal to a budget; gated-stencil upsamples")
        entropy.library()
        values, budget = filled(observed), run.budget
        coder = _Coder(values, self)

        # A draft is soon there: on a small budget, it leaves out the finest level.
        for _ in run.steps(1, preview=lambda: _model(AtNodes, draft.result, run.domain)):
            rough = coder.in_space(Basis.COARSE if 8 * budget < values.size else Basis.WAVELET)
            search = Search(partial(coder.attempt, rough), budget)
            draft = search.refine(coder.step_for(rough, 0.7 * budget), 0.25, 1.0)

        wraps = [False, *(axis.periodic for axis in observed.grid.axes)]
        plans = coder.finalists(wraps, budget) if self.search else [coder.in_space(Basis.WAVELET)]
        tuner = Tuner(budget, coder.attempt, coder.step_for(plans[0], budget))
        tuner.best(plans)
        if (best := tuner.fill()).size > budget:
            best = draft
        if best.size > budget:
            raise Unsupported(f"its smallest output takes {best.size} bytes; lower --ratio")
        return _model(ThroughNodes, best.result, run.domain)

    def load(self, state: Mapping[str, Tensor], run: Run) -> ThroughNodes:
        parts = {name: part.numpy(force=True) for name, part in state.items()}
        return _model(ThroughNodes, parts, run.domain)


class _Coder:
    """Codes `(field, time, *space)` in blocks, all at one step, and one at a time in memory."""

    def __init__(self, values: Array, settings: CodedSpline) -> None:
        self._values, self._blocks = values, [values[index] for index in _blocks(values.shape)]
        self._encode = partial(block.encode, price=settings.price, with_contexts=settings.contexts)
        self._block = lru_cache(1)(lambda i: np.ascontiguousarray(self._blocks[i]))
        self._coefficients = lru_cache(1)(lambda i, transform: transform.forward(self._block(i)))

    def in_space(self, basis: Basis) -> Plan:
        return tuple(Transform.in_space(one.shape, basis) for one in self._blocks)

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
        state = {
            "streams": np.frombuffer(b"".join(streams), np.uint8),
            "lengths": np.array(list(map(len, streams)), np.int32),
        }

        def error() -> float:
            pairs = zip(_decoded(state, self._values.shape), self._blocks, strict=True)
            return sum(float(np.square(found - one).sum()) for (_, found), one in pairs)

        return Attempt(step, sum(part.nbytes for part in state.values()), state, error)


def _decoded(state: State, shape: Sequence[int]) -> Iterator[tuple[Index, Array]]:
    streams = np.split(state["streams"], state["lengths"].cumsum()[:-1])
    for index, stream in zip(_blocks(shape), streams, strict=True):
        yield index, block.decode(stream.tobytes(), tuple(s.stop - s.start for s in index))


def _model[M: AtNodes](kind: type[M], state: State, domain: Domain) -> M:
    def decode() -> Tensor:
        values = torch.empty(*domain.grid.shape, len(domain.fields))
        by_field = values.movedim(-1, 0)
        for index, found in _decoded(state, by_field.shape):
            by_field[index] = torch.from_numpy(found)
        return values

    return kind(state, domain, decode)


def _blocks(shape: Sequence[int]) -> Iterator[Index]:
    """Equal parts of `(field, time, *space)`: the longest side is cut, until they are small."""
    parts, sides = np.ones(len(shape), int), np.array(shape)
    while sides.prod() > _BLOCK or sides.max() > _LONGEST:
        parts[sides.argmax()] += 1
        sides = -(-np.array(shape) // parts)
    for place in np.ndindex(*parts):
        ends = ((shape * (np.array(place) + i) // parts).tolist() for i in (0, 1))
        yield tuple(map(slice, *ends))
