"""The manual's examples work, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark.cli import main
from tests.support import records_of

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8", "replace"), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_example_method_runs_on_the_example_task(tmp_path):
    text, names = (ROOT / "docs/extending.md").read_text("utf-8"), {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if "class " in block:
            exec(block, names)
    (median,) = records_of(names["Ripples"], names["Median"], tmp_path)
    assert median.row.psnr == pytest.approx(median.scores["constant_psnr"], abs=0.3)
    fields = records_of(names["Ripples"], "fhash", tmp_path)
    assert [(record.row.init, record.row.psnr > 30) for record in fields] == [
        ("random", True),
        ("wider", True),
    ]


def test_the_way_from_an_empty_folder_to_a_submitted_row(tmp_path, monkeypatch, capfd):
    text = (ROOT / "docs/extending.md").read_text("utf-8")
    first, *_, last = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    shutil.copy(ROOT / "examples/fourier.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for _, *words in map(str.split, first.splitlines()):
        assert main(words + ["--scale=smoke", "--steps=2"] * ("run" in words)) == 0
    assert "against" not in (said := capfd.readouterr().err)  # nothing else has run at this scale
    assert re.search(r"Fourier pretrained\s+is \d of 2", said)

    copy, board = last.strip().splitlines()
    subprocess.run(copy.replace("path/to/", "").split(), check=True)
    assert main(board.split()[1:]) == 0
    assert "| Fourier " in Path("leaderboard.md").read_text("utf-8")
    del sys.modules["fourier"]


def test_the_entry_points_shown_are_the_example_plugins():
    (shown,) = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL
    )
    assert shown in (ROOT / "examples/plugin/pyproject.toml").read_text("utf-8")


def test_the_readme_shows_the_boards_first_table():
    winners = (ROOT / "leaderboard.md").read_text("utf-8").split("\n\n")[2]
    assert winners.startswith("| task")
    assert winners in (ROOT / "README.md").read_text("utf-8")
