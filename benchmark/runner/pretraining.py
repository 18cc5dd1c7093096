"""The job that makes a prior. It is given the related signals, and nothing of the truth."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock
from torch import Tensor

from .. import tensorfiles
from ..backend import using_backend
from ..domain import Domain
from ..errors import Diverged
from ..interfaces import Pretraining
from ..models import as_state
from ..storage import cache_folder
from .checkpoints import Checkpoints
from .clock import Clock
from .jobs import STREAMED, Terms, read, unchanged
from .loop import Loop
from .worker import Report


class Prior(NamedTuple):
    state: dict[str, Tensor]
    seconds: float
    steps: int
    hashes: list[str]  # of the related signals
    notes: list[str]


@dataclass(frozen=True)
class PretrainJob:
    identity: str
    stamp: str
    terms: Terms
    pretraining: Pretraining

    def on(self, device: str) -> Self:
        return replace(self, terms=replace(self.terms, device=device))

    def __call__(self, report: Report) -> None:
        self.prior(report, again=self.terms.force)

    def is_cached(self) -> bool:
        return not self.terms.force and bool(tensorfiles.load_stamped(self._path, self.stamp))

    @property
    def _path(self) -> Path:
        return cache_folder("priors") / f"{self.identity}.safetensors"

    def prior(self, report: Report, again: bool = False) -> Prior:
        """The prior from the cache, made first if need be."""
        path, checkpoints = self._path, Checkpoints(self.identity, self.stamp)
        with FileLock(cache_folder("locks") / self.identity):
            if not again and (cached := tensorfiles.load_stamped(path, self.stamp)):
                return Prior(*(cached[name] for name in Prior._fields))
            if again and not self.terms.resume:
                checkpoints.discard()
            prior = self._train(report, checkpoints)
            tensorfiles.save(path, {"stamp": self.stamp, **prior._asdict()})
            checkpoints.discard()
            return prior

    def _train(self, report: Report, checkpoints: Checkpoints) -> Prior:
        terms, factors = self.terms, self.pretraining.factors
        bounds, device = terms.bounds(), terms.open_device()
        related, domains, hashes = [], [], []
        for source in (sources := self.pretraining.related):  # only scaled copies are held
            domains.append(Domain.of(signal := read(source), bounds))
            related.append(terms.place(domains[-1].scale(signal), len(sources)))
            hashes.append(signal.sha256())
            del signal, domains[1:]
        loop = Loop(Clock(device), report, checkpoints)
        # Another stream than the fit's, whose fresh decoder must not be one that was trained here.
        run = terms.start(domains[0], terms.budget(related[0], factors), factors, loop, stream=1)
        method = terms.new_method()
        with (
            unchanged(related, checkpoints),
            using_backend(terms.backend) as backend,
            loop.clock.running(),
        ):
            state = as_state(method.pretrain(tuple(related), run))
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise Diverged("the prior holds NaN or infinity")
        notes = backend.notes + [STREAMED] * bool(related[0].outlet)
        return Prior(state, loop.clock.seconds, loop.step, hashes, notes)
