"""The worker's side: runs the jobs that arrive on standard input."""

import logging
import os
import pickle
import sys
import traceback
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

import numba
import torch

from ..errors import Diverged, Unsupported
from ..jit import config
from .jobs import BadData
from .worker import Failure, Report, log


def main() -> None:
    # The pipes move aside, so that what a method prints goes to standard error.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(pipe := os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # A method's forked child must not hold the pipe open, or the worker's death would go unseen.
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), pipe))
    sys.stdout = sys.stderr
    jobs: SimpleQueue[tuple[list[str], bytes]] = SimpleQueue()
    Thread(target=_listen, args=(incoming, jobs), daemon=True).start()

    def send(*message: object) -> None:
        try:
            outgoing.write(pickle.dumps(message))  # in one piece, as any thread may log
            outgoing.flush()
        except BrokenPipeError:
            os._exit(0)  # the command was killed, and `_listen` has yet to notice

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send("log", record.levelno, "%s", record.getMessage())

    log.handlers, log.propagate = [Relay()], False
    log.setLevel(logging.INFO)

    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, config.NUMBA_NUM_THREADS))
    _warm_up()
    while True:
        sys.path[:], payload = jobs.get()
        torch.set_num_threads(threads)  # undoes what the last method may have set
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        send("result", _attempt(payload, lambda done, total: send("progress", done, total)))


def _listen(incoming: IO[bytes], jobs: SimpleQueue[tuple[list[str], bytes]]) -> None:
    try:
        while True:
            jobs.put(pickle.load(incoming))
    finally:
        os._exit(0)  # the command has ended, or was killed


def _warm_up() -> None:
    """An optimizer's first step imports half of torch, for which no method should be charged."""
    weight = torch.zeros(1, requires_grad=True)
    weight.sum().backward()
    torch.optim.Adam([weight]).step()


def _attempt(payload: bytes, report: Report) -> Any:
    try:
        return pickle.loads(payload)(report)
    except BadData as error:
        return Failure("bad-data", str(error))
    except Unsupported as error:
        return Failure("unsupported", str(error))
    except Diverged as error:
        return Failure("diverged", str(error))
    except BaseException as error:
        return Failure("failed", f"{type(error).__name__}: {error}", traceback.format_exc())


if __name__ == "__main__":
    main()
