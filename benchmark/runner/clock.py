"""The seconds that a method is charged."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

import torch
from numba.core import event

_RUNNING: ContextVar["Clock | None"] = ContextVar("clock", default=None)


class Clock:
    """Runs only inside `running`, and there not while `paused` or while kernels compile."""

    def __init__(self, device: torch.device) -> None:
        self._aside = 0.0  # spent in `compiling`
        self._device = device
        self._total = 0.0
        self._since: float | None = None
        self._compiling = event.TimingListener()

    @property
    def seconds(self) -> float:
        return self._total + (0 if self._since is None else self._now() - self._since)

    @seconds.setter
    def seconds(self, value: float) -> None:
        self._total += value - self.seconds

    @property
    def compile_seconds(self) -> float:
        return self._aside + (float(self._compiling.duration) if self._compiling.done else 0.0)

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self._compiling):
            token, self._since = _RUNNING.set(self), self._now()
            try:
                yield
            finally:
                _RUNNING.reset(token)
                self._total, self._since = self.seconds, None

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running = self._since is not None
        self._total, self._since = self.seconds, None
        try:
            yield
        finally:
            self._since = self._now() if was_running else None

    def _now(self) -> float:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        return perf_counter() - self.compile_seconds


@contextmanager
def compiling() -> Iterator[None]:
    """Counts the one-time work on a GPU kernel as compilation, which Numba's is by itself."""
    clock = _RUNNING.get() or Clock(torch.device("cpu"))
    start = clock._now()
    try:
        yield
    finally:
        clock._aside += clock._now() - start
