"""The leaderboard as a static site. Each page is one file, and asks for no other."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...errors import UsageError
from ...storage import digest, replacing
from .. import figures
from ..boards import Board
from ..cells import Figure, spelled
from ..leaderboard import KEY, Leaderboard, board_sections
from ..ranking import listed
from ..sections import slug
from . import content

_MARK = '<meta name="generator" content="fieldbench">'


def write_site(leaderboard: Leaderboard, folder: Path) -> Path:
    """Returns the path of its first page. No file but its own is replaced."""
    pages = _pages(leaderboard)
    for path in (folder / name for name in pages):
        if path.exists() and _MARK.encode() not in path.read_bytes():
            raise UsageError(f"{path} is not fieldbench's to replace; give --html another folder")
    for name, text in pages.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, "utf-8", newline="\n")
    return folder / "index.html"


def _pages(leaderboard: Leaderboard) -> dict[str, str]:
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"mark": _MARK, "heading": figures.heading, "spelled": spelled}
    templates.globals["scale"] = content.colour_scale()
    templates.tests["figure"] = lambda cell: isinstance(cell, Figure)
    index, papers, task = map(templates.get_template, ("index.html", "papers.html", "board.html"))
    files, families = _files(leaderboard.boards), defaultdict(list)
    for board in leaderboard.boards:
        families[_family(board)].append(board)
    pages = {
        "index.html": index.render(leaderboard=leaderboard, files=files),
        "papers.html": papers.render(sections=leaderboard.papers),
    }
    for board, name in files.items():
        pages[name] = task.render(
            key=KEY,
            sections=board_sections(board),
            entries=[content.entry(standing) for standing in listed(board)],
            charts=content.charts(board, families[_family(board)]),
        )
    return pages


def _files(boards: Sequence[Board]) -> dict[Board, str]:
    files: dict[Board, str] = {}
    for board in boards:
        if (name := f"{slug(board.title)}.html") in files.values():
            name = f"{slug(board.title)}-{digest(board.first.identity)[:6]}.html"
        files[board] = name
    return files


def _family(board: Board) -> str:
    """Equal for boards that differ only in their ratio."""
    record = board.first
    return digest(record.problem, {k: v for k, v in record.overrides.items() if k != "ratio"})
