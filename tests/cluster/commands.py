"""Sweeps as commands, in the current folder."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from benchmark.records import read_record, record_files

TIMED = ("seconds", "memory")


def start(*flags, method="tests.cluster.jobs:Slow", **options):
    fixed = f"run --task tests.support:Waves --method {method} --format json".split()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background jobs inherit a SIGINT that is ignored.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)} | options
    return subprocess.Popen([sys.executable, "-m", "benchmark", *fixed, *flags], **pipes, **options)


def rows(process, status=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == status, err
    return json.loads(out)


def numbers(results):
    """All that the records hold but times, by each one's identity."""
    return {
        record.identity: (
            {k: v for k, v in vars(record.row).items() if not any(t in k for t in TIMED)},
            record.scores,
            record.picture,
            record.curve["steps"],
            record.curve["psnr"],
        )
        for record in map(read_record, record_files([Path(results)]))
    }


def steps():
    return Path("steps").read_text().splitlines()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
