"""The switch between the fast layers' kernels and their plain PyTorch twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

BACKENDS = ("auto", "torch")


@dataclass
class Backend:
    kernels: bool  # whether a layer may run its kernel
    used: str = "torch"  # the kernel family that has run, for the record
    notes: list[str] = field(default_factory=list)  # why a kernel did not

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


_OUTSIDE_JOBS = Backend(kernels=True)
_ACTIVE = ContextVar("backend", default=_OUTSIDE_JOBS)


def active_backend() -> Backend:
    return _ACTIVE.get()


@contextmanager
def using_backend(name: str) -> Iterator[Backend]:
    token = _ACTIVE.set(backend := Backend(kernels=name == "auto"))
    try:
        yield backend
    finally:
        _ACTIVE.reset(token)
