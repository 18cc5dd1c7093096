import csv
import io
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from benchmark.cli import main
from benchmark.records import Code, read_record, record_files
from benchmark.reports.boards import boards
from benchmark.reports.current import current_records
from benchmark.reports.leaderboard import Leaderboard
from benchmark.reports.ranking import ranking_section
from benchmark.reports.tables import render
from benchmark.reports.verdicts import comparisons

ROOT = Path(__file__).parents[3]
AWKWARD = ["a|b", "<script>x</script>", "=1+1", "*a* _b_ `c` [d](e) \\ &amp; $f$", "007", "a_b"]


def order(board):
    return [(s.first.row.method, s.unranked(board.keys[0])) for s in board.standings]


def test_entries_rank_by_their_mean_and_only_when_whole(entry):
    failing = entry("failing", [90, 90, 90])
    failing[1].row.status = "diverged"
    records = entry("low", [10, 20, 30]) + entry("high", [25, 25, 25]) + entry("part", [99, 99])
    (board,) = boards(records + failing + entry("tuned", [50] * 3, {"variant": "lr=1"}))
    assert order(board) == [
        *[("high", None), ("low", None), ("tuned", "variant")],
        *[("failing", "diverged"), ("part", "2 of 3 cases")],
    ]
    assert [standing.mean("psnr") for standing in board.standings] == [25, 20, 50, None, None]


def test_a_threshold_missed_once_is_not_averaged_away(entry):
    quick, slow, missed = (
        entry(name, [30] * 3, {"seconds_to_psnr": seconds}, rank_by="seconds_to_psnr")
        for name, seconds in (("quick", 2), ("slow", 5), ("missed", 1))
    )
    missed[0].row.seconds_to_psnr = None
    (board,) = boards(slow + missed + quick)
    assert order(board) == [("quick", None), ("slow", None), ("missed", "threshold not reached")]


@pytest.mark.parametrize(
    "other",
    [
        {"row": {"scale": "paper"}},
        {"row": {"data": "dev"}},
        {"dataset": "other files"},
        {"overrides": {"steps": 5}},
    ],
)
def test_unlike_runs_never_share_a_ranking(entry, other):
    assert len(boards(entry("a", [1] * 3) + entry("b", [2] * 3, **other))) == 2


def test_an_edited_file_is_other_data_and_a_tasks_own_is_told_by_its_version(entry):
    for flags, count in (["--data", "a.nc"], 2), ([], 1):
        before, after = (entry(n, [1] * 3, data_flags=flags, sha256=n) for n in "ab")
        assert len(boards(before + after)) == count


def test_quality_ranks_across_machines_and_seconds_only_on_one(entry):
    def ranked(key):
        records = entry("a", [1] * 3, {"seconds_to_psnr": 2.0}, rank_by=key)
        for name, psnr, seconds in ("b", 2, 3.0), ("c", 3, 1.0):
            row = {"seconds_to_psnr": seconds}
            records += entry(name, [psnr] * 3, row, rank_by=key, hardware="another")
        (board,) = boards(records)
        return [[s.first.row.method for s in ranking] for ranking in board.rankings(key)]

    assert ranked("psnr") == [["c", "b", "a"]]
    assert ranked("seconds_to_psnr") == [["c", "b"], ["a"]]


def test_a_method_alone_on_its_machine_wins_nothing_by_seconds(entry):
    def timed(name, hardware, **row):
        row["seconds_to_psnr"] = float(ord(name))
        return entry(name, [1] * 3, row, rank_by="seconds_to_psnr", hardware=hardware)

    records = timed("a", "one") + timed("b", "one")
    for row in {}, {"init": "t0"}, {"init": "t0-4"}, {"variant": "lr=1"}:
        records += timed("c", "another", **row)
    board = Leaderboard(records)
    rows = ranking_section(*board.boards).rows
    assert [row["rank"] and row["rank"].value for row in rows] == [1, 2, *[None] * 4]
    assert [(r["winner"], r["by"]) for r in board.opening.rows] == [("a", "seconds to PSNR (1)")]
    assert "1: one, " in board.opening.notes[0]
    (line,) = comparisons(board.boards, {records[6].identity: 1})
    assert line.endswith("run other methods on its machine")


def test_records_from_before_and_after_an_edit_make_no_figure(entry):
    records = entry("a", [1, 2, 3], revision="before")
    records[0].revision = "after"
    ((standing,),) = (board.standings for board in boards(records))
    assert standing.mean("psnr") is None
    assert standing.unranked("psnr").startswith("edited between its jobs")


