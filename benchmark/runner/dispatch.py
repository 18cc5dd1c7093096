"""Hands jobs to this machine's workers, one for each device. A fit waits for its pretraining."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

from ..records import Record
from .orders import Order, Orders
from .outcomes import of_prior, recorded, told
from .progress import Bars
from .request import Request
from .worker import Failure, Report, Sealed, Worker


class Step(NamedTuple):
    order: Order
    job: Sealed
    pretrains: bool = False  # for this fit and others

    @property
    def label(self) -> str:
        return self.order.record.label + ": pretraining" * self.pretrains


def dispatch(request: Request, planned: Orders, first: Worker, shown: bool) -> Iterator[Record]:
    """Yields each fit's record as it ends. Only this thread saves a failure, so Ctrl-C is none."""
    waiting = list(_steps(planned))
    devices = request.devices[: len(waiting)] or (None,)
    running: dict[Future[Any], tuple[Step, Worker]] = {}
    priors: dict[str | None, Failure | None] = {None: None}  # those that have ended
    with (
        Bars(bool(planned.preparation) + len(waiting), shown) as bars,
        ThreadPoolExecutor(len(devices)) as pool,
        ExitStack() as stack,  # ends the workers first, which frees the threads
    ):
        workers = [first, *(Worker() for _ in devices[1:])]
        places = {stack.enter_context(closing(w)): d for w, d in zip(workers, devices, strict=True)}
        if planned.preparation:
            told("preparing data", _watch(bars, "preparing data", first.send(planned.preparation)))
        while waiting or running:
            ready = (s for s in waiting if s.pretrains or s.order.prior in priors)
            if workers and (step := next(ready, None)):
                waiting.remove(step)
                if not step.pretrains and (failure := priors[step.order.prior]):
                    with bars.job(step.label):
                        yield recorded(step.order.record, of_prior(failure), request.results)
                    continue
                worker = workers.pop(0)
                ended = worker.send(partial(_on, places[worker], step.job))
                running[pool.submit(_watch, bars, step.label, ended)] = step, worker
                continue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                step, worker = running.pop(future)
                workers.append(worker)
                result = told(step.label, future.result())
                if step.pretrains:
                    priors[step.order.prior] = result
                else:
                    step.order.record.row.device = places[worker] or step.order.record.row.device
                    yield recorded(step.order.record, result, request.results)


def _steps(planned: Orders) -> Iterator[Step]:
    priors = dict(planned.priors)
    for order in planned.each:
        if order.prior in priors:
            yield Step(order, priors.pop(order.prior), pretrains=True)
        if order.fit:
            yield Step(order, order.fit)


def _watch(bars: Bars, label: str, ended: Callable[[Report], Any]) -> Any:
    with bars.job(label) as report:
        return ended(report)


def _on(device: str | None, job: Sealed, report: Report) -> Any:
    """A job."""
    return (job.open().on(device) if device else job)(report)
