"""List the tasks and methods that are installed."""

from argparse import ArgumentParser, Namespace

from ..errors import UsageError
from ..reports.tables import render
from .flags import add_format


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="import each, and show what fails")
    add_format(parser)


def main(arguments: Namespace) -> int:
    from ..registry import KINDS, entries, resolve

    rows = []
    for entry in (entry for kind in KINDS for entry in entries(kind)):
        rows.append({"kind": entry.kind, "name": entry.name, "description": entry.summary})
        if arguments.check:
            try:
                resolve(entry.kind, entry.name)
                rows[-1]["check"] = "ok"
            except UsageError as error:
                rows[-1]["check"] = str(error)
    print(render(rows, arguments.format), end="")
    return int(any(row.get("check", "ok") != "ok" for row in rows))
