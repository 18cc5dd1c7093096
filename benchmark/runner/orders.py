"""A plan as the command holds it: records, and jobs that it need not be able to open.

So a command can leave its planning to the worker, and spare a second copy of PyTorch.
"""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cloudpickle

from ..downloads import fetch_all, missing
from ..errors import UsageError
from ..records import Record
from .freshness import Watch
from .request import Request

type Job = Callable[..., Any]


class Order(NamedTuple):
    record: Record  # as planned, or the fresh one
    watch: Watch
    fit: Job | None  # None if the record is fresh
    prior: str | None = None  # the identity of its pretraining
    pretraining: Job | None = None


class Orders(NamedTuple):
    each: list[Order]
    download: Job | None  # is told whether to show progress
    preparation: Job | None
    path: list[str]  # `sys.path`, with the folders of the plugins that are files


@dataclass(frozen=True)
class Sealed:
    """A function whose modules are imported only where it is called."""

    payload: bytes

    def __call__(self, *arguments: Any) -> Any:
        return pickle.loads(self.payload)(*arguments)


def orders(request: Request, wrap: Callable[[Job], Job] = lambda job: job) -> Orders:
    from .jobs import Preparation
    from .plan import plan, sources_of

    each, pending = [], []
    for job, watch in plan(request):
        if done := job.already_done():
            each.append(Order(done, watch, None))
            continue
        prior = (job.pretraining.identity, wrap(job.pretraining)) if job.pretraining else ()
        each.append(Order(job.record, watch, wrap(job), *prior))
        pending.append(job)
    sources = sources_of(pending)
    downloads = missing(source.download for source in sources if source.download)
    unprepared = list({source.prepare: source for source in sources if source.prepare}.values())
    return Orders(
        each,
        wrap(partial(fetch_all, downloads)) if downloads else None,
        wrap(Preparation(unprepared)) if unprepared else None,
        sys.path[:],
    )


def sealed_orders(request: Request, report: object) -> Orders | Exception:
    """A job. What it would raise is returned, for the command to raise."""
    try:
        return orders(request, _seal)
    except (UsageError, OSError) as error:
        return error


def _seal(job: Job) -> Job:
    try:
        return Sealed(cloudpickle.dumps(job))
    except Exception as error:
        return partial(_unsendable, str(error))


def _unsendable(cause: str, report: object) -> None:
    raise RuntimeError(f"the job cannot be sent to a worker: {cause}")
