"""From a file's variables to fields with named axes, coordinates, and time first."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ..errors import UsageError
from ..options import Reading
from . import conventions
from .conventions import CHANNELS, COMPONENTS, MOMENTS, fits, role
from .fields import SNAPSHOT, Dim, Field, monotonic, spell
from .naming import Naming, is_coordinate
from .variables import Variable


def describe(
    variables: Sequence[Variable], reading: Reading, *, frame: bool = False
) -> list[Field]:
    """Every field among the variables. `frame` says that they may be one frame of several."""
    arrays = [v for v in variables if v.numeric and math.prod(v.shape) > 1 and not is_coordinate(v)]
    optional = conventions.helpers(variables)
    if any(not v.group and all(v.dims) and v not in optional for v in arrays):
        optional.update(v for v in arrays if v.group)
    uses = Counter(v.name for v in arrays)
    names = {v: v.name if uses[v.name] == 1 else v.key for v in arrays}
    asked = [v for v in arrays if _asked(names[v], reading.fields)]
    if not (wanted := asked or [v for v in arrays if v not in optional] or arrays):
        return []
    main = max(wanted, key=lambda v: (len(v.shape), math.prod(v.shape)))
    naming = Naming.of(
        main, variables, () if main in optional and not asked else reading.axes, frame
    )
    read = cache(Variable.read)

    @cache
    def dim(group: str, stored: str, length: int) -> tuple[Dim, list[str]]:
        """The axis, and the labels along it."""
        name = naming.renamed.get(stored, stored)
        source = _coordinate(variables, group, (stored, name), length)
        kind = (role(name) if name != stored else "") or role(stored, source)
        bare = Dim(name, range(length), role=kind)
        if source is None:
            return bare, []
        if not source.numeric:
            return bare, [str(label) for label in read(source)]
        if source.name not in (stored, name) and not monotonic(read(source)):
            return bare, []
        kind = kind or role(source.name)
        full = replace(bare, coords=read(source), role=kind, attrs=source.description)
        return replace(full, home=source.path, periodic=conventions.wraps(full, source)), []

    fields = []
    for variable in sorted(arrays, key=lambda v: v not in wanted):
        axes = zip(naming.stored(variable), variable.shape, strict=True)
        dims, labels = zip(*(dim(variable.group, *axis) for axis in axes), strict=True)
        field = Field.of(variable, names[variable], dims)
        field = replace(field, optional=variable in optional, unplaced=naming.unplaced)
        fields += _components(field, labels)
    uses = Counter(field.name for field in fields)  # two arrays may label their channels alike
    fields = [
        replace(field, name=f"{field.whole}/{field.name}")
        if field.whole and uses[field.name] > 1
        else field
        for field in fields
    ]

    times = [_time_axis(field, field.variable in wanted) for field in fields]
    clocks = [field.dims[i] for field, i in zip(fields, times, strict=True) if i is not None]
    clock = clocks[0] if clocks else _moment(variables)
    return [_time_first(field, i, clock) for field, i in zip(fields, times, strict=True)]


def _asked(name: str, fields: Sequence[str]) -> bool:
    return any(field == name or field.rpartition("_")[0] == name for field in fields)


def _coordinate(
    variables: Sequence[Variable], group: str, names: tuple[str, str], length: int
) -> Variable | None:
    """The variable of an axis's name, or else the only one along it that has its role."""
    along = [v for v in variables if v.shape == (length,) and v.dims[0] in ("", *names)]
    if namesakes := [v for v in along if v.name in names]:
        around = [v for v in namesakes if f"{group}/".startswith(f"{v.group}/")]
        return max(around, key=lambda v: len(v.group)) if around else min(namesakes, key=_depth)
    if kind := role(names[1]):
        others = [v for v in along if role(v.name, v) == kind]
    else:
        others = [v for v in along if v.dims[0] and role(v.name, v)]
    return others[0] if len(others) == 1 else None


def _depth(variable: Variable) -> int:
    return variable.key.count("/")


def _components(field: Field, labels: Sequence[list[str]]) -> list[Field]:
    """Splits an array along an axis of components or channels."""
    for i, dim in enumerate(field.dims):
        vector = fits(COMPONENTS, dim.name) and len(dim) <= 3
        if len(field.dims) == 1 or not fits(f"{COMPONENTS}|{CHANNELS}", dim.name):
            continue
        if len(dim) == 1:
            return field.split(i, [field.name])
        if labels[i] and not vector:
            return field.split(i, labels[i])
        spatial = sorted({dim.role for dim in field.dims} - {"", "t"})
        axes = spatial if len(spatial) == len(dim) else "xyz"[: len(dim)]
        suffixes = labels[i] or (axes if vector else range(len(dim)))
        return field.split(i, (f"{field.name}_{suffix}" for suffix in suffixes))
    return [field]


def _time_axis(field: Field, wanted: bool) -> int | None:
    sure = [i for i, dim in enumerate(field.dims) if dim.role == "t"]
    likely = [i for i, dim in enumerate(field.dims) if conventions.counts_time(dim)]
    for found in sure, likely:
        long = [i for i in found if len(field.dims[i]) > 1]
        if len(long) > 1 and wanted:
            raise UsageError(
                f"{field.name!r} in {field.path} has several axes that could be time, "
                f"{spell([field.dims[i] for i in long])}; name one of them time with --axes"
            )
        if long:
            return long[0]
    return next(iter(sure + likely), None)


def _moment(variables: Sequence[Variable]) -> Dim:
    """The time axis of a snapshot, from a scalar coordinate if it has one."""
    scalars = [v for v in variables if v.numeric and math.prod(v.shape) == 1]
    if not (times := [v for v in scalars if fits(MOMENTS, v.name) or role("", v) == "t"]):
        return SNAPSHOT
    time = min(times, key=lambda v: (v.name != "valid_time", v.name.lower() != "time", len(v.name)))
    coords = time.read()
    return (
        replace(SNAPSHOT, coords=coords, attrs=time.description) if monotonic(coords) else SNAPSHOT
    )


def _time_first(field: Field, axis: int | None, clock: Dim) -> Field:
    space = [i for i in range(len(field.dims)) if i != axis]
    time = replace(clock if axis is None else field.dims[axis], role="t")
    return field.arrange([axis, *space], [time, *(field.dims[i] for i in space)])
