"""The units of work that a worker is sent."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from ..domain import Domain
from ..errors import UsageError
from ..grid import Factors
from ..interfaces import Method, Recipe
from ..jit import config
from ..models import state_bytes
from ..options import Scale
from ..signals import Signal, Source
from .checkpoints import Checkpoints
from .loop import Loop, Run
from .worker import Report

STREAMED = "the signals were too large for the GPU, so batches came from the host"


class BadData(UsageError):
    """A source cannot be read. This ends the command, where a method's error ends one job."""


@dataclass(frozen=True)
class Terms:
    """What a fit and its pretraining have in common."""

    method: Method
    recipe: Recipe
    ratio: float | None
    scaling: Source | None
    scale: Scale
    seed: int
    device: str
    backend: str
    force: bool
    threads: int
    resume: bool = False  # from the checkpoints, even if forced

    def new_method(self) -> Any:
        """A copy that remembers nothing of any earlier call."""
        return deepcopy(self.method)

    def open_device(self) -> torch.device:
        """The device, made current and warm so that no method is charged for that."""
        torch.set_num_threads(self.threads)
        numba.set_num_threads(min(self.threads, config.NUMBA_NUM_THREADS))
        device = torch.device(self.device)
        if device.type == "cuda":
            torch.cuda.set_device(device.index or 0)
            torch.eye(8, device=device) @ torch.eye(8, device=device)
        return device

    def place(self, signal: Signal, count: int = 1) -> Signal:
        """On the device, if `count` such signals fit there twice; else to stream from the host."""
        size = signal.values.nbytes + signal.values.numel()  # as if masked, as another may be
        if 2 * count * size <= room(device := torch.device(self.device)):
            return signal.to(device)
        return replace(signal, outlet=device)

    def copy_of(self, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """On the device, unless it is as large as a signal that would stream."""
        fits = 2 * state_bytes(state) <= room(device := torch.device(self.device))
        return {name: part.to(device if fits else None, copy=True) for name, part in state.items()}

    def bounds(self) -> tuple[Tensor, Tensor] | None:
        if not self.scaling:
            return None
        low, high = read(self.scaling).bounds
        return low, high.where(low < high, low + 1)  # what is constant there may vary elsewhere

    def budget(self, signal: Signal, factors: Factors | None) -> int:
        """Bytes for a model of this signal. With no ratio, a guide: the bytes of its subsample."""
        if self.ratio is None:
            return 4 * (signal.coarsen(factors) if factors else signal).values.numel()
        return int(4 * signal.values.numel() / self.ratio)

    def start(
        self, domain: Domain, budget: int, factors: Factors | None, loop: Loop, stream: int = 0
    ) -> Run:
        """Seeds every generator and makes a `Run`. Each stream has its own random numbers."""
        weights, batches = map(int, np.random.SeedSequence([self.seed, stream]).generate_state(2))
        for seed in (torch.manual_seed, np.random.seed, random.seed):
            seed(weights)
        device = torch.device(self.device)
        generator = torch.Generator(device).manual_seed(batches)
        return Run(domain, self.recipe, budget, device, generator, factors, self.scale, loop)


@dataclass(frozen=True)
class Preparation:
    """Does the sources' one-time work, side by side."""

    sources: Sequence[Source]

    def __call__(self, report: Report) -> None:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            work = [pool.submit(_blaming_data, s.prepare) for s in self.sources if s.prepare]
            for done, piece in enumerate(work):
                report(done, len(work))
                piece.result()


def room(device: torch.device) -> float:
    """The bytes that signals may take. The rest is for the model, its batches and the metrics."""
    if device.type != "cuda":
        return math.inf
    return 0.6 * int(torch.cuda.get_device_properties(device).total_memory)


def read(source: Source) -> Signal:
    return _blaming_data(source.load)


def _blaming_data[T](call: Callable[[], T]) -> T:
    try:
        return call()
    except UsageError as error:
        raise BadData(str(error)) from None


@contextmanager
def unchanged(signals: Sequence[Signal], checkpoints: Checkpoints | None = None) -> Iterator[None]:
    """Fails the job if its method writes to these signals."""
    before = [signal.sha256() for signal in signals]
    yield
    if [signal.sha256() for signal in signals] != before:
        if checkpoints:
            checkpoints.discard()  # or a rerun would go on from after the change, and pass
        raise RuntimeError("the method changed the signal that it was given; work on a copy")
