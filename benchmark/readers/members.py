"""Members: signals in files, described but not yet read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from ..errors import UsageError
from ..grid import Axis, Grid
from ..signals import Signal, Source
from . import loading
from .fields import Dim, Field, monotonic, spell
from .memory import require

MOST_AXES = 5


class NoValues(UsageError):
    """Every value of a member is invalid."""


@dataclass(frozen=True, eq=False)
class Member:
    """One run, as far as headers tell. It holds no open file, and can be pickled."""

    name: str
    files: tuple[Path, ...]
    arrays: tuple[Field, ...]  # all on the same axes
    vectors: Mapping[str, Mapping[str, str]]
    log: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if not 1 <= (count := sum(len(dim) > 1 for dim in self.dims)) <= MOST_AXES:
            raise UsageError(
                f"{self.name} has {count} axes longer than 1, {spell(self.dims)}, but a signal "
                f"needs 1 to {MOST_AXES}; see --select"
            )
        for dim in self.dims:
            if dim.coords is not None and not monotonic(dim.coords):
                raise UsageError(
                    f"the coordinates of {dim.name!r} in {self.name} are not monotonic: they must "
                    f"be valid numbers that strictly rise or fall"
                )

    @property
    def dims(self) -> tuple[Dim, ...]:
        return self.arrays[0].dims

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(array.name for array in self.arrays)

    @cached_property
    def grid(self) -> Grid:
        if max(map(len, self.dims)) > loading.SLAB:  # even the coordinates may not fit
            check_size([self])
        return Grid(tuple(Axis(dim.name, dim.positions, dim.periodic) for dim in self.dims))

    @property
    def size(self) -> int:
        return math.prod(map(len, self.dims)) * len(self.arrays)

    @property
    def nbytes(self) -> int:
        """The size of the values once they are read."""
        return self.size * loading.precision(self.arrays).itemsize

    @property
    def source(self) -> Source:
        shape = *map(len, self.dims), len(self.arrays)
        return Source(self.name, self.load, self.files, size=self.size, shape=shape)

    def frames(self, indices: Sequence[int]) -> Self:
        """Only these frames, which must be distinct and in order."""
        count = len(self.dims[0])
        picks = [int(i) % count for i in indices if -count <= i < count]
        ordered = sorted(set(picks))
        if not picks or len(picks) < len(indices) or picks not in (ordered, ordered[::-1]):
            raise UsageError(
                f"{self.name} has {count} frames, so {[int(i) for i in indices]} are not "
                f"distinct frames of it in order"
            )
        return replace(self, arrays=tuple(array.frames(picks) for array in self.arrays))

    def snapshots(self) -> list[Self]:
        """Each frame as a member of its own, named after its file if it has one to itself."""
        frames = [self.frames([i]) for i in range(len(self.dims[0]))]
        homes = [frame.arrays[0].path for frame in frames]
        apart = len({home.name for home in homes}) == len(homes)
        shared = {dim.home for dim in self.dims if dim.home}
        return [
            replace(
                frame,
                name=homes[i].name if apart else f"{self.name} frame {i}",
                files=tuple(sorted(shared | {array.path for array in frame.arrays})),
            )
            for i, frame in enumerate(frames)
        ]

    def load(self) -> Signal:
        check_size([self])
        values = loading.read(self.arrays, self.log, strict=True)
        mask = loading.mask_invalid(values)
        if mask is not None and not mask.any():
            raise NoValues(f"{self.name} has no valid values: all are missing, NaN or infinite")
        valid = None if mask is None else torch.from_numpy(mask)
        attrs = {array.name: array.variable.description for array in self.arrays}
        attrs |= {dim.name: dict(dim.attrs) for dim in self.dims}
        layout = self.grid, self.fields, self.vectors, valid
        return Signal(torch.from_numpy(values), *layout, attrs, tuple(sorted(self.log)))


def check_size(members: Sequence[Member]) -> None:
    """Refuses members that a run could not hold in memory together. Reads nothing."""
    if members:
        others = f" and {len(members) - 1} more" if len(members) > 1 else ""
        what = f"{members[0].name} {spell(members[0].dims)}{others}"
        require(sum(member.nbytes for member in members), what)
