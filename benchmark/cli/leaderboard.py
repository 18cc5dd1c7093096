"""Rank the records, and write leaderboard.md or print the tables."""

import sys
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

from ..errors import unknown
from ..reports.tables import MACHINE_FORMATS
from .flags import add_format, comma_list

_PAGE = Path("leaderboard.md")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--results", type=Path, nargs="+", metavar="DIR", help="(default: shipped and ./runs)")
    add("--task", **comma_list(), help="only these tasks")
    add("--method", **comma_list(), help="only these methods")
    add_format(parser, default=None)


def main(arguments: Namespace) -> int:
    from ..registry import KINDS, entries
    from ..reports.jobs import job_table
    from ..reports.leaderboard import board_tables, leaderboard_page
    from ..reports.standings import current_records
    from ..storage import replacing

    usual = Path(str(files("fieldbench_results"))), Path("runs")
    records = current_records(arguments.results or filter(Path.is_dir, usual))
    for kind in KINDS:
        known = sorted({e.name for e in entries(kind)} | {getattr(r.row, kind) for r in records})
        if (wanted := getattr(arguments, kind)) and "all" not in wanted:
            if strangers := [name for name in wanted if name not in known]:
                raise unknown(kind, strangers[0], known)
            records = [record for record in records if getattr(record.row, kind) in wanted]
    # A narrowed board is printed, so that it never takes the place of the whole one.
    style = arguments.format or ("table" if arguments.task or arguments.method else None)
    if style:
        table = job_table if style in MACHINE_FORMATS else board_tables
        print(table(records, style), end="")
    else:
        with replacing(_PAGE) as scratch:
            scratch.write_text(leaderboard_page(records), "utf-8", newline="\n")
    print(f"{len(records)} records" + ("" if style else f" -> {_PAGE}"), file=sys.stderr)
    return 0
