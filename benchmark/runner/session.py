"""Carries out a request: skips what is fresh, and sends the rest to a worker."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from ..downloads import fetch_all
from ..errors import UsageError
from ..records import Record, fresh_record
from . import references
from .request import Request
from .shortcut import Shortcut
from .worker import Failure, Worker

if TYPE_CHECKING:
    from .fitting import FitJob

log = logging.getLogger("fieldbench")


def execute(request: Request, progress: bool = True) -> list[Record]:
    """One record for each job, in order. Each is saved as soon as its job ends."""
    references.check(request)
    records = _execute(request, progress)
    for further in references.requests(request, records):
        records = [*records, *_execute(further, progress)]
    return list({record.identity: record for record in records}.values())


def _execute(request: Request, progress: bool) -> list[Record]:
    shortcut = Shortcut(request)
    if records := shortcut.records():
        return records
    with closing(Worker()) as worker:
        from .plan import plan  # imports torch, which the shortcut does without

        planned = plan(request)
        _require_writable(request)
        shortcut.remember([(job.record, watch) for job, watch in planned])
        jobs = [job for job, _ in planned]
        done = {job.record.identity: _already_done(job) for job in jobs}
        pending = [job for job in jobs if not done[job.record.identity]]
        done |= {record.identity: record for record in _run(pending, worker, progress)}
    return [record for record in done.values() if record]


def preview(request: Request) -> list[Record]:
    """The jobs of a request, not run. The status of each is "fresh" or "to run"."""
    from .plan import plan

    jobs = [job for job, _ in plan(request)]
    for job in jobs:
        job.record.row.status = "fresh" if _already_done(job) else "to run"
    return [job.record for job in jobs]


def _already_done(job: "FitJob") -> Record | None:
    path = job.results / job.record.path
    return None if job.terms.force else fresh_record(path, job.record.stamp)


def _require_writable(request: Request) -> None:
    try:
        request.results.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=request.results).close()
    except OSError as error:
        raise UsageError(f"cannot write results to {request.results}: {error.strerror}") from None


def _run(fits: list["FitJob"], worker: Worker, progress: bool) -> Iterator[Record]:
    from .jobs import Preparation
    from .progress import Bars

    priors = {job.pretraining.identity: job.pretraining for job in fits if job.pretraining}
    sources = [job.case.truth for job in fits]
    sources += [source for job in priors.values() for source in job.pretraining.related]
    fetch_all((source.download for source in sources if source.download), progress)
    unprepared = list({source.prepare: source for source in sources if source.prepare}.values())
    outcomes: dict[str, Failure | None] = {}

    with Bars(bool(unprepared) + len(priors) + len(fits), progress) as bars:

        def call(label: str, job: Callable[..., Any]) -> Any:
            with bars.job(label) as report:
                result = worker.call(job, report)
            if isinstance(result, Failure):
                if result.status == "bad-data":
                    raise UsageError(result.message)
                if result.trace:
                    log.error("%s failed:\n%s", label, result.trace.rstrip())
            return result

        if unprepared:
            call("preparing data", Preparation(unprepared))
        for fit in fits:
            row, prior = fit.record.row, fit.pretraining
            label = " ".join(filter(None, (row.task, row.case, row.method, row.variant, row.init)))
            if prior and prior.identity not in outcomes:
                outcomes[prior.identity] = call(f"{label}: pretraining", prior)
            if failure := prior and outcomes[prior.identity]:
                with bars.job(label):
                    result = failure._replace(message=f"in pretraining: {failure.message}")
            else:
                result = call(label, fit)
            if isinstance(result, Failure):
                _save_failure(fit, result)
                yield fit.record
            else:
                yield result


def _save_failure(fit: "FitJob", failure: Failure) -> None:
    record = fit.record
    record.row.status, record.row.message = failure.status, failure.message
    if failure.status != "failed":  # a verdict, which no rerun will go on from
        fit.checkpoints.discard()
    elif fresh_record(fit.results / record.path, record.stamp):
        return  # a forced rerun that breaks down does not cost the finished one
    record.save(fit.results)
