"""The table of a run: one row for each job."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from ..records import Record
from .tables import MACHINE_FORMATS, Cells, render, without_empty

_LABELS = ("task", "data", "case", "method", "variant", "init")
_IF_THEY_VARY = ("seed", "target_ratio", "steps")
_FIGURES = (
    *("psnr", "psnr_early", "ssim", "gradient_rmse", "vorticity_rmse", "exact_gradient_rmse"),
    *("steps_to_psnr", "steps_to_ssim", "ratio", "pretrain_seconds", "fit_seconds"),
)
_UPSAMPLING = (
    *("psnr", "psnr_fluid", "psnr_between", "psnr_seen", "ssim", "vorticity_rmse", "ratio"),
    *("prior_bytes", "pretrain_seconds", "fit_seconds", "inference_seconds"),
)


def job_table(records: Sequence[Record], style: str) -> str:
    rows: Sequence[Cells] = [vars(record.row) for record in records]
    if style not in MACHINE_FORMATS:
        keys = [*_LABELS, *(k for k in _IF_THEY_VARY if len({r[k] for r in rows} - {None}) > 1)]
        keys += ["status"] * any(row["status"] != "ok" for row in rows)
        keys += [key for r in records for key in (_UPSAMPLING if r.rank_case else _FIGURES)]
        rows = without_empty([{key: row[key] for key in dict.fromkeys(keys)} for row in rows])
    return render(rows, style)


def remarks(records: Sequence[Record]) -> Iterator[str]:
    """What the table leaves unsaid: means over cases, notes, and why a job did not end well."""
    groups, said = defaultdict(list), defaultdict(list)
    for record in records:
        row = record.row
        entry = " ".join(filter(None, (row.task, row.method, row.variant, row.init)))
        ratio = record.overrides.get("ratio")
        if not record.rank_case:  # else the cases are different problems, with no mean
            groups[entry + (f" at {ratio:g}x" if ratio else "")].append(row)
        if row.message:
            said[f"{entry}: {row.status}: {row.message}"].append(row.case)
        for note in record.notes:
            said[f"{row.task}: {note}"].append(row.case)
    for entry, rows in groups.items():
        scores = [row.psnr for row in rows if row.psnr is not None and row.status == "ok"]
        if len(scores) == len(rows) > 1:
            yield f"{entry}: mean PSNR {fmean(scores):.2f} dB over {len(rows)} jobs"
    for text, cases in said.items():
        yield f"{text} ({', '.join(dict.fromkeys(cases))})"
