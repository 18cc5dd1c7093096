"""Time and memory on files of growing size. Run with `pytest tests/perf --benchmark-only`."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress

import h5py
import numpy as np
import psutil
import pytest

from benchmark import Reading
from benchmark.metrics import score
from benchmark.readers import open_members, open_series
from benchmark.records import read_record
from fieldbench_tasks.published.impact import FIELDS
from tests.benchmark.readers.files import vti

STEPS = 20


def volume(side, seed):
    """Waves with no symmetry, and a little noise."""
    rng = np.random.default_rng(seed)
    z, y, x = (np.sin(np.linspace(0, rng.uniform(5, 30), side, dtype="f4")) for _ in range(3))
    return z[:, None, None] * y[:, None] + x + 0.01 * rng.random((side,) * 3, "f4")


def well_file(folder, side):
    """Six runs of ten frames, of density and velocity."""
    with h5py.File(path := folder / "well.hdf5", "w") as file:
        file.update({f"dimensions/{axis}": np.linspace(0, 1, side) for axis in "xyz"})
        file["dimensions/time"] = np.arange(10.0)
        file["dimensions"].attrs["spatial_dims"] = list("xyz")
        density = file.create_dataset("t0_fields/density", (6, 10, *[side] * 3), "f4")
        velocity = file.create_dataset("t1_fields/velocity", (*density.shape, 3), "f4")
        for run in range(6):
            fields = np.stack([volume(side, [run, i]) for i in range(4)], axis=-1)
            for frame in range(10):
                density[run, frame] = fields[..., 0] * (1 + frame / 10)
                velocity[run, frame] = fields[..., 1:] * (1 + frame / 10)
    return [path]


def snapshots(folder, side):
    """Two images of nine fields, with a corner masked out."""
    valid = np.ones((side,) * 3, np.uint8)
    valid[: side // 4, : side // 3, : side // 2] = 0
    return [
        vti(
            folder / f"frame_{frame}.vti",
            valid.shape,
            {name: volume(side, [frame, i]) for i, name in enumerate(FIELDS)}
            | {"vtkValidPointMask": valid},
            raw=True,
        )
        for frame in range(2)
    ]


FILES = {  # each pair is a tenth of the published size, and that size
    "well-59": ("rt", "fold0", well_file, 59),
    "well-128": ("rt", "fold0", well_file, 128),
    "vti-139": ("series", "dt1", snapshots, 139),
    "vti-300": ("series", "dt1", snapshots, 300),
}


class Files:
    def __init__(self, folder, task, case, write, side):
        self.folder, self.task, self.case, self.paths = folder, task, case, write(folder, side)
        self.bytes = sum(member.nbytes for member in self.members())

    def members(self):
        if self.task == "series":
            return open_series(self.paths, Reading()).snapshots()
        return open_members(self.paths, Reading())

    def run(self):
        flags = "--case", self.case, "--init", "pretrained", "--steps", STEPS, "--force"
        return self.command(
            "run", "--task", self.task, "--method", "kplanes", *flags, "--data", *self.paths
        )

    def command(self, *arguments):
        """Returns the peak memory of the command and its workers, shared pages counted once."""
        line, peak = [sys.executable, "-m", "benchmark", *map(str, arguments)], 0
        with psutil.Popen(line, cwd=self.folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = process, *process.children(recursive=True)
                    peak = max(peak, sum(each.memory_full_info().pss for each in family))
                time.sleep(0.1)
        assert process.returncode == 0
        return peak


@pytest.fixture(scope="module", params=FILES)
def files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    yield Files(folder, *FILES[request.param])
    shutil.rmtree(folder)


def test_read(benchmark, files):
    benchmark.group = "read"
    assert benchmark.pedantic(files.members()[0].load).values.isfinite().all()


def test_run(benchmark, files):
    """Pretraining, a fit and all the scores."""
    benchmark.group = "run"
    peak = benchmark.pedantic(files.run)
    (record,) = map(read_record, files.folder.glob("runs/*/*/*.json"))
    assert record.row.psnr > record.curve["psnr"][0]
    seconds = {k: v for k, v in vars(record.row).items() if k.endswith("_seconds")}
    benchmark.extra_info.update(seconds, peak=peak, signals=files.bytes)


def test_score(benchmark, files):
    truth, other = (member.load() for member in files.members()[:2])
    benchmark.group = "score"
    assert benchmark.pedantic(score, (truth, other.values.__getitem__)).ssim < 1


@pytest.mark.parametrize("suffix", ["nc", "vti"])
def test_export(benchmark, files, suffix):
    if not (files.folder / "runs").exists():
        files.run()
    benchmark.group = f"export {suffix}"
    path = files.folder / suffix / f"out.{suffix}"
    benchmark.extra_info["peak"] = benchmark.pedantic(files.command, ("export", path))
    (written,) = open_members(list(path.parent.iterdir()), Reading())
    assert written.nbytes == files.members()[0].nbytes
