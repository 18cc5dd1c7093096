"""Carries out a request: skips what is fresh, and sends the rest to a worker."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ..errors import UsageError
from ..records import Record, fresh_record
from . import references
from .orders import Orders, orders, sealed_orders
from .request import Request
from .shortcut import Shortcut
from .worker import Failure, Worker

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
        planned = _plan(request, worker)
        _require_writable(request)
        shortcut.remember([(order.record, order.watch) for order in planned.each])
        done = {order.record.identity: order.record for order in planned.each}
        done |= {record.identity: record for record in _run(request, planned, worker, progress)}
    return list(done.values())


def _plan(request: Request, worker: Worker) -> Orders:
    """Planning imports torch, which takes a third of a gigabyte in each process."""
    if "torch" in sys.modules:
        return orders(request)
    found: Orders | Failure | Exception = worker.call(partial(sealed_orders, request))
    if isinstance(found, Failure):
        raise RuntimeError(f"planning failed: {found.trace or found.message}")
    if isinstance(found, Exception):
        raise found
    sys.path[:] = found.path
    return found


def _require_writable(request: Request) -> None:
    try:
        request.results.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=request.results).close()
    except OSError as error:
        raise UsageError(f"cannot write results to {request.results}: {error.strerror}") from None


def _run(request: Request, planned: Orders, worker: Worker, progress: bool) -> Iterator[Record]:
    from .progress import Bars

    pending = [order for order in planned.each if order.fit]
    priors = {order.prior for order in pending if order.prior}
    if planned.download:
        planned.download(progress)
    outcomes: dict[str | None, Failure | None] = {None: None}

    with Bars(bool(planned.preparation) + len(priors) + len(pending), progress) as bars:

        def call(label: str, job: Any) -> Any:
            with bars.job(label) as report:
                result = worker.call(job, report)
            if isinstance(result, Failure):
                if result.status == "bad-data":
                    raise UsageError(result.message)
                if result.trace:
                    log.error("%s failed:\n%s", label, result.trace.rstrip())
            return result

        if planned.preparation:
            call("preparing data", planned.preparation)
        for record, _, fit, prior, pretraining in pending:
            row = record.row
            label = " ".join(filter(None, (row.task, row.case, row.method, row.variant, row.init)))
            if prior not in outcomes:
                outcomes[prior] = call(f"{label}: pretraining", pretraining)
            if failure := outcomes[prior]:
                with bars.job(label):
                    result = failure._replace(message=f"in pretraining: {failure.message}")
            else:
                result = call(label, fit)
            if isinstance(result, Failure):
                _save_failure(record, result, request.results)
                yield record
            else:
                yield result


def _save_failure(record: Record, failure: Failure, results: Path) -> None:
    record.row.status, record.row.message = failure.status, failure.message
    # A forced rerun that breaks down does not cost the finished one.
    if failure.status != "failed" or not fresh_record(results / record.path, record.stamp):
        record.save(results)
