"""Against the papers: their tables beside our runs, and whether their claims held."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..records import Row
from ..studies import Cell, Claim, Study, Table
from . import figures
from .boards import Board
from .cells import Figure, number
from .estimates import Estimate
from .sections import Section
from .standings import Standing
from .tables import Cells, without_empty

VERDICTS = "held", "failed", "not run"
_ABOUT = (
    "Each figure of ours comes from the largest scale, and the data nearest the paper's, that has "
    "it. A claim is judged on the means of the comparisons that were run; a comparison is clear if "
    "its 95% interval leaves out the claim's bound. A verdict at another scale, or on built-in "
    "data, says whether the claim carries over, and not whether the paper is right."
)


class Outcome(NamedTuple):
    """Of one pair of a claim."""

    board: Board
    lead: Estimate | None  # None if the one that should be ahead never reached the threshold


class Runs:
    """Finds a paper's entries on the boards."""

    def __init__(self, boards: Sequence[Board]) -> None:
        def nearness(board: Board) -> tuple[bool, bool]:
            return board.first.row.data != "published", board.first.row.scale != "paper"

        self._boards = defaultdict(list)
        for board in sorted(boards, key=nearness):
            if board.is_standard and board.first.row.scale != "smoke":
                self._boards[board.first.row.task].append(board)

    def find(self, *cells: Cell) -> tuple[Board, list[Standing]] | None:
        """The first board on which all of them are whole."""
        for board in self._boards[cells[0].task]:
            found = [
                standing.at(cell.case or board.case)
                for cell in cells
                if (standing := board.find(cell.method, cell.init))
            ]
            if len(found) == len(cells) and not any(standing.shortfall for standing in found):
                return board, found
        return None

    def outcomes(self, claim: Claim) -> Iterator[Outcome]:
        for board, (ahead, behind) in filter(None, (self.find(*pair) for pair in claim.pairs)):
            if not claim.key.startswith("steps_to"):
                yield from [Outcome(board, lead)] if (lead := ahead.lead(behind, claim.key)) else []
            elif ahead.samples(claim.key) or behind.samples(claim.key):
                yield Outcome(board, ahead.lead(_at_least(behind, claim.key), claim.key))


def _at_least(standing: Standing, key: str) -> Standing:
    """A fit that never reached the threshold needs at least the steps that it took."""
    rows = (Row(**vars(r.row) | {key: vars(r.row)[key] or r.row.steps}) for r in standing.records)
    records = [replace(r, row=row) for r, row in zip(standing.records, rows, strict=True)]
    return Standing(records, standing.case)


def judged(claim: Claim, runs: Runs) -> Cells:
    outcomes, gain = list(runs.outcomes(claim)), figures.is_gain(claim.key)
    row: dict[str, object] = {"claim": claim.text, "verdict": "not run"}
    if not outcomes:
        return row | dict.fromkeys(("evidence", "ours on"))
    bound = (claim.by or 0) if gain else math.log(claim.by or 1)
    leads = [outcome.lead for outcome in outcomes if outcome.lead]
    held = [lead._replace(mean=lead.mean - bound) for lead in leads if lead.mean > bound]
    needed = {"every": len(outcomes), "most": len(outcomes) // 2 + 1, "any": 1}[claim.share]
    evidence = f"true in {len(held)} of {len(outcomes)}"
    evidence += f", clearly in {sum(bool(lead.differs) for lead in held)}" * bool(held)
    if leads:
        ends = (Figure.lead(claim.key, Estimate(end(leads).mean)) for end in (min, max))
        span = " to ".join(dict.fromkeys(end.text for end in ends if end))
        evidence += f"; {span}" + " dB" * claim.key.startswith("psnr")
    if left := len(claim.pairs) - len(outcomes):
        evidence += f"; {left} more not run, or with no figure"
    terms = "; ".join(sorted({outcome.board.terms for outcome in outcomes}))
    verdict = "held" if len(held) >= needed else "failed"
    return row | {"verdict": verdict, "evidence": evidence, "ours on": terms}


def tally(studies: Sequence[Study], runs: Runs) -> str:
    verdicts = Counter(judged(c, runs)["verdict"] for study in studies for c in study.claims)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS)
    return f"Of the papers' {verdicts.total()} main claims: {counts}."


def paper_sections(studies: Sequence[Study], runs: Runs) -> Iterator[Section]:
    yield Section("Against the papers", _ABOUT)
    for study in studies:
        yield Section(study.title, study.about, [judged(c, runs) for c in study.claims], level=3)
        yield from (_beside(table, runs) for table in study.tables)


def _beside(table: Table, runs: Runs) -> Section:
    rows, thresholds = [], set()
    for cell, printed in table.rows.items():
        board, (standing,) = runs.find(cell) or (None, (None,))
        row: dict[str, object] = {**cell._asdict()}
        for key, theirs in zip(table.keys, printed, strict=True):
            text = theirs and (f"{theirs:.0f}" if theirs >= 1000 else f"{theirs:g}")
            row[f"{key} (paper)"] = None if theirs is None else Figure(str(text), theirs)
            row[f"{key} (ours)"] = standing and _ours(standing, key)
        rows.append(row | {"ours on": board.terms if board else "not run"})
        if board and any("_to_" in key for key in table.keys):
            limits = (number("min", v) for v in board.first.thresholds.values() if v is not None)
            thresholds.add(f"Our thresholds at {board.first.row.scale}: {' and '.join(limits)}.")
    return Section(table.title, table.note, without_empty(rows), sorted(thresholds), 4)


def _ours(standing: Standing, key: str) -> Figure | None:
    missed = Figure("not reached", math.inf) if "_to_" in key else None
    return Figure.of(key, standing.estimate(key)) or missed
