"""Write a finished job's reconstruction, at any resolution, as NetCDF or VTI."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .flags import add_selection, indices, selection


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("output", type=Path, help="a .nc or .vti file; several VTI frames make a folder")
    add("--size", **indices("AXIS=NODES,..."), help="even nodes on these axes, as in x=256,time=20")
    add("--refine", type=int, default=1, metavar="N", help="cut each cell of space in N")
    add("--factor", default="", metavar="sNtM", help="upsample the frames that it was given")
    add("--truth", action="store_true", help="write the case's truth instead")
    add("--force", action="store_true", help="replace the output if it exists")
    add_selection(parser)


def main(arguments: Namespace) -> int:
    from ..writers import export

    grid = dict(arguments.size), arguments.refine, arguments.factor
    output, job = arguments.output.expanduser(), selection(arguments)
    print(export(output, job, *grid, truth=arguments.truth, force=arguments.force))
    return 0
