"""The leaderboard as text. The same records give the same bytes."""

from collections.abc import Iterable
from itertools import count

from ..records import Record
from .standings import Board, Reference, boards
from .tables import Cells, escape, render, without_empty

_FIGURES = (
    *("psnr", "psnr_fluid", "psnr_between", "psnr_seen", "ssim"),
    *("gradient_rmse", "vorticity_rmse", "exact_gradient_rmse", "ratio"),
    *("steps_to_psnr", "steps_to_ssim", "seconds_to_psnr", "pretrain_seconds", "fit_seconds"),
)
_UPSAMPLING = "inference_seconds", "prior_bytes"
_REFERENCE = "psnr", "ssim", "vorticity_rmse", "ratio", "message"
_BESIDE = (
    "For reference, not ranked: compressors that were given the test frames whole, and aimed at "
    "a trained method's bytes or its PSNR. One that is exact in fewer bytes stops there."
)
_DATA = {"builtin": "built-in data", "dev": "built-in tuning data", "published": "published data"}
_PREFACE = """\
# Leaderboard

Written by `fieldbench leaderboard` from the records. Figures are means over cases and seeds.
Built-in data stands in for a published set and is not that set. Steps compare only within the
closed division: neural fields on the stock loop, with the task's steps and batch.
"""


def leaderboard_page(records: Iterable[Record]) -> str:
    return f"{_PREFACE}\n{board_tables(records, 'markdown')}"


def board_tables(records: Iterable[Record], style: str) -> str:
    mark = {"table": "", "markdown": "## ", "latex": "% "}[style]
    sections = []
    for board in boards(records):
        title, terms = (escape(text, style) for text in _heading(board.first))
        heading = f"{mark}{title}\n" + (
            f"\n{terms}\n\n" if style == "markdown" else f"{mark}{terms}\n"
        )
        sections.append(heading + render(_rows(board), style))
        if board.references:
            rows = list(map(_reference_row, board.references))
            note = f"{_BESIDE}\n\n" if style == "markdown" else f"{mark}{_BESIDE}\n"
            sections.append(note + render(without_empty(rows), style))
    return "\n".join(sections)


def _heading(record: Record) -> tuple[str, str]:
    row = record.row
    changes = "".join(f", {name} {value}" for name, value in sorted(record.overrides.items()))
    data = _DATA.get(row.data, f"{row.data} ({record.dataset[:6]})")
    limits = [f"{k.upper()} {v:g}" for k, v in record.thresholds.items() if v is not None]
    terms = f"Ranked by {record.rank_by}. Thresholds: {', '.join(limits) or 'none'}."
    if record.rank_case:
        terms = f"Ranked by {record.rank_by} at {record.rank_case}; other cases show their PSNR."
        terms += f" Scored on {record.source}."
    hardware = f"Seconds on {record.hardware}, {record.threads} thread{'s' * (record.threads > 1)}."
    return f"{row.task}: {row.scale}, {data}{changes}", f"{terms} {hardware}"


def _rows(board: Board) -> list[Cells]:
    ranks, rows = count(1), []
    names = [
        name
        for name, _ in {(s.records[0].row.method, s.records[0].method) for s in board.standings}
    ]
    run = {record.row.case for standing in board.standings for record in standing.records}
    others = sorted(run - {board.first.rank_case}) if board.first.rank_case else []
    for standing in board.standings:
        record = (standing.ranked or standing.records)[0]
        row = record.row
        labels = {
            "rank": None if standing.unranked else next(ranks),
            "method": record.method.origin if names.count(row.method) > 1 else row.method,
            "variant": row.variant,
            "init": row.init,
            "division": record.division,
        }
        keys = _FIGURES + _UPSAMPLING * bool(record.rank_case)
        figures = {key: standing.mean(key) for key in keys}
        figures |= {f"psnr {case}": standing.at(case).mean("psnr") for case in others}
        rows.append(labels | figures | {"backend": row.backend, "note": standing.unranked or ""})
    return without_empty(rows)


def _reference_row(reference: Reference) -> Cells:
    row, job = reference.record.row, reference.matched.row
    beside = " ".join(filter(None, (job.method, job.variant, job.init)))
    labels = {"beside": beside, "case": job.case, "equal": reference.equal, "method": row.method}
    return labels | {key: getattr(row, key) for key in _REFERENCE}
