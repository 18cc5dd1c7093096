"""What names and CF attributes say about a variable or an axis."""

import re
from collections.abc import Sequence

import numpy as np

from .fields import Dim
from .variables import Variable

LONGITUDE, LATITUDE = r"(nav_|[xr])?lon(g|gitude)?s?", r"(nav_|[xr])?lat(itude)?s?"
EAST, NORTH = r"degrees?_?e(ast)?", r"degrees?_?n(orth)?"
CARTESIAN = r"(n|dim_?|grid_|coords?_)?{}([sc]|[-_]?(dim|axis|grid|coord(inate)?s?|cent(er|re)s?))?"
NAMES = {
    "t": CARTESIAN.format("t") + r"|(\w+_|fr|lead|[nx])?times?(_?steps?|_\w+|\d+)?",
    "x": CARTESIAN.format("x") + f"|{LONGITUDE}|west_east",
    "y": CARTESIAN.format("y") + f"|{LATITUDE}|south_north",
    "z": CARTESIAN.format("z") + r"|(p|pressure_)?lev(el)?s?|depth|height|alt(itude)?|bottom_top",
}
COUNTERS = r"(step|frame|snapshot|iteration|cycle|record|date|year|month|day|hour)s?"
DURATIONS = r"s|(sec|second|minute|hour|day|month|year)s?"
MOMENTS = r"(valid_|sim(ulation)?_)?time|(?-i:t)"  # not T, time_step or end_time
ENSEMBLES = r"(ens(emble)?_?)?members?(_id)?|ens(emble)?|reali[sz]ations?|number|runs?|samples?"
COMPONENTS, CHANNELS = r"n?comp(onent)?s?|vec(tor)?|xyz", r"(field|channel|variable|var)s?"
HELPERS = (
    r"(\w+_)?(bnds|bounds|vertices|weights?|wgts?|mask)|gw|landmask|(cell_?)?area|areacell[ao]"
    rf"|date(sec)?|{LONGITUDE}|{LATITUDE}"
)
NUMERAL = r"\d+(?:\.\d+)?(?:[eE][-+]\d+)?"
REFERENCES = "bounds", "climatology", "coordinates", "cell_measures", "ancillary_variables"


def fits(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.IGNORECASE) is not None


def role(name: str, coordinate: Variable | None = None) -> str:
    """Which of "t", "x", "y" and "z" an axis is, or ""."""
    if coordinate is not None:
        units, standard = coordinate.text("units"), coordinate.text("standard_name")
        if (axis := coordinate.text("axis").lower()) in NAMES:
            return axis
        if " since " in units or standard == "time":
            return "t"
        if fits(EAST, units) or standard.endswith(("longitude", "x_coordinate")):
            return "x"
        if fits(NORTH, units) or standard.endswith(("latitude", "y_coordinate")):
            return "y"
        if coordinate.text("positive"):
            return "z"
    return next((role for role, pattern in NAMES.items() if fits(pattern, name)), "")


def counts_time(dim: Dim) -> bool:
    """Whether an axis with no role can serve as time, as "step" and "month" can."""
    return not dim.role and (fits(COUNTERS, dim.name) or fits(DURATIONS, dim.units))


def wraps(dim: Dim, coordinate: Variable) -> bool:
    """Whether the nodes evenly cover one period: a longitude's, or the attribute `modulo`."""
    longitude = fits(LONGITUDE, dim.name) or fits(EAST, dim.units)
    periods = coordinate.numbers("modulo") or [360] * longitude
    if not periods or len(dim) < 3 or dim.role == "t":
        return False
    cell = periods[0] / len(dim)
    even = np.allclose(abs(np.diff(dim.positions)), cell, rtol=1e-2, atol=0)
    closes = abs(np.ptp(dim.positions) * len(dim) / (len(dim) - 1) - periods[0]) < cell / 10
    return bool(even and closes)


def helpers(variables: Sequence[Variable]) -> set[Variable]:
    """The variables that describe the grid or other variables: bounds, weights, dates, meshes."""
    cited = {word for v in variables for key in REFERENCES for word in v.text(key).split()}
    meshes = {v.name.lower(): v.shape for v in variables if fits("[xyz]", v.name)}
    mesh = meshes.get("x") if meshes.get("x") == meshes.get("y") else None
    return {
        v
        for v in variables
        if v.name in cited
        or fits(HELPERS, v.name)
        or fits(f"{EAST}|{NORTH}|.* since .*", v.text("units"))
        or (fits("[xyz]", v.name) and v.shape == mesh)
    }


def natural(name: str) -> list[str | float]:
    """A sort key that puts frame2 before frame10, and t0.25 before t0.5."""
    parts = re.split(f"({NUMERAL})", name.lower())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def portable(field: str, axes: Sequence[str]) -> str:
    """A field's name in an exported file: with nothing that NetCDF forbids or takes for a group."""
    name = re.sub(r"[/\x00-\x1f]|^\W|\s$", "_", field)
    return name + "_" * (name in axes)
