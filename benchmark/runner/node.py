"""What a cluster's node is given to do: one fit, or the pretraining of several."""

import logging
import os
import signal
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from submitit.helpers import DelayedSubmission

from .orders import orders
from .outcomes import of_prior, recorded, told
from .request import Request
from .worker import Failure, Sealed, Worker

_WARNINGS = signal.SIGTERM, signal.SIGUSR2  # Slurm sends these to every process of a job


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
        request = replace(self.request, resume=bool(int(os.environ.get("SLURM_RESTART_COUNT", 0))))
        with closing(Worker()) as worker:
            planned, results = orders(request, worker, self.choices), request.results
            if not planned.each:
                raise RuntimeError("the task or the method has changed since it was submitted")
            if planned.preparation:
                _carry_out("preparing data", planned.preparation, worker)
            if not self.pretrains:
                for record, _, fit, _ in planned.pending:
                    recorded(record, _carry_out(record.label, fit, worker), results)
                return
            for job in planned.priors.values():
                if failure := _carry_out("pretraining", job, worker):
                    for order in planned.pending:
                        recorded(order.record, of_prior(failure), results)
                    raise RuntimeError(failure.message)  # so that Slurm cancels the fits

    def checkpoint(self) -> DelayedSubmission:
        """What submitit queues after a pre-emption or a time limit. The loop has saved itself."""
        return DelayedSubmission(self)


def _carry_out(label: str, job: Sealed | None, worker: Worker) -> Any:
    """A warning kills the worker, but is no failure: the job goes on until it is requeued."""
    while isinstance(result := job and worker.call(job), Failure) and result.signal in _WARNINGS:
        pass
    return told(label, result)
