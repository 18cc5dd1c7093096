"""`check`: tries a method against the interface, on small signals, and says what to mend."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from ..registry import resolve
from ..runner.machine import Machine
from ..runner.worker import Failure, Worker
from .checks import CHECKS, Finding, attempt

PATIENCE = 300.0  # seconds for a check, which may have kernels to compile


def findings(wanted: object, device: str | None = None) -> Iterator[tuple[str, Finding]]:
    """Each check's name and result. They run in a worker, so a crash costs one of them."""
    with closing(Worker()) as worker:
        method, machine = resolve("method", wanted), Machine.find([device] if device else [])
        for name, check in CHECKS.items():
            found = worker.call_within(PATIENCE, partial(attempt, check, method, machine))
            yield name, Finding("mend", found.message) if isinstance(found, Failure) else found
