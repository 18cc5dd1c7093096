"""A part of a report, and its text for a terminal or in Markdown."""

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


def slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:80] or "untitled"
