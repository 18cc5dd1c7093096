"""The switch between the fast layers' kernels and their plain PyTorch twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

BACKENDS = ("auto", "torch")


@dataclass
class Backend:
    kernels: bool  # whether a layer may run its kernel
    used: str = "torch"  # the kernel family that has run, for the record


_ACTIVE: ContextVar[Backend | None] = ContextVar("backend", default=None)


def active_backend() -> Backend:
    return _ACTIVE.get() or Backend(kernels=True)


@contextmanager
def using_backend(name: str) -> Iterator[Backend]:
    token = _ACTIVE.set(backend := Backend(kernels=name == "auto"))
    try:
        yield backend
    finally:
        _ACTIVE.reset(token)
