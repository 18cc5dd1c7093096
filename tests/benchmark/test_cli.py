"""The command, as a user runs it."""

import csv
import io
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmark.cli import main
from benchmark.records import read_record
from benchmark.registry import entries

KEYS = """task scale data case method variant init seed device backend status psnr psnr_early ssim
rmse max_error gradient_rmse vorticity_rmse exact_gradient_rmse psnr_fluid psnr_seen psnr_between
bytes prior_bytes ratio target_ratio steps batch steps_to_psnr steps_to_ssim seconds_to_psnr
pretrain_seconds fit_seconds inference_seconds peak_memory"""
COMMAND = [sys.executable, "-m", "benchmark"]
PLUGIN = """
import helper
from fieldbench_baselines.splines import Cubic

class Mine(Cubic):
    "=Splines | <script>"
    degree = helper.DEGREE
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fieldbench(flags, *python_flags):
    argv = [sys.executable, "-B", *python_flags, "-m", "benchmark", *flags.split()]
    return subprocess.run(argv, capture_output=True, text=True)


def write_run(path, seed=0, shape=(3, 30, 40)):
    values = np.random.default_rng(seed).random(shape).cumsum(1).cumsum(2)
    xr.Dataset({"T": (("time", "y", "x"), values)}).to_netcdf(path)
    return values


def install(folder, package, **methods):
    info = folder / f"{package}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    lines = "".join(f"{name} = {origin}\n" for name, origin in methods.items())
    (info / "entry_points.txt").write_text(f"[fieldbench.methods]\n{lines}")


def test_the_main_job_and_its_repeat_in_every_format():
    flags = "run --task rt --method kplanes --scale smoke"
    first = fieldbench(f"{flags} --format json")
    rows = json.loads(first.stdout)
    assert first.returncode == 0
    assert [(row["case"], row["init"]) for row in rows] == [
        (f"fold{i}", init) for i in range(6) for init in ("random", "pretrained")
    ]
    assert list(rows[0]) == [*KEYS.split(), "message"]
    assert (rows[0]["pretrain_seconds"], rows[0]["psnr_fluid"]) == (None, None)

    again = fieldbench(f"{flags} --format json", "-X", "importtime")
    assert again.stdout == first.stdout
    assert "torch" not in again.stderr
    table = csv.DictReader(io.StringIO(fieldbench(f"{flags} --format csv").stdout))
    assert [float(row["psnr"]) for row in table] == [row["psnr"] for row in rows]
    for style in ("table", "markdown", "latex"):
        text = fieldbench(f"{flags} --format {style}").stdout
        assert text.count("builtin") == 12
        assert f"{rows[11]['psnr']:.2f}" in text
    assert json.loads(fieldbench("leaderboard --results runs --format json").stdout) == sorted(
        rows, key=lambda row: (row["case"], row["init"])
    )


def test_editing_code_or_data_reruns_and_replaces_the_record(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("DEGREE = 3")
    write_run("a.nc")

    def psnr():
        done = fieldbench("run --task ensemble --data a.nc --method mine:Mine --format json")
        (record,) = map(read_record, tmp_path.rglob("runs/**/*.json"))
        revisions.append(record.revision)
        return json.loads(done.stdout)[0]["psnr"]

    revisions = []
    found = [psnr()]
    (tmp_path / "helper.py").write_text("DEGREE = 1")
    found.append(psnr())
    write_run("a.nc", seed=1)
    found.append(psnr())
    assert len(set(found)) == 3
    assert revisions[0] != revisions[1] == revisions[2]


@pytest.mark.parametrize(
    ("flags", "causes"),
    [
        ("--task rtt --method hash", ["unknown task 'rtt'", "Did you mean 'rt'"]),
        ("--task rt --method kplane", ["unknown method 'kplane'", "siren"]),
        ("--task rt --method nowhere:Thing", ["No module named 'nowhere'"]),
        ("--task rt --method json:JSONDecoder", ["not a method", "no fit"]),
        ("--task rt --method hash --case fold6", ["unknown case 'fold6'"]),
        ("--task rt --method hash --init t0", ["unknown init 't0'", "pretrained"]),
        ("--task rt --method hash --set rate=1", ["unknown setting 'rate'", "levels"]),
        ("--task rt --method hash --set lr=fast", ["lr must be a number", "'fast'"]),
        ("--task rt --method hash --set levels=0", ["levels must be above 0"]),
        ("--task rt --method hash --set lr", ["KEY=VALUE"]),
        ("--task rt --method hash --steps 0", ["steps must be"]),
        ("--task rt --method hash --ratio nan", ["ratio must be above 0"]),
        ("--task rt --method hash --device cuda:99", ["cannot use cuda:99"]),
        ("--task rt --method hash --results a.nc/runs", ["cannot write results"]),
        ("--task schwefel-warp --method hash --data a.nc", ["read no files"]),
        ("--task ensemble --method hash", ["--data"]),
        ("--task ensemble --method hash --data a.nc gone.nc", ["gone.nc"]),
        ("--task ensemble --method hash --data a.nc page.nc", ["page.nc"]),
        ("--task ensemble --method hash --data a.nc b.nc", ["a.nc", "b.nc", "41"]),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(flags, causes, tmp_path, capfd):
    write_run("a.nc")
    write_run("b.nc", shape=(3, 30, 41))
    (tmp_path / "page.nc").write_text("<html>Not found</html>")
    assert main(["run", *flags.split()]) == 2
    out, err = capfd.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert all(cause in err for cause in causes), err


def test_a_fault_found_only_on_reading_is_a_mistake_too(capfd):
    xr.Dataset({"T": (("y", "x"), -np.ones((9, 9)))}).to_netcdf("a.nc")
    assert main(["run", "--task=ensemble", "--method=cubic", "--data=a.nc", "--log=T"]) == 2
    assert "Traceback" not in capfd.readouterr().err


def test_a_failed_job_gives_status_1_and_its_prints_stay_out_of_the_data(capfd):
    flags = "run --task rt --scale smoke --case fold0 --method tests.methods:Misbehaving"
    assert main([*flags.split(), "--set", "how=well,nan", "--format", "json"]) == 1
    out, err = capfd.readouterr()
    assert [row["status"] for row in json.loads(out)] == ["ok", "diverged"]
    assert "chatter from a method" in err


def test_a_dry_run_lists_the_jobs_and_writes_nothing(tmp_path, capsys):
    assert main(["run", "--task=schwefel-wave", "--method=fhash,cubic", "--dry-run"]) == 0
    out, err = capsys.readouterr()
    assert out.count("to run") == 4
    assert re.search(r"4 to run: about \d+ (s|min) of training on ", err)
    assert not list(tmp_path.iterdir())


def test_a_plugins_folder_is_known_to_the_worker_that_follows_a_failure(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "sibling.py").write_text("")
    (folder / "flaky.py").write_text(
        "from fieldbench_baselines.splines import Trilinear\n"
        "from pathlib import Path\n"
        "class Flaky(Trilinear):\n"
        "    def fit(self, *given):\n"
        "        import sibling\n"
        "        if not (mark := Path('failed')).exists():\n"
        "            raise OSError(mark.touch())\n"
        "        return super().fit(*given)\n"
    )
    flags = "--task schwefel-warp --scale smoke --seed 0,1 --format json"
    done = fieldbench(f"run --method elsewhere/flaky.py:Flaky {flags}")
    assert [row["status"] for row in json.loads(done.stdout)] == ["failed", "ok"]


def test_a_command_leaves_pytorch_to_its_worker_and_passes_on_what_that_says():
    script = (
        "import sys; from benchmark.cli import main;"
        "flags = 'run --task all --method trilinear --scale smoke --case'.split();"
        "print([main([*flags, case]) for case in ('t5', 't9')], 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("[0, 2] False\n")
    assert "skipping ensemble" in done.stderr
    assert "error: unknown case 't9'" in done.stderr


def test_two_commands_on_one_folder_share_the_work():
    flags = ["run", "--task=schwefel-wave", "--method=fhash", "--scale=smoke", "--format=json"]
    both = [subprocess.Popen([*COMMAND, *flags], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate()[0]) for process in both)
    assert first == second
    assert len(first) == 3


def test_broken_and_clashing_plugins_leave_the_rest_working(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUGIN)  # its helper is missing
    install(tmp_path, "one", broken="mine:Mine", twice="tests.methods:Mean")
    install(tmp_path, "two", twice="tests.methods:Dense")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    listed = fieldbench("list --format json", "-X", "importtime")
    described = {row["name"]: row["description"] for row in json.loads(listed.stdout)}
    assert described["broken"] == "=Splines | <script>"
    assert "torch" not in listed.stderr
    checked = fieldbench("list --check --format json")
    checks = {row["name"]: row["check"] for row in json.loads(checked.stdout)}
    assert (checked.returncode, checks["kplanes"]) == (1, "ok")
    assert "No module named 'helper'" in checks["broken"]
    assert "two packages" in checks["twice"]
    everything = fieldbench(
        "run --task schwefel-warp --method all --scale smoke --dry-run --format json"
    )
    methods = {row["method"] for row in json.loads(everything.stdout)}
    assert methods == {entry.name for entry in entries("method")} - {"broken", "twice"}
    assert "skipping broken" in everything.stderr


def test_score_is_scikit_images(capsys):
    truth, other = (write_run(f"{seed}.nc", seed, (1, 30, 40))[0] for seed in range(2))
    assert main(["score", "0.nc", "1.nc", "--format", "json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    truth, other = ((values - truth.min()) / np.ptp(truth) for values in (truth, other))
    assert row["psnr"] == pytest.approx(peak_signal_noise_ratio(truth, other, data_range=1))
    assert row["ssim"] == pytest.approx(structural_similarity(truth, other, data_range=1))


def test_score_takes_the_logarithm_of_seven_decades(capsys):
    truth = np.geomspace(1e-3, 1e4, 400).reshape(20, 20)
    np.save("truth.npy", truth)
    np.save("guess.npy", truth * 10**0.07)
    assert main(["score", "truth.npy", "guess.npy", "--log=values", "--format=json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["psnr"] == pytest.approx(40)


def test_score_tells_of_nan_and_of_another_shape(capsys):
    for name, values in {"a": np.eye(9), "nan": np.eye(9) * np.nan, "b": np.eye(8)}.items():
        np.save(name, values)
    assert main(["score", "a.npy", "nan.npy"]) == 1
    assert "diverged" in capsys.readouterr().out
    assert main(["score", "a.npy", "b.npy"]) == 2
    assert {"8", "9"} <= set(capsys.readouterr().err)
