"""Signals: fields on a grid."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .downloads import Download
from .grid import Axis, Factors, Grid, Index
from .jit import kernel, prange

SLAB = 1 << 18  # nodes handled at once, so that temporaries stay small
_TILE = 128


class Batch(NamedTuple):
    """Random nodes of a signal."""

    points: Tensor  # (n, dims), in the unit cube
    values: Tensor  # (n, fields)
    mask: Tensor | None  # (n, fields), True where valid


@dataclass(frozen=True, eq=False)
class Signal:
    """Values `(time, *space, field)` on a grid, as float32 or float64. Arrays become tensors.

    `vectors` gives each vector's field along each axis: `{"velocity": {"x": "u", "y": "v"}}`.
    `mask` has the shape of `values` and is True where they are valid; elsewhere they are finite
    and meaningless. `attrs` and `logged` are for writing files: the units and the like of fields
    and axes, by name, and the fields whose values are base-10 logarithms.
    With an `outlet`, the values are too large for that device, and only batches are sent there.
    """

    values: Tensor
    grid: Grid
    fields: tuple[str, ...]
    vectors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    mask: Tensor | None = None
    attrs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    logged: tuple[str, ...] = ()
    outlet: torch.device | None = None

    def __post_init__(self) -> None:
        values = torch.as_tensor(self.values).contiguous()
        if values.dtype not in (torch.float32, torch.float64):
            values = values.to(torch.float32 if values.itemsize < 4 else torch.float64)
        if values.shape != (shape := (*self.grid.shape, len(self.fields))):
            raise ValueError(f"values are {tuple(values.shape)}, but grid and fields are {shape}")
        object.__setattr__(self, "values", values)
        if self.mask is not None:
            object.__setattr__(self, "mask", torch.as_tensor(self.mask).expand(shape).contiguous())

    def __getitem__(self, index: slice | Index) -> Self:
        mask = None if self.mask is None else self.mask[index]
        return replace(self, values=self.values[index], grid=self.grid[index], mask=mask)

    @classmethod
    def stack(cls, signals: Sequence[Self]) -> Self:
        """One signal with the fields of all, on the first one's grid, to share batches."""
        values = torch.cat([signal.values for signal in signals], dim=-1)
        fields = tuple(f"{i}/{name}" for i, signal in enumerate(signals) for name in signal.fields)
        masked = any(signal.mask is not None for signal in signals)
        mask = torch.cat([signal.valid for signal in signals], dim=-1) if masked else None
        return cls(values, signals[0].grid, fields, mask=mask, outlet=signals[0].outlet)

    def coarsen(self, factors: Factors) -> Self:
        """The kept nodes and frames, at their true coordinates."""
        return self[factors.kept(self.grid)]

    def snapshot(self, frame: int) -> Self:
        """One frame as a signal of its own, in which time is no dimension."""
        one = self[frame : frame + 1]
        moment = Axis(one.grid.time.name, one.grid.time.coords)
        return replace(one, grid=Grid((moment, *one.grid.space)))

    def to(self, device: torch.device) -> Self:
        mask = None if self.mask is None else self.mask.to(device)
        return replace(self, values=self.values.to(device), mask=mask, outlet=None)

    @property
    def device(self) -> torch.device:
        """Where its batches arrive."""
        return self.outlet or self.values.device

    def deliver(self, part: Tensor) -> Tensor:
        """Sends a tensor to `device`. The host goes on at once, while the copy waits its turn."""
        if self.outlet and self.outlet.type == "cuda":
            part = part.pin_memory()
        return part.to(self.device, non_blocking=True)

    def beside_values(self, generator: torch.Generator) -> torch.Generator:
        """A generator where the values are. It follows from this one, with no wait for a GPU."""
        if not self.outlet:
            return generator
        seed = hashlib.sha256(generator.get_state().numpy()).digest()[:4]  # all that a CPU's uses
        torch.rand(1, generator=generator, device=generator.device)
        return torch.Generator().manual_seed(int.from_bytes(seed))

    @property
    def valid(self) -> Tensor:
        """The mask, or all True where there is none."""
        if self.mask is None:
            return self.values.new_ones((), dtype=torch.bool).expand(self.values.shape)
        return self.mask

    @cached_property
    def bounds(self) -> tuple[Tensor, Tensor]:
        """Each field's least and greatest valid value, in float64; 0 and 0 if it has none."""
        low = self.values.new_full((len(self.fields),), torch.inf, dtype=torch.float64)
        high = -low
        for index in self.grid.slabs(SLAB):
            for i in range(len(self.fields)):
                values = self.values[index][..., i].contiguous()
                if self.mask is not None:
                    values = values[self.mask[index][..., i]]
                if values.numel():
                    least, greatest = values.aminmax()
                    low[i], high[i] = low[i].minimum(least), high[i].maximum(greatest)
        return low.where(low <= high, 0.0), high.where(low <= high, 0.0)

    def sha256(self) -> str:
        """The hash of the values' bytes, followed by the mask's."""
        hashed = hashlib.sha256(self.values.numpy(force=True).data)
        if self.mask is not None:
            hashed.update(self.mask.numpy(force=True).data)
        return hashed.hexdigest()

    def batch(self, size: int, generator: torch.Generator) -> Batch:
        """`size` nodes drawn with replacement from those where some field is valid."""
        generator = self.beside_values(generator)
        draw = partial(torch.randint, size=(size,), generator=generator, device=self.values.device)
        if self.mask is None:
            batch = self.at(draw(self.grid.size))
        else:
            count, ends, skipped = self._valid_runs
            ranks = draw(count)
            batch = self.at(ranks + skipped[torch.searchsorted(ends, ranks, right=True)])
        if not self.outlet:
            return batch
        mask = None if batch.mask is None else self.deliver(batch.mask)
        return Batch(self.deliver(batch.points), self.deliver(batch.values), mask)

    def at(self, nodes: Tensor) -> Batch:
        """The nodes with these flat indices."""
        rows = self.values.view(-1, len(self.fields))
        mask = None if self.mask is None else self.mask.view(rows.shape).index_select(0, nodes)
        if not rows.is_cpu:
            return Batch(self.grid.points(nodes), rows[nodes], mask)
        points, values = _gather(rows.numpy(), *self._unit_table, nodes.numpy())
        return Batch(torch.from_numpy(points), torch.from_numpy(values), mask)

    @cached_property
    def _valid_runs(self) -> tuple[int, Tensor, Tensor]:
        """How many nodes are valid, and the valid and invalid ones up to the end of each run."""
        valid = self.valid.any(-1).flatten()
        edge = valid.new_zeros(1)
        starts, stops = valid.diff(prepend=edge, append=edge).nonzero().view(-1, 2).T
        ends = (stops - starts).cumsum(0)
        return int(ends[-1]), ends, stops - ends

    @cached_property
    def _unit_table(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        lengths = np.array([len(axis) for axis in self.grid.dims])
        table = np.zeros((len(lengths), lengths.max()), np.float32)
        for row, axis in zip(table, self.grid.dims, strict=True):
            row[: len(axis)] = axis.unit
        return table, lengths


@dataclass(frozen=True)
class Source:
    """A signal that has not been read yet.

    `name` tells it from the task's other signals, in records and in the key of a shared prior.
    A run is stale once one of `files` changes. `prepare` does slow work that is needed only once,
    such as a simulation: the harness calls those of all sources side by side, before any job.
    Before that it carries out each `download`.
    """

    name: str
    load: Callable[[], Signal]
    files: tuple[Path, ...] = ()
    prepare: Callable[[], object] | None = None
    size: int | None = None  # how many values it holds, where a header tells
    download: Download | None = None
    shape: tuple[int, ...] | None = None  # of its values, from which a dry run estimates times


@kernel(parallel=True)
def _gather(
    rows: NDArray[np.floating],
    units: NDArray[np.float32],
    lengths: NDArray[np.int64],
    nodes: NDArray[np.int64],
) -> tuple[NDArray[np.float32], NDArray[np.floating]]:
    points = np.empty((len(nodes), len(lengths)), np.float32)
    values = np.empty((len(nodes), rows.shape[1]), rows.dtype)
    for tile in prange(-(-len(nodes) // _TILE)):
        first, rest = tile * _TILE, nodes[tile * _TILE : (tile + 1) * _TILE].copy()
        for j in range(rows.shape[1]):  # a tight loop over nodes overlaps their cache misses
            for i in range(len(rest)):
                values[first + i, j] = rows[rest[i], j]
        for axis in range(len(lengths) - 1, -1, -1):
            length, inverse = lengths[axis], 1.0 / lengths[axis]
            for i in range(len(rest)):
                quotient = int((rest[i] + 0.5) * inverse)  # exact below 2^50, and quicker than //
                points[first + i, axis] = units[axis, rest[i] - quotient * length]
                rest[i] = quotient
    return points, values
