"""Writes small files as their own libraries do. The data has no symmetry, so a mix-up shows."""

import h5py
import numpy as np
import xarray as xr
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

from benchmark.options import Reading
from benchmark.readers import open_members

TIME = np.array([0.0, 1.0, 3.0, 7.0, 8.0])
LAT = np.array([-60.0, -35.0, -5.0, 10.0, 40.0, 75.0])
LON = np.arange(7) * 10.0 + 20
SHAPE = len(TIME), len(LAT), len(LON)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(1, 2, shape or SHAPE).astype(np.float32)


def climate(names=("a", "b"), seed=0):
    fields = {name: (("time", "lat", "lon"), noise(seed=seed + i)) for i, name in enumerate(names)}
    return xr.Dataset(fields, {"time": TIME, "lat": LAT, "lon": LON})


def stacked(dataset):
    return np.stack([array.values for array in dataset.values()], axis=-1)


def netcdf(path, dataset, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path, engine="netcdf4", **options)
    return path


def hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def npy(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        np.save(file, array)
    return path


def well(path, fields, boundaries=()):
    """A Well file on SHAPE. `fields` maps "t0_fields/name" to an array and its attributes."""
    with h5py.File(path, "w") as file:
        file.update({"dimensions/time": TIME, "dimensions/x": LAT, "dimensions/y": LON})
        file["dimensions"].attrs["spatial_dims"] = ["x", "y"]
        varying = {"sample_varying": True, "time_varying": True, "dim_varying": [True, True]}
        for key, (array, attrs) in fields.items():
            file[key] = array
            file[key].attrs.update(varying | attrs)
        for order in "012":
            group = file.require_group(f"t{order}_fields")
            group.attrs["field_names"] = list(group)
        for axis, kind in boundaries:
            condition = file.create_group(f"boundary_conditions/{axis}_{kind}")
            condition.attrs.update(associated_dims=[axis], bc_type=kind)
    return path


def vti(path, shape, points=(), cells=(), time=None, direction=None, inline=False, raw=False):
    """`shape` counts the points in z, y and x. Arrays are (z, y, x[, component])."""
    image = vtkImageData(dimensions=shape[::-1], origin=(-1, 2, 10), spacing=(0.5, 0.25, 2))
    if direction:
        image.SetDirectionMatrix(*direction)
    moment = {} if time is None else {"TimeValue": np.full((1, 1, 1), time)}
    homes = image.GetPointData(), image.GetCellData(), image.GetFieldData()
    for data, arrays in zip(homes, (points, cells, moment), strict=True):
        for name, values in dict(arrays).items():
            array = numpy_to_vtk(values.reshape(np.prod(values.shape[:3]), -1), deep=True)
            array.SetName(name)
            data.AddArray(array)
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = vtkXMLImageDataWriter(file_name=str(path))
    if inline:
        writer.SetDataModeToBinary()
    if raw:
        writer.SetCompressorTypeToNone()
        writer.EncodeAppendedDataOff()
    writer.SetInputData(image)
    writer.Write()
    return path


def member(path, **flags):
    (only,) = open_members([path], Reading(**flags))
    return only


def load(path, **flags):
    return member(path, **flags).load()


def axes(signal):
    return [axis.name for axis in signal.grid.axes]
