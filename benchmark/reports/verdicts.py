"""The short answers: what wins on each board, and whether a given entry is better."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from . import figures
from .boards import Board
from .cells import Figure
from .ranking import closed, is_untested, listed, tied
from .standings import Standing
from .tables import Cells, without_empty

_NEWEST = 10


class Winners(NamedTuple):
    boards: list[Board]
    rows: list[Cells]
    machines: list[str]  # of the rows that are in seconds


def winners(boards: Sequence[Board]) -> Winners:
    """A row for each board. Where seconds rank, it is of the machine with the most methods."""
    best = {board: found[0] for board in boards if (found := board.rankings(board.keys[0]))}
    timed = (ranking[0] for board, ranking in best.items() if figures.is_timed(board.keys[0]))
    machines = sorted({standing.machine for standing in timed if standing.machine})
    rows = [_winner(board, ranking, machines) for board, ranking in best.items()]
    return Winners(list(best), without_empty(rows), machines)


def _winner(board: Board, ranking: Sequence[Standing], machines: Sequence[str | None]) -> Cells:
    key, fields = board.keys[0], closed(ranking)
    by = figures.heading(key)
    if figures.is_timed(key):
        by += f" ({1 + machines.index(ranking[0].machine)})"
    return {
        "task": board.first.row.task,
        "winner": _leaders(ranking, key),
        "its figure": Figure.of(key, ranking[0].estimate(key)),
        "best neural field (closed)": _leaders(fields, key) if fields else None,
        "that one's": Figure.of(key, fields[0].estimate(key)) if fields else None,
        "by": by,
        "on": board.terms,
    }


def _leaders(ranking: Sequence[Standing], key: str) -> str:
    names = (s.name.removesuffix(" random") for s in tied(ranking, key))
    leader, *ties = dict.fromkeys(names)  # a rerun on another machine is no rival
    tie = f" = {ties[0]}" if len(ties) == 1 else f" = {len(ties)} more" * bool(ties)
    return leader + tie + " (untested)" * is_untested(ranking, key)


def comparisons(boards: Sequence[Board], times: Mapping[str, float]) -> list[str]:
    """Each of the newest entries against the best of other methods. `times` is by identity."""
    own = {
        (board, standing): max(times.get(record.identity, 0) for record in standing.records)
        for board in boards
        for standing in listed(board)
    }
    newest = nlargest(_NEWEST, (entry for entry, time in own.items() if time), own.__getitem__)
    return ["\n  ".join(_lines(*entry)) for entry in own if entry in newest]


def _lines(board: Board, standing: Standing) -> Iterator[str]:
    """Seconds compare only on one machine, so where they rank, a field's steps are told too."""
    yield f"{board.title}: {standing.name}"
    steps = figures.is_timed(board.keys[0]) and standing.first.division == "closed"
    for key in [*board.keys, *["steps_to_psnr"] * steps]:
        if reason := standing.unranked(key):
            yield f"is not ranked by {figures.heading(key)}: {reason}"
            continue
        if not (ranking := next((r for r in board.contests(key) if standing in r), None)):
            yield f"is not ranked by {figures.heading(key)}: run other methods on its machine"
            continue
        ranking = ranking if key in board.keys else closed(ranking)
        place = f"is {1 + ranking.index(standing)} of {len(ranking)} by {figures.heading(key)}"
        yield place + " on its machine" * figures.is_timed(key)
        rivals = [s for s in ranking if s.first.method != standing.first.method]
        fields = closed(rivals) if standing.first.division == "closed" else []
        for rival in dict.fromkeys([*rivals[:1], *fields[:1]]):
            if (lead := standing.lead(rival, key)) and (shown := Figure.lead(key, lead)):
                clear = "better" if lead.mean > 0 else "worse"
                word = {True: clear, False: "a tie", None: "too few repeats to tell"}[lead.differs]
                unit = " dB" * key.startswith("psnr") if figures.is_gain(key) else " as good"
                yield f"  against {rival.name}: {shown.text}{unit}, {word}"
