"""Carries out a request: skips what is fresh, and sends the rest to workers or to a cluster."""

from contextlib import closing
from dataclasses import replace
from tempfile import TemporaryFile

from ..errors import UsageError
from ..records import Record
from . import references
from .orders import orders
from .request import Request
from .shortcut import Shortcut
from .worker import Worker


def execute(request: Request, progress: bool = True) -> list[Record]:
    """One record for each job, in order. Each is saved as soon as its job ends."""
    references.check(request)
    run = _here if request.slurm is None else _on_cluster
    records = run(request, progress)
    for further in references.requests(request, records):
        records = [*records, *run(further, progress)]
    return list({record.identity: record for record in records}.values())


def _here(request: Request, progress: bool) -> list[Record]:
    shortcut = Shortcut(request)
    if records := shortcut.records():
        return records
    from .dispatch import dispatch

    with closing(Worker()) as worker:
        planned = orders(request, worker)
        _require_writable(request)
        shortcut.remember([(order.record, order.watch) for order in planned.each])
        if planned.download:
            planned.download(progress)
        done = {order.record.identity: order.record for order in planned.each}
        done |= {record.identity: record for record in dispatch(request, planned, worker, progress)}
    return list(done.values())


def _on_cluster(request: Request, progress: bool) -> list[Record]:
    from .slurm import Sweep

    sweep = Sweep(request)
    with closing(Worker()) as worker:  # this node may have no GPU, and its own records do not count
        planned = orders(replace(request, devices=("cpu",), force=True), worker)
    _require_writable(request)
    return sweep.run(planned, progress)


def _require_writable(request: Request) -> None:
    try:
        request.results.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=request.results).close()
    except OSError as error:
        raise UsageError(f"cannot write results to {request.results}: {error.strerror}") from None
