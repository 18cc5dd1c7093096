"""Runs a request on a Slurm cluster, through submitit.

It asks `squeue` what is still queued, and the records how each job ended, so it needs no `sacct`.
"""

import logging
import os
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from ..errors import UsageError, missing_package
from ..records import Record, read_record
from ..storage import cache_folder, digest
from .orders import Order, Orders
from .progress import Bars
from .request import Request

log = logging.getLogger("fieldbench")

type Saved = dict[tuple[Path, int], Record]  # by file and time

_MINUTES = 120  # for each attempt, by default
_ATTEMPTS = 50  # that may run out of time
_POLL = 1.0, 30.0  # seconds, at first and at most
LAG = 60.0  # seconds for which a network file system may hide a new record


class Sweep:
    def __init__(self, request: Request) -> None:
        try:
            from submitit import SlurmExecutor
        except ModuleNotFoundError as error:
            raise missing_package(error, "--slurm") from None
        if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
            raise UsageError("--slurm needs Slurm's commands sbatch, srun and squeue on the PATH")
        given = (request.slurm or {}).items()
        self._options = {key.lstrip("-").replace("_", "-"): value or True for key, value in given}
        self._parameters, self._logs = _parameters(self._options), cache_folder("slurm")
        python = f"{shlex.quote(sys.executable)} -P"
        self._executor = partial(SlurmExecutor, max_num_timeout=_ATTEMPTS, python=python)
        self._errors: dict[str, Path] = {}  # each job's log
        gpus = any("gpu" in f"{k}{v}" for k, v in self._options.items() if k.startswith("g"))
        self._request = replace(request, slurm=None, devices=request.devices or ("cuda",) * gpus)
        if not set(self._request.devices) <= {"cpu", "cuda"}:
            raise UsageError("under --slurm, the cluster picks the GPU: give --device cpu or cuda")

    def run(self, planned: Orders, progress: bool) -> list[Record]:
        """Interrupted, it leaves the jobs in the queue, where the same command finds them."""
        before = {order.record.choice: self._saved(order.record) for order in planned.each}
        done = {
            choice: record
            for choice, stamp in ((o.record.choice, o.record.stamp) for o in planned.each)
            for record in before[choice].values()
            if record.is_fresh(stamp) and not self._request.force
        }
        if pending := [order for order in planned.each if order.record.choice not in done]:
            if planned.download:  # here, since nodes often cannot reach the internet
                planned.download(progress)
            jobs = self._submit(pending)
            log.info("waiting for Slurm; its jobs go on without this command. Logs: %s", self._logs)
            done |= self._wait(pending, jobs, before, progress)
        return [done[order.record.choice] for order in planned.each]

    def _submit(self, pending: Sequence[Order]) -> dict[str, list[str]]:
        """For each fit, the numbers of its pretraining's job, if any, and of its own."""
        from .node import Assignment

        queued, waiting = {name: job for job, name in _queue().items()}, defaultdict(set)
        for order in pending:
            waiting[order.prior].add(order.record.choice)

        def name(*key: object) -> str:
            return f"fieldbench-{digest(key, self._request.results, self._request.devices)}"

        assignment, jobs = partial(Assignment, self._request, self._parameters["time"]), {}
        for record, _, _, prior in pending:
            own, first = name(record.choice, record.stamp), name(prior)
            if own not in queued:
                if prior and first not in queued:
                    pretraining = assignment(frozenset(waiting[prior]), pretrains=True)
                    queued[first] = self._sbatch(first, pretraining)
                fit = assignment(frozenset([record.choice]))
                queued[own] = self._sbatch(own, fit, queued.get(first))
            names = {queued[key]: key for key in (first, own) if key in queued}
            self._errors |= {job: self._logs / n / f"{job}_0_log.err" for job, n in names.items()}
            jobs[record.choice] = list(names)
        return jobs

    def _sbatch(self, name: str, assignment: Any, after: str | None = None) -> str:
        from submitit.core.utils import FailedJobError

        options: dict[str, object] = {"requeue": True, "kill-on-invalid-dep": "yes"}
        options |= {"dependency": f"afterok:{after}"} if after else {}
        options |= {key: value for key, value in self._options.items() if key != "time"}
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        executor = self._executor(self._logs / name)
        executor.update_parameters(
            job_name=name,
            setup=[f"export PYTHONPATH={shlex.quote(path)}"],
            additional_parameters=options,
            **self._parameters,
        )
        try:
            return str(executor.submit(assignment).job_id)
        except FailedJobError as error:
            raise UsageError(f"Slurm refused a job: {' '.join(str(error).split())}") from None

    def _wait(
        self,
        pending: Sequence[Order],
        jobs: Mapping[str, Sequence[str]],
        before: Mapping[str, Saved],
        progress: bool,
    ) -> dict[str, Record]:
        left, pause = {order.record.choice: order.record for order in pending}, _POLL[0]
        done, gone = dict[str, Record](), dict[str, float]()
        with Bars(len(left), progress) as bars:
            while left:
                sleep(pause := min(1.05 * pause, _POLL[1]))
                try:
                    queued = _queue()
                except UsageError as error:  # a busy controller should not end a sweep
                    log.warning("%s", error)
                    continue
                for choice in [c for c in left if not queued.keys() & jobs[c]]:
                    planned, since = left[choice], gone.setdefault(choice, monotonic())
                    new = [
                        r for key, r in self._saved(planned).items() if key not in before[choice]
                    ]
                    cause = self._last_error(jobs[choice])
                    if new or cause or monotonic() - since >= LAG:
                        with bars.job(left.pop(choice).label):
                            done[choice] = new[0] if new else _lost(planned, jobs[choice], cause)
        return done

    def _saved(self, planned: Record) -> Saved:
        """This job's records, from any hardware of the kind that was asked for."""
        path, found = self._request.results / planned.path, {}
        kinds = self._request.devices or ("cpu", "cuda")
        for file in sorted(path.parent.glob(path.name.replace(planned.identity, "*"))):
            with suppress(OSError, ValueError):
                time, record = file.stat().st_mtime_ns, read_record(file)
                if record.choice == planned.choice and record.row.device.startswith(kinds):
                    found[file, time] = record
        return found

    def _last_error(self, jobs: Sequence[str]) -> str | None:
        for path in filter(Path.exists, (self._errors[job] for job in jobs)):
            lines = path.read_text("utf-8", "replace").splitlines()
            if errors := [line for line in lines if "Error: " in line]:
                return errors[-1].partition("Error: ")[2]
        return None


