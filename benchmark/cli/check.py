"""Try a method against the interface, and say what to mend."""

from argparse import ArgumentParser, Namespace
from textwrap import fill

from ..reports.tables import render
from .flags import add_format


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", metavar="METHOD", help="a name, module:Class or file.py:Class")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA if present)")
    add_format(parser)


def main(arguments: Namespace) -> int:
    from ..checking import findings

    rows = []
    for name, (result, advice) in findings(arguments.method, arguments.device):
        rows.append({"check": name, "result": result, "advice": advice})
        if arguments.format == "table":  # each as it becomes known
            line = f"{name:14} {result:8} {advice}"
            print(fill(line, 100, subsequent_indent=" " * 24), flush=True)
    if arguments.format != "table":
        print(render(rows, arguments.format), end="")
    return int(any(row["result"] == "mend" for row in rows))
