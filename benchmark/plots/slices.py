"""Truth, any coarse input, reconstruction and error side by side, with a row for each job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..errors import UsageError
from ..grid import Factors
from ..records import Record
from ..restoring import Restored
from ..selection import Selection
from ..signals import Signal
from ..view import View
from . import labels
from .planes import Plane
from .streamlines import draw_streamlines

MOST_ROWS = 24

type Image = NDArray[np.float64]


def slices(records: Sequence[Record], selection: Selection, view: View) -> tuple[str, Figure]:
    """What is shown, and the figure. The records are of one case. All rows share their scales."""
    if len(records) > MOST_ROWS:
        raise UsageError(f"{len(records)} jobs are too many rows; narrow with --method or --seed")
    if len({record.sha256 for record in records}) > 1:
        raise UsageError(f"{records[0].source} changed between these jobs; run them again")
    records = sorted(
        records, key=lambda r: (labels.method(r), bool(r.related), r.row.init, r.row.seed)
    )
    first = Restored(records[0], selection)
    plane = _plane(first.truth(), view, first.factors)
    truth = plane.components(plane.truth.values[plane.frame])
    frame = slice(plane.frame, plane.frame + 1)
    frames = [Restored(record, selection).reconstruction.at(frame)[0] for record in records]
    guesses = list(map(plane.components, frames))
    shown, errors = _scalar(truth), [_scalar(guess - truth) for guess in guesses]
    if not np.isfinite(shown).any():
        raise UsageError("this slice has no valid point; pick another with --slice")

    name = f"log10 {plane.subject}" if plane.subject in plane.truth.logged else plane.subject
    name = {"value": name, "gradient": f"gradient of {name}", "vorticity": "vorticity"}[
        view.quantity
    ]
    name += ", magnitude" * (len(truth) > 1)
    given = {"truth": plane}
    if first.factors:
        coarse = plane.coarse(first.factors)
        given[f"coarse input, frame {coarse.frame * first.factors.time}"] = coarse
    columns, height = len(given) + 2, 2.9 * _aspect(plane) if shown.ndim > 1 else 2.2
    figure = Figure((3.5 * columns, (height + 0.35) * len(records) + 1.5), layout="constrained")
    panels = figure.subplots(
        len(records), columns, squeeze=False, sharex=True, sharey=shown.ndim > 1
    )
    scale, misses = _scales(shown, np.array(errors), len(truth) == 1, view.quantity)
    streamlines = view.streamlines or (first.factors and view.quantity == "value")
    for row, record, values, error in zip(panels, records, frames, errors, strict=True):
        seed = f", seed {record.row.seed}" * (len({r.row.seed for r in records}) > 1)
        contents = [(title, one, one.truth.values[one.frame]) for title, one in given.items()]
        contents.append((labels.entry(record) + seed, plane, values))
        for panel, (title, one, content) in zip(row, contents, strict=False):
            image = _draw(panel, one, _scalar(one.components(content)), scale, title)
            if streamlines:
                draw_streamlines(panel, one, content)
        rmse = f"error, RMS {np.sqrt(np.nanmean(error**2)):.3g} here"
        missed = _draw(row[-1], plane, error, misses, rmse)
    if shown.ndim > 1:
        bar: dict[str, Any] = {"location": "bottom", "fraction": 0.2 / len(records)}
        bar["pad"] = 0.02 / len(records)
        figure.colorbar(image, ax=panels[:, :-1], aspect=40, label=labels.literal(name), **bar)
        figure.colorbar(missed, ax=panels[:, -1], extend="max", label="error", **bar)
    figure.suptitle(labels.title(records[0], labels.case(records[0])) + f"\n{_place(plane, name)}")
    return f"{plane.subject}-{view.quantity}".removesuffix("-value"), figure


def _plane(truth: Signal, view: View, factors: Factors | None) -> Plane:
    """In super-resolution, the default frame is one that was dropped."""
    plane = Plane(truth, view)
    if not factors or view.at.keys() & {"time", truth.grid.time.name}:
        return plane
    frame = max(plane.frame - factors.time // 2, 0)
    return Plane(truth, replace(view, at={**view.at, "time": frame}))


def _scalar(components: Image) -> Image:
    """One component as it is, and several by their magnitude."""
    return np.asarray(components[0] if len(components) == 1 else np.linalg.norm(components, axis=0))


def _scales(truth: Image, errors: Image, signed: bool, quantity: str) -> list[dict[str, Any]]:
    """For values, and for errors, whose largest thousandth would leave the others blank."""
    low, high = np.nanmin(truth), np.nanmax(truth)
    reach, worst = max(-low, high) or 1.0, np.nanquantile(abs(errors), 0.999) or 1.0
    centred = signed and quantity != "value"
    values = ("RdBu_r", -reach, reach) if centred else ("viridis", low, high)
    misses = ("RdBu_r", -worst, worst) if signed else ("magma", 0, worst)
    return [{"cmap": colours, "norm": Normalize(a, b)} for colours, a, b in (values, misses)]


def _draw(panel: Any, plane: Plane, image: Image, scale: dict[str, Any], title: str) -> Any:
    panel.set_title(title, fontsize=10)
    axes = [plane.truth.grid.space[i] for i in plane.axes]
    panel.set_xlabel(labels.literal(axes[0].name))
    if len(axes) == 1:
        return panel.plot(axes[0].coords, image)
    panel.set(ylabel=labels.literal(axes[1].name), box_aspect=_aspect(plane), facecolor="0.75")
    panel.label_outer()
    return panel.pcolormesh(axes[0].coords, axes[1].coords, image, rasterized=True, **scale)


def _aspect(plane: Plane) -> float:
    """True proportions, unless the extents are so unlike that their units must differ."""
    across, up = (plane.truth.grid.space[i] for i in plane.axes)
    physical = abs(up.extent / across.extent)
    return float(np.clip(physical if 1 / 9 < physical < 4 else len(up) / len(across), 0.25, 2))


def _place(plane: Plane, name: str) -> str:
    grid = plane.truth.grid
    cuts = [(grid.time, plane.frame)] * (len(grid.time) > 1)
    cuts += [(grid.space[axis], index) for axis, index in plane.cuts.items()]
    places = ", ".join(f"{axis.name} = {axis.coords[i]:.4g} (index {i})" for axis, i in cuts)
    return labels.literal(f"{name} at {places}" if places else name)
