"""Figures from records alone: rate against distortion, and quality over steps or frames."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ..errors import UsageError
from ..records import Record
from ..reports.standings import grouped
from . import labels

_DISTORTIONS = {
    "psnr": "PSNR (dB)",
    "gradient_rmse": "RMSE of the gradient",
    "vorticity_rmse": "RMSE of the vorticity",
}
_DASHES, _MARKERS = ("-", "--", ":", "-."), "osD^vP"


def rate_distortion(records: Sequence[Record]) -> Figure:
    """A point is a mean over the cases that every point ran, and only if all ended well."""
    entries = [grouped(e, lambda r: r.row.target_ratio or 0) for e in grouped(records, _entry)]
    cases = set.intersection(*({r.row.case for r in point} for e in entries for point in e))
    if not cases:
        raise UsageError("these runs have no case in common; pick one with --case")
    keys = [key for key in _DISTORTIONS if any(getattr(r.row, key) is not None for r in records)]
    keys, styles = keys or ["psnr"], _styles(records)
    figure = Figure((2.2 + 4 * len(keys), 4.2), layout="constrained")
    for panel, key in zip(figure.subplots(1, len(keys), squeeze=False)[0], keys, strict=True):
        for points in entries:
            jobs = ([r for r in point if r.row.case in cases] for point in points)
            means = [(_mean(point, "ratio"), _mean(point, key)) for point in jobs]
            if drawn := [mean for mean in means if None not in mean]:
                panel.plot(*zip(*drawn, strict=True), **styles[_entry(points[0][0])])
        panel.set(xscale="log", yscale="linear" if key == "psnr" else "log")
        panel.set(xlabel="compression ratio", ylabel=_DISTORTIONS[key])
        ratios = sorted({r.row.target_ratio for r in records if r.row.target_ratio})
        panel.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
        panel.xaxis.set_minor_locator(NullLocator())
    over = f"mean of {len(cases)} cases" if len(cases) > 1 else min(cases)
    return _finished(figure, records, labels.title(records[0], over))


def curves(records: Sequence[Record]) -> Figure:
    """One case. A method with no loop is a level over the steps, and a point in time."""
    figure, styles = Figure((11, 4.2), layout="constrained"), _styles(records)
    steps, seconds = figure.subplots(1, 2, sharey=True)
    for record in (record for record in records if record.curve["psnr"]):
        curve, style = record.curve, styles[_entry(record)]
        if curve["steps"][-1]:
            steps.plot(curve["steps"], curve["psnr"], **style, markevery=[-1])
        else:
            steps.axhline(curve["psnr"][-1], color=style["color"], linewidth=0.8)
        seconds.plot(curve["seconds"], curve["psnr"], **style, markevery=[-1])
    if (threshold := records[0].thresholds["psnr"]) is not None:
        for panel in steps, seconds:
            panel.axhline(threshold, color="black", linewidth=0.8, linestyle=":")
        steps.annotate(
            " threshold", (0, threshold), xycoords=("axes fraction", "data"), va="bottom"
        )
    steps.set(xscale="log", xlabel="steps", ylabel=_DISTORTIONS["psnr"])
    seconds.set(xscale="log", xlabel="seconds, without pretraining")
    return _finished(figure, records, labels.title(records[0], labels.case(records[0])))


def frames(records: Sequence[Record]) -> Figure:
    """One case of super-resolution."""
    figure, styles = Figure((11, 4.2), layout="constrained"), _styles(records)
    panel = figure.subplots()
    for record in records:
        found = [math.nan if psnr is None else psnr for psnr in record.scores["psnr_frames"]]
        panel.plot(found, **styles[_entry(record)])
    panel.set(xlabel="test frame", ylabel=_DISTORTIONS["psnr"])
    return _finished(figure, records, labels.title(records[0], labels.case(records[0])))


def _entry(record: Record) -> tuple[str, ...]:
    row = record.row
    return row.method, row.variant, str(bool(record.related)), row.init, record.backend


def _mean(records: Sequence[Record], key: str) -> float | None:
    """Over seeds, then cases."""
    if any(r.row.status != "ok" or getattr(r.row, key) is None for r in records):
        return None
    cases = grouped(records, lambda record: record.row.case)
    return fmean(fmean(getattr(record.row, key) for record in seeds) for seeds in cases)


def _styles(records: Sequence[Record]) -> dict[tuple[str, ...], dict[str, Any]]:
    """A colour and a marker for each method, and a dash for each init."""
    entries = sorted(set(map(_entry, records)))
    methods = list(dict.fromkeys(entry[:2] for entry in entries))
    inits = sorted({entry[2:] for entry in entries})
    return {
        entry: {
            "color": f"C{(i := methods.index(entry[:2])) % 10}",
            "marker": _MARKERS[i % len(_MARKERS)],
            "markersize": 5,
            "linestyle": _DASHES[inits.index(entry[2:]) % len(_DASHES)],
        }
        for entry in entries
    }


def _finished(figure: Figure, records: Sequence[Record], title: str) -> Figure:
    styles = _styles(records)
    names = {_entry(r): labels.entry(r) for r in records if r.row.status == "ok"}
    lines = [Line2D([], [], **styles[entry]) for entry in sorted(names)]
    texts = [names[entry] for entry in sorted(names)]
    layout = {"frameon": False, "handlelength": 3.5, "ncols": 1 + len(lines) // 19}
    figure.legend(lines, texts, loc="outside right center", **layout)
    for panel in figure.axes:
        panel.grid(alpha=0.25)
    figure.suptitle(title)
    return figure