def test_a_board_names_the_methods_that_ran_only_at_another_scale(entry):
    records = entry("a", [1] * 3) + entry("b", [1] * 3) + entry("a", [1] * 3, {"scale": "paper"})
    notes = [ranking_section(board).notes[1:] for board in boards(records)]
    assert notes == [[], ["Run at another scale, but not at this one: b."]]


def test_a_sweep_that_two_machines_shared_is_one_entry_with_no_seconds(entry):
    records = entry("a", [1, 2, 3])
    records[1].hardware = "another"
    ((standing,),) = (board.standings for board in boards(records))
    assert (standing.mean("psnr"), standing.mean("fit_seconds")) == (2, None)
    (board,) = boards(records + entry("a", [9], hardware="a third, which reran one case"))
    assert order(board) == [("a", None), ("a", "1 of 3 cases")]


def test_only_current_versions_are_on_the_board(entry, tmp_path):
    cubic = "fieldbench_baselines.splines:Cubic"
    for i, code in enumerate([(cubic, 0), ("gone:Mine", 1), ("gone:Mine", 2)]):
        (record,) = entry(f"m{i}", [1])
        replace(record, method=Code(*code)).save(tmp_path)
    assert [record.row.method for record in current_records([tmp_path])] == ["m2"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "[]",
        lambda text: text.replace('"psnr": 7.0', '"psnr": "7"'),
        lambda text: text.replace('"psnr": 7.0', '"psnr": NaN'),
        lambda text: text.replace('"psnr": 7.0', '"psnr": 1e999'),
        lambda text: text.replace('"overrides": {}', '"overrides": 3'),
        lambda text: text.replace('"version": 1', '"version": 1e999'),
        lambda text: text.replace('"repeats": "cases"', '"repeats": "folds"'),
        lambda text: text.replace('"psnr": 25', '"psnr": "25"'),
        lambda text: text.replace('"fields": {', '"fields": [], "others": {'),
        lambda text: text.replace('"scores": {', '"scores": {"psnr_frames": [1, "2"], '),
        lambda text: text.replace('"format": 1', '"format": 99'),
    ],
)
def test_a_damaged_record_is_named_and_left_out(entry, damage, tmp_path, caplog):
    good, bad = entry("a", [5.0, 7.0])
    for record in (good, bad):
        record.save(tmp_path)
    (tmp_path / bad.path).write_text(damage((tmp_path / bad.path).read_text()))
    assert current_records([tmp_path]) == [good]
    assert bad.path.name in caplog.text


def test_users_text_stays_text():
    rows = [{"method": text, "psnr": -1.5} for text in AWKWARD]
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(render(rows, "markdown"))
    cells = [token.children for token in tokens if token.type == "inline"][2::2]
    assert [[(c.type, c.content) for c in cell] for cell in cells] == [
        [("text", t)] for t in AWKWARD
    ]
    read = list(csv.DictReader(io.StringIO(render(rows, "csv"))))
    assert (read[2], read[0]["method"]) == ({"method": "'=1+1", "psnr": "-1.5"}, "a|b")
    latex = render(rows, "latex")
    assert all(
        t in latex for t in (r"a\textbar{}b", r"\textless{}script", r"\&amp; \$f\$", r"a\_b")
    )
    assert "007" in render(rows, "table")
    assert json.loads(render(rows, "json")) == rows


def test_the_page_does_not_depend_on_the_order_of_records(entry):
    records = entry("<b>", [1, 2, 3]) + entry("tie", [3, 2, 1]) + entry("x", [9], threads=99)
    page = Leaderboard(records).page("markdown")
    assert page == Leaderboard(records[::-1]).page("markdown")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_the_committed_board_is_that_of_the_committed_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["leaderboard"]) == 0
    stale = "leaderboard.md is stale: run `fieldbench leaderboard --results shipped` beside it"
    assert Path("leaderboard.md").read_bytes() == (ROOT / "leaderboard.md").read_bytes(), stale


def test_every_committed_record_opens_and_is_current():
    records = [read_record(path) for path in record_files([ROOT / "results"])]
    assert current_records([ROOT / "results"]) == records
    paper = {(r.row.task, r.row.method) for r in records if r.row.scale == "paper"}
    tasks = (f"schwefel-{name}" for name in ("gaussian", "rotation", "warp", "wave"))
    assert paper >= {("schwefel-warp", "siren"), *product(tasks, ("hash", "fhash", "kplanes"))}
