"""Score a prediction against the truth: two files, made by any program."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import Diverged
from ..reports.tables import MACHINE_FORMATS, render, without_empty
from .flags import add_format, add_reading, reading

_KEYS = (
    *("psnr", "ssim", "rmse", "max_error", "gradient_rmse", "vorticity_rmse"),
    *("psnr_mean", "psnr_peak"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, help="a file, or a folder of frames or fields")
    parser.add_argument("prediction", type=Path, help="the same fields on the same grid")
    add_reading(parser)
    add_format(parser)


def main(arguments: Namespace) -> int:
    from ..metrics import score
    from ..readers import read_pair

    truth, prediction = read_pair(arguments.truth, arguments.prediction, reading(arguments))
    row: dict[str, object]
    try:
        scores = score(truth, prediction.__getitem__)
        row, notes = {"status": "ok"} | {key: getattr(scores, key) for key in _KEYS}, scores.notes
    except Diverged as error:
        row, notes = {"status": "diverged"} | dict.fromkeys(_KEYS), [str(error)]
    rows = [row] if arguments.format in MACHINE_FORMATS else without_empty([row])
    print(render(rows, arguments.format), end="", flush=True)
    for note in notes:
        print(note, file=sys.stderr)
    return int(row["status"] != "ok")
