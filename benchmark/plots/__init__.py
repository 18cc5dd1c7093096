"""`plot`: figures of finished jobs."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ..errors import UsageError, unknown
from ..records import REFERENCE, Record
from ..reports.standings import grouped
from ..selection import Selection
from ..storage import digest, replacing
from ..view import FIGURES, View
from .lines import curves, frames, rate_distortion

__all__ = ["plot"]

log = logging.getLogger("fieldbench")

_SUFFIXES = ".png", ".pdf", ".svg"


def plot(output: Path, selection: Selection, figures: Sequence[str], view: View) -> list[Path]:
    """Draws into the folder `output`, or to that file and, if there are several, beside it."""
    for name in figures:
        if name not in FIGURES:
            raise unknown("figure", name, FIGURES)
    is_file = output.suffix.lower() in _SUFFIXES
    if output.suffix and not is_file and not output.is_dir():
        raise UsageError(f"--output takes a folder, or a file that ends in {', '.join(_SUFFIXES)}")
    if not (drawn := dict(_figures(selection, figures, view))):
        raise UsageError(f"these jobs are only references; draw them with --case {REFERENCE}")
    paths = []
    for name, figure in drawn.items():
        path = output if is_file else output / f"{name}.png"
        if is_file and len(drawn) > 1:
            path = output.with_stem(f"{output.stem}-{name}")
        paths.append(path)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)
    return paths


def _figures(
    selection: Selection, figures: Sequence[str], view: View
) -> Iterator[tuple[str, Figure]]:
    """Other data, protocols and hardware never share a figure."""

    def terms(record: Record) -> tuple[object, ...]:
        protocol = digest({k: v for k, v in record.overrides.items() if k != "ratio"})
        data = record.row.task, record.row.scale, record.dataset
        return *data, protocol, record.hardware, record.threads

    asked = [r for r in selection.records() if selection.case or r.division != REFERENCE]
    sets = grouped(asked, terms)
    labels = [f"{records[0].row.task}-{records[0].row.scale}" for records in sets]
    for label, records in zip(labels, sets, strict=True):
        label += f"-{digest(terms(records[0]))[:6]}" * (labels.count(label) > 1)
        if not (good := [record for record in records if record.row.status == "ok"]):
            continue
        ratios = {record.row.target_ratio for record in records}
        if "rate" in figures or (not figures and len(ratios - {None}) > 1):
            yield _safe(f"rate-{label}"), rate_distortion(records)
        order = dict.fromkeys([*good[0].cases, *(record.row.case for record in good)])
        first = min((record.row.case for record in good), key=list(order).index)
        shown = [r for r in good if selection.case or r.row.case == first]
        for jobs in grouped(shown, lambda record: (record.row.case, record.row.target_ratio or 0)):
            row = jobs[0].row
            name = f"{label}-{row.case}" + (f"-{row.target_ratio:g}x" if row.target_ratio else "")
            for kind, figure in _of_case(name, jobs, selection, figures, view):
                yield _safe(kind), figure


def _of_case(
    name: str, jobs: Sequence[Record], selection: Selection, figures: Sequence[str], view: View
) -> Iterator[tuple[str, Figure]]:
    upsampled = "psnr_frames" in jobs[0].scores
    if "frames" in figures and not upsampled:
        raise UsageError(f"frames shows super-resolution, and {name} is a fitting case")
    wanted = figures or ("frames" if upsampled else "curves", "slices")
    if "curves" in wanted:
        yield f"curves-{name}", curves(jobs)
    if "frames" in wanted:
        yield f"frames-{name}", frames(jobs)
    if "slices" not in wanted:
        return
    from .slices import slices  # needs torch, which the others do without

    usual = not figures and view == View()
    swirls = usual and upsampled and jobs[0].row.vorticity_rmse is not None
    for each in (view, *[View("vorticity")] * swirls):
        try:
            shows, figure = slices(jobs, selection, each)
            yield f"slices-{name}-{shows}", figure
        except UsageError as error:
            if not usual:
                raise
            log.warning("no slices of %s: %s", name, error)


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)
