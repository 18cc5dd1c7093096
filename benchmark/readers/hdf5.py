"""Plain HDF5: datasets in any groups, with or without dimension scales."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from .conventions import MOMENTS, fits, natural
from .naming import per_frame
from .variables import UNNAMED, Variable, plain

FRAME = r"((time_?)?step|time|t|frame|snap(shot)?|iter(ation)?|cycle)?[-_#= ]?\d+(\.\d+)?"


def opened(path: Path) -> AbstractContextManager[Any]:
    import h5py

    with suppress(ModuleNotFoundError):  # only files with Blosc, Zstandard and the like need it
        import hdf5plugin  # noqa: F401

    file: AbstractContextManager[Any] = h5py.File(path, "r")
    return file


def is_netcdf(path: Path) -> bool:
    with opened(path) as file:
        if "_NCProperties" in file.attrs:
            return True
        return bool(file.visititems(lambda _, item: "_Netcdf4Dimid" in item.attrs or None))


def variable(path: Path, dataset: Any) -> Variable:
    shape = dataset.shape or ()
    dims = tuple(_dim_name(dataset.dims[i]) for i in range(len(shape)))
    key = dataset.name.lstrip("/")
    return Variable(path, opened, key, shape, dataset.dtype, dims, plain(dataset.attrs))


def frames(path: Path, asked: Sequence[str]) -> list[list[Variable]]:
    """The file's datasets: one list, or one for each frame where groups or datasets are numbered.

    Asking for a dataset by its full name, numbers and all, turns the numbering off.
    """
    import h5py

    with opened(path) as file:
        keys: list[str] = []
        file.visit(keys.append)
        found = [variable(path, file[key]) for key in keys if isinstance(file[key], h5py.Dataset)]
        numbered = {} if set(asked) & set(keys) else _numbered(found)
        if len(numbered) < 2:
            return [found + _time_attribute(path, file)]
        taken = {v.key for frame in numbered.values() for v in frame}
        shared = per_frame([v for v in found if v.key not in taken], len(numbered))
        return [
            [*frame, *rest, *_time_attribute(path, file[frame[0].key], file[frame[0].key].parent)]
            for (_, frame), rest in zip(sorted(numbered.items()), shared, strict=True)
        ]


def _numbered(variables: Sequence[Variable]) -> dict[float, list[Variable]]:
    """By frame number, the datasets named like step_10/u, u/10 and u_010."""
    numbered = defaultdict(list)
    for v in variables:
        *groups, name = v.key.split("/")
        if counters := [group for group in groups if fits(FRAME, group)]:
            counter, alias = counters[0], name
        elif fits(FRAME, name) and (groups or not fits(r"t\d+", name)):  # t2 is a temperature
            counter, alias = name, groups[-1] if groups else UNNAMED
        elif padded := re.fullmatch(r"(.+)[-_.](\d{3,})", name):
            alias, counter = padded.groups()
        else:
            continue
        numbered[float(natural(counter)[1])].append(replace(v, alias=alias))
    # u_500 and u_850 are levels: counters on datasets start with a zero.
    keys = [v.key for frame in numbered.values() for v in frame]
    if not any(re.search(rf"(^|/){FRAME}(/|$)|[-_.]0\d+$", key, re.I) for key in keys):
        return {}
    return numbered


def _dim_name(dim: Any) -> str:
    return str(dim[0].name.rpartition("/")[2] if len(dim) else dim.label)


def _time_attribute(path: Path, *owners: Any) -> list[Variable]:
    """A snapshot's time, where it is an attribute."""
    return [
        Variable(path, opened, name, (), value.dtype, (), inline=value)
        for owner in owners
        for name, value in plain(owner.attrs).items()
        if fits(MOMENTS, name) and not isinstance(value, str) and value.size == 1
    ]
