"""VTK's XML image files, through VTK itself. Arrays are (z, y, x[, component])."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from .memory import require
from .variables import Variable

VALID, GHOSTS = "vtkValidPointMask", "vtkGhostType"
HIDDEN = {"Point": 2, "Cell": 32}  # bits of GHOSTS; the others mark duplicates, which are data
AXIS_NAMES = "AxisNames"  # field data: what an exported file's x, y and z are called in its source


def variables(path: Path) -> list[Variable]:
    """Point data, and cell data in the group "cell"."""
    with opened(path) as image:
        found = [
            Variable(path, opened, key, array.shape, array.dtype, image.names[: len(array.shape)])
            for key, array in image.arrays.items()
        ]
        for group, shift in ("", 0.0), ("cell/", 0.5):
            for name, coords in zip(image.names, image.coordinates(shift), strict=False):
                header = path, opened, group + name, coords.shape, coords.dtype, (name,)
                found.append(Variable(*header, inline=coords))
        if (time := image.time) is not None:
            found.append(Variable(path, opened, "time", (), time.dtype, (), inline=time))
        return found


@contextmanager
def opened(path: Path) -> Iterator["_Image"]:
    with path.open("rb") as file:
        kind = re.search(rb"<VTKFile[^>]*?\stype\s*=\s*[\"'](\w+)", file.read(8192))
        if kind and kind[1] != b"ImageData":
            raise UsageError(
                f"{path} holds VTK's {kind[1].decode()}; only ImageData (.vti) is read"
            )
        file.seek(max(path.stat().st_size - 4096, 0))
        if b"</VTKFile>" not in (end := file.read()):
            raise UsageError(f"{path} is truncated: it does not end with </VTKFile>")
    image = _Image(path, inline=b"</AppendedData>" not in end)
    try:
        yield image
    finally:
        image.close()


@contextmanager
def vtk_errors() -> Iterator[None]:
    """VTK only prints its errors and goes on. This raises the first of them instead."""
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

    usual, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    vtkOutputWindow.SetInstance(window)
    try:
        yield
    finally:
        vtkOutputWindow.SetInstance(usual)
    if error := re.search(r"ERROR:.*\n(?:\w+ \(\w+\): )?(.*)", window.GetOutput()):
        raise OSError(error[1])


@dataclass(frozen=True)
class _Array:
    """Reads whole planes of z, with NaN where they are masked or hidden."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    planes: Any  # from the first z and the one after the last

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        first, stop, step = index[0].indices(self.shape[0])
        rest = slice(None, None, step), *index[1:]
        runs = [(first, stop)] if step <= 4 else [(z, z + 1) for z in range(first, stop, step)]
        parts = [self.planes(*run).reshape(-1, *self.shape[1:])[rest] for run in runs]
        return np.concatenate(parts) if len(parts) > 1 else np.asarray(parts[0])


