"""Cuts a plane, or a line, of a field or of its derivatives out of one frame."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..errors import UsageError, unknown
from ..grid import Factors
from ..metrics import derivatives
from ..metrics.chunks import by_field
from ..readers.conventions import role
from ..signals import Signal
from ..view import View


@dataclass(frozen=True)
class Plane:
    truth: Signal
    view: View

    @cached_property
    def subject(self) -> str:
        """The field or vector that is shown."""
        truth, curl = self.truth, self.view.quantity == "vorticity"
        names = list(truth.vectors if curl else truth.fields)
        if curl and not names:
            raise UsageError("vorticity needs a vector; run with --vector to name its components")
        usual = "velocity" if curl else truth.fields[derivatives.main_scalar(truth) or 0]
        if (name := self.view.of or usual) not in names:
            raise unknown("vector" if curl else "field", name, names)
        return name

    @cached_property
    def frame(self) -> int:
        """By default the last that has valid values."""
        frames = reversed(range(len(self.truth.grid.time)))
        filled = (i for i in frames if self.truth.valid[i].all(-1).any())
        return self._given[0] if 0 in self._given else next(filled, 0)

    @cached_property
    def cuts(self) -> dict[int, int]:
        """The index on each axis that is cut: by default, of the middle plane that varies most."""
        space = self.truth.grid.space
        given = {axis - 1: index for axis, index in self._given.items() if axis}
        if len(given) == len(space):
            raise UsageError("--slice leaves no axis of space to draw")
        free = [axis for axis in range(len(space)) if axis not in given]
        choices = [
            given | {axis: len(space[axis]) // 2 for axis in chosen}
            for chosen in combinations(free, max(len(free) - 2, 0))
        ]

        def spread(cuts: dict[int, int]) -> float:
            values = self._components(self.truth.values[self.frame], cuts)
            values = values[np.isfinite(values)]
            return float(values.std()) if values.size else -1.0

        return max(choices, key=spread)

    @cached_property
    def axes(self) -> list[int]:
        """The axes of space that are drawn: across, then up."""
        space = self.truth.grid.space
        shown = [axis for axis in reversed(range(len(space))) if axis not in self.cuts]
        roles = [role(space[axis].name) for axis in shown]
        return shown[::-1] if all(roles) and roles != sorted(roles) else shown

    def components(self, frame: Tensor) -> NDArray[np.float64]:
        """`(component, up, across)` of values `(*space, field)`, with NaN where it is invalid."""
        values = self._components(frame, self.cuts)
        return values.swapaxes(1, -1) if self.axes == sorted(self.axes) else values

    def field(self, name: str) -> Self:
        """The same plane of this field's values."""
        return replace(self, view=View("value", name, self._place(Factors(1, 1))))

    def coarse(self, factors: Factors) -> Self:
        """The plane of what was kept: the last kept frame and nodes, up to this plane's."""
        view = replace(self.view, of=self.subject, at=self._place(factors))
        return replace(self, truth=self.truth.coarsen(factors), view=view)

    def _place(self, factors: Factors) -> dict[str, int]:
        space = self.truth.grid.space
        cuts = {space[axis].name: index // factors.space for axis, index in self.cuts.items()}
        return cuts | {"time": self.frame // factors.time}

    @cached_property
    def _given(self) -> dict[int, int]:
        axes = self.truth.grid.axes
        positions = {"time": 0} | {axis.name: i for i, axis in enumerate(axes)}
        for name, index in self.view.at.items():
            if name not in positions:
                raise unknown("axis", name, positions)
            if not -(length := len(axes[positions[name]])) <= index < length:
                raise UsageError(f"--slice: {name} has the indices 0 to {length - 1}, not {index}")
        return {positions[k]: index % len(axes[positions[k]]) for k, index in self.view.at.items()}

    @cached_property
    def _operator(self) -> derivatives.Operator:
        if self.view.quantity == "vorticity":
            curl, space = derivatives.curl(self.truth, self.subject), self.truth.grid.space
            # Counter-clockwise from x to y is positive, whichever of them is stored first.
            ways = (role(space[a.axis].name) <= role(space[b.axis].name) for a, b in curl)
            return [
                terms if way else [term._replace(sign=-term.sign) for term in terms]
                for terms, way in zip(curl, ways, strict=True)
            ]
        return derivatives.gradient(self.truth, self.truth.fields.index(self.subject))

    def _components(self, frame: Tensor, cuts: dict[int, int]) -> NDArray[np.float64]:
        space, plain = self.truth.grid.space, self.view.quantity == "value"
        parts = [slice(cuts.get(i, 0), cuts.get(i, len(a) - 1) + 1) for i, a in enumerate(space)]
        stencils = [
            derivatives.Stencil.along(axis, frame.device).within(part)
            for axis, part in zip(space, parts, strict=True)
        ]
        mesh = (
            tuple(parts) if plain else torch.meshgrid(*(s.nodes for s in stencils), indexing="ij")
        )
        valid = self.truth.valid[self.frame][mesh]
        values = by_field(frame[mesh].where(valid, torch.nan)[None])
        if plain:
            found = [values[self.truth.fields.index(self.subject)]]
        else:
            found = list(derivatives.components(self._operator, values, stencils))
        return torch.cat(found).numpy().squeeze(tuple(axis + 1 for axis in cuts))
