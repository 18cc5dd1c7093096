"""Plain HDF5: datasets in any groups, with or without dimension scales."""

from collections import defaultdict
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from .conventions import fits, natural
from .variables import Variable, plain

FRAME_GROUP = r"((time_?)?step|time|t|frame|snap(shot)?|iter(ation)?|cycle)?[-_#= ]?\d+(\.\d+)?"


def opened(path: Path) -> AbstractContextManager[Any]:
    import h5py

    file: AbstractContextManager[Any] = h5py.File(path, "r")
    return file


def is_netcdf(path: Path) -> bool:
    with opened(path) as file:
        marked = file.visititems(lambda _, item: "_Netcdf4Dimid" in item.attrs or None)
        return "_NCProperties" in file.attrs or bool(marked)


def variable(path: Path, dataset: Any) -> Variable:
    shape = dataset.shape or ()
    dims = tuple(_dim_name(dataset.dims[i]) for i in range(len(shape)))
    key = dataset.name.lstrip("/")
    return Variable(path, opened, key, shape, dataset.dtype, dims, plain(dataset.attrs))


def frames(path: Path) -> list[list[Variable]]:
    """The file's datasets: one list, or one for each numbered group such as step_0010."""
    import h5py

    groups: dict[str, list[Variable]] = defaultdict(list)

    def visit(key: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            parts = key.split("/")[:-1]
            ends = [i + 1 for i, part in enumerate(parts) if fits(FRAME_GROUP, part)]
            groups["/".join(parts[: min(ends, default=0)])].append(variable(path, item))

    with opened(path) as file:
        file.visititems(visit)
        shared = groups.pop("", [])
        return [
            groups[key] + shared + _time_attribute(path, file[key or "/"])
            for key in sorted(groups, key=natural) or [""]
        ]


def _dim_name(dim: Any) -> str:
    return str(dim[0].name.rpartition("/")[2] if len(dim) else dim.label)


def _time_attribute(path: Path, group: Any) -> list[Variable]:
    """A snapshot's time, where it is an attribute of the file or the group."""
    attrs = plain(group.attrs)
    return [
        Variable(path, opened, name, (), value.dtype, (), inline=value)
        for name, value in attrs.items()
        if fits("time|(?-i:t)", name) and not isinstance(value, str) and value.size == 1
    ]
