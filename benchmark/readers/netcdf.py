"""NetCDF 3 and 4."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .classic import check_complete
from .variables import Variable, plain


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import netCDF4

    check_complete(path)
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)  # Variable.decode does it, alike for every format
        file.set_auto_chartostring(False)
        yield file


def variables(path: Path) -> list[Variable]:
    from netCDF4 import default_fillvals

    found = []
    with opened(path) as file:
        groups = [file]
        for group in groups:
            groups += group.groups.values()
            for name, array in group.variables.items():
                simple = isinstance(array.datatype, np.dtype)
                dtype = array.datatype if simple else np.dtype(object)
                attrs = plain(array.__dict__)
                if dtype.kind in "iuf" and dtype.itemsize > 1:  # bytes have no default fill value
                    attrs.setdefault(
                        "_FillValue", np.array([default_fillvals[dtype.str[1:]]], dtype)
                    )
                key = f"{group.path}/{name}".lstrip("/")
                found.append(
                    Variable(path, opened, key, array.shape, dtype, array.dimensions, attrs)
                )
    return found
