"""Runs the Gerris flow solver (Popinet, 2003), and samples its frames as they arrive."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from benchmark import Grid, Signal, UsageError
from benchmark.readers.memory import require

from .setups import INTERVAL, Setup

type Cells = NDArray[np.float64]  # a row for each cell: x, y, z, u, v

_PROGRAM = "gerris2D"
_OUTPUT = "OutputSimulation {{ start = {} step = {} }} stdout {{ format = text variables = U,V }}"


def velocity(values: NDArray[np.float32], grid: Grid) -> Signal:
    return Signal(torch.from_numpy(values), grid, ("u", "v"), {"velocity": {"x": "u", "y": "v"}})


def simulate(setup: Setup, grid: Grid) -> Signal:
    """The velocity on these nodes and frames. Solids are zeros, as in the published files."""
    require(8 * grid.size, setup.name)
    if not shutil.which(_PROGRAM):
        raise UsageError(
            f"simulating {setup.name} needs Gerris; on Debian and Ubuntu: "
            f"apt-get install --no-install-recommends gerris libgfs-dev"
        )
    times = grid.time.coords
    script = Template(setup.script).substitute(
        end=times[-1] + INTERVAL / 2, level=setup.level, output=_OUTPUT.format(times[0], INTERVAL)
    )
    values, sample, count = np.empty((*grid.shape, 2), np.float32), None, 0
    for count, cells in enumerate(_frames(script), 1):
        sample = sample or _sampler(setup, cells, grid)
        values[count - 1] = sample(cells)
    if count != len(times) or not np.isfinite(values).all():
        raise UsageError(f"Gerris gave {count} of {len(times)} frames, or some that are not finite")
    return velocity(values, grid)


def _frames(script: str) -> Iterator[Cells]:
    # Open MPI would else start a daemon, which aborts in a container.
    environment = os.environ | {"OMPI_MCA_ess_singleton_isolated": "1"}
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        Path(folder, "flow.gfs").write_text(script)
        pipes = {"stdout": subprocess.PIPE, "stderr": log, "text": True}
        with subprocess.Popen([_PROGRAM, "flow.gfs"], cwd=folder, env=environment, **pipes) as run:  # type: ignore[call-overload]
            yield from _tables(run.stdout)
        if run.returncode:
            log.seek(0)
            raise UsageError(f"Gerris failed: {log.read()[-500:].strip()}")


def _tables(lines: Iterable[str]) -> Iterator[Cells]:
    groups = groupby(lines, lambda line: line.startswith("#"))
    return (np.loadtxt(rows) for is_heading, rows in groups if not is_heading)


def _sampler(setup: Setup, cells: Cells, grid: Grid) -> Callable[[Cells], NDArray[np.float64]]:
    """Bilinear between the cells' centres, and level beyond the last. The mesh never changes."""
    corner, density = np.array([setup.y.low, setup.x.low]), 2**setup.level
    places = ((cells[:, 1::-1] - corner) * density).astype(int)
    rows = np.full(places.max(0) + 1, -1)
    rows[*places.T] = range(len(cells))
    rows = rows[*ndimage.distance_transform_edt(rows < 0, return_indices=True)[1]]
    y, x = np.meshgrid(*(axis.coords for axis in grid.space), indexing="ij")
    nodes, solid = (np.stack([y, x]) - corner[:, None, None]) * density - 0.5, setup.solid(x, y)

    def sample(cells: Cells) -> NDArray[np.float64]:
        fields = [ndimage.map_coordinates(f[rows], nodes, None, 1, "nearest") for f in cells.T[3:]]
        return np.where(solid[..., None], 0, np.stack(fields, -1))

    return sample
