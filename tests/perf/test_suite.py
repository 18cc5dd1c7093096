"""The timing suite under pytest-benchmark: `pytest tests/perf --benchmark-only`."""

import inspect
import pkgutil
import shutil
import subprocess
import sys
from importlib import import_module
from itertools import product
from time import perf_counter

import pytest
import torch

from benchmark.runner.machine import peak_memory

from . import suite
from .suite.work import DEVICE, Benchmark, Timed

KINDS = [
    kind
    for found in pkgutil.iter_modules(suite.__path__, f"{suite.__name__}.")
    for _, kind in inspect.getmembers(import_module(found.name), inspect.isclass)
    if issubclass(kind, Benchmark)
    and kind.__module__ == found.name
    and not inspect.isabstract(kind)
]


def case(kind, params):
    return pytest.param(kind, params, id="-".join(map(str, (kind.__name__, *params))))


@pytest.fixture
def prepared(kind, params, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        (work := kind()).setup(*params)
    except NotImplementedError as reason:
        pytest.skip(str(reason))
    yield work
    shutil.rmtree(work.folder)


@pytest.mark.parametrize(
    ("kind", "params"), [case(kind, params) for kind in KINDS for params in product(*kind.params)]
)
def test_speed(benchmark, kind, params, prepared):
    named = dict(zip(kind.param_names, params, strict=True))
    benchmark.extra_info["implementation"] = named.pop("implementation", "")
    benchmark.group = " ".join(map(str, (kind.__name__, *named.values())))
    if not isinstance(prepared, Timed):
        figure = benchmark.pedantic(prepared.track_figure)
        benchmark.extra_info["figure"] = f"{figure:.1f} {kind.unit}"
        return
    (least, most, seconds), start = kind.repeat, perf_counter()
    with peak_memory(torch.device(DEVICE)) as peak:
        prepared.time_work()
    benchmark.extra_info["peak_memory"] = peak.bytes
    rounds = min(max(int(seconds / (perf_counter() - start)), least), most)
    prepared.check(benchmark.pedantic(prepared.time_work, rounds=rounds))


@pytest.mark.parametrize(
    ("kind", "params"),
    [case(kind, [p[0] for p in kind.params]) for kind in KINDS if issubclass(kind, Timed)],
)
def test_the_first_case_of_each_benchmark_does_its_work(kind, params, prepared):
    prepared.check(prepared.time_work())


def test_asv_finds_the_suite_sound(pytestconfig):
    pytest.importorskip("asv")
    line = [sys.executable, "-m", "asv", "check", "--python=same"]
    done = subprocess.run(line, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert "No problems found" in done.stdout, done.stdout + done.stderr
