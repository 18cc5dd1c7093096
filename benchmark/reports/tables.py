"""Rows as text, in each `--format`. Whatever a cell holds stays text."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

FORMATS = ("table", "markdown", "latex", "csv", "json")
MACHINE_FORMATS = ("csv", "json")  # these get every column, at full precision

type Cells = Mapping[str, object]

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def render(rows: Sequence[Cells], style: str) -> str:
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
    cells = [[escape(_shown(key, row[key]), style) for key in keys] for row in rows]
    words = [all(isinstance(row[key], str | None) for row in rows) for key in keys]
    headers = [key.replace("_", "\n") if style == "table" else escape(key, style) for key in keys]
    table: str = tabulate(
        cells,
        headers,
        {"table": "simple", "markdown": "pipe", "latex": "latex_raw"}[style],
        colalign=["left" if is_text else "right" for is_text in words],
        disable_numparse=True,
    )
    return table + "\n"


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


def _shown(key: str, cell: object) -> str:
    if not isinstance(cell, float):
        return "-" if cell is None else str(cell)
    if key.startswith("psnr") or "seconds" in key:
        return f"{cell:.2f}"
    if key.startswith("steps"):
        return f"{cell:.0f}"
    if key in ("min", "max"):
        return f"{cell:.8g}"
    return f"{cell:.4f}" if key == "ssim" else f"{cell:#.3g}".rstrip(".")


def _defused(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
