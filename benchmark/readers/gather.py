"""Chooses a path's fields, and puts them on one grid."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import UsageError, unknown
from .align import align, align_space, comparing, other_coordinates, out_of_step
from .fields import Dim, Field, monotonic
from .vectors import find_vectors

log = logging.getLogger("fieldbench")

type Catalogue = dict[str, list[Field]]  # each field's parts in time


def catalogue(found: Iterable[Field]) -> Catalogue:
    parts = defaultdict(list)
    for field in found:
        parts[field.name].append(field)
    return dict(parts)


def expand(names: Sequence[str], fields: Mapping[str, Field], vector: Sequence[str]) -> list[str]:
    """Names of fields, for names of fields, vectors and arrays with components."""
    groups = {name: list(parts.values()) for name, parts in find_vectors(fields, vector).items()}
    for whole in filter(None, dict.fromkeys(field.whole for field in fields.values())):
        groups[whole] = [name for name, field in fields.items() if field.whole == whole]
    groups |= {name: [name] for name in fields}
    for name in names:
        if name not in groups:
            raise unknown("field", name, [*fields, *groups])
    return list(dict.fromkeys(field for name in names for field in groups[name]))


def default_fields(fields: Mapping[str, Field], path: Path) -> list[str]:
    """The fields with the most axes of space, preferring those that change in time."""
    if not (offered := [field for field in fields.values() if not field.optional]):
        hint = f"; --fields can name a helper variable: {', '.join(fields)}" if fields else ""
        raise UsageError(f"{path} has no fields: no arrays of real numbers on a grid{hint}")
    lead = max(
        offered, key=lambda f: (bool(f.space), len(f.space) > 1 and not f.steady, len(f.space))
    )
    return [field.name for field in offered if len(field.space) == len(lead.space)]


def note_left_out(fields: Mapping[str, Field], chosen: Sequence[str], path: Path) -> None:
    others = [
        name
        for name, field in fields.items()
        if name not in chosen
        and len(field.space) > 1
        and (field.variable.group or not field.optional)
    ]
    if others:
        why = "as on another grid or in a group"
        log.warning("%s: left out, %s: %s (see --fields)", path, why, ", ".join(others))


def gather(parts: Catalogue, names: Sequence[str], *, as_given: bool = False) -> list[Field]:
    """The named fields, whole in time, and all on the axes of the first that changes in time."""
    fields = [join(parts[name], as_given=as_given) for name in names]
    if all(field.steady for field in fields):
        fields = [field.take(0, slice(1)) for field in fields]
    lead = leader(fields)
    return [_beside(field, lead) for field in fields]


def leader(fields: Sequence[Field]) -> Field:
    return min(fields, key=lambda field: field.steady)


def join(parts: list[Field], *, as_given: bool = False) -> Field:
    """One field from its parts in time: in the order of their clocks, unless `as_given`."""
    first = parts[0]
    # The files of different fields may each carry a copy of one that never changes.
    copies = len(first.time) > 1 and all(part.steady and _same_times(part, first) for part in parts)
    if len(parts) == 1 or copies:
        return first
    aligned = []
    for part in parts:
        with comparing(first.path, part.path):
            aligned.append(align_space(part, first))
    aligned, time = _timeline(aligned, as_given)
    pieces = tuple(piece for part in aligned for piece in part.pieces)
    return replace(first, pieces=pieces).with_dim(0, time)


def _same_times(a: Field, b: Field) -> bool:
    both = a.time.coords is not None and b.time.coords is not None
    return both and np.array_equal(a.time.positions, b.time.positions)


def _timeline(parts: list[Field], as_given: bool) -> tuple[list[Field], Dim]:
    """The parts in order, on their own times if those make one clock, and otherwise counted."""
    counted = Dim(parts[0].time.name, range(sum(len(part.time) for part in parts)), role="t")
    if any(part.time.coords is None for part in parts):
        return parts, counted
    units = {part.time.units for part in parts}
    if len(units) == 1:
        by_clock = sorted(parts, key=lambda part: part.time.positions[0])
        for order in [parts] if as_given else [parts, by_clock]:
            if monotonic(times := np.concatenate([part.time.positions for part in order])):
                return order, replace(counted, coords=times, attrs=parts[0].time.attrs)
    starts = {part.time.positions[0] for part in parts}
    if as_given or (len(counted) == len(parts) and (len(units) > 1 or len(starts) == 1)):
        return parts, counted  # each frame counts time from its own date, or none keeps time
    raise UsageError(
        f"the times of {parts[0].name!r} in {parts[0].path} and the files beside it overlap or "
        f"have different units; if they are separate runs, give each as a path of its own"
    )


def _beside(field: Field, lead: Field) -> Field:
    if field.steady:
        order = range(1, len(field.dims))
        field = field.arrange([None, *order], [lead.time, *field.dims[1:]])
    try:
        with comparing(f"{lead.name!r} in {lead.path}", f"{field.name!r} in {field.path}"):
            field = align(field, lead)
            if out_of_step(field.time, lead.time):
                raise other_coordinates(field.time, lead.time)
    except UsageError as error:
        raise UsageError(f"{error}; choose fields on one grid with --fields") from None
    return field.with_dim(0, lead.time)
