"""What a cluster's node is given to do: one fit, or the pretraining of several."""

import logging
import os
import signal
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from time import time
from typing import Any

from submitit.helpers import DelayedSubmission

from ..storage import cache_folder
from .orders import orders
from .outcomes import of_prior, recorded, told
from .request import Request
from .worker import Failure, Job, Report, Worker

_WARNINGS = signal.SIGTERM, signal.SIGUSR2  # Slurm sends these to every process of a job
_NOTICE = 180  # seconds before the limit at which its warning may come


class _Warned(Exception):
    """A warning killed the worker. That is no failure: the job goes on until it is requeued."""


class _WarnedWorker(Worker):
    def call(self, job: Job, report: Report = lambda *_: None) -> Any:
        if isinstance(result := super().call(job, report), Failure) and result.signal in _WARNINGS:
            raise _Warned
        return result


@dataclass
class Assignment:
    """It is planned again on the node, whose hardware is part of each record's identity."""

    request: Request
    minutes: int  # for each attempt
    choices: frozenset[str]  # of the fits
    pretrains: bool = False
    _start: float = 0.0
    _identities: list[str] = field(default_factory=list)  # of the jobs that it runs

    def __call__(self) -> None:
        logging.basicConfig(format="%(message)s")
        if cores := os.environ.get("SLURM_CPUS_PER_TASK"):
            os.environ["OMP_NUM_THREADS"] = cores
        self._start, resume = time(), bool(int(os.environ.get("SLURM_RESTART_COUNT", 0)))
        while True:
            with closing(_WarnedWorker()) as worker, suppress(_Warned):
                return self._attempt(replace(self.request, resume=resume), worker)
            resume = True

    def checkpoint(self) -> DelayedSubmission:
        """What submitit queues after a pre-emption or a time limit. The loop has saved itself."""
        folders = map(cache_folder, ("checkpoints", "priors"))
        saved = (p for folder in folders for i in self._identities for p in folder.glob(f"{i}*"))
        late = time() - self._start > 60 * self.minutes - _NOTICE
        if late and not any(path.stat().st_mtime > self._start for path in saved):
            raise TimeoutError(f"it saved nothing in {self.minutes} minutes; raise --slurm time")
        return DelayedSubmission(self)

    def _attempt(self, request: Request, worker: Worker) -> None:
        if not (planned := orders(request, worker, self.choices)).each:
            raise RuntimeError("the task or the method has changed since it was submitted")
        self._identities = [*planned.priors, *(order.record.identity for order in planned.each)]
        if planned.preparation:
            told("preparing data", worker.call(planned.preparation))
        if not self.pretrains:
            for record, _, fit, _ in planned.each:
                if fit:
                    recorded(record, told(record.label, worker.call(fit)), request.results)
            return
        for job in planned.priors.values():
            if failure := told("pretraining", worker.call(job)):
                for order in planned.each:
                    if order.fit:
                        recorded(order.record, of_prior(failure), request.results)
                raise RuntimeError(failure.message)  # so that Slurm cancels the fits
