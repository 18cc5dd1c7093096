"""What a paper reports, in terms of tasks and methods, for the board to set its own runs beside.

A package registers a `Study` in the entry-point group `fieldbench.studies`. The module that holds
it should import nothing heavy, since every board loads it.
"""

import logging
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Literal, NamedTuple

log = logging.getLogger("fieldbench")


class Cell(NamedTuple):
    """Where a figure comes from."""

    task: str
    method: str
    init: str = "random"
    case: str | None = None  # by default, what the board ranks


class Table(NamedTuple):
    title: str
    keys: Sequence[str]  # of the row or the scores; or of a field, as in "rmse u"
    rows: Mapping[Cell, Sequence[float | None]]  # the paper's figures
    note: str = ""


class Claim(NamedTuple):
    """The first of each pair is ahead of the second by this figure, in so many of the pairs."""

    text: str
    key: str
    pairs: Sequence[tuple[Cell, Cell]]
    share: Literal["every", "most", "any"] = "every"
    by: float | None = None  # at least: in dB, or for a cost or an error, as a factor


class Suite(NamedTuple):
    """Tasks of one kind. An entry's standing is its mean gain in dB over the baseline."""

    name: str
    tasks: Sequence[str]
    baseline: str
    note: str = ""


class Study(NamedTuple):
    title: str
    about: str
    suites: Sequence[Suite]
    claims: Sequence[Claim]
    tables: Sequence[Table]


def studies() -> list[Study]:
    """Those installed, by their registered names. One that does not load is left out."""
    found = []
    for point in sorted(entry_points(group="fieldbench.studies"), key=lambda p: (p.name, p.value)):
        try:
            found.append(Study(*point.load()))
        except Exception as error:
            log.warning("leaving out the study %s: %s", point.name, error)
    return found
