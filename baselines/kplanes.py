"""K-Planes (Fridovich-Keil et al., 2023)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from torch import nn

from benchmark import Run, Unsupported
from benchmark.interfaces import require_positive
from benchmark.nn import NeuralField, Tables, finest_shape

from .rates import upsamples


@dataclass(frozen=True)
class KPlanes(NeuralField):
    """A plane for each pair of axes, multiplied within a scale; the resolution fills the budget."""

    version = 1

    scales: int = 3
    features: int = 16  # narrowed with the decoder where the budget is small
    frames: int | None = None  # nodes in time; by default in proportion to those in space

    def __post_init__(self) -> None:
        require_positive(self)

    def tuned_lr(self, task: str, budget: int | None) -> float:
        return 3e-3 if task.startswith("schwefel") or upsamples(task) else 1e-2

    def encoder(self, size: int, run: Run) -> nn.Module:
        grid = run.observed_grid
        if not (pairs := list(combinations(grid.dims, 2))):
            raise Unsupported("planes need at least two axes")

        def planes(finest: Sequence[Any]) -> list[list[Any]]:
            """The shape of each plane at each scale. Only space is refined."""
            return [
                [
                    1 if axis not in pair else n if axis is grid.time else _coarser(n, scale)
                    for axis, n in zip(grid.dims, finest, strict=True)
                ]
                for scale in range(self.scales)
                for pair in pairs
            ]

        finest = finest_shape(grid, lambda s: sum(map(math.prod, planes(s))), size, self.frames)
        features = max(1, self.features * self.hidden_width(run) // 64)
        tables = Tables(np.array(planes(finest), int).tolist(), features, per_group=len(pairs))
        for table, pair in zip(tables.tables(), pairs * self.scales, strict=True):
            table.fill_(1) if grid.time in pair else table.uniform_(0.1, 0.5)
        return tables


def _coarser(nodes: Any, scale: int) -> Any:
    return np.maximum(np.ceil(nodes / 2**scale), 2)
