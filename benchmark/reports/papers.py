"""Against the papers: their tables beside our runs, and whether their claims held."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..studies import Cell, Claim, Study, Table
from . import figures
from .boards import Board
from .cells import Figure, number
from .estimates import Estimate
from .sections import Section
from .standings import Standing
from .tables import Cells, without_empty

_VERDICTS = "held", "held so far", "failed so far", "failed", "not run"
_ABOUT = (
    "Each figure of ours comes from the largest scale, and the data nearest the paper's, that has "
    'it. A claim is judged on the means of the comparisons that were run, and "so far" if the '
    "rest could overturn it. A comparison is clear if "
    "its 95% interval leaves out the claim's bound. A verdict at another scale, or on built-in "
    "data, says whether the claim carries over, and not whether the paper is right."
)


class Outcome(NamedTuple):
    """Of one pair of a claim."""

    board: Board
    lead: Estimate | None  # None if only the one that should be behind reached the threshold
    bounded: bool = False  # the one behind missed it, so the lead is at least this


class Verdict(NamedTuple):
    claim: str
    verdict: str
    evidence: str | None = None
    boards: Sequence[Board] = ()

    @property
    def row(self) -> Cells:
        terms = "; ".join(sorted({board.terms for board in self.boards}))
        return dict(zip(self._fields[:3], self, strict=False)) | {"ours on": terms or None}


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
            if lead := ahead.lead(best := behind.at_best(claim.key), claim.key):
                yield Outcome(board, lead, best is not behind)
            elif "_to_" in claim.key and behind.samples(claim.key) and not ahead.samples(claim.key):
                yield Outcome(board, None)


def judged(claim: Claim, runs: Runs) -> Verdict:
    bound = (claim.by or 0) if figures.is_gain(claim.key) else math.log(claim.by or 1)
    outcomes = [  # a lower bound that falls short decides nothing
        o for o in runs.outcomes(claim) if not (o.bounded and o.lead and o.lead.mean <= bound)
    ]
    if not outcomes:
        return Verdict(claim.text, "not run")
    leads = [outcome.lead for outcome in outcomes if outcome.lead]
    held = [lead._replace(mean=lead.mean - bound) for lead in leads if lead.mean > bound]
    evidence = f"true in {len(held)} of {len(outcomes)}"
    evidence += f", clearly in {sum(bool(lead.differs) for lead in held)}" * bool(held)
    if leads:
        ends = (Figure.lead(claim.key, Estimate(end(leads).mean)) for end in (min, max))
        span = " to ".join(dict.fromkeys(end.text for end in ends if end))
        evidence += f"; {span}" + " dB" * claim.key.startswith("psnr")
        evidence += ", or more" * any(outcome.bounded for outcome in outcomes)
    if left := len(claim.pairs) - len(outcomes):
        evidence += f"; {left} more not run, or undecided"

    def needed(count: int) -> int:
        return {"every": count, "most": count // 2 + 1, "any": 1}[claim.share]

    verdict = "held" if len(held) >= needed(len(outcomes)) else "failed"
    verdict += " so far" * (len(held) < needed(len(claim.pairs)) <= len(held) + left)
    return Verdict(claim.text, verdict, evidence, [outcome.board for outcome in outcomes])


def tally(studies: Sequence[Study], runs: Runs) -> str:
    verdicts = [judged(claim, runs) for study in studies for claim in study.claims]
    counts = Counter(one.verdict for one in verdicts)
    listed = ", ".join(f"{counts[name]} {name}" for name in _VERDICTS if counts[name])
    smaller = sum(any(b.first.row.scale != "paper" for b in one.boards) for one in verdicts)
    caveat = f" {smaller} of these verdicts rest on runs below the papers' scale." * bool(smaller)
    return f"Of the papers' {len(verdicts)} main claims: {listed}.{caveat}"


def paper_sections(studies: Sequence[Study], runs: Runs) -> Iterator[Section]:
    yield Section("Against the papers", _ABOUT)
    for study in studies:
        rows = [judged(claim, runs).row for claim in study.claims]
        yield Section(study.title, study.about, rows, level=3)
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
        row["ours on"] = board.terms if board else "not run"
        if standing and any(map(figures.is_timed, table.keys)):
            row["ours on"] = f"{row['ours on']}; {standing.machine}, {standing.first.row.backend}"
        rows.append(row)
        if board and any("_to_" in key for key in table.keys):
            limits = (number("min", v) for v in board.first.thresholds.values() if v is not None)
            thresholds.add(f"Our thresholds at {board.first.row.scale}: {' and '.join(limits)}.")
    return Section(table.title, table.note, without_empty(rows), sorted(thresholds), 4)


def _ours(standing: Standing, key: str) -> Figure | None:
    missed = Figure("not reached", math.inf) if "_to_" in key else None
    return Figure.of(key, standing.estimate(key)) or missed
