"""The multiresolution hash encoding of Instant-NGP (Müller et al., 2022)."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from benchmark import Run
from benchmark.interfaces import require_positive
from benchmark.nn import NeuralField, Tables

from .rates import upsamples


@dataclass(frozen=True)
class Hash(NeuralField):
    """Instant-NGP's hashed grids and a small ReLU decoder; the table size fills the budget."""

    version = 1

    levels: int = 12
    features: int = 2
    coarsest: int = 16  # the first level has this many times fewer nodes an axis than the signal

    def __post_init__(self) -> None:
        require_positive(self)

    def tuned_lr(self, task: str, budget: int | None) -> float:
        return 3e-2 if task in ("mhd", "supernova") else 3e-3 if upsamples(task) else 1e-2

    def encoder(self, size: int, run: Run) -> nn.Module:
        finest = np.array([len(axis) for axis in run.observed_grid.dims])
        levels = min(self.levels, self.hidden_width(run))
        shapes = np.geomspace(finest, np.maximum(finest / self.coarsest, 2), levels)[::-1]
        return Tables(shapes.round().astype(int).tolist(), self.features, most_rows=size)
