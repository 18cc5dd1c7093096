"""VTK images: point data, and a file for each frame."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..errors import UsageError
from ..grid import Axis
from ..readers.conventions import role
from ..readers.memory import require
from ..readers.vti import AXIS_NAMES, VALID, vtk_errors
from ..signals import SLAB
from .sampling import Samples


def write(path: Path, samples: Samples) -> None:
    """With several frames, `path` is a folder."""
    grid, places = samples.grid, _places(samples)
    frames, fields = len(grid.time), len(samples.domain.fields)
    require(grid.size // frames * fields * samples.dtype.itemsize, f"a frame of {path}")
    digits = max(len(str(frames - 1)), 3)
    names = [f"{path.name}_{i:0{digits}}.vti" for i in range(frames)] if frames > 1 else [path.name]
    folder = path if frames > 1 else path.parent
    earlier = [p for p in path.iterdir() if p.suffix.lower() == ".vti"] if path.is_dir() else []
    for frame_file in earlier:
        with frame_file.open("rb") as file:
            if f'Name="{AXIS_NAMES}"'.encode() not in file.read(4096):
                raise UsageError(f"{frame_file} is not an earlier export; write elsewhere")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", ".", path.parent) as scratch:
        for frame, name in enumerate(names):
            _save(_image(samples, frame, places), Path(scratch, name))
        folder.mkdir(exist_ok=True)
        for frame_file in earlier if frames > 1 else ():
            if re.fullmatch(rf"{re.escape(path.name)}_\d+", frame_file.stem):
                frame_file.unlink()
        for name in names:
            Path(scratch, name).replace(folder / name)


def _places(samples: Samples) -> list[Axis | None]:
    """The axes that become x, y and z: by their names, or else the fastest first."""
    space = samples.grid.space
    if not 1 <= len(space) <= 3:
        raise UsageError(f"VTI holds 1 to 3 axes of space, not {len(space)}; write NetCDF")
    for axis in space:
        even = np.linspace(axis.coords[0], axis.coords[-1], len(axis))
        rounding = 2.0**-22 * abs(even).max()  # of coordinates that were stored as float32
        if abs(axis.coords - even).max() > max(abs(axis.extent) / len(axis) / 1000, rounding):
            raise UsageError(
                f"VTI needs even spacing, which {axis.name} lacks; write NetCDF, or spread its "
                f"nodes evenly with --size {axis.name}={len(axis)}"
            )
    by_role = {role(axis.name): axis for axis in space}
    places = [by_role.get(name) for name in "xyz"]
    others = [axis for axis in space if axis not in places]
    return [place or (others.pop() if others else None) for place in places]


def _image(samples: Samples, frame: int, places: list[Axis | None]) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import vtkStringArray
    from vtkmodules.vtkCommonDataModel import vtkImageData

    image, ends = vtkImageData(), [np.sort(a.coords) if a else np.zeros(1) for a in places]
    image.SetDimensions([len(coords) for coords in ends])
    image.SetOrigin([coords[0] for coords in ends])
    image.SetSpacing([np.ptp(coords) / max(len(coords) - 1, 1) or 1.0 for coords in ends])

    def add(data: Any, name: str, values: Any) -> None:
        array = numpy_to_vtk(values)
        array.SetName(name)
        data.AddArray(array)

    arrays = _arrays(samples, frame, places)
    if samples.domain.mask is not None:
        valid = [np.isfinite(values).any(1) for values in arrays.values()]
        arrays[VALID] = np.any(valid, 0).astype(np.uint8)
    for name, values in arrays.items():
        add(image.GetPointData(), name, values)
    add(image.GetFieldData(), "TimeValue", samples.grid.time.coords[frame : frame + 1].copy())
    names = [axis.name if axis else usual for axis, usual in zip(places, "xyz", strict=True)]
    for name, texts in (AXIS_NAMES, names), ("source", [samples.about]):
        labels = vtkStringArray()
        labels.SetName(name)
        for text in texts:
            labels.InsertNextValue(text)
        image.GetFieldData().AddArray(labels)
    return image


def _arrays(samples: Samples, frame: int, places: list[Axis | None]) -> dict[str, Any]:
    """`(points, components)`, with x fastest and every axis rising. v_x, v_y and v_z form v."""
    grid, fields = samples.grid[frame : frame + 1], samples.fields
    groups = {field: [field] for field in fields}
    for stem in dict.fromkeys(field.rpartition("_")[0] for field in fields):
        if stem not in fields and set(parts := [f"{stem}_{a}" for a in "xyz"]) <= set(fields):
            groups = {k: v for k, v in groups.items() if k not in parts} | {stem: parts}
    stored = [axis for axis in reversed(places) if axis]
    rising = tuple(slice(None, None, -1 if axis.extent < 0 else 1) for axis in stored)
    order = [*(stored.index(axis) for axis in samples.grid.space), len(stored)]
    arrays = {k: np.empty((*map(len, stored), len(v)), samples.dtype) for k, v in groups.items()}
    for _, *index in (
        cut + (slice(None),) * (len(order) - len(cut)) for cut in grid.slabs(4 * SLAB)
    ):
        (values,) = samples[slice(frame, frame + 1), *index]
        for name, parts in groups.items():
            arrays[name][rising].transpose(order)[*index] = values[
                ..., list(map(fields.index, parts))
            ]
    return {name: values.reshape(-1, values.shape[-1]) for name, values in arrays.items()}


def _save(image: Any, path: Path) -> None:
    from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

    writer = vtkXMLImageDataWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(image)
    writer.SetHeaderTypeToUInt64()
    writer.SetCompressorTypeToNone()  # a reconstruction's last digits do not compress
    writer.EncodeAppendedDataOff()
    with vtk_errors():
        writer.Write()
