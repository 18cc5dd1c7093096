"""fieldbench and the example plugin, installed outside the checkout as a user would have them."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*words, cwd=None, **environment):
    env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | environment
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """A new environment with both packages, which borrows the other libraries of this one."""
    home = tmp_path_factory.mktemp("installed")
    junk = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    for name in "benchmark", "tasks", "baselines", "results", "examples":
        shutil.copytree(ROOT / name, home / "source" / name, ignore=junk)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, home / "source")
    git = "git", "-C", home / "source", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for words in ["init"], ["add", "."], ["commit", "--message", "source"]:
        call(*git, *words)

    venv.create(home / "env")
    site, libraries = next(home.glob("env/lib/*/site-packages")), home / "libraries"
    libraries.mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "fieldbench" not in path.name:
            (libraries / path.name).symlink_to(path)
    (site / "libraries.pth").write_text(str(libraries))
    pip = home / "env/bin/python", "-m", "pip"
    alone = "--no-deps", "--no-build-isolation", "--no-index", "--ignore-requires-python"
    call(*pip, "wheel", *alone, "--wheel-dir", home, f"git+{(home / 'source').as_uri()}")
    call(*pip, "install", *alone, *home.glob("*.whl"), home / "source/examples/plugin")
    shutil.rmtree(home / "source")
    return home / "env/bin"


def test_a_plugins_method_and_task_join_the_shipped_board(scripts, tmp_path):
    def fieldbench(flags):
        return call(scripts / "fieldbench", *flags.split(), cwd=tmp_path)

    for decoy in "tasks", "baselines", "results":
        (tmp_path / f"{decoy}.py").write_text("raise SystemExit('a decoy')")
    assert "mend" not in fieldbench("check finer").stdout
    flags = "run --scale smoke --backend torch --steps 2 --format json"
    rows = json.loads(fieldbench(f"{flags} --task rt,chirps --method kplanes,finer").stdout)
    assert [row["status"] for row in rows] == ["ok"] * 2 * 2 * (6 + 4)
    fieldbench("run --task schwefel-warp --scale paper --method cubic --backend torch")

    said = fieldbench("leaderboard --html site").stderr
    assert re.search(r"chirps: smoke.*: finer pretrained\s+is \d of 4 by PSNR", said)
    page, shipped = ((folder / "leaderboard.md").read_text("utf-8") for folder in (tmp_path, ROOT))
    assert set(re.findall("### .*", shipped)) < set(re.findall("### .*", page))
    for title, method, rows in ("chirps: smoke", "finer", 3), ("schwefel-warp: paper", "cubic", 2):
        assert page.split(f"### {title}")[1].split("###")[0].count(f"| {method} ") == rows
    assert "variable period" in next(tmp_path.glob("site/chirps-*.html")).read_text("utf-8")
