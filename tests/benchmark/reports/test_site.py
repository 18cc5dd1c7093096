"""The site, in Debian's Chromium, from files and with no network."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from benchmark import Signal
from benchmark.cli import main
from benchmark.metrics import Section
from benchmark.metrics.chunks import frame_groups
from benchmark.records import read_record
from benchmark.reports.boards import boards
from benchmark.reports.commands import command
from benchmark.reports.leaderboard import Leaderboard
from benchmark.reports.site import write_site
from tests.support import grid_of

HOSTILE = "=a|</script><script>document.title='x'</script><img src=x>\\&%"


@pytest.fixture(scope="module")
def site(entry, tmp_path_factory):
    curve = {"steps": [1, 10], "seconds": [0.1, 1.0], "psnr": [5.0, 9.0]}
    records = entry(HOSTILE, [9, 10, 11], description=HOSTILE, curve=curve, picture={"width": 1})
    records += entry("field", [100, 101, 102], division="closed", curve=curve)
    records += entry("part", [50]) + entry("middle", [20, 21, 22], hardware=HOSTILE)
    return write_site(Leaderboard(records), tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda asked: asked.url.endswith(".html") or trouble.append(asked.url))
    yield page
    assert trouble == []


def names(page):
    return page.locator("#ranking td.name:visible").all_text_contents()


def test_sorting_filters_details_and_users_text(site, page):
    page.goto(site.as_uri())
    page.get_by_role("link", name="Waves", exact=True).click()
    assert names(page) == ["field", "middle", HOSTILE, "part"]
    for order in [HOSTILE, "middle", "field", "part"], ["field", "middle", HOSTILE, "part"]:
        page.get_by_role("button", name="PSNR").first.click()  # as numbers, with gaps last
        assert names(page) == order
    page.get_by_role("button", name=HOSTILE).click()
    assert HOSTILE in page.locator(".details:visible").inner_text()
    assert "fieldbench run --task tests.support:Waves" in page.locator("code:visible").inner_text()
    assert page.title().startswith("Waves")

    def drawn():
        return [chart.locator(".series").count() for chart in page.locator("#charts svg").all()]

    assert (drawn(), page.locator("#pictures img").count()) == ([2, 3, 2, 2], 3)
    page.select_option("#machine", index=1)
    assert drawn() == [1, 3, 2]
    page.fill("#search", "MID, fie")
    assert names(page) == ["field", "middle"]
    page.select_option("#division", "closed")
    assert (names(page), page.locator("#pictures img:visible").count()) == (["field"], 1)


@pytest.mark.parametrize("width", [360, 1400])
def test_no_page_of_the_shipped_site_is_wider_than_its_window(width, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["leaderboard", "--html", "site"]) == 0
    page.set_viewport_size({"width": width, "height": 800})
    for path in (tmp_path / "site").iterdir():
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
        links = page.eval_on_selector_all("a", "all => all.map(a => a.pathname)")
        assert all(Path(link).exists() for link in links)
        shown = page.locator("main").inner_html().split('<script id="data"')[0]
        assert "NaN" not in re.sub(r'"data:[^"]*"', "", shown)  # base 64 spells anything


def test_the_site_replaces_only_its_own_files(site, tmp_path, capsys):
    write_site(Leaderboard([]), shutil.copytree(site.parent, tmp_path / "again"))
    (tmp_path / "index.html").write_text("mine")
    assert main(["leaderboard", "--task", "cylinder", "--html", str(tmp_path)]) == 2
    assert "index.html is not fieldbench's" in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_picture_is_the_error_of_the_middle_plane():
    values = np.random.default_rng(0).random((4, 6, 5, 8, 1), "f4")
    mask = np.ones(values.shape, bool)
    mask[3, 0, 2, 1] = False
    truth = Signal(values, grid_of(4, 6, 5, 8), ("f",), mask=mask)
    prediction, section = truth.values.clone(), Section(truth)
    prediction[3, 4, 2, 7] += 10 ** (-30 / 20)
    for frames in frame_groups(truth.grid):
        section.add(frames, prediction[frames])
    expected = np.full((8, 6), 144.0)
    expected[7, 4], expected[1, 0] = 30, np.nan
    assert section.thumbnail[:2] == ("t=3, y=2", ["x", "z"])
    assert np.array_equal(section.thumbnail.psnr, expected, equal_nan=True)


def test_a_rows_command_means_the_same_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a b.npy", "c.npy":
        np.save(name, np.random.default_rng(len(name)).random((3, 30, 40)))
    flags = (
        "run --task ensemble --data 'a b.npy' c.npy --axes time,y,x --select x=0:32 --scale smoke "
        "--method hash --case fold1 --init random --seed 1,2 --steps 3 --ratio 3 --threshold 9 "
        "--set levels=3 lr=0.02 --backend torch --device cpu"
    )
    assert main(shlex.split(flags)) == 0
    ((standing,),) = (b.standings for b in boards(map(read_record, tmp_path.rglob("*.json"))))
    _, _, *words = shlex.split(command(standing))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    assert main([*words, "--results", "again"]) == 0
    assert {path.name for path in tmp_path.glob("again/**/*.json")} == {p.name for p in before}


def test_the_latex_compiles(entry, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    records = entry(HOSTILE, [1, 2, 3], hardware=HOSTILE) + entry("[b]", [2, 1, 3])
    body = Leaderboard(records).page("latex").replace("\\end{table*}", "\\end{table*}\\clearpage")
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "board.tex").write_text(f"{head}\n{body}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "board"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == os.EX_OK, done.stdout
