"""What a board's page shows besides its tables: details, pictures, and the charts' data."""

import base64
import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.image import imsave
from numpy.typing import NDArray

from ...records import Record
from ...thumbnails import Thumbnail
from ..boards import Board
from ..commands import command
from ..ranking import listed
from ..standings import Standing

_DECIBELS = 10, 90  # the ends of the pictures' one scale
_COLOURS = colormaps["inferno_r"].with_extremes(bad="#8c949e")


class Entry(NamedTuple):
    name: str
    division: str
    facts: dict[str, str]
    command: str
    picture: str | None  # a data URL
    place: str


def entry(standing: Standing) -> Entry:
    record = standing.first
    facts = {
        "description": record.description,
        "class": f"{record.method.origin}, version {record.method.version}",
        "settings": _listed(record.settings),
        "recipe": _listed(record.recipe) if record.row.steps else "",
        "pretrained on": "; ".join(map(str, record.related)),
        "machine": "; ".join(sorted({r.machine for r in standing.records})),
        "versions": _listed(record.versions),
        "notes": "; ".join(sorted({str(note) for r in standing.records for note in r.notes})),
        "messages": "; ".join(sorted({r.row.message for r in standing.records if r.row.message})),
    }
    facts = {name: text for name, text in facts.items() if text}
    return Entry(standing.name, record.division, facts, command(standing), *_picture(record))


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items() if value is not None)


def _picture(record: Record) -> tuple[str | None, str]:
    with suppress(TypeError, ValueError, zlib.error):  # there is none, or it is damaged
        thumbnail = Thumbnail(**record.picture)
        across, up = thumbnail.axes
        place = ", ".join(filter(None, (record.row.case, thumbnail.place, f"{across} by {up}")))
        return _png(thumbnail.psnr), place
    return None, ""


def colour_scale() -> tuple[str, int, int]:
    return _png(np.linspace(*_DECIBELS, 81)[None]), *_DECIBELS


def _png(decibels: NDArray[np.floating]) -> str:
    file = io.BytesIO()
    imsave(file, decibels, *_DECIBELS, _COLOURS, "png", "lower", metadata={"Software": None})  # type: ignore[dict-item]
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def charts(board: Board, family: Sequence[Board]) -> dict[str, Any]:
    """A series for each row of the table. `family` holds the same task at each ratio."""
    return {
        "machines": board.machines,
        "threshold": board.first.thresholds.get("psnr"),
        "series": [_series(standing, family) for standing in listed(board)],
    }


def _series(standing: Standing, family: Sequence[Board]) -> dict[str, Any]:
    def same(other: Standing) -> bool:
        return (other.name, other.machine) == (standing.name, standing.machine)

    record, psnr = standing.first, standing.estimate("psnr")
    sizes = [(s.mean("bytes"), s.mean("psnr")) for b in family for s in b.entries if same(s)]
    # An upsampler's work is its training and its inference. A fit's prior is shared by many.
    keys = ["fit_seconds", *["pretrain_seconds", "inference_seconds"] * bool(record.rank_case)]
    return {
        "name": standing.name,
        "method": record.row.method,
        "pretrained": bool(record.related),
        "machine": standing.machine,
        "case": f"{record.row.case}, seed {record.row.seed}",
        "psnr": psnr and psnr.mean,
        "margin": psnr and psnr.margin,
        "seconds": sum(standing.mean(key) or 0 for key in keys),
        "sizes": sorted(size for size in sizes if None not in size),
        "curve": record.curve,
        "frames": record.scores.get("psnr_frames"),
    }
