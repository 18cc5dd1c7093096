"""Folders with a file for each frame, each field, or both."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from ..options import Reading
from . import npy, raw
from .conventions import natural
from .describe import describe
from .fields import Field
from .formats import NAMES, Format, scan, sniff, unreadable
from .naming import is_coordinate, per_frame
from .variables import blame

DATA_SUFFIXES = {".nc", ".nc3", ".nc4", ".cdf", ".h5", ".hdf5", ".hdf", ".he5", ".npy", ".vti"}
INDEX_SUFFIXES = {".pvd"}  # ParaView's list of the frames beside it


def scan_folder(folder: Path, reading: Reading) -> list[Field]:
    """The fields of every data file, in natural order. Frames of one field share its name."""
    files = _data_files(folder, reading)
    bare = [path for path, kind in files.items() if kind in (Format.NPY, None)]
    fields = scan_bare(bare, reading)
    for path in (path for path, kind in files.items() if kind not in (Format.NPY, None)):
        if None not in (contents := scan(path, reading, frame=True)):
            raise UsageError(f"{path} is a Well file; give it as a path of its own, not its folder")
        fields += contents[None]
    return fields


def _data_files(folder: Path, reading: Reading) -> dict[Path, Format | None]:
    """Each with its format, or None if it is raw binary."""
    with blame(folder):
        paths = [p for p in folder.iterdir() if not p.name.startswith(".") and not p.is_dir()]
    paths = [path for path in paths if path.suffix.lower() not in INDEX_SUFFIXES]
    kinds = {path: sniff(path) for path in sorted(paths, key=lambda p: (natural(p.name), p.name))}
    files = {path: kind for path, kind in kinds.items() if kind or raw.fills(path, reading)}
    # A README is passed over, but a broken frame must not be: it is named like data.
    suffixes = DATA_SUFFIXES | {path.suffix.lower() for path in files if path.suffix}
    suffixes |= set() if files else {*raw.SUFFIXES, ".raw", ".bin", ".dat"}
    patterns = {tuple(natural(path.name)[::2]) for path in files}
    for path in (path for path in kinds if path not in files):
        if path.suffix.lower() in suffixes or tuple(natural(path.name)[::2]) in patterns:
            raise unreadable(path, reading)
    if not files:
        raise UsageError(f"{folder} holds no {NAMES} files, nor raw ones of --shape and --dtype")
    return files


def is_bare(path: Path, reading: Reading) -> bool:
    if path.is_dir():
        return False
    return (kind := sniff(path)) is Format.NPY or (not kind and raw.fills(path, reading))


def scan_bare(paths: Sequence[Path], reading: Reading) -> list[Field]:
    """Arrays that only their files name. A 1D one such as x.npy is a coordinate for the others."""
    variables = [
        npy.variable(path, path.stem) if sniff(path) else raw.variable(path, reading, path.stem)
        for path in paths
    ]
    coordinates = [v for v in variables if v.numeric and is_coordinate(v)]
    arrays = [v for v in variables if v.numeric and v.shape and v not in coordinates]
    frames = defaultdict(list)
    names = npy.field_names([array.path for array in arrays], reading.fields)
    for array, name in zip(arrays, names, strict=True):
        frames[name].append(replace(array, alias=name))
    return [
        field
        for series in frames.values()
        for array, shared in zip(series, per_frame(coordinates, len(series)), strict=True)
        for field in describe([array, *shared], reading, frame=True)
    ]
