"""The Deep Water Impact ensemble (Patchett and Gisler, LANL, 2017), run yA31."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmark import Reading, Signal, Source
from benchmark.readers import Member, open_series, summarise
from benchmark.readers.memory import require
from benchmark.storage import cache_folder

from .whole import WholeFile

CYCLES = 9782, 20060, 29945, 39966, 49978  # the nearest to each multiple of STRIDE
STRIDE = 10_000
FIELDS = "rho", "prs", "tev", "snd", "v02", "v03", "xdt", "ydt", "zdt"
HOSTS = [
    f"https://oceans11.lanl.gov/deepwaterimpact/{folder}/300x300x300-AllScalars_resolution"
    for folder in ("data/yA31", "yA31")
]
_FILE = re.compile(r"pv_insitu_\d+x\d+x\d+_(\d+)\.vti", re.IGNORECASE)


def source(cycle: int, reading: Reading) -> Source:
    download = Snapshot(cycle)
    size = None if reading.fields or reading.select else 300**3 * len(FIELDS)
    require(4 * (size or 0), download.name)
    load, shape = partial(_load, download, reading), (1, 300, 300, 300, len(FIELDS))
    return Source(download.name, load, size=size, download=download, shape=shape if size else None)


def _load(download: "Snapshot", reading: Reading) -> Signal:
    return _open([download.path], reading).load()


def open_files(paths: Sequence[Path], reading: Reading) -> dict[int, Member]:
    """Snapshots by their distance from the first: in strides, if the files' names give cycles."""
    files = [f for path in paths for f in (sorted(path.iterdir()) if path.is_dir() else [path])]
    cycles = {file: int(found[1]) for file in files if (found := _FILE.fullmatch(file.name))}
    nearest = {}
    for stride in range(1, len(CYCLES) + 1):
        misses = {file: abs(cycle - stride * STRIDE) for file, cycle in cycles.items()}
        if near := [file for file, miss in misses.items() if miss < STRIDE / 2]:
            nearest[stride] = min(near, key=misses.__getitem__)
    # All five may be picked from among more. Otherwise no file is passed over.
    if not nearest or len(nearest) not in (len(CYCLES), max(len(cycles), len(paths))):
        return dict(enumerate(_open(paths, reading).snapshots()))
    snapshots = _open(list(nearest.values()), reading).snapshots()
    return dict(zip((stride - min(nearest) for stride in nearest), snapshots, strict=False))


def _open(paths: Sequence[Path], reading: Reading) -> Member:
    """The files hold more arrays than the nine of the task, such as the level of refinement."""
    member = open_series(paths, reading)
    if reading.fields or not set(FIELDS) <= set(member.fields):
        return member
    return open_series(paths, replace(reading, fields=FIELDS))


@dataclass(frozen=True)
class Snapshot(WholeFile):
    reader = "vtkmodules"

    cycle: int

    @property
    def name(self) -> str:
        return f"pv_insitu_300x300x300_{self.cycle:05}.vti"

    @property
    def path(self) -> Path:
        return cache_folder("published", "deep_water_impact") / self.name

    def check(self) -> None:
        open_series([self.path], Reading(FIELDS))

    @property
    def urls(self) -> list[str]:
        return [f"{host}/{self.name}" for host in HOSTS]

    def accept(self, arrived: Path) -> None:
        summarise([arrived], Reading(FIELDS))  # reads every value
        arrived.replace(self.path)
