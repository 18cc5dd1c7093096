"""A model's header: what is known of a signal without its values. It is not counted as size."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor

from .grid import Grid
from .signals import SLAB, Signal


@dataclass(frozen=True, eq=False)
class Domain:
    """The grid, fields and mask of the signal to reconstruct, and the scaling of its values."""

    grid: Grid
    fields: tuple[str, ...]
    vectors: Mapping[str, Mapping[str, str]]
    mask: Tensor | None
    low: Tensor  # (fields,): the physical values that map to -1
    high: Tensor  # and to 1
    attrs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    logged: tuple[str, ...] = ()

    @classmethod
    def of(cls, signal: Signal, bounds: tuple[Tensor, Tensor] | None = None) -> Self:
        """The signal's header, scaled by its own extremes or by `bounds`. It shares the mask."""
        low, high = bounds or signal.bounds
        layout = signal.grid, signal.fields, signal.vectors, signal.mask
        return cls(*layout, low.clone(), high.clone(), signal.attrs, signal.logged)

    @property
    def dims(self) -> int:
        """How many coordinates a point has."""
        return len(self.grid.dims)

    def scale(self, signal: Signal) -> Signal:
        """A float32 copy with values in [-1, 1]. Invalid points and constant fields are 0."""
        middle, half = self._affine(signal.values.device)
        scaled = torch.empty_like(signal.values, dtype=torch.float32)
        for index in signal.grid.slabs(SLAB):
            scaled[index] = (signal.values[index] - middle) / half.where(half > 0, 1.0)
            if signal.mask is not None:
                scaled[index].masked_fill_(~signal.mask[index], 0)
        return replace(signal, values=scaled)

    def unscale(self, values: Tensor, dtype: torch.dtype = torch.float64) -> Tensor:
        """Physical values from scaled ones, `(..., fields)`."""
        middle, half = self._affine(values.device)
        return torch.addcmul(middle.to(dtype), values.to(dtype), half.to(dtype))

    def _affine(self, device: torch.device) -> tuple[Tensor, Tensor]:
        low, high = self.low.to(device), self.high.to(device)
        return (low + high) / 2, (high - low) / 2
