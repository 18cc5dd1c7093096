"""`export`: a fitted model, or its truth, as a file that other programs read."""

import logging
import math
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError, missing_package
from ..grid import Factors
from ..options import Reading
from ..restoring import Restored
from ..selection import Selection
from ..signals import Signal
from . import netcdf, vti
from .sampling import Samples, resized, samples_of_model, samples_of_truth

__all__ = ["export", "write_signal"]

log = logging.getLogger("fieldbench")

_WRITERS = {".nc": netcdf.write, ".nc4": netcdf.write, ".vti": vti.write}


def export(
    path: Path,
    selection: Selection,
    sizes: Mapping[str, int],
    refine: int = 1,
    factor: str = "",
    *,
    truth: bool = False,
    force: bool = False,
) -> Path:
    """Returns where it wrote: at `path`, or for several VTI frames in a folder of that name."""
    if not (write := _WRITERS.get(path.suffix.lower())):
        raise UsageError(f"{path} must end in .nc for NetCDF, or in .vti")
    if truth and (sizes or refine != 1 or factor):
        raise UsageError("the truth is on its own grid, without --size, --refine or --factor")
    factors = Factors.named(factor)
    if factor and (not factors or refine != 1):
        raise UsageError("--factor takes a name such as s8t4, and no --refine beside it")
    job = Restored(selection.one(), selection)
    if truth:
        samples = samples_of_truth(job.truth())
    else:
        fitted = job.reconstruction
        kept = (factors and job.factors) or Factors(1, 1)
        grid = resized(fitted.domain.grid, sizes, factors or Factors(refine, 1), kept)
        samples = samples_of_model(fitted, grid)
    if write is vti.write and len(samples.grid.time) > 1:
        path = path.with_suffix("")
    for given in job.options.paths:
        if path.resolve().is_relative_to(given.resolve()) or given.resolve().is_relative_to(
            path.resolve()
        ):
            raise UsageError(
                f"writing {path} would change {given}, which was fitted; write elsewhere"
            )
    if path.exists() and not force:
        raise UsageError(f"{path} exists; --force replaces it")
    _require_room(path, samples)
    row = job.record.row
    what = "the truth" if truth else " ".join(filter(None, (row.method, row.variant, row.init)))
    try:
        write(path, replace(samples, about=f"fieldbench: {what}, on {job.record.source}"))
    except ModuleNotFoundError as error:
        raise missing_package(error, f"writing {path}") from error
    if truth and (flags := _unwritten(samples, job.options.reading, write is vti.write)):
        log.info("to score as the run did, give %s", flags)
    return path


def write_signal(path: Path, signal: Signal, about: str) -> None:
    netcdf.write(path, replace(samples_of_truth(signal), about=f"fieldbench: {about}"))


def _unwritten(samples: Samples, reading: Reading, image: bool) -> str:
    """The flags that say what the file does not."""
    periodic = [axis.name for axis in samples.grid.axes if axis.periodic and image]
    flags = {"periodic": periodic, "vector": reading.vector, "log": samples.domain.logged}
    return " ".join(f"--{flag} {','.join(names)}" for flag, names in flags.items() if names)


def _require_room(path: Path, samples: Samples) -> None:
    size = math.prod((*samples.grid.shape, len(samples.domain.fields), samples.dtype.itemsize))
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if size > (free := shutil.disk_usage(folder).free):
        raise UsageError(
            f"{samples.grid.shape} nodes would take {size / 1e9:,.1f} GB, but {folder} has "
            f"{free / 1e9:,.1f} GB free"
        )
