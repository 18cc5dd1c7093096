"""A long-lived process that runs jobs, so that a crash costs one job.

It is a plain child process on pipes: `multiprocessing` would run a user's script again in it.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Timer
from time import monotonic
from typing import Any, NamedTuple, Self

import cloudpickle

log = logging.getLogger("fieldbench")

type Job = Callable[..., Any]
type Report = Callable[[int, int], None]  # is told the work done and its total


class Failure(NamedTuple):
    """How a job ended, if not well."""

    status: str  # a record's status, or "bad-data"
    message: str
    trace: str = ""
    signal: int = 0  # that killed the worker


@dataclass(frozen=True)
class Sealed:
    """A job whose modules are imported only where it is opened."""

    payload: bytes

    def open(self) -> Any:
        return pickle.loads(self.payload)

    def __call__(self, *arguments: Any) -> Any:
        return self.open()(*arguments)


def seal(job: Job) -> Sealed:
    """One that cannot be pickled fails when it is called, as any other job that raises."""
    try:
        return Sealed(cloudpickle.dumps(job))
    except Exception as error:
        return seal(_Unsendable(str(error)))


@dataclass(frozen=True)
class _Unsendable:
    cause: str

    def on(self, device: str) -> Self:
        return self

    def __call__(self, report: object) -> None:
        raise RuntimeError(f"the job cannot be sent to a worker: {self.cause}")


class Worker:
    """Starts at once, so that it has imported torch by the time of its first job."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = _start()

    def call(self, job: Job, report: Report = lambda *_: None) -> Any:
        """What the job returns, or a `Failure`."""
        return self.send(job)(report)

    def send(self, job: Job) -> Callable[[Report], Any]:
        """Starts the job. Another thread may wait for it with the function that this returns."""
        process = self._process = self._process or _start()
        assert process.stdin
        with suppress(BrokenPipeError):  # it has died, as the wait will find
            pickle.dump((sys.path, seal(job).payload), process.stdin)
            process.stdin.flush()
        return partial(self._wait, process)

    def _wait(self, process: subprocess.Popen[bytes], report: Report) -> Any:
        assert process.stdout
        try:
            while (message := pickle.load(process.stdout))[0] != "result":
                (report if message[0] == "progress" else log.log)(*message[1:])
            result = message[1]
        except (EOFError, pickle.UnpicklingError):
            cause = _cause_of_death(code := process.wait())
            result = Failure("failed", f"the worker process {cause}", signal=max(-code, 0))
        if isinstance(result, Failure) and result.status == "failed":
            self.close()  # the method may have left it in any state
        return result

    def call_within(self, seconds: float, job: Job) -> Any:
        self._process, start = self._process or _start(), monotonic()
        (timer := Timer(seconds, self._process.kill)).start()
        try:
            result = self.call(job)
        finally:
            timer.cancel()
        late = isinstance(result, Failure) and monotonic() - start >= seconds
        return Failure("failed", f"it took over {seconds:g} s") if late else result

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        # Numba holds a semaphore, which Python frees after a kill but would warn of.
        [sys.executable, "-P", "-Wignore:resource_tracker", "-m", f"{__package__}.serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # CUDA would load each of its kernels on first use, on the clock of a worker's first job.
        env={"CUDA_MODULE_LOADING": "EAGER", **os.environ, "PYTHONPATH": path},
        start_new_session=True,  # Ctrl-C is for the command alone
    )


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = signal.Signals(-code).name
    return f"was killed by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")
