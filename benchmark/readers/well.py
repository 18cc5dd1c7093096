"""The Well's HDF5 layout: arrays are (trajectory, time, *space, *component), less absent axes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UsageError
from . import hdf5
from .conventions import role
from .fields import Dim, Field, Piece, Walk
from .variables import text

GROUPS = "t0_fields", "t1_fields", "t2_fields"  # by tensor order


def is_well(path: Path) -> bool:
    with hdf5.opened(path) as file:
        return "dimensions" in file and any(group in file for group in GROUPS)


def trajectories(path: Path) -> list[list[Field]]:
    with hdf5.opened(path) as file:
        datasets = [
            (order, file[group][name])
            for order, group in enumerate(GROUPS)
            if group in file
            for name in _names(file[group].attrs.get("field_names", list(file[group])))
        ]
        counts = [len(data) for _, data in datasets if varies(data, "sample")]
        if len(set(counts)) > 1 or 0 in counts:
            raise UsageError(f"the fields of {path} hold {counts} trajectories, not one number")
        return [
            [field for order, data in datasets for field in _fields(path, data, order, dims, i)]
            for i, dims in enumerate(_dims(path, file, max(counts, default=1)))
        ]


def varies(dataset: Any, over: str) -> bool:
    """Whether it has an axis for "sample" or "time". A field has, unless it says otherwise."""
    return bool(dataset.attrs.get(f"{over}_varying", dataset.name.split("/")[1] in GROUPS))


def _names(attribute: Any) -> list[str]:
    return [text(name) for name in np.ravel(attribute)]


def _dims(path: Path, file: Any, count: int) -> Iterator[list[Dim]]:
    """Each trajectory's axes."""
    periodic = {
        name
        for condition in file.get("boundary_conditions", {}).values()
        if text(condition.attrs.get("bc_type")).lower() == "periodic"
        for name in _names(condition.attrs["associated_dims"])
    }
    group, tables = file["dimensions"], {}
    for name in ["time", *_names(group.attrs["spatial_dims"])]:
        coordinate = hdf5.variable(path, group[name])
        table = coordinate.read().reshape(coordinate.shape)
        tables[name] = np.broadcast_to(table, (count, table.shape[-1]))
    for i in range(count):
        yield [
            Dim(name, range(table.shape[1]), table[i], role(name), name in periodic)
            for name, table in tables.items()
        ]


def _fields(path: Path, data: Any, order: int, dims: list[Dim], trajectory: int) -> Iterator[Field]:
    variable, space = hdf5.variable(path, data), dims[1:]
    lead = (trajectory,) if varies(data, "sample") else ()
    timed = varies(data, "time")
    varying = np.broadcast_to(data.attrs.get("dim_varying", True), len(space)).tolist()
    # An axis of space that a field does not vary along is either absent or of length 1.
    kept = len(variable.shape) == len(lead) + timed + len(space) + order
    shape: list[int] = list(variable.shape[: len(lead)])
    walks = []
    for i, (dim, along) in enumerate(zip(dims, [timed, *varying], strict=True)):
        full = along or (i and kept and variable.shape[len(shape)] == len(dim))
        walks.append(Walk(len(shape) if full else None, range(len(dim))))
        if full or (i and kept):
            shape.append(len(dim) if full else 1)
    flat = order == 2 and len(variable.shape) == len(shape) + 1  # a tensor may be one axis, D² long
    tail = (len(space) ** 2,) if flat else (len(space),) * order
    if variable.shape != (*shape, *tail) or 0 in shape or not variable.numeric:
        raise UsageError(
            f"{variable.name!r} in {path} has the shape {variable.shape}, but the file's "
            f"dimensions call for numbers in the shape {(*shape, *tail)}"
        )
    for axes, component in zip(product(space, repeat=order), np.ndindex(tail), strict=True):
        origin = (*lead, *[0] * (len(shape) - len(lead)), *component)
        field = Field(variable.name, tuple(dims), (Piece(variable, origin, tuple(walks)),))
        suffix = "".join(axis.name for axis in axes)
        yield replace(field, name=f"{field.name}_{suffix}", whole=field.name) if order else field
