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
    "rest could overturn it. A comparison is clear if its 95% interval leaves out the claim's "
    'bound, and a verdict is "within noise" if those that are not clear could overturn it. '
    "A verdict at another scale, or on built-in "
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
    close: bool = False  # the comparisons that are not clear could overturn it

    @property
    def row(self) -> Cells:
        terms = "; ".join(sorted({board.terms for board in self.boards}))
        return {
            "claim": self.claim,
            "verdict": self.verdict + ", within noise" * self.close,
            "evidence": self.evidence,
            "ours on": terms or None,
        }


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
    beyond = [lead._replace(mean=lead.mean - bound) for lead in leads]
    counts = Counter((lead.mean > 0, lead.differs) for lead in beyond)  # by truth and clarity
    held, left = sum(lead.mean > 0 for lead in beyond), len(claim.pairs) - len(outcomes)

    def needed(count: int) -> int:
        return {"every": count, "most": count // 2 + 1, "any": 1}[claim.share]

    verdict = "held" if held >= needed(len(outcomes)) else "failed"
    verdict += " so far" * (held < needed(len(claim.pairs)) <= held + left)
    close = held - counts[True, False] < needed(len(outcomes)) <= held + counts[False, False]
    tests = {
        "clearly true": counts[True, True],
        "clearly false": counts[False, True],
        "with no interval": counts[True, None] + counts[False, None],
    }
    parts = [
        f"true in {held} of {len(outcomes)}",
        ", ".join(f"{count} {name}" for name, count in tests.items() if count),
        _span(claim.key, leads) + ", or more" * any(outcome.bounded for outcome in outcomes),
        f"{left} more not run, or undecided" * bool(left),
    ]
    evidence = "; ".join(filter(None, parts))
    return Verdict(claim.text, verdict, evidence, [outcome.board for outcome in outcomes], close)


def _span(key: str, leads: Sequence[Estimate]) -> str:
    ends = (Figure.lead(key, Estimate(end(leads).mean)) for end in (min, max) if leads)
    span = " to ".join(dict.fromkeys(end.text for end in ends if end))
    return span and span + " dB" * key.startswith("psnr")


def tally(studies: Sequence[Study], runs: Runs) -> str:
    verdicts = [judged(claim, runs) for study in studies for claim in study.claims]
    counts = Counter(one.verdict for one in verdicts)
    listed = ", ".join(f"{counts[name]} {name}" for name in _VERDICTS if counts[name])
    smaller = sum(any(b.first.row.scale != "paper" for b in one.boards) for one in verdicts)
    caveats = {
        "Verdicts within noise": sum(one.close for one in verdicts),
        "Verdicts that rest on runs below the papers' scale": smaller,
    }
    said = "".join(f" {text}: {count}." for text, count in caveats.items() if count)
    return f"Of the papers' {len(verdicts)} main claims: {listed}.{said}"


def paper_sections(studies: Sequence[Study], runs: Runs) -> Iterator[Section]:
    yield Section("Against the papers", _ABOUT)
    for study in studies:
        rows = [judged(claim, runs).row for claim in study.claims]
        yield Section(study.title, study.about, rows, level=3)
        yield from (_beside(table, runs) for table in study.tables)


def _beside(table: Table, runs: Runs) -> Section:
    rows, thresholds, terms = [], set(), set()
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
        terms |= {board.terms} if board else set()
        if board and any("_to_" in key for key in table.keys):
            limits = (number("min", v) for v in board.first.thresholds.values() if v is not None)
            thresholds.add(f"Our thresholds at {board.first.row.scale}: {' and '.join(limits)}.")
    notes = ["Our rows compare only at one scale, and on the same data."] * (len(terms) > 1)
    return Section(table.title, table.note, without_empty(rows), notes + sorted(thresholds), 4)


def _ours(standing: Standing, key: str) -> Figure | None:
    if (found := Figure.of(key, standing.estimate(key))) or "_to_" not in key:
        return found
    jobs = len(standing.ranked)
    missed = sum(figures.value(record, key) is None for record in standing.ranked)
    return Figure("not reached" + f" in {missed} of {jobs}" * (missed < jobs), math.inf)