def _parameters(options: Mapping[str, object]) -> dict[str, Any]:
    """Those that submitit itself must know."""
    if not (minutes := str(options.get("time", _MINUTES))).isdecimal() or int(minutes) < 5:
        raise UsageError(f"--slurm takes time in whole minutes, at least 5, not {minutes!r}")
    own = {"job-name", "dependency", "output", "error", "signal", "array", "nodes", "ntasks"}
    if taken := sorted(own & options.keys()):
        raise UsageError(f"--slurm cannot take {taken[0]}, which fieldbench sets for each job")
    cores = options.get("cpus-per-task")  # srun 22.05 does not inherit it
    return {
        "time": int(minutes),
        "wckey": None,
        "srun_args": cores and [f"--cpus-per-task={cores}"],
    }


def _queue() -> dict[str, str]:
    """The name of each of this user's jobs that is pending or running."""
    found = subprocess.run(
        ["squeue", "--me", "--all", "-ho", "%i %j"], capture_output=True, text=True
    )
    if found.returncode:
        raise UsageError(f"squeue failed: {' '.join(found.stderr.split())}")
    return {
        job: name for job, _, name in (line.partition(" ") for line in found.stdout.splitlines())
    }


def _lost(planned: Record, jobs: Sequence[str], cause: str | None) -> Record:
    """It is not saved, since nobody knows the hardware."""
    why = cause or "it was cancelled, or its node failed"
    planned.row.message = f"Slurm's job {' or '.join(jobs)} left no record: {why}"
    return planned
