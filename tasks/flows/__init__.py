"""FFEINR's three flows: excerpts of our own Gerris runs, whole runs, or the published files."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from filelock import FileLock

from benchmark import Case, Grid, Options, Reading, Signal, Source, UsageError
from benchmark.options import Scale
from benchmark.readers import Member, open_series
from benchmark.storage import cache_folder, digest

from .. import upsampling
from ..choice import label_of_files, named_data
from ..published.eth import VELOCITY, Archive
from . import excerpts, gerris, setups

CASES = upsampling.named(["s4t2", "s2t2", "s4t4", "s4t8", "s2t4", "s2t8"])
SMOKE_FRAMES = 48


class _Flow:
    setup: ClassVar[setups.Setup]
    rank_case = str(upsampling.USUAL)

    def cases(self, options: Options) -> list[Case]:
        if options.paths:
            run, data = upsampling.Frames.of(_open(options)), label_of_files(options)
        elif options.reading != Reading():
            raise UsageError("--fields, --select and the like apply to files given with --data")
        else:
            run = self._named(data := named_data(options), options.scale)
        return upsampling.cases(run, data, CASES, options, upsampling.USUAL)

    def generate(self, scale: Scale, refine: int = 1) -> Path:
        """Runs Gerris, unless the cache has this run, into a file like the published ones."""
        from benchmark.writers import write_signal

        setup = self.setup.trial() if scale == "smoke" else self.setup
        setup = replace(setup, level=setup.level + (refine - 1).bit_length())
        grid = setup.excerpt_grid(refine) if scale == "small" else setup.grid(refine)
        path = self._generated(scale, refine)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_signal(path, gerris.simulate(setup, grid), f"Gerris run of {setup.name}")
        return path

    def _generated(self, scale: Scale, refine: int = 1) -> Path:
        code = digest(self.setup, self.setup.script)[:8]
        return cache_folder("data") / f"{self.setup.name}-{scale}-x{refine}-{code}.nc"

    def _named(self, data: str, scale: Scale) -> upsampling.Frames:
        setup = self.setup
        if data == "published":
            archive = Archive(setup.archive, (grid := setup.grid()).shape)
            load = partial(_read, archive.path)
            return _frames(archive.name, grid, load, download=archive)
        if scale == "paper":
            load, prepare = partial(_read, self._generated(scale)), partial(self.generate, scale)
            return _frames(f"built-in Gerris run of {setup.name}", setup.grid(), load, prepare)
        part = (slice(SMOKE_FRAMES), *setup.detail) if scale == "smoke" else ()
        name, grid = f"built-in Gerris excerpt of {setup.name}", setup.excerpt_grid()[part]
        return _frames(name, grid, partial(_excerpt, setup, part[1:]))


class Cylinder(_Flow):
    """A vortex street behind a cylinder: a built-in Gerris run, or ETH's at paper scale."""

    version = 1
    setup = setups.CYLINDER


class HeatedCylinder(_Flow):
    """The plume over a heated cylinder: a built-in Gerris run, or ETH's at paper scale."""

    version = 1
    setup = setups.HEATED


class PipeCylinder(_Flow):
    """Two cylinders and two corners: a built-in Gerris run, or ETH's at paper scale."""

    version = 1
    setup = setups.PIPE


def _open(options: Options) -> Member:
    """The published VTI files have time as their third axis."""
    member = open_series(options.paths, options.reading)
    if len(member.dims) == 4 and len(member.dims[0]) == 1 and not options.reading.axes:
        return open_series(options.paths, replace(options.reading, axes=("time", "y", "x")))
    return member


def _frames(
    name: str,
    grid: Grid,
    load: Callable[[range], Signal],
    prepare: Callable[[], object] | None = None,
    download: Archive | None = None,
) -> upsampling.Frames:
    def part(frames: range) -> Source:
        return Source(name, partial(load, frames), prepare=prepare, download=download)

    return upsampling.Frames(name, {axis.name: len(axis) for axis in grid.axes}, 2, part)


def _read(path: Path, frames: range) -> Signal:
    return open_series([path], VELOCITY).frames(frames).load()


def _excerpt(setup: setups.Setup, nodes: tuple[slice, ...], frames: range) -> Signal:
    return excerpts.excerpt(setup)[frames.start : frames.stop, *nodes]
