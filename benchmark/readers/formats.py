"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from enum import Enum
from pathlib import Path

from ..errors import UsageError
from ..options import Reading
from . import hdf5, netcdf, npy, raw, vti, well
from .describe import describe
from .fields import Field
from .variables import blame

NAMES = "NetCDF, HDF5, VTI or npy"
_XML_PROLOGUE = rb"(?s)^(\xef\xbb\xbf)?(\s|<\?.*?\?>|<!--.*?-->)*+(?=<VTKFile)"


class Format(Enum):
    """Formats by their first bytes. NetCDF-4 and Well files are HDF5."""

    NETCDF3 = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
    HDF5 = (b"\x89HDF\r\n\x1a\n",)
    NPY = (b"\x93NUMPY",)
    VTK = (b"<VTKFile",)  # after an XML declaration or comments, perhaps


def sniff(path: Path) -> Format | None:
    with blame(path):
        size = path.stat().st_size
        if not path.is_file():
            raise UsageError(f"{path} is not a regular file")
        with path.open("rb") as file:
            start = re.sub(_XML_PROLOGUE, b"", file.read(4096), count=1)
            if found := next((kind for kind in Format if start.startswith(kind.value)), None):
                return found
            for power in range(9, size.bit_length()):  # HDF5 may follow a block of the user's own
                file.seek(1 << power)
                if file.read(8) in Format.HDF5.value:
                    return Format.HDF5
    return None


def scan(path: Path, reading: Reading, *, frame: bool = False) -> dict[int | None, list[Field]]:
    """A file's fields: under each trajectory's number for a Well file, and otherwise under None."""
    with blame(path):
        match sniff(path):
            case None if raw.fills(path, reading):
                frames = [[raw.variable(path, reading)]]
            case None:
                raise unreadable(path, reading)
            case Format.VTK:
                frames = [vti.variables(path)]
            case Format.NPY:
                frames = [[npy.variable(path)]]
            case Format.HDF5 if well.is_well(path):
                return dict(enumerate(well.trajectories(path)))
            case Format.HDF5 if not hdf5.is_netcdf(path):
                frames = hdf5.frames(path, reading.fields)
            case _:
                frames = [netcdf.variables(path)]
    frame = frame or len(frames) > 1
    return {None: [field for one in frames for field in describe(one, reading, frame=frame)]}


def unreadable(path: Path, reading: Reading) -> UsageError:
    """Says what a file in no known format is instead."""
    with blame(path), path.open("rb") as file:
        start = file.read(1024)
    if not start:
        return UsageError(f"{path} is empty")
    if re.search(rb"<(!doctype html|html|head|body|error)\b", start, re.IGNORECASE):
        return UsageError(f"{path} is an HTML or XML error page, not data; download it again")
    if start.startswith(b"version https://git-lfs"):
        return UsageError(f"{path} is a Git LFS pointer, not data; run git lfs pull")
    if start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return UsageError(f"{path} is a zip, npz or gzip archive; unpack it first")
    if start.startswith(b"# vtk DataFile"):
        return UsageError(f"{path} is a legacy VTK file; save it as .vti")
    if reading.shape:
        return raw.misfit(path, reading)
    return UsageError(
        f"{path} is not a {NAMES} file; if it is raw binary, give --shape and --dtype"
    )
