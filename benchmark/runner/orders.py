"""A plan as the command holds it: records, and jobs that it need not be able to open.

So a command can leave its planning to the worker, and spare a second copy of PyTorch.
"""

import sys
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from ..downloads import fetch_all, missing
from ..errors import UsageError
from ..records import Record
from .freshness import Watch
from .request import Request
from .worker import Failure, Sealed, Worker, seal


class Order(NamedTuple):
    record: Record  # as planned, or the fresh one
    watch: Watch
    fit: Sealed | None  # None if the record is fresh
    prior: str | None = None  # the identity of its pretraining


class Orders(NamedTuple):
    each: list[Order]
    priors: dict[str, Sealed]  # the pretraining that the fits need
    download: Sealed | None  # is told whether to show progress
    preparation: Sealed | None
    path: list[str]  # `sys.path`, with the folders of the plugins that are files


def orders(request: Request, worker: Worker, only: Collection[str] | None = None) -> Orders:
    """Of all its jobs, or of those whose `Record.choice` is in `only`."""
    if "torch" in sys.modules:  # else planning would import it, at a third of a gigabyte
        return _orders(request, only)
    found: Orders | Failure | Exception = worker.call(partial(_returning_errors, request, only))
    if isinstance(found, Failure):
        raise RuntimeError(f"planning failed: {found.trace or found.message}")
    if isinstance(found, Exception):
        raise found
    sys.path[:] = found.path
    return found


def _orders(request: Request, only: Collection[str] | None) -> Orders:
    from .jobs import Preparation
    from .plan import plan, sources_of

    each, pending = [], []
    for job, watch in plan(request):
        if only is not None and job.record.choice not in only:
            continue
        if done := job.already_done():
            each.append(Order(done, watch, None))
            continue
        prior = job.pretraining.identity if job.pretraining else None
        each.append(Order(job.record, watch, seal(job), prior))
        pending.append(job)
    priors = {job.pretraining.identity: job.pretraining for job in pending if job.pretraining}
    sources = sources_of(pending)
    downloads = missing(source.download for source in sources if source.download)
    unprepared = list({source.prepare: source for source in sources if source.prepare}.values())
    return Orders(
        each,
        {identity: seal(job) for identity, job in priors.items()},
        seal(partial(fetch_all, downloads)) if downloads else None,
        seal(Preparation(unprepared)) if unprepared else None,
        sys.path[:],
    )


def _returning_errors(
    request: Request, only: Collection[str] | None, report: object
) -> Orders | Exception:
    """A job. What it would raise is returned, for the command to raise."""
    try:
        return _orders(request, only)
    except (UsageError, OSError) as error:
        return error
