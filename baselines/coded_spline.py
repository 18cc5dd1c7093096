"""Our field: a cubic spline whose values are transform coded to fill the budget."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmark import Domain, Run, Signal, Unsupported

from .coding import bases
from .coding.coder import Coder, State, decoded
from .coding.transform import Basis
from .gaps import filled
from .nodes import AtNodes, ThroughNodes
from .tolerance import Attempt, Tuner


@dataclass(frozen=True)
class CodedSpline:
    """A cubic spline through transform-coded values: a field at the size of a compressor's file."""

    version = 1

    price: float = 0.7  # how far the quantiser leans to small indices
    search: bool = True  # for each axis's basis; if not, wavelets in space
    contexts: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.price <= 10:
            raise ValueError(f"price must be from 0 to 10, not {self.price}")

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> ThroughNodes:
        if run.factors:
            raise Unsupported("it fits a signal to a budget; gated-stencil upsamples")
        bases.forget()
        coder, budget = Coder(filled(observed), self.price, self.contexts), run.budget

        def preview() -> AtNodes:
            return _model(AtNodes, draft.result, run.domain)

        for _ in run.steps(1, preview=preview):
            if (draft := coder.draft(budget)).size > budget:
                break  # with no check, since that is no model
        for _ in run.steps(1):
            if (best := self._best(coder, run)).size > budget:
                best = min(best, draft, key=lambda attempt: attempt.size)
        if best.size > budget:
            raise Unsupported(f"its smallest output takes {best.size} bytes; lower --ratio")
        return _model(ThroughNodes, best.result, run.domain)

    def load(self, state: Mapping[str, Tensor], run: Run) -> ThroughNodes:
        bases.forget()
        parts = {name: part.numpy(force=True) for name, part in state.items()}
        return _model(ThroughNodes, parts, run.domain)

    def _best(self, coder: Coder, run: Run) -> Attempt[State]:
        wraps = [False, *(axis.periodic for axis in run.domain.grid.axes)]
        plans = (
            coder.finalists(wraps, run.budget) if self.search else [coder.in_space(Basis.WAVELET)]
        )
        tuner = Tuner(run.budget, coder.attempt, coder.step_for(plans[0], run.budget))
        tuner.best(plans)
        return tuner.fill()


def _model[M: AtNodes](kind: type[M], state: State, domain: Domain) -> M:
    def decode() -> Tensor:
        values = torch.empty(*domain.grid.shape, len(domain.fields))
        by_field = values.movedim(-1, 0)
        for index, found in decoded(state, by_field.shape):
            by_field[index] = torch.from_numpy(found)
        return values

    return kind(state, domain, decode)
