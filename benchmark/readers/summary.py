"""What files hold, field by field, read a slab at a time."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..options import Reading
from . import loading, selection
from .fields import Field, spell
from .gather import default_fields, expand, join
from .memory import require
from .naming import check_named
from .opening import Contents, absolute, contents, joined
from .vectors import find_vectors, place

log = logging.getLogger("fieldbench")


@dataclass
class Summary:
    """One field. `min` and `max` are of its valid values; `missing` counts the others."""

    field: str
    axes: list[str]
    shape: list[int]
    min: float | None = None
    max: float | None = None
    missing: int = 0
    units: str = ""


def summarise(paths: Sequence[Path], reading: Reading) -> list[Summary]:
    """Every field of one run, on whichever grid. A Well file's trajectories are a first axis."""
    paths = [absolute(path) for path in paths]
    runs = contents(paths[0], reading) if len(paths) == 1 else [joined(paths, reading)]
    first, offered = runs[0], runs[0].offered
    if reading.fields and offered:
        names = expand(reading.fields, offered, reading.vector)
    else:
        usual = default_fields(offered, first.path)
        names = [
            n for n, f in offered.items() if n in usual or (len(f.space) > 1 and not f.optional)
        ]
    logged = expand(reading.log, offered, reading.vector)
    selected = [_selected(run, names, reading) for run in runs]
    rows = {field.name: _heading(field) for field in selected[0]}
    for fields in selected:
        for shape in dict.fromkeys(tuple(map(len, field.dims)) for field in fields):
            alike = [field for field in fields if tuple(map(len, field.dims)) == shape]
            nowhere = np.broadcast_to(np.zeros((), loading.precision(alike)), (*shape, len(alike)))
            for i, slab, _ in loading.slabs(alike, nowhere, logged, strict=True):
                _add(rows[alike[i].name], slab)
    for row in rows.values() if first.trajectory is not None else ():
        row.axes, row.shape = ["trajectory", *row.axes], [len(runs), *row.shape]
    _note(first, selected[0], reading)
    return list(rows.values())


def _selected(run: Contents, names: Sequence[str], reading: Reading) -> list[Field]:
    """Each field is cut along those of the named axes that it has."""
    fields = [join(run.parts[name], as_given=run.as_given) for name in names]
    ranges = selection.parse(reading.select)
    if run.trajectory is not None:
        ranges.pop("trajectory", None)
    for axis in (*ranges, *reading.periodic):
        selection.find(axis, [dim for field in fields for dim in field.dims])
    cut = []
    for field in fields:
        has = {"time", *(dim.name for dim in field.dims)}
        own = {axis: picks for axis, picks in ranges.items() if axis in has}
        cut.append(selection.select(field, own, [a for a in reading.periodic if a in has]))
        size = math.prod(_heading(cut[-1]).shape) * field.variable.precision.itemsize
        require(size, f"{field.name!r} in {field.path}, {spell(cut[-1].dims)},")
    return cut


def _heading(field: Field) -> Summary:
    """The axes that are stored: not those along which a field is only repeated."""
    walks = field.pieces[0].walks
    stored = [walks[0].stored is not None or len(field.pieces) > 1]
    stored += [walk.stored is not None for walk in walks[1:]]
    dims = [dim for dim, kept in zip(field.dims, stored, strict=True) if kept]
    axes, shape = [dim.name for dim in dims], [len(dim) for dim in dims]
    return Summary(field.name, axes, shape, units=field.variable.text("units"))


def _add(row: Summary, slab: loading.Floats) -> None:
    missing = int(np.isnan(slab).sum())
    row.missing += missing
    if missing < slab.size:
        low, high = float(np.fmin.reduce(slab, None)), float(np.fmax.reduce(slab, None))
        row.min = low if row.min is None else min(row.min, low)
        row.max = high if row.max is None else max(row.max, high)


def _note(run: Contents, fields: Sequence[Field], reading: Reading) -> None:
    """How a run would take the file."""
    lead, names = max(fields, key=lambda field: len(field.space)), [f.name for f in fields]
    try:
        check_named(lead, run.path)
    except UsageError as doubt:
        log.warning("%s", doubt)
    dims = [lead.dims[i] for i in lead.space]
    for name, parts in place(find_vectors(run.offered, reading.vector), dims, names).items():
        log.info("%s: %s", name, ", ".join(f"{part} along {axis}" for axis, part in parts.items()))
    if periodic := [dim.name for dim in dims if dim.periodic]:
        log.info("periodic: %s", ", ".join(periodic))
    if others := [name for name in run.offered if name not in names and not reading.fields]:
        log.info("read only if --fields names them: %s", ", ".join(others))
