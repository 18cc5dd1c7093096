"""Small signals of the shapes that tasks have, and a method's calls on them as in a job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..domain import Domain
from ..grid import Axis, Factors, Grid
from ..interfaces import Model, Recipe
from ..models import Reconstruction, as_state
from ..registry import Plugin
from ..runner.checkpoints import Checkpoints
from ..runner.clock import Clock
from ..runner.jobs import Terms, unchanged
from ..runner.loop import Loop, Run
from ..runner.machine import Machine
from ..signals import Signal

type Tensors = dict[str, Tensor]


class Example(NamedTuple):
    name: str
    shape: tuple[int, ...]  # time first
    fields: int
    ratio: float | None = 4
    factors: Factors | None = None
    awkward: bool = False  # it has a hole, and an uneven, descending axis

    def signal(self, member: int) -> Signal:
        """Waves with no symmetry. Members are alike, but not equal."""
        coords = [np.arange(float(length)) for length in self.shape]
        coords[1] = -(coords[1] ** 1.2) if self.awkward else coords[1]
        grid = Grid(tuple(map(Axis, ("time", "x", "y", "z"), coords)))
        points = grid.points()
        phases = points @ torch.arange(2.0, 2 + points.shape[1]) * (1 + member**2 / 10) + member
        values = (phases[:, None] + torch.arange(self.fields)).sin().view(*self.shape, -1)
        names = tuple("uvwp"[: self.fields])
        along = {axis.name: name for axis, name in zip(grid.space, names, strict=False)}
        mask = torch.ones_like(values, dtype=torch.bool)
        mask[:, 3:7, 5:9] = False
        vectors = {"velocity": along} if self.fields >= len(grid.space) else {}
        return Signal(values, grid, names, vectors, mask if self.awkward else None)


EXAMPLES = (
    Example("frames in 2D", (6, 40, 48), 2),
    Example("a snapshot of one field", (1, 240, 200), 1, ratio=2),
    Example("frames in 3D", (4, 14, 16, 18), 4, ratio=10),
    Example("an uneven grid with a mask", (6, 40, 48), 2, ratio=8, awkward=True),
    Example("super-resolution", (9, 65, 73), 2, None, Factors(4, 2)),
)


@dataclass(frozen=True)
class Trial:
    method: Plugin
    machine: Machine
    example: Example

    @property
    def learns(self) -> bool:
        return self.method.learns(self.example.factors)

    @property
    def budget(self) -> int:
        return self._terms.budget(self.truth, self.example.factors)

    @cached_property
    def truth(self) -> Signal:
        return self._terms.place(self.example.signal(0))

    def pretrain(self, *members: int, checkpoints: Checkpoints | None = None) -> Tensors:
        signals = [self._terms.place(self.example.signal(member)) for member in members]
        related = [Domain.of(signal).scale(signal) for signal in signals]
        terms = self._terms
        if self.example.factors:  # as the flows do, it trains on one run, in batches of patches
            related, terms = related[:1], replace(terms, recipe=replace(terms.recipe, batch=2))
        with unchanged(related):
            prior = terms.new_method().pretrain(tuple(related), self._start(terms, 1, checkpoints))
        return terms.copy_of(as_state(prior))

    def fit(
        self, prior: Tensors | None, member: int = 0, checkpoints: Checkpoints | None = None
    ) -> Model:
        truth, factors = self._terms.place(self.example.signal(member)), self.example.factors
        observed = Domain.of(truth).scale(truth.coarsen(factors) if factors else truth)
        prior = None if prior is None else self._terms.copy_of(prior)
        run = self._start(self._terms, checkpoints=checkpoints)
        with unchanged([observed]):
            model: Model = self._terms.new_method().fit(observed, prior, run)
        return model

    def load(self, state: Mapping[str, Tensor]) -> Model:
        terms = self._terms
        model: Model = terms.new_method().load(terms.copy_of(state), self._start(terms))
        return model

    def view(self, model: Model) -> Reconstruction:
        return Reconstruction.like(self.truth, model, Domain.of(self.truth))

    def _start(self, terms: Terms, stream: int = 0, checkpoints: Checkpoints | None = None) -> Run:
        loop = Loop(Clock(terms.open_device()), checkpoints=checkpoints, eager=True)
        return terms.start(Domain.of(self.truth), self.budget, self.example.factors, loop, stream)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(
            method=self.method.instance,
            recipe=Recipe(steps=8, batch=256, lr=1e-3),
            ratio=self.example.ratio,
            scaling=None,
            scale="smoke",
            seed=0,
            device=self.machine.device,
            backend="auto",
            force=False,
            threads=self.machine.threads,
        )
