"""Sweeps on one machine: on several workers, killed, and on a disk that is full."""

import random
import resource
import signal
import time

import pytest

from benchmark.cli import main
from benchmark.records import read_record
from tests.cluster.commands import numbers, rows, start, steps, until


def test_a_sweep_killed_at_20_random_moments_ends_with_the_same_numbers(folder):
    chance = random.Random(0)
    for _ in range(20):
        goal = len(steps()) + chance.randrange(1, 70)
        with start("--results", "killed") as process:
            until(lambda: len(steps()) >= goal or process.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.01))
            process.kill()
            process.communicate()  # ends only once the worker has gone too
        assert process.returncode == -signal.SIGKILL
        for path in folder.glob("killed/**/*.json"):
            assert read_record(path).row.status == "ok"
    rows(start("--results", "killed"))
    assert len(steps()) < 1.25 * 9 * 100  # so it went on from checkpoints
    rows(start("--results", "alone", "--force"))
    assert numbers("killed") == numbers("alone")
    assert len(numbers("alone")) == 6


def test_a_full_disk_tears_nothing_and_a_rerun_goes_on(folder):
    flags = "--case", "fold0", "--steps", "30"
    rows(start(*flags, "--results", "alone"))
    for room in 100, 2500:  # too little for any file, and too little for a model

        def limit(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        (folder / "steps").write_text("")
        with start(*flags, "--results", "full", "--force", preexec_fn=limit) as process:
            assert "too large" in process.communicate()[1]
        assert process.returncode in (1, 2)
        assert {read_record(p).row.status for p in folder.glob("full/**/*.json")} <= {"failed"}
        assert not list(folder.glob("full/**/*.part"))
    rows(start(*flags, "--results", "full"))
    assert numbers("full") == numbers("alone")


def test_two_workers_run_side_by_side_and_give_one_workers_records(folder, monkeypatch):
    flags = "--steps", "30", "--force"
    rows(start(*flags, "--results", "one"))
    (folder / "steps").write_text("")
    (folder / "hold-pretrain").touch()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with start(*flags, "--results", "two", "--device", "cpu,cpu") as process:
        until(lambda: steps().count("pretrain 20") == 2)
        assert {path.name.split("-")[2] for path in folder.glob("two/**/*.json")} == {"random"}
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert {read_record(path).row.status for path in folder.glob("two/**/*.json")} == {"ok"}
    (folder / "hold-pretrain").unlink()
    rows(start(*flags, "--results", "two", "--device", "cpu,cpu"))
    assert numbers("two") == numbers("one")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--device " + ",".join(["cpu"] * 999), "999 workers"),
        ("--device cpu,tpu", "unknown device 'tpu'"),
        ("--device cpu,cpu --slurm", "each job has one device"),
        ("--slurm --dry-run", "leave out --slurm"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes(flags, cause, capsys):
    assert main(["run", "--task=rt", "--method=cubic", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
