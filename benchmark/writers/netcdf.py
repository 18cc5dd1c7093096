"""NetCDF-4, with the CF attributes of the original. It is written a slab at a time."""

from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..signals import SLAB
from ..storage import replacing
from .sampling import Samples


def write(path: Path, samples: Samples) -> None:
    import netCDF4

    grid, domain = samples.grid, samples.domain
    with replacing(path) as scratch:
        try:
            with netCDF4.Dataset(scratch, "w") as file:
                file.source = samples.about
                for axis in grid.axes:
                    file.createDimension(axis.name, len(axis))
                    coordinate = file.createVariable(axis.name, "f8", (axis.name,))
                    coordinate[:] = axis.coords
                    coordinate.setncatts(dict(domain.attrs.get(axis.name, {})))
                    if axis is grid.time:
                        coordinate.axis = "T"
                    elif axis.periodic:
                        coordinate.modulo = np.ptp(axis.coords) * len(axis) / (len(axis) - 1)
                names = tuple(axis.name for axis in grid.axes)
                arrays = [
                    file.createVariable(field, samples.dtype, names, fill_value=np.nan)
                    for field in samples.fields
                ]
                for array, field in zip(arrays, domain.fields, strict=True):
                    array.setncatts(dict(domain.attrs.get(field, {})))
                    array.set_auto_maskandscale(False)
                for index in grid.slabs(4 * SLAB):
                    for array, values in zip(
                        arrays, np.moveaxis(samples[index], -1, 0), strict=True
                    ):
                        array[index] = values
        except RuntimeError as error:  # the library's own, for a full disk or a name it forbids
            raise UsageError(f"cannot write {path}: {error}") from error
