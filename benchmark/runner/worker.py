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
from threading import Timer
from time import monotonic
from typing import Any, NamedTuple

import cloudpickle

log = logging.getLogger("fieldbench")


class Failure(NamedTuple):
    """How a job ended, if not well."""

    status: str  # a record's status, or "bad-data"
    message: str
    trace: str = ""


class Worker:
    """Starts at once, so that it has imported torch by the time of its first job."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = _start()

    def call(
        self, job: Callable[..., Any], report: Callable[[int, int], None] = lambda *_: None
    ) -> Any:
        """What the job returns, or a `Failure`."""
        try:
            payload = cloudpickle.dumps(job)
        except Exception as error:
            return Failure("failed", f"the job cannot be sent to a worker: {error}")
        process = self._process = self._process or _start()
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump((sys.path, payload), process.stdin)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] != "result":
                (report if message[0] == "progress" else log.log)(*message[1:])
            result = message[1]
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            result = Failure("failed", f"the worker process {_cause_of_death(process.wait())}")
        if isinstance(result, Failure) and result.status == "failed":
            self.close()  # the method may have left it in any state
        return result

    def call_within(self, seconds: float, job: Callable[..., Any]) -> Any:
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
