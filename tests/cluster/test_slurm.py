"""Sweeps on a real one-node Slurm that has no accounting."""

import signal
import subprocess
import time

import pytest

from benchmark.cli import main
from benchmark.runner.node import Assignment
from tests.cluster.commands import numbers, rows, start, steps, until


def ask(*command):
    return subprocess.check_output(command, text=True).split()


def queue(*flags):
    return ask("squeue", "-h", "-o", "%i", *flags)


def test_a_sweep_waits_resumes_and_gives_the_same_records(slurm, folder):
    flags = "--case", "fold0", "--steps", "40", "--force"
    (folder / "hold-pretrain").touch()
    with start(*flags, "--slurm", "time=30") as first:
        until(lambda: "pretrain 20" in steps() and list(folder.glob("runs/**/*.json")))
        first.send_signal(signal.SIGINT)
    until(lambda: len(queue()) == 2)
    (pretraining,), (fit,) = queue("-t", "running"), queue("-t", "pending")
    assert ask("squeue", "-h", "-j", fit, "-o", "%r") == ["Dependency"]

    with start(*flags[:-1], "--slurm", "time=30") as second:  # finds the jobs in the queue
        assert "waiting for Slurm" in second.stderr.readline()
        assert sorted(queue()) == [pretraining, fit]
        # As submitit expects a pre-emption. Slurm may deliver two signals in either order.
        (log,) = folder.glob(f"cache/slurm/*/{pretraining}_0_log.err")
        ask("scancel", "--signal", "TERM", pretraining)
        until(lambda: "SIGTERM" in log.read_text())
        ask("scancel", "--signal", "USR2", pretraining)
        until(lambda: ask("squeue", "-h", "-j", pretraining, "-O", "RestartCnt") == ["1"])
        (folder / "hold-fit").touch()
        (folder / "hold-pretrain").unlink()

        until(lambda: steps().count("fit 20") == 2)
        ask("srun", "--partition=urgent", "--cpus-per-task=2", "rm", "hold-fit")  # a real one
        assert fit in queue()
        assert [row["status"] for row in rows(second)] == ["ok", "ok"]
    assert (steps().count("pretrain 0"), steps().count("fit 0")) == (1, 2)

    assert len(rows(start(*flags[:-1], "--slurm"))) == 2
    assert steps().count("fit 0") == 2
    rows(start(*flags, "--results", "here"))
    assert numbers("runs") == numbers("here")


def test_jobs_that_fail_or_vanish_and_mistakes(slurm, folder, capsys):
    flags = "--case", "fold0", "--init", "pretrained", "--slurm"
    (row,) = rows(start(*flags, method="tests.cluster.jobs:NoPrior"), status=1)
    assert row["message"] == "in pretraining: ValueError: no prior today"
    (row,) = rows(start("--device", "cuda", "--case", "fold0", "--slurm", method="cubic"), status=1)
    assert "left no record: cannot use cuda" in row["message"] or row["device"] == "cuda"
    assert queue() == []

    for options, cause in [
        ("partition=nowhere", "invalid partition"),
        ("time=1:00:00", "whole minutes"),
        ("array=0-9", "cannot take array"),
    ]:
        assert main(["run", "--task=schwefel-warp", "--method=cubic", "--slurm", options]) == 2
        assert cause in capsys.readouterr().err


def test_a_job_that_saves_nothing_in_its_whole_time_is_not_queued_again(folder):
    assignment = Assignment(None, 10, frozenset(), False, time.time() - 60, ["mine"])
    assert assignment.checkpoint().function is assignment  # pre-empted
    assignment.minutes = 3
    with pytest.raises(TimeoutError, match="raise --slurm time"):
        assignment.checkpoint()
    (folder / "cache/checkpoints/mine-0.safetensors").touch()
    assert assignment.checkpoint().function is assignment
