"""--select and --periodic: the flags that name axes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import UsageError, unknown
from .fields import Dim, Field

RANGE = re.compile(r"([^=]+)=(?:(-?\d+)|(-?\d+)?:(-?\d+)?(?::(-?0*[1-9]\d*)?)?)")


def parse(select: str) -> dict[str, slice]:
    """The slices in a text such as "time=0:100:10,x=0:256,z=3"."""
    ranges: dict[str, slice] = {}
    for term in filter(None, map(str.strip, select.split(","))):
        if not (found := RANGE.fullmatch(re.sub(r"\s*([=:])\s*", r"\1", term))):
            raise UsageError(f"--select needs AXIS=INDEX or AXIS=START:STOP[:STEP], not {term!r}")
        if (name := found[1]) in ranges:
            raise UsageError(f"--select names {name!r} twice")
        index, *ends = (None if part is None else int(part) for part in found.groups()[1:])
        ranges[name] = slice(*ends) if index is None else slice(index, index + 1 or None)
    return ranges


def select(field: Field, ranges: Mapping[str, slice], periodic: Sequence[str] = ()) -> Field:
    for axis in (find(name, field.dims) for name in periodic):
        field = field.with_dim(axis, replace(field.dims[axis], periodic=True))
    for name, picks in ranges.items():
        axis = find(name, field.dims)
        check_filled(name, picks, len(field.dims[axis]), field.path)
        field = field.take(axis, picks)
    return field


def check_filled(name: str, picks: slice, length: int, path: object) -> None:
    if not range(length)[picks]:
        raise UsageError(
            f"--select leaves {name!r} empty in {path}, where its indices are 0 to {length - 1}"
        )


def find(name: str, dims: Sequence[Dim]) -> int:
    """The time axis also answers to "time", whatever the file calls it."""
    positions = {"time": 0} | {dim.name: i for i, dim in enumerate(dims)}
    if name not in positions:
        raise unknown("axis", name, positions)
    return positions[name]
