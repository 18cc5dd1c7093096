import os
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmark.storage import cache_folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder to work in, with a cache that holds only kernels."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "kernels").symlink_to(cache_folder("kernels"))
    monkeypatch.setenv("FIELDBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRAIL", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (tmp_path / "steps").touch()
    yield tmp_path
    for log in tmp_path.glob("cache/slurm/*/*.err"):  # shown if the test fails
        print(log.name, log.read_text(), sep="\n")


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    """A cluster of its own, so that no test can reach a real one."""
    if os.geteuid() or not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    script = [Path(__file__).with_name("slurm"), tmp_path_factory.mktemp("slurm")]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as up:
        configuration = up.stdout.readline().strip()
        assert configuration
        monkeypatch.setenv("SLURM_CONF", configuration)
        yield
        up.stdin.close()
