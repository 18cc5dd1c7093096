"""Draw finished jobs: rate against distortion, training curves, and slices beside the truth."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..view import QUANTITIES, View
from .flags import add_selection, indices, selection


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "figures", nargs="*", metavar="FIGURE", help="rate, curves, frames or slices (default: all)"
    )
    add("--output", type=Path, default="plots", help="a folder, or a .png, .pdf or .svg file")
    add_selection(parser)
    add = parser.add_argument_group("slices").add_argument
    add("--quantity", choices=QUANTITIES, default="value", help="(default: value)")
    add("--field", help="(default: density, or else the first scalar)")
    add("--slice", **indices("AXIS=INDEX,..."), help="where to cut, as in time=9,y=24")
    add("--streamlines", action="store_true", help="of the velocity within the slice")


def main(arguments: Namespace) -> int:
    from ..plots import plot

    view = View(arguments.quantity, arguments.field, dict(arguments.slice), arguments.streamlines)
    for path in plot(arguments.output.expanduser(), selection(arguments), arguments.figures, view):
        print(path)
    return 0
