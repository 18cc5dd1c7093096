"""Rank the records, and write leaderboard.md and a site, or print the tables."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import unknown
from ..reports.tables import MACHINE_FORMATS
from .flags import add_format, comma_list

if TYPE_CHECKING:
    from ..records import Record

_PAGE, _OWN = Path("leaderboard.md"), Path("runs")
_SHIPPED = "shipped"  # stands for the reference records


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--results", nargs="+", metavar="DIR", help=f"(default: {_SHIPPED} {_OWN})")
    add("--task", **comma_list(), help="only these tasks")
    add("--method", **comma_list(), help="only these methods")
    add("--html", type=Path, metavar="DIR", help="also write a static site")
    add_format(parser, default=None)


def main(arguments: Namespace) -> int:
    from ..records import record_files
    from ..reports.boards import boards
    from ..reports.current import current_records, shipped
    from ..reports.jobs import job_table
    from ..reports.leaderboard import Leaderboard
    from ..reports.verdicts import comparisons
    from ..storage import replacing

    given = arguments.results or [_SHIPPED, *filter(Path.is_dir, [_OWN])]
    folders = [shipped() if path == _SHIPPED else Path(path).expanduser() for path in given]
    records = _narrowed(every := current_records(folders), arguments)
    board, narrow, written = Leaderboard(records), arguments.task or arguments.method, []
    if arguments.html:
        from ..reports.site import write_site

        written.append(write_site(board, arguments.html.expanduser()))
    # A narrowed board is printed, so that it never takes the place of the whole one.
    if (style := arguments.format or ("table" if narrow else None)) in MACHINE_FORMATS:
        print(job_table(records, style), end="")
    elif style:
        print(board.tables(style) if narrow else board.page(style), end="")
    else:
        with replacing(_PAGE) as scratch:
            scratch.write_text(board.page("markdown"), "utf-8", newline="\n")
        written.append(_PAGE)
    if _SHIPPED in given:
        own = record_files(folder for folder in folders if folder != shipped())
        times = {path.stem.rpartition("-")[2]: path.stat().st_mtime for path in own}
        shown = {record.identity: times.get(record.identity, 0) for record in records}
        for line in comparisons(boards(every) if narrow else board.boards, shown):
            print(line, file=sys.stderr)
    where = f" -> {', '.join(map(str, written))}" if written else ""
    print(f"{len(records)} records{where}", file=sys.stderr)
    return 0


def _narrowed(records: list["Record"], arguments: Namespace) -> list["Record"]:
    from ..registry import KINDS, entries

    for kind in KINDS:
        known = sorted({e.name for e in entries(kind)} | {getattr(r.row, kind) for r in records})
        if (wanted := getattr(arguments, kind)) and "all" not in wanted:
            if strangers := [name for name in wanted if name not in known]:
                raise unknown(kind, strangers[0], known)
            records = [record for record in records if getattr(record.row, kind) in wanted]
    return records
