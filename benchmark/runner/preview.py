"""`--dry-run`: the jobs of a request, and what running them would take."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from ..downloads import download_size
from ..errors import UsageError
from ..records import Record
from .estimate import Probe
from .fitting import FitJob
from .plan import plan, sources_of
from .request import Request
from .worker import Failure, Worker

PATIENCE = 180.0  # seconds for a probe: a loop of the method's own cannot be cut short
_UNITS = ("days", 86400), ("h", 3600), ("min", 60), ("s", 1)


class Preview:
    def __init__(self, request: Request) -> None:
        if request.slurm is not None:
            raise UsageError(
                "--dry-run times this machine: leave out --slurm, and run it on a node"
            )
        jobs = [job for job, _ in plan(request)]
        self._pending = [job for job in jobs if not job.already_done()]
        for job in jobs:
            job.record.row.status = "fresh"
        for job in self._pending:
            job.record.row.status = "to run"
        self.records: list[Record] = [job.record for job in jobs]

    def costs(self) -> Iterator[str]:
        """Lines, as they become known."""
        if not self._pending:
            return
        sources = sources_of(self._pending)
        if downloads := [source.download for source in sources if source.download]:
            yield download_size(downloads)
        groups, total, unknown = defaultdict(list), 0.0, False
        for job in self._pending:
            groups[f"{job.record.row.task} {job.record.row.method}"].append(job)
        with closing(Worker()) as worker:
            timer = _Timer(worker)
            for name, jobs in groups.items():
                try:
                    seconds = sum(map(timer.seconds, _probes(jobs)))
                except _Unknown as cause:
                    unknown = True
                    yield f"{name}: no estimate, as {cause}"
                else:
                    total += seconds
                    if seconds >= 1:
                        yield f"{name}: about {_spelled(seconds)}"
        yield (
            f"{len(self._pending)} to run: {'over' if unknown else 'about'} {_spelled(total)} of "
            f"training on {self._pending[0].record.hardware}, besides data and scoring"
        )


class _Unknown(Exception):
    pass


def _probes(jobs: Sequence[FitJob]) -> Iterator[Probe]:
    priors = {job.pretraining.identity: job.pretraining for job in jobs if job.pretraining}
    works = [(job.terms, job.case.truth, job.case.factors, 0) for job in jobs]
    works += [(job.terms, job.case.seen, job.case.factors, 0) for job in jobs if job.case.seen]
    for prior in priors.values():
        if not prior.is_cached():
            related, factors = prior.pretraining.related, prior.pretraining.factors
            works.append((prior.terms, related[0], factors, len(related)))
    for terms, source, factors, count in works:
        if not source.shape:
            raise _Unknown(f"the shape of {source.name} is not known before it is read")
        yield Probe(replace(terms, scaling=None, seed=0), source.shape, factors, count)


class _Timer:
    """Jobs that differ only in their data's values, their seed or their rate share a probe."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._known = worker, dict[str, float | Failure]()

    def seconds(self, probe: Probe) -> float:
        terms = probe.terms
        key = repr(replace(probe, terms=replace(terms, recipe=replace(terms.recipe, lr=1e-4))))
        if key not in self._known:
            self._known[key] = self._worker.call_within(PATIENCE, probe)
        if isinstance(found := self._known[key], Failure):
            raise _Unknown(f"a trial failed: {found.message}")
        return found


def _spelled(seconds: float) -> str:
    name, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), _UNITS[-1])
    return f"{float(f'{seconds / unit:.2g}'):,.0f} {name}"
