"""Rows as text, in each `--format`. Whatever a cell holds stays text."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence

from .cells import Figure, spelled

FORMATS = ("table", "markdown", "latex", "csv", "json")
MACHINE_FORMATS = ("csv", "json")  # these get every column, at full precision

type Cells = Mapping[str, object]

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"$\sim$",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}


def render(rows: Sequence[Cells], style: str, heading: Callable[[str], str] = str) -> str:
    """All rows have the same keys. The text ends with a newline."""
    if style == "json":
        return json.dumps(list(rows), indent=1, allow_nan=False) + "\n"
    if not rows:
        return ""
    if style == "csv":
        text = io.StringIO()
        lines = ([_defused(cell) for cell in row.values()] for row in rows)
        csv.writer(text, lineterminator="\n").writerows([rows[0].keys(), *lines])
        return text.getvalue()

    from tabulate import tabulate

    keys = list(rows[0])
    cells = [[_marked(key, row[key], style) for key in keys] for row in rows]
    words = [all(isinstance(row[key], str | None) for row in rows) for key in keys]
    headers = [escape(heading(key), style) for key in keys]
    if style == "table":
        headers = [re.sub(r"_| (?=\w{3}|\()", "\n", header) for header in headers]
    table: str = tabulate(
        cells,
        headers,
        {"table": "simple", "markdown": "pipe", "latex": "latex_raw"}[style],
        colalign=["left" if is_text else "right" for is_text in words],
        disable_numparse=True,
    )
    if style == "latex":  # tabulate's own booktabs format would escape the cells again
        for rule in "top", "mid", "bottom":
            table = table.replace("\\hline", f"\\{rule}rule", 1)
    return table + "\n"


def _marked(key: str, cell: object, style: str) -> str:
    text = escape(spelled(key, cell), style)
    if isinstance(cell, Figure) and cell.strong:
        return {"markdown": f"**{text}**", "latex": f"\\textbf{{{text}}}"}.get(style, text)
    return text


def escape(text: str, style: str) -> str:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    if style == "markdown":
        text = re.sub(r"[\\|*`\[\]~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.translate(str.maketrans(_LATEX)) if style == "latex" else text


def without_empty(rows: Sequence[Cells]) -> list[Cells]:
    """Drops the columns that hold nothing."""
    filled = {key for row in rows for key, cell in row.items() if cell not in (None, "")}
    return [{key: cell for key, cell in row.items() if key in filled} for row in rows]


def _defused(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
