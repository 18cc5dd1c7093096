"""Whole commands, as a user runs them."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice, product

import numpy as np
import psutil

from benchmark import Reading
from benchmark.readers import open_members
from benchmark.records import read_record, record_files
from benchmark.reports.current import shipped

from .files import well_file
from .inputs import volume
from .work import Timed, Tracked


def line(*arguments):
    return [sys.executable, "-m", "benchmark", *map(str, arguments)]


def command(folder, *arguments):
    done = subprocess.run(line(*arguments), cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done


class Start(Timed, memory=False):
    """The last is a run whose records are fresh."""

    param_names = ("command",)
    params = (("--help", "list", "run --task schwefel-warp --method cubic --scale smoke"),)

    def prepare(self, arguments):
        return lambda: command(self.folder, *arguments.split())

    def check(self, done):
        assert "method" in done.stdout


class Leaderboard(Timed, memory=False):
    """The shipped records, repeated for other seeds, methods and machines."""

    param_names = ("records",)
    params = ((100, 10_000),)

    def prepare(self, records):
        originals = map(read_record, record_files([shipped()]))
        cases = product(range(100), range(4), range(3), list(originals))
        for i, (machine, method, seed, record) in zip(count(), islice(cases, records)):
            row = replace(record.row, seed=seed, method=f"{record.row.method}-{method}")
            copy = replace(record, identity=f"{i:016}", row=row, hardware=f"machine {machine}")
            copy.save(self.folder / "runs")
        self.records = records
        return lambda: command(self.folder, "leaderboard", "--results", "runs")

    def check(self, done):
        assert f"{self.records} records" in done.stderr


class Export(Timed, memory=False):
    """A Well run of ten frames and four fields, from its splines."""

    param_names = "format", "side"
    params = ("nc", "vti"), (24, 96)

    def prepare(self, suffix, side):
        path = well_file(self.folder / "well.hdf5", side, runs=1)
        command(self.folder, "run", "--task", "ensemble", "--data", path, "--method", "cubic")
        self.size = 10 * side**3 * 4 * 4
        return lambda: command(self.folder, "export", f"out/fit.{suffix}", "--force")

    def check(self, done):
        (written,) = open_members(sorted(self.folder.glob("out/*")), Reading())
        assert written.nbytes == self.size


class Overhead(Tracked):
    """The share of a `small` run that is not the method's own time. The caches are warm."""

    unit = "%"
    param_names = ("job",)
    params = (("schwefel-warp fhash", "rt kplanes"),)

    def prepare(self, job):
        task, method = job.split()
        command(self.folder, "run", "--task", task, "--method", method, "--steps", 1)

        def share():
            start, flags = time.perf_counter(), ("--force", "--format", "json")
            done = command(self.folder, "run", "--task", task, "--method", method, *flags)
            wall, rows = time.perf_counter() - start, json.loads(done.stdout)
            own = sum({row["pretrain_seconds"] or 0 for row in rows})  # fits may share a prior
            own += sum(row["fit_seconds"] + row["inference_seconds"] for row in rows)
            return 100 * (1 - own / wall)

        return share

    def check(self, share):
        assert 0 < share < 100


def snapshots(folder, side):
    """Two frames of nine fields, with a corner missing, as Deep Water Impact has them."""
    for frame in range(2):
        values = np.stack([volume((side,) * 3, [frame, i]) for i in range(9)], -1)
        values[: side // 4, : side // 3, : side // 2] = np.nan
        np.save(folder / f"frame_{frame}.npy", values)
    flags = "--task", "series", "--case", "dt1", "--axes", "z,y,x,field"
    return 2 * values.nbytes, (*flags, "--data", *sorted(folder.iterdir()))


def runs(folder, side):
    path = well_file(folder / "well.hdf5", side)
    return 6 * 10 * side**3 * 4 * 4, ("--task", "rt", "--case", "fold0", "--data", path)


class Memory(Tracked):
    """The peak of a run and its worker, over its limit: twice the signals, and 1 GB.

    It is `kplanes`, pretrained and then fitted for 20 steps each, with all the scores.
    """

    unit = "%"
    param_names = ("files",)
    params = (("runs-59", "snapshots-139", "runs-128", "snapshots-300"),)  # a tenth, and published

    def prepare(self, name):
        kind, side = name.split("-")
        signals, flags = {"runs": runs, "snapshots": snapshots}[kind](self.folder, int(side))
        flags += "--method", "kplanes", "--init", "pretrained", "--steps", 20, "--force"

        def share():
            peak = 0
            with psutil.Popen(
                line("run", *flags), cwd=self.folder, stdout=subprocess.DEVNULL
            ) as run:
                while run.poll() is None:
                    with suppress(psutil.NoSuchProcess):
                        family = run, *run.children(recursive=True)
                        peak = max(peak, sum(each.memory_info().rss for each in family))
                    time.sleep(0.1)
            assert not run.returncode
            return 100 * peak / (2 * signals + 1e9)

        return share

    def check(self, share):
        (record,) = map(read_record, self.folder.glob("runs/*/*/*.json"))
        assert record.row.psnr > record.curve["psnr"][0]
