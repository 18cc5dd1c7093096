"""Each reader, beside the format's own library."""

import h5py
import numpy as np

from benchmark import Reading
from benchmark.readers import open_members
from benchmark.writers import netcdf, vti
from benchmark.writers.sampling import samples_of_truth

from .inputs import signal_of, volume
from .work import OURS, Timed


def well_file(path, side, runs=6, frames=10):
    """In the layout of the Well, with density and velocity."""
    with h5py.File(path, "w") as file:
        file.update({f"dimensions/{axis}": np.linspace(0, 1, side) for axis in "xyz"})
        file["dimensions/time"] = np.arange(float(frames))
        file["dimensions"].attrs["spatial_dims"] = list("xyz")
        density = file.create_dataset("t0_fields/density", (runs, frames, *[side] * 3), "f4")
        velocity = file.create_dataset("t1_fields/velocity", (*density.shape, 3), "f4")
        for run in range(runs):
            fields = np.stack([volume((side,) * 3, [run, i]) for i in range(4)], axis=-1)
            for frame in range(frames):
                density[run, frame] = fields[..., 0] * (1 + frame / 10)
                velocity[run, frame] = fields[..., 1:] * (1 + frame / 10)
    return path


def _hdf5(path):
    with h5py.File(path) as file:
        names = ["t0_fields/density", "t1_fields/velocity"] if "dimensions" in file else file
        return [file[name][...] for name in names]


def _netcdf(path):
    from netCDF4 import Dataset

    with Dataset(path) as file:
        return [variable[...] for variable in file.variables.values() if variable.ndim > 1]


def _vti(path):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    (reader := vtkXMLImageDataReader(file_name=str(path))).Update()
    points = reader.GetOutput().GetPointData()
    return [vtk_to_numpy(points.GetArray(i)) for i in range(points.GetNumberOfArrays())]


LIBRARIES = {  # each gives the bare arrays, with no checks, mask or common layout
    "npy": lambda path: [np.load(path)],
    "f32": lambda path: [np.fromfile(path, "<f4")],
    "h5": _hdf5,
    "well.hdf5": _hdf5,
    "nc": _netcdf,
    "vti": _vti,
}


class Read(Timed):
    """A snapshot of four fields, from the system's file cache."""

    param_names = "format", "side", "implementation"
    params = tuple(LIBRARIES), (32, 200), (OURS, "library")

    def prepare(self, suffix, side, implementation):
        path, signal = self.folder / f"data.{suffix}", signal_of((1, side, side, side), 4)
        values, self.size, reading = signal.values.numpy(), signal.values.numel(), Reading()
        match suffix:
            case "npy":
                np.save(path, values)
                reading = Reading(axes=("time", *"xyz", "field"))
            case "f32":
                values.tofile(path)
                reading = Reading(axes=(*"xyz", "field"), shape=values.shape[1:])
            case "h5":
                with h5py.File(path, "w") as file:
                    file.update(zip(signal.fields, np.moveaxis(values[0], -1, 0), strict=True))
                reading = Reading(axes=tuple("xyz"))
            case "well.hdf5":
                well_file(path, side, runs=1, frames=1)
            case _:
                {"nc": netcdf, "vti": vti}[suffix].write(path, samples_of_truth(signal))
        if implementation == OURS:
            return lambda: [one.load().values.numpy() for one in open_members([path], reading)]
        return lambda: LIBRARIES[suffix](path)

    def check(self, arrays):
        assert sum(array.size for array in arrays) == self.size
