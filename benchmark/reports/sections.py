"""A part of a report, and its text in each format."""

import re
from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import NamedTuple

from . import figures
from .tables import Cells, escape, render


class Section(NamedTuple):
    title: str  # empty if it continues the last one
    text: str = ""
    rows: Sequence[Cells] = ()
    notes: Sequence[str] = ()  # under the table
    level: int = 2


def written(sections: Iterable[Section], style: str) -> str:
    if style == "latex":
        return _latex(sections)
    return "\n".join(part for section in sections for part in _parts(section, style) if part)


def _parts(section: Section, style: str) -> Iterable[str]:
    def paragraph(text: str, bullet: str = "") -> str:
        text = bullet + escape(text, style)
        return (text if style == "markdown" else fill(text, 110)) + "\n"

    if section.title:
        yield paragraph(section.title, "#" * section.level + " ")
    if section.text:
        yield paragraph(section.text)
    yield render(section.rows, style, figures.heading)
    yield "".join(paragraph(note, "- ") for note in section.notes)


def _latex(sections: Iterable[Section]) -> str:
    """A float for each table, shrunk to the page's width if it is wider."""
    floats, labels, title = ["% Needs \\usepackage{booktabs,graphicx}\n"], list[str](), ""
    for section in sections:
        title = section.title or title
        if not section.rows:
            continue
        caption = escape(" ".join([f"{title}.", section.text, *section.notes]).strip(), "latex")
        labels.append(label := slug(title))
        again = f"-{labels.count(label)}" * (labels.count(label) > 1)
        floats.append(
            "\\begin{table*}[t]\n\\centering\n"
            f"\\caption{{{caption}}}\n\\label{{tab:{label}{again}}}\n"
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
            f"{render(section.rows, 'latex', figures.heading).rstrip()}}}\n\\end{{table*}}\n"
        )
    return "\n".join(floats)


def slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:80] or "untitled"
