"""The Well (Ohana et al., 2024; CC BY 4.0). Its files are huge, so only some frames are fetched.

Each trajectory is cached as a small file in the Well's own layout.
"""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmark import Reading, Signal, Source, UsageError
from benchmark.downloads import Advance
from benchmark.readers import open_members, summarise
from benchmark.readers.memory import require
from benchmark.readers.variables import blame
from benchmark.readers.well import GROUPS, varies
from benchmark.storage import cache_folder, digest, replacing

MEMBERS, FRAMES = 6, 10
HOSTS = (
    "https://sdsc-users.flatironinstitute.org/~polymathic/data/the_well/datasets/{}/data/train/{}",
    "https://huggingface.co/datasets/polymathic-ai/{}/resolve/main/data/train/{}",
)


def evenly_spaced(count: int) -> list[int]:
    """The frames to take of `count`, from the first to the last."""
    return [round(frame) for frame in np.linspace(0, count - 1, min(count, FRAMES))]


@dataclass(frozen=True)
class WellSet:
    name: str
    file: str
    size: int  # cells a side
    fields: int

    def sources(self, reading: Reading) -> list[Source]:
        require(4 * MEMBERS * (self._values(reading) or 0), f"six runs of {self.name}")
        return [self.source(trajectory, reading) for trajectory in range(MEMBERS)]

    def source(self, trajectory: int, reading: Reading) -> Source:
        download = Trajectory(self, trajectory)
        load = partial(_load, download, reading)
        name = f"{self.file} trajectory {trajectory}"
        size, shape = self._values(reading), (FRAMES, *[self.size] * 3, self.fields)
        return Source(name, load, size=size, download=download, shape=shape if size else None)

    def _values(self, reading: Reading) -> int | None:
        return None if reading.fields or reading.select else FRAMES * self.size**3 * self.fields


def _load(download: "Trajectory", reading: Reading) -> Signal:
    return open_members([download.path], reading)[0].load()


@dataclass(frozen=True)
class _Part:
    """What one request brings: a frame of one array."""

    dataset: Any
    index: tuple[int, ...]
    path: Path

    @property
    def size(self) -> int:
        return int(math.prod(self.dataset.shape[len(self.index) :]) * self.dataset.dtype.itemsize)

    @property
    def kept(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size == self.size


@dataclass(frozen=True)
class Trajectory:
    """A `Download`. Frames are kept as they arrive, and put together when all have."""

    of: WellSet
    number: int

    @property
    def path(self) -> Path:
        name = f"{Path(self.of.file).stem}.trajectory{self.number}.hdf5"
        return cache_folder("published", self.of.name) / name

    def check(self) -> None:
        open_members([self.path], Reading())

    def remaining(self) -> int:
        with self._remote() as (_, parts):
            return sum(part.size for part in parts if not part.kept)

    def fetch(self, advance: Advance) -> None:
        with self._remote() as (file, parts):
            for part in (part for part in parts if not part.kept):
                values = np.asarray(part.dataset[part.index])
                with replacing(part.path) as scratch:
                    values.tofile(scratch)
                advance(part.size)
            with replacing(self.path) as scratch:
                self._assemble(file, parts, scratch)
                summarise([scratch], Reading())  # reads every value
        shutil.rmtree(self._parts_folder)

    @property
    def _parts_folder(self) -> Path:
        return self.path.with_name(f".{self.path.stem}.parts")

    @contextmanager
    def _remote(self) -> Iterator[tuple[Any, list[_Part]]]:
        import h5py

        from benchmark.downloads.remote import Remote, RemoteFile

        remote = Remote([host.format(self.of.name, self.of.file) for host in HOSTS], seeking=True)
        with blame(remote.url), h5py.File(RemoteFile(remote)) as file:
            parts = [
                _Part(data, index, self._parts_folder / digest(remote.version, data.name, index))
                for group in GROUPS
                for data in file.get(group, {}).values()
                for index in self._indices(data)
            ]
            if not parts:
                raise UsageError(f"{remote.url} is not in the Well's layout")
            yield file, parts

    def _indices(self, dataset: Any) -> list[tuple[int, ...]]:
        """Along the leading axes of trajectory and time, where the dataset has them."""
        run = (self.number,) if varies(dataset, "sample") else ()
        if run and len(dataset) < MEMBERS:
            raise UsageError(f"{self.of.file} holds {len(dataset)} trajectories, not {MEMBERS}")
        if varies(dataset, "time") or dataset.name == "/dimensions/time":
            return [(*run, frame) for frame in evenly_spaced(dataset.shape[len(run)])]
        return [run]

    def _assemble(self, file: Any, parts: list[_Part], path: Path) -> None:
        import h5py

        def values(dataset: Any, index: tuple[int, ...]) -> Any:
            if not (part := kept.get((dataset.name, index))):
                return dataset[index]
            return np.fromfile(part, dataset.dtype).reshape(dataset.shape[len(index) :])

        def copy(item: Any) -> None:
            if isinstance(item, h5py.Group):
                made = out.require_group(item.name)
                for child in item.values():
                    copy(child)
            else:
                indices = self._indices(item)
                lead = [len(set(along)) for along in zip(*indices, strict=True)]
                frames = np.array([values(item, index) for index in indices])
                made = out.create_dataset(
                    item.name, data=frames.reshape((*lead, *frames.shape[1:]))
                )
            made.attrs.update(item.attrs)

        kept = {(part.dataset.name, part.index): part.path for part in parts}
        with h5py.File(path, "w") as out:
            out.attrs.update(dict(file.attrs) | {"n_trajectories": 1})
            for group in {"dimensions", "boundary_conditions", *GROUPS} & set(file):
                copy(file[group])
