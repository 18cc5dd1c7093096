"""What a cluster's node is given to do: one fit, or the pretraining of several."""

import logging
import os
import signal
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from submitit.helpers import DelayedSubmission

from .orders import orders
from .outcomes import of_prior, recorded, told
from .request import Request
from .worker import Failure, Sealed, Worker

_WARNINGS = signal.SIGTERM, signal.SIGUSR2  # Slurm sends these to every process of a job


class _Warned(Exception):
    """A warning killed the worker. That is no failure: the job goes on until it is requeued."""


@dataclass(frozen=True)
class Assignment:
    """It is planned again on the node, whose hardware is part of each record's identity."""

    request: Request
    choices: frozenset[str]  # of the fits
    pretrains: bool = False

    def __call__(self) -> None:
        logging.basicConfig(format="%(message)s")
        if cores := os.environ.get("SLURM_CPUS_PER_TASK"):
            os.environ.setdefault("OMP_NUM_THREADS", cores)
        resume = bool(int(os.environ.get("SLURM_RESTART_COUNT", 0)))
        while True:
            with closing(Worker()) as worker, suppress(_Warned):
                return self._attempt(replace(self.request, resume=resume), worker)
            resume = True

    def checkpoint(self) -> DelayedSubmission:
        """What submitit queues after a pre-emption or a time limit. The loop has saved itself."""
        return DelayedSubmission(self)

    def _attempt(self, request: Request, worker: Worker) -> None:
        def call(label: str, job: Sealed | None) -> Any:
            result = job and worker.call(job)
            if isinstance(result, Failure) and result.signal in _WARNINGS:
                raise _Warned
            return told(label, result)

        if not (planned := orders(request, worker, self.choices)).each:
            raise RuntimeError("the task or the method has changed since it was submitted")
        call("preparing data", planned.preparation)
        if not self.pretrains:
            for record, _, fit, _ in planned.pending:
                recorded(record, call(record.label, fit), request.results)
            return
        for job in planned.priors.values():
            if failure := call("pretraining", job):
                for order in planned.pending:
                    recorded(order.record, of_prior(failure), request.results)
                raise RuntimeError(failure.message)  # so that Slurm cancels the fits
