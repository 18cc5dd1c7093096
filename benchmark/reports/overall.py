"""The standing over a whole kind of task: the mean gain in dB over a baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..studies import Suite
from .boards import Board
from .cells import Figure
from .estimates import Estimate
from .sections import Section
from .standings import Standing
from .tables import Cells


class Entry(NamedTuple):
    standings: list[Standing]  # on each task
    gain: Estimate


def overall_sections(suites: Sequence[Suite], boards: Sequence[Board]) -> Iterator[Section]:
    for suite in suites:
        alike = defaultdict[str, dict[str, Board]](dict)
        for board in boards:
            if board.is_standard and board.first.row.task in suite.tasks:
                alike[board.terms].setdefault(board.first.row.task, board)
        for terms, found in sorted(alike.items()):
            tasks = [found[task] for task in suite.tasks if task in found]
            if len(tasks) == len(suite.tasks) and (rows := _rows(tasks, suite.baseline)):
                about = (
                    f"The mean gain in dB over {suite.baseline}, for entries that have every task: "
                    f"{', '.join(suite.tasks)}."
                )
                notes = [suite.note] * bool(suite.note)
                yield Section(f"{suite.name}: {terms}", about, rows, notes, 3)


def _rows(boards: Sequence[Board], baseline: str) -> list[Cells]:
    base, entries = _on_each(boards, baseline, "random"), []
    for method, init in sorted({(s.first.row.method, s.first.row.init) for s in boards[0].entries}):
        if base and (standings := _on_each(boards, method, init)):
            entries.append(Entry(standings, _lead(standings, base)))
    entries.sort(key=lambda entry: -entry.gain.mean)
    tests = [_lead(entries[0].standings, entry.standings).differs for entry in entries]
    ties = [differs is False for differs in tests]
    rows = []
    for rank, ((standings, gain), tie) in enumerate(zip(entries, ties, strict=True), 1):
        record, strong = standings[0].first, tie or rank == 1
        marks = " =" * (strong and any(ties[1:])) + " ?" * (rank == 1 and None in tests[1:2])
        row: dict[str, object] = {
            "rank": Figure(f"{rank}{marks}", rank, strong),
            "method": record.row.method,
            "init": record.row.init,
            "division": record.division,
            "mean gain": Figure.lead("psnr", gain),
        }
        for own, other in zip(standings, base, strict=True):
            row[f"on {own.first.row.task}"] = Figure.lead("psnr", own.lead(other, "psnr"))
        rows.append(row)
    return [*rows]


def _on_each(boards: Sequence[Board], method: str, init: str) -> list[Standing]:
    """Empty unless it is whole on them all."""
    found = [s for board in boards if (s := board.find(method, init)) and s.samples("psnr")]
    return found if len(found) == len(boards) else []


def _lead(ours: Sequence[Standing], theirs: Sequence[Standing]) -> Estimate:
    """The tasks are fixed, so only each one's own repeats count toward the interval."""
    leads = [lead for a, b in zip(ours, theirs, strict=True) if (lead := a.lead(b, "psnr"))]
    return Estimate.sum(leads, [1 / len(leads)] * len(leads))
