import csv
import io
import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from markdown_it import MarkdownIt

from benchmark.cli import main
from benchmark.records import Code, read_record, record_files
from benchmark.reports.leaderboard import board_tables, leaderboard_page
from benchmark.reports.standings import boards, current_records
from benchmark.reports.tables import render
from tests.methods import Mean
from tests.support import Waves, records_of

ROOT = Path(__file__).parents[3]
AWKWARD = ["a|b", "<script>x</script>", "=1+1", "*a* _b_ `c` [d](e) \\ &amp; $f$", "007", "a_b"]


@pytest.fixture(scope="module")
def entry(tmp_path_factory):
    """Makes a method's records from real ones: one for each PSNR given, of the task's three."""
    real = records_of(Waves(), Mean(), tmp_path_factory.mktemp("runs"))

    def make(method, scores, row=(), **changes):
        return [
            replace(
                deepcopy(record),
                identity=uuid4().hex,
                row=replace(record.row, **{"method": method, "psnr": psnr} | dict(row)),
                **changes,
            )
            for record, psnr in zip(real, scores, strict=False)
        ]

    return make


def order(board):
    return [(s.records[0].row.method, s.unranked) for s in board.standings]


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
        {"sha256": "an edited file"},
        {"overrides": {"steps": 5}},
        {"hardware": "another processor"},
    ],
)
def test_unlike_runs_never_share_a_ranking(entry, other):
    assert len(boards(entry("a", [1] * 3) + entry("b", [2] * 3, **other))) == 2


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
    assert leaderboard_page(records) == leaderboard_page(records[::-1])
    assert "&lt;b&gt;" in board_tables(records, "markdown")


def test_the_committed_board_is_that_of_the_committed_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["leaderboard"]) == 0
    assert Path("leaderboard.md").read_bytes() == (ROOT / "leaderboard.md").read_bytes()


def test_every_committed_record_opens_and_is_current():
    records = [read_record(path) for path in record_files([ROOT / "results"])]
    assert current_records([ROOT / "results"]) == records
    paper = {(r.row.task, r.row.method) for r in records if r.row.scale == "paper"}
    assert paper >= {("schwefel-warp", name) for name in ("siren", "hash", "fhash", "kplanes")}
