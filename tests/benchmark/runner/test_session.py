"""Whole runs from Python, through a worker process."""

import json
import os
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import benchmark
from benchmark.records import read_record
from benchmark.runner.worker import Failure, Worker
from tests.methods import Dense, Mean, Misbehaving
from tests.support import Waves, waves

EXAMPLES = Path(__file__).parents[3] / "examples"


UPSAMPLERS = ["analog", "ffeinr", "gated-stencil", "tmnet", "videoinr"]


def test_every_fitting_task_runs_with_every_method(tmp_path):
    flags = {"scale": "smoke", "case": "t5,fold5,dt4", "device": "cpu", "results": tmp_path}
    whole = benchmark.run("all", "all", **flags)
    able = ~whole.method.isin(["hash-tcnn", *UPSAMPLERS])
    table = whole[able]
    assert set(whole[~able].status) == {"unsupported"}
    assert whole[whole.method == "hash-tcnn"].message.str.contains("pip install").all()
    assert (table.status == "ok").all()
    volumes = dict.fromkeys(("asteroid", "mhd", "rt", "supernova"), 4 * 2 + 6)
    assert table.groupby("task").size().to_dict() == volumes | {
        f"schwefel-{name}": 4 * 3 + 6 for name in ("gaussian", "rotation", "warp", "wave")
    }
    filled, exact = table.target_ratio / table.ratio, table.psnr > 140
    assert filled.between(0.95 * ~exact, 1).all()
    smooth = ~table.task.isin(volumes) & ~table.method.isin(["sz3", "sperr", "zfp"])
    assert table.exact_gradient_rmse.notna().tolist() == smooth.tolist()
    assert table.vorticity_rmse.notna().tolist() == table.task.isin(volumes).tolist()
    assert len(list(tmp_path.rglob("*.json"))) == len(whole)


def test_the_tasks_for_files_run_with_every_method(tmp_path):
    paths = [tmp_path / f"{i}.npy" for i in range(2)]
    for i, path in enumerate(paths):
        np.save(path, waves((1, 96, 80), member=i).values[0].numpy())
    flags = {"axes": "y,x,field", "case": "fold0,dt1", "scale": "smoke", "results": tmp_path}
    table = benchmark.run("ensemble,series", "all", data=paths, **flags)
    table = table[~table.method.isin(["hash-tcnn", *UPSAMPLERS])]
    assert (table.status == "ok").all()
    assert table.groupby("task").size().to_dict() == {"ensemble": 14, "series": 14}


def test_every_flow_runs_with_every_method(tmp_path):
    table = benchmark.run("all", "all", scale="smoke", case="s4t2", device="cpu", results=tmp_path)
    assert table.groupby("task").size().to_dict() == dict.fromkeys(
        ["cylinder", "heated-cylinder", "pipe-cylinder"], 16
    )
    able = ~table.method.isin(["hash-tcnn", "coded-spline", "sz3", "sperr", "zfp"])
    assert table.status.tolist() == ["ok" if one else "unsupported" for one in able]
    assert (table.init == "s4t2").tolist() == table.method.isin(UPSAMPLERS).tolist()
    assert table[able][["psnr_fluid", "psnr_seen", "psnr_between"]].notna().all(axis=None)


def test_a_method_that_misbehaves_costs_one_job(tmp_path):
    expected = {
        "write": ("failed", "changed the signal"),
        "raise": ("failed", "KeyError: 'the cause'"),
        "exit": ("failed", "SystemExit"),
        "crash": ("failed", "SIGKILL"),
        "memory": ("failed", "MemoryError"),
        "shape": ("failed", "(4, 24, 20, 1), not (4, 24, 20, 2)"),
        "refuse": ("unsupported", "Tuesdays"),
        "nan": ("diverged", "NaN"),
        "large": ("over-budget", "in a budget of 7680"),
    }
    methods = [Mean(), *map(Misbehaving, expected), Misbehaving()]
    table = benchmark.run(Waves(), methods, case="fold0", results=tmp_path)
    for row, (status, cause) in zip(table[1:-1].itertuples(), expected.values(), strict=True):
        assert row.status == status
        assert cause in row.message
    assert table.psnr.iloc[-1] == table.psnr.iloc[0]
    assert sorted(read_record(p).row.status for p in tmp_path.rglob("*.json")) == sorted(
        table.status
    )


def test_a_pretraining_that_fails_takes_only_its_fits(tmp_path):
    class Broken(Mean):
        def pretrain(self, related, run):
            raise ValueError("no prior today")

    table = benchmark.run(Waves(), Broken, case="fold0", results=tmp_path)
    assert table.status.tolist() == ["ok", "failed"]
    assert table.message[1] == "in pretraining: ValueError: no prior today"


def test_a_forced_rerun_that_fails_keeps_the_finished_record(tmp_path, monkeypatch):
    run = partial(benchmark.run, Waves(), Mean(), case="fold0", results=tmp_path)
    finished = run()
    monkeypatch.setattr(Worker, "send", lambda *_: lambda _: Failure("failed", "out of memory"))
    assert run(force=True).status.tolist() == ["failed"]
    assert run().equals(finished)


def test_a_seed_fixes_the_numbers_and_the_backends_agree(tmp_path):
    tables = [
        benchmark.run(Waves(), Dense(), seed=[0, 1], steps=20, backend=b, results=tmp_path / str(i))
        for i, b in enumerate(["auto", "auto", "torch"])
    ]
    first, again, twin = (table.psnr.tolist() for table in tables)
    assert first == again
    assert len(set(first)) == len(first)
    assert twin == pytest.approx(first, abs=0.2)
    assert [table.backend[0] for table in tables] == ["numba", "numba", "torch"]


def test_a_users_file_runs_by_name_and_from_a_script_with_no_main_guard(tmp_path):
    source = (EXAMPLES / "fourier.py").read_text()
    (tmp_path / "fourier.py").write_text(source)
    call = "benchmark.run('rt', Fourier(), scale='smoke', case='fold0').to_json(orient='records')"
    (tmp_path / "script.py").write_text(f"{source}\nimport benchmark\nprint({call})")
    flags = "run --task rt --method fourier:Fourier --scale smoke --case fold0 --format json"
    command = [Path(sys.executable).with_name("fieldbench"), *flags.split()]
    by_name, by_object = (
        json.loads(subprocess.check_output(argv, cwd=tmp_path, env=os.environ))
        for argv in (command, [sys.executable, "script.py"])
    )
    labels = [(row["method"], row["status"], row["init"]) for row in by_name]
    assert labels == list(product(["Fourier"], ["ok"], ["random", "pretrained"]))
    assert [r["psnr"] for r in by_object] == pytest.approx([r["psnr"] for r in by_name])
