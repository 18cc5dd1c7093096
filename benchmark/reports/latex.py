"""Sections as LaTeX floats that fit a page."""

from collections.abc import Iterable, Iterator, Sequence

from . import figures
from .cells import spelled
from .sections import Section, slug
from .tables import Cells, escape, render

_WIDTH = 145  # characters across a page, at a size that can still be read
_LABELS = "task", "method", "variant", "init", "case"
_MARKS = "In a rank, = ties with the leader, ~ with that of the closed division, and ? is untested."


def floats(sections: Iterable[Section]) -> str:
    """One for each table. A wide one is cut into panels, one under another."""
    found, labels, title = ["% Needs \\usepackage{booktabs,graphicx}\n"], list[str](), ""
    for section in sections:
        title = section.title or title
        if not section.rows:
            continue
        notes = [note for note in section.notes if not note.startswith("Unsupported")]
        notes += [_MARKS] * ("rank" in section.rows[0])
        caption = escape(" ".join([f"{title}.", section.text, *notes]).strip(), "latex")
        labels.append(label := slug(title))
        again = f"-{labels.count(label)}" * (labels.count(label) > 1)
        panels = (
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
            f"{render(panel, 'latex', figures.heading).rstrip()}}}\\par\\medskip\n"
            for panel in _panels(section.rows)
        )
        found.append(
            f"\\begin{{table*}}[tp]\n\\caption{{{caption}}}\n\\label{{tab:{label}{again}}}\n"
            f"\\smallskip\\centering\\footnotesize\n{''.join(panels)}\\end{{table*}}\n"
        )
    return "\n".join(found)


def _panels(rows: Sequence[Cells]) -> Iterator[list[Cells]]:
    """Each repeats the columns that name a row."""
    widths = {
        key: 2 + max(len(figures.heading(key)), *(len(spelled(key, row[key])) for row in rows))
        for key in rows[0]
    }
    names = [key for key in widths if key in _LABELS]
    panels = [list(names)]
    for key in (key for key in widths if key not in names):
        if names and sum(map(widths.__getitem__, [*panels[-1], key])) > _WIDTH:
            panels += [list(names)] * (panels[-1] != names)
        panels[-1].append(key)
    for keys in panels:
        yield [{key: cell for key, cell in row.items() if key in keys} for row in rows]
