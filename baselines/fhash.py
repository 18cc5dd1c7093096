"""F-Hash (Sun et al., 2025), which the transfer paper's tables call "Hash"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from benchmark import Run
from benchmark.interfaces import require_positive
from benchmark.nn import NeuralField, Tables, finest_shape

from .rates import upsamples


@dataclass(frozen=True)
class FHash(NeuralField):
    """Collision-free grids, each half as fine as the last; the finest fills the budget."""

    version = 1

    features: int = 2
    frames: int | None = None  # nodes in time; by default in proportion to those in space

    def __post_init__(self) -> None:
        require_positive(self)

    def tuned_lr(self, task: str, budget: int | None) -> float:
        usual = 3e-4 if upsamples(task) else 1e-2
        return {"mhd": 3e-2, "supernova": 3e-2, "asteroid": 3e-3}.get(task, usual)

    def encoder(self, size: int, run: Run) -> nn.Module:
        def pyramid(finest: Sequence[Any], levels: int) -> list[list[Any]]:
            return [[np.maximum(np.ceil(n / 2**i), 2) for n in finest] for i in range(levels)]

        # Halving ends at two nodes an axis. The count is set by the budget, not by `size`.
        grid = run.observed_grid
        single = finest_shape(grid, math.prod, self.capacity(run) / self.features, self.frames)
        levels = max(1, math.ceil(math.log2(max(single))))
        finest = finest_shape(
            grid, lambda shape: sum(map(math.prod, pyramid(shape, levels))), size, self.frames
        )
        return Tables(np.array(pyramid(finest, levels), int).tolist(), self.features)
