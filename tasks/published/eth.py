"""The Gerris flows of ETH Zurich's Computer Graphics Laboratory: a NetCDF file in a zip each."""

import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from benchmark import Reading, UsageError
from benchmark.readers import open_series
from benchmark.storage import cache_folder, replacing

from .whole import WholeFile

HOST = "https://cgl.ethz.ch/Downloads/Data/ScientificData"
VELOCITY = Reading(fields=("u", "v"))


@dataclass(frozen=True)
class Archive(WholeFile):
    reader = "netCDF4"

    stem: str
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.stem}.nc"

    @property
    def path(self) -> Path:
        return cache_folder("published", "eth") / self.name

    @property
    def urls(self) -> list[str]:
        return [f"{HOST}/{self.stem}_nc.zip"]

    def check(self) -> None:
        self._require_shape(self.path)

    def accept(self, arrived: Path) -> None:
        """The file is not always named after its archive, whose checksum covers every byte."""
        try:
            with ZipFile(arrived) as archive, replacing(self.path) as scratch:
                names = [n for n in archive.namelist() if Path(n).match("[!.]*.[nN][cC]")]
                if len(names) != 1:
                    raise BadZipFile(f"it holds {len(names)} NetCDF files")
                with archive.open(names[0]) as packed, scratch.open("wb") as file:
                    shutil.copyfileobj(packed, file)
                self._require_shape(scratch)
        except (BadZipFile, zlib.error) as error:
            raise UsageError(f"{arrived} is not the archive: {error}") from error

    def _require_shape(self, path: Path) -> None:
        if (shape := open_series([path], VELOCITY).grid.shape) != self.shape:
            raise UsageError(f"{self.name} has the shape {shape}, not the published {self.shape}")