class _Image:
    def __init__(self, path: Path, inline: bool) -> None:
        from vtkmodules.util.numpy_support import get_numpy_array_type
        from vtkmodules.vtkCommonDataModel import vtkDataObject as Data
        from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
        from vtkmodules.vtkIOXML import vtkXMLImageDataReader

        self._path, self._inline = path, inline
        self._reader: Any = vtkXMLImageDataReader()
        self._reader.SetFileName(str(path))
        with vtk_errors():
            self._reader.UpdateInformation()
        header = self._reader.GetOutputInformation(0)
        self._extent = header.Get(Pipeline.WHOLE_EXTENT())
        self._origin, self._spacing = header.Get(Data.ORIGIN()), header.Get(Data.SPACING())
        self._direction = np.reshape(header.Get(Data.DIRECTION()), (3, 3))
        times = header.Get(Pipeline.TIME_STEPS()) or ()
        if len(times) > 1:
            raise UsageError(f"{path} holds {len(times)} time steps; save a file for each")
        self.time = np.array(times) if times else None
        self._planes = lru_cache(1)(self._masked_planes)
        self._stored: dict[str, list[str]] = {kind: [] for kind in HIDDEN}
        self.names = (*self._axis_names()[::-1], "component")
        self.arrays: dict[str, _Array] = {}
        for kind, key in ("Point", Data.POINT_DATA_VECTOR()), ("Cell", Data.CELL_DATA_VECTOR()):
            listed, cells = header.Get(key), kind == "Cell"
            for i in range(listed.GetNumberOfInformationObjects() if listed else 0):
                about = listed.GetInformationObject(i)
                name, count = (
                    about.Get(Data.FIELD_NAME()),
                    about.Get(Data.FIELD_NUMBER_OF_COMPONENTS()),
                )
                self._stored[kind].append(name)
                if name.startswith("vtk") or about.Get(Data.FIELD_ARRAY_TYPE()) in _NOT_NUMBERS:
                    continue
                shape = (*self._shape(cells), *[count] * (count > 1))
                dtype = np.dtype(get_numpy_array_type(about.Get(Data.FIELD_ARRAY_TYPE())))
                array = _Array(shape, dtype, partial(self._planes, kind, name))
                self.arrays["cell/" * cells + name.replace("/", "_")] = array

    def __getitem__(self, key: str) -> _Array:
        return self.arrays[key]

    def close(self) -> None:
        self._planes.cache_clear()
        vars(self).pop("_everything", None)
        del self._reader

    def coordinates(self, shift: float) -> Iterator[NDArray[np.float64]]:
        """Of z, y and x: at the points, or `shift` cells further on."""
        for axis, length in zip((2, 1, 0), self._shape(cells=bool(shift)), strict=True):
            nodes = self._extent[2 * axis] + shift + np.arange(length, dtype=np.float64)
            sign = 1 if self._oblique else self._direction[axis, axis]
            yield self._origin[axis] + sign * self._spacing[axis] * nodes

    @property
    def _oblique(self) -> bool:
        return not np.allclose(abs(self._direction), np.eye(3))

    def _axis_names(self) -> list[str]:
        given = self._reader.GetXMLParser().GetRootElement().LookupElementWithName("FieldData")
        if given and given.FindNestedElementWithNameAndAttribute("Array", "Name", AXIS_NAMES):
            names = self._update([], 0, 1).GetFieldData().GetAbstractArray(AXIS_NAMES)
            return [names.GetValue(i) for i in range(3)]
        # The components of a vector do not lie along the axes of a turned image.
        return list("ijk" if self._oblique else "xyz")

    def _shape(self, cells: bool) -> tuple[int, ...]:
        points = np.diff(self._extent)[::-2] + 1
        return tuple(max(int(n) - cells, 1) if n > 0 else 0 for n in points)

    def _masked_planes(self, kind: str, name: str, first: int, stop: int) -> NDArray[Any]:
        from vtkmodules.util.numpy_support import vtk_to_numpy

        masks = [mask for mask in (VALID, GHOSTS) if mask in self._stored[kind]]
        image = (
            self._everything if self._inline else self._update([name, *masks], first, stop, kind)
        )
        data, plane = getattr(image, f"Get{kind}Data")(), math.prod(self._shape(kind == "Cell")[1:])
        rows = slice(first * plane, stop * plane) if self._inline else slice(None)
        values, *flags = (vtk_to_numpy(data.GetArray(array))[rows] for array in (name, *masks))
        for mask, flag in zip(masks, flags, strict=True):
            invalid = flag == 0 if mask == VALID else flag.astype(np.uint8) & HIDDEN[kind] > 0
            if invalid.any():
                values = values.astype(np.result_type(np.float32, values), copy=False)
                values[invalid] = np.nan
        return np.asarray(values)

    @cached_property
    def _everything(self) -> Any:
        """Values that lie within the XML are read at once: VTK parses it all for any part."""
        sizes = (math.prod(array.shape) * array.dtype.itemsize for array in self.arrays.values())
        require(sum(sizes), f"{self._path}, which is read whole as its data is not appended,")
        return self._update(
            [*self._stored["Point"], *self._stored["Cell"]], 0, self._shape(False)[0]
        )

    def _update(self, names: list[str], first: int, stop: int, kind: str = "Point") -> Any:
        """The named arrays, on the planes of z from `first` to before `stop`."""
        for either in HIDDEN:
            selection = getattr(self._reader, f"Get{either}DataArraySelection")()
            selection.DisableAllArrays()
            for name in set(names) & set(self._stored[either]):
                selection.EnableArray(name)
        *plane, low, high = self._extent
        last = min(low + stop - (kind == "Point"), high)
        self._reader.Modified()  # or it would keep a larger extent that it has read
        with vtk_errors():
            self._reader.UpdateExtent([*plane, low + first, last])
        return self._reader.GetOutput()


_NOT_NUMBERS = 1, 13  # VTK's codes for bits and strings
