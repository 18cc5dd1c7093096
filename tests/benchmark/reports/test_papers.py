"""The papers' figures, and the verdicts on their claims."""

import re

import pytest

from benchmark.registry import entries
from benchmark.reports.boards import boards
from benchmark.reports.papers import Runs, judged, paper_sections
from benchmark.studies import Cell, Claim, Study, Table, studies

AHEAD, BEHIND, ABSENT = (Cell("Waves", name) for name in ("a", "b", "absent"))


@pytest.fixture
def runs(entry):
    def run(name, psnr, steps, scale="small", **changes):
        return entry(name, psnr, {"scale": scale, "steps": 100, "steps_to_psnr": steps}, **changes)

    records = run("a", [33, 34, 36], [10, 10, 10]) + run("b", [30, 31, 32], [40, 80, None])
    records += run("a", [50, 50, 50], 5, "paper") + run("b", [99] * 3, 1, overrides={"steps": 9})
    return Runs(boards(records + run("absent", [1, 1, 1], 1, "smoke")))


@pytest.mark.parametrize(
    ("claim", "verdict", "evidence"),
    [
        (("psnr", [(AHEAD, BEHIND)]), "held", "true in 1 of 1; 1 clearly true; +3.33 dB"),
        (("psnr", [(AHEAD, BEHIND)], "every", 3), "held, within noise", "true in 1 of 1; +3"),
        (("psnr", [(AHEAD, BEHIND)], "every", 4), "failed, within noise", "true in 0 of 1; +3"),
        (("psnr", [(AHEAD, BEHIND)], "every", 5), "failed", "true in 0 of 1; 1 clearly false"),
        (("psnr", [(AHEAD, BEHIND), (BEHIND, AHEAD)], "most"), "failed", "-3.33 to +3.33 dB"),
        (("psnr", [(AHEAD, BEHIND), (BEHIND, AHEAD)], "any"), "held", "true in 1 of 2"),
        (("psnr", [(AHEAD, BEHIND), (AHEAD, ABSENT)]), "held so far", "1 more not run"),
        (("psnr", [(BEHIND, AHEAD), (AHEAD, ABSENT)]), "failed", "1 more not run"),
        (("psnr", [(BEHIND, AHEAD), (AHEAD, ABSENT)], "any"), "failed so far", "0 of 1"),
        (("steps_to_psnr", [(AHEAD, BEHIND)], "any", 10), "not run", ""),
        (("psnr", [(AHEAD, ABSENT)]), "not run", ""),
        (("steps_to_psnr", [(AHEAD, BEHIND)], "any", 2), "held", f"{320 ** (1 / 3):.2f}x, or"),
        (("steps_to_psnr", [(BEHIND, AHEAD)]), "failed", "true in 0 of 1"),
    ],
)
def test_a_verdict_follows_from_the_records(runs, claim, verdict, evidence):
    row = judged(Claim("", *claim), runs).row
    assert row["verdict"] == verdict
    assert evidence in (row["evidence"] or "")


def test_a_table_names_the_scale_and_data_of_each_figure(runs):
    table = Table("Table 1", ["psnr"], {AHEAD: [41.5], BEHIND: [40], ABSENT: [7]})
    *_, section = paper_sections([Study("", "", [], [], [table])], runs)
    assert [[getattr(cell, "text", cell) for cell in row.values()][3:] for row in section.rows] == [
        ["41.5", "50.00", "paper, built-in data"],
        ["40", "31.00 ± 2.48", "small, built-in data"],
        ["7", None, "not run"],
    ]
    assert section.notes == ["Our rows compare only at one scale, and on the same data."]


def test_a_table_counts_the_jobs_that_missed_a_threshold(runs):
    table = Table("Table 1", ["steps_to_psnr"], {BEHIND: [40]})
    *_, section = paper_sections([Study("", "", [], [], [table])], runs)
    assert section.rows[0]["steps_to_psnr (ours)"].text == "not reached in 1 of 3"


def test_the_studies_name_real_tasks_and_methods():
    tasks, methods = ({entry.name for entry in entries(kind)} for kind in ("task", "method"))
    assert [study.title for study in studies()] == ["Transferable neural fields", "FFEINR"]
    for study in studies():
        cells = [cell for claim in study.claims for pair in claim.pairs for cell in pair]
        cells += [cell for table in study.tables for cell in table.rows]
        assert all(cell.task in tasks and cell.method in methods for cell in cells)
        assert all(set(suite.tasks) <= tasks for suite in study.suites)


@pytest.mark.parametrize(("index", "name"), [(0, "transferable-neural-fields"), (1, "ffeinr")])
def test_each_figure_is_in_its_table_of_the_paper(real_data, index, name):
    if not (paper := real_data.parent / "papers" / f"{name}.txt").exists():
        pytest.skip("the papers are not beside the test data")
    text = re.sub(r"(?<=\d),(?=\d{3})", "", paper.read_text("utf-8"))
    for table in studies()[index].tables:
        printed = text.split(f"\n{table.title.partition(':')[0]}:")[1].split("\n\n")[1]
        lines = [list(map(float, re.findall(r"\d*\.?\d+", line))) for line in printed.splitlines()]
        for row in table.rows.values():
            figures = {figure for figure in row if figure and figure < 1e6} - {6912, 4248}
            assert any(figures <= set(line) for line in lines), (table.title, row)
