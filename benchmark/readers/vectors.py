"""Which fields form vectors, and along which axes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..errors import UsageError, unknown
from .fields import Dim, Field

type Vectors = dict[str, dict[str, str]]  # vector -> the name or role of an axis -> field

# The x, y and z components of velocity, by name or CF standard name. The first set found wins.
VELOCITIES = [
    *([form.format(axis) for axis in "xyz"] for form in ("velocity_{}", "{}_velocity", "vel_{}")),
    *([form.format(c) for c in "uvw"] for form in ("{}", "{}a", "{}o", "{}wnd", "{}vel", "{}grd")),
    *([form.format(axis) for axis in "xyz"] for form in ("v{}", "v_{}", "u{}", "u_{}", "vel{}")),
    ["xdt", "ydt", "zdt"],
    ["uas", "vas"],
    ["u10", "v10"],
    ["eastward_wind", "northward_wind", "upward_air_velocity"],
    ["x_wind", "y_wind", "upward_air_velocity"],
    [f"{way}_sea_water_velocity" for way in ("eastward", "northward", "upward")],
    ["sea_water_x_velocity", "sea_water_y_velocity", "upward_sea_water_velocity"],
]


def find_vectors(fields: Mapping[str, Field], given: Sequence[str] = ()) -> Vectors:
    """Vectors by their components' names. `given` names the components of velocity."""
    vectors: Vectors = defaultdict(dict)
    for name, field in fields.items():
        stem, _, axis = name.rpartition("_")
        if stem and axis in ("x", "y", "z", *(dim.name for dim in field.dims[1:])):
            vectors[stem][axis] = name
    vectors = {name: parts for name, parts in vectors.items() if len(parts) > 1}
    velocity = _given(fields, given) if given else (vectors.get("velocity") or _usual(fields))
    others = {name: parts for name, parts in vectors.items() if parts != velocity}
    return others | {"velocity": velocity} if velocity else others


def place(vectors: Vectors, dims: Sequence[Dim], fields: Sequence[str]) -> Vectors:
    """The vectors with at least two of `fields` along `dims`, keyed by the axes' names."""
    roles = [dim.role for dim in dims]
    axes = {dim.role: dim.name for dim in dims if roles.count(dim.role) == 1}
    axes |= {dim.name: dim.name for dim in dims}
    placed = {
        name: {axes[axis]: part for axis, part in parts.items() if axis in axes and part in fields}
        for name, parts in vectors.items()
    }
    return {name: parts for name, parts in placed.items() if len(parts) > 1}


def _usual(fields: Mapping[str, Field]) -> dict[str, str]:
    known = {field.variable.text("standard_name"): name for name, field in fields.items()}
    known |= {re.sub(r".*/", "", name).lower(): name for name in reversed(list(fields))}
    for names in VELOCITIES:
        parts = {
            axis: known[name] for axis, name in zip("xyz", names, strict=False) if name in known
        }
        if len(parts) > 1:
            return parts
    return {}


def _given(fields: Mapping[str, Field], names: Sequence[str]) -> dict[str, str]:
    for name in names:
        if name not in fields:
            raise unknown("field", name, fields)
    if not 2 <= len(set(names)) == len(names) <= 3:
        raise UsageError(f"--vector needs two or three different fields, not {','.join(names)}")
    field = fields[names[0]]
    roles = sorted({field.dims[i].role for i in field.space} - {"", "t"})
    if len(roles) < 2:
        raise UsageError(
            f"--vector needs to know which axes of {field.path} are x, y and z; "
            f"name them with --axes"
        )
    return dict(zip(roles if len(roles) == len(names) else "xyz", names, strict=False))
