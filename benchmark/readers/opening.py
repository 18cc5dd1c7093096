"""From paths and flags to members."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..options import Reading
from . import selection
from .conventions import ENSEMBLES, fits, natural
from .fields import Field, monotonic
from .folders import is_bare, scan_bare, scan_folder
from .formats import scan
from .gather import (
    Catalogue,
    catalogue,
    default_fields,
    expand,
    gather,
    join,
    leader,
    note_left_out,
)
from .members import Member
from .naming import check_named
from .variables import blame
from .vectors import find_vectors, place

log = logging.getLogger("fieldbench")

_UNSORTED = "the paths are taken as given, not in the order of their %s; a folder would be sorted"


@dataclass(frozen=True)
class Contents:
    """All that a path, or one trajectory in it, has to offer."""

    path: Path
    trajectory: int | None
    parts: Catalogue
    as_given: bool = False  # whether parts keep their order, whatever their clocks say

    @cached_property
    def offered(self) -> dict[str, Field]:
        return {name: parts[0] for name, parts in self.parts.items()}

    def chosen(self, reading: Reading, *, noting: bool = False) -> list[Field]:
        """The fields to read, on one grid, before any selection."""
        if reading.fields and self.parts:
            names = expand(reading.fields, self.offered, reading.vector)
        else:
            names = default_fields(self.offered, self.path)
            if noting:
                note_left_out(self.offered, names, self.path)
        return gather(self.parts, names, as_given=self.as_given)

    def cut(self, field: Field, reading: Reading) -> Field:
        """The selected part, without the axes of space that are then of length 1."""
        ranges = selection.parse(reading.select)
        if self.trajectory is not None:
            ranges.pop("trajectory", None)
        field = selection.select(field, ranges, reading.periodic)
        return field.arrange([0, *field.space])

    def member(self, name: str, fields: Sequence[Field], reading: Reading) -> Member:
        check_named(leader(fields), self.path)
        known = self.offered | {field.name: field for field in fields}
        logged = frozenset(expand(reading.log, known, reading.vector))
        linear = [field.name for field in fields if field.name not in logged]
        vectors = find_vectors(known, reading.vector)
        files = [piece.variable.path for field in fields for piece in field.pieces]
        files += [dim.home for dim in fields[0].dims if dim.home]
        arrays = tuple(self.cut(field, reading) for field in fields)
        name = name if self.trajectory is None else f"{name} trajectory {self.trajectory}"
        placed = place(vectors, arrays[0].dims[1:], linear)
        return Member(name, tuple(dict.fromkeys(files)), arrays, placed, logged)


def open_members(paths: Sequence[Path], reading: Reading) -> list[Member]:
    """A member for each file or folder, or for each trajectory of a Well file. Reads headers."""
    paths = [absolute(path) for path in paths]
    found = [one for path in paths for one in contents(path, reading)]
    names = _distinct_names(paths)
    members = [
        one.member(names[one.path], one.chosen(reading, noting=one is found[0]), reading)
        for one in found
    ]
    for member in members[:1]:
        _note_ensemble_axes(member)
    return members


def open_series(paths: Sequence[Path], reading: Reading) -> Member:
    """One member with the frames of all the paths, in their order. Reads headers."""
    whole = joined([absolute(path) for path in paths], reading)
    name = whole.path.name + f" +{len(paths) - 1}" * (len(paths) > 1)
    member = whole.member(name, whole.chosen(reading, noting=True), reading)
    _note_ensemble_axes(member)
    return member


def joined(paths: Sequence[Path], reading: Reading) -> Contents:
    """Paths that hold the frames of one run, or its fields, or both."""
    if len(paths) == 1:
        return only(paths[0], reading)
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise UsageError(f"{path} is given twice")
    if list(paths) == sorted(paths, key=str) != sorted(paths, key=lambda path: natural(str(path))):
        log.warning(_UNSORTED, "numbers")
    if all(is_bare(path, reading) for path in paths):
        return Contents(paths[0], None, catalogue(scan_bare(paths, reading)), as_given=True)
    found = [only(path, reading, frame=True) for path in paths]
    parts = catalogue(join(parts) for one in found for parts in one.parts.values())
    for clocks in ([part.time for part in field] for field in list(parts.values())[:1]):
        timed = all(clock.coords is not None and clock.units == clocks[0].units for clock in clocks)
        if timed and not monotonic(np.concatenate([clock.positions for clock in clocks])):
            log.warning(_UNSORTED, "times")
    return Contents(paths[0], found[0].trajectory, parts, as_given=True)


def only(path: Path, reading: Reading, *, frame: bool = False) -> Contents:
    if len(found := contents(path, reading, frame=frame)) > 1:
        raise UsageError(
            f"{path} holds {len(found)} trajectories; pick one, as in --select trajectory=0"
        )
    return found[0]


def _note_ensemble_axes(member: Member) -> None:
    for name in (dim.name for dim in member.dims if fits(ENSEMBLES, dim.name)):
        log.warning("%s is read as an axis of space; --select %s=0 takes one run", name, name)


def absolute(path: Path) -> Path:
    path = Path(path).expanduser()
    # ".." after a link leads elsewhere than its text says. Otherwise a link keeps its own name.
    return path.resolve() if ".." in path.parts else path.absolute()


def contents(path: Path, reading: Reading, *, frame: bool = False) -> list[Contents]:
    with blame(path):
        folder = path.is_dir()
    if folder:
        return [Contents(path, None, catalogue(scan_folder(path, reading)))]
    found = scan(path, reading, frame=frame)
    numbers = list(found)
    if None not in found and (picks := selection.parse(reading.select).get("trajectory")):
        selection.check_filled("trajectory", picks, len(numbers), path)
        numbers = numbers[picks]
    return [Contents(path, number, catalogue(found[number])) for number in numbers]


def _distinct_names(paths: Sequence[Path]) -> Mapping[Path, str]:
    """Each path's shortest ending that no other path shares."""
    names = {}
    for path in (distinct := set(paths)):
        depth = 1
        while sum(other.parts[-depth:] == path.parts[-depth:] for other in distinct) > 1:
            depth += 1
        names[path] = Path(*path.parts[-depth:]).as_posix()
    return names
