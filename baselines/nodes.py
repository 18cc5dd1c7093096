"""Models that decode to values at the nodes of their grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from benchmark import Domain, Grid, Signal

from .bspline import Spline, interpolant


@dataclass(frozen=True)
class AtNodes:
    """It has values at the grid's own nodes only, which it decodes when first asked."""

    parts: Mapping[str, Any]
    domain: Domain
    decode: Callable[[], Tensor]  # (time, *space, field)

    def state(self) -> Mapping[str, Any]:
        return self.parts

    def sample(self, grid: Grid) -> Tensor:
        pairs = zip(self.domain.grid.axes, grid.axes, strict=True)
        nodes = (np.searchsorted(whole.unit, part.unit[:2]) for whole, part in pairs)
        strided = (slice(two[0], None, two[-1] - two[0] or 1) for two in nodes)
        return self._values[*strided][*map(slice, grid.shape)]

    @cached_property
    def _values(self) -> Tensor:
        return self.decode()


class ThroughNodes(AtNodes):
    """The cubic spline through those values, which has two continuous derivatives."""

    def query(self, points: Tensor) -> Tensor:
        return self._spline.query(points.cpu()).to(points.device)

    @cached_property
    def _spline(self) -> Spline:
        grid = self.domain.grid
        return interpolant(Signal(self._values, grid, self.domain.fields), grid, degree=3)
