"""A board as a table: its entries with their ranks, ties and intervals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..records import IN_PRETRAINING
from . import figures
from .boards import Board, Reference
from .cells import Figure
from .sections import Section
from .standings import Standing
from .tables import Cells, without_empty

_FITTING = (
    *("psnr", "ssim", "gradient_rmse", "vorticity_rmse", "exact_gradient_rmse", "ratio"),
    *("steps_to_psnr", "steps_to_ssim", "seconds_to_psnr", "pretrain_seconds", "fit_seconds"),
)
_UPSAMPLING = (
    *("psnr", "psnr_fluid", "psnr_between", "psnr_seen", "ssim", "gradient_rmse"),
    *("vorticity_rmse", "ratio", "prior_bytes", "pretrain_seconds", "fit_seconds"),
    "inference_seconds",
)
_REFERENCE = "psnr", "ssim", "vorticity_rmse", "ratio", "message"
_OVER = {"cases": "cases", "seeds": "seeds", "blocks": "blocks of frames"}
_BESIDE = (
    "For reference, not ranked: compressors that were given the test frames whole, and aimed at "
    "a trained method's bytes or its PSNR. One that is exact in fewer bytes stops there."
)


def tied(ranking: Sequence[Standing], key: str) -> list[Standing]:
    """The leader, and those that a paired test does not put behind it."""
    leads = ((standing, ranking[0].lead(standing, key)) for standing in ranking[1:])
    return [ranking[0], *(s for s, lead in leads if lead and lead.differs is False)]


def is_untested(ranking: Sequence[Standing], key: str) -> bool:
    """Whether there are too few repeats to test the leader against the next."""
    leads = (ranking[0].lead(standing, key) for standing in ranking[1:2])
    return any(lead and lead.differs is None for lead in leads)


def closed(ranking: Sequence[Standing]) -> list[Standing]:
    return [standing for standing in ranking if standing.first.division == "closed"]


def listed(board: Board) -> list[Standing]:
    """Those that get a row. A method that cannot take the task is only named."""
    return [s for s in board.standings if any(r.row.status != "unsupported" for r in s.records)]


def legend(machines: Sequence[str]) -> str:
    named = "; ".join(f"{i}: {machine}" for i, machine in enumerate(machines, 1))
    return f"Seconds compare only on one machine. {named}."


def ranking_section(board: Board) -> Section:
    return Section(board.title, _terms(board), _rows(board), list(_notes(board)), 3)


def reference_section(board: Board) -> Section:
    rows = without_empty(list(map(_reference_row, board.references)))
    return Section("", _BESIDE if rows else "", rows)


def _terms(board: Board) -> str:
    record, names = board.first, " and by ".join(map(figures.heading, board.keys))
    text = f"Ranked by {names}."
    if board.case:
        text = f"Ranked by {names} at {board.case}, on {record.source}."
    if limits := [f"{k.upper()} {v:g}" for k, v in record.thresholds.items() if v is not None]:
        text += f" Thresholds: {', '.join(limits)}."
    over = _OVER[board.entries[0].over]
    if _has_intervals(board):
        once = ", and leave out the luck of training" * bool(board.first.rank_case)
        return f"{text} Intervals are 95%, over {over}{once}."
    return f"{text} There are too few {over} for intervals or tests."


def _has_intervals(board: Board) -> bool:
    return any(len(standing.samples("psnr") or ()) > 1 for standing in board.entries)


def _notes(board: Board) -> Iterator[str]:
    if len(board.machines) == 1:
        yield f"Seconds are on {board.machines[0]}."
    elif board.machines:
        yield legend(board.machines)
    if absent := sorted(board.peers - {s.first.row.method for s in board.entries}):
        yield f"Run at another scale, but not at this one: {', '.join(absent)}."
    reasons = defaultdict[str, set[str]](set)
    for standing in set(board.standings) - set(listed(board)):
        row = standing.first.row
        reasons[str(row.message).removeprefix(IN_PRETRAINING)].add(row.method)
    for methods, reason in sorted((sorted(names), why) for why, names in reasons.items()):
        yield f"Unsupported: {', '.join(methods)} ({reason})."


def _rows(board: Board) -> list[Cells]:
    standings, rows = listed(board), []
    names = [name for name, _ in {(s.first.row.method, s.first.method) for s in standings}]
    run = {record.row.case for standing in standings for record in standing.records}
    others = sorted(run - {board.case}) if board.case else []
    ranks = {key: _ranks(board, key) for key in board.keys}
    for standing in standings:
        record, row = standing.first, standing.first.row
        cells: dict[str, object] = {
            "gradient rank" if i else "rank": ranks[key].get(standing)
            for i, key in enumerate(board.keys)
        }
        cells["method"] = record.method.origin if names.count(row.method) > 1 else row.method
        cells |= {"variant": row.variant, "init": row.init}
        cells |= dict.fromkeys(board.keys) | {"division": record.division}
        for key in dict.fromkeys([*board.keys, *(_UPSAMPLING if board.case else _FITTING)]):
            cells[key] = Figure.of(key, standing.estimate(key))
        for key in board.keys:
            if isinstance(cell := cells[key], Figure) and (rank := ranks[key].get(standing)):
                cells[key] = cell._replace(strong=rank.strong)
        for case in others:
            cells[f"psnr {case}"] = Figure.of("psnr", standing.at(case).estimate("psnr"))
        cells["machine"] = board.machine_number(standing)
        rows.append(cells | {"backend": row.backend, "note": _remark(standing, board)})
    return without_empty(rows)


def _ranks(board: Board, key: str) -> dict[Standing, Figure]:
    """`=` marks a tie with the leader, and `~` with the leader of the closed division."""
    found = {}
    for ranking in board.contests(key):
        best, fields = tied(ranking, key), closed(ranking)
        marks = dict.fromkeys(tied(fields, key) if fields else (), " ~")
        marks |= dict.fromkeys(best, " =" * (len(best) > 1))
        for rivals in filter(None, (fields, ranking)):
            if is_untested(rivals, key) and "?" not in marks[rivals[0]]:
                marks[rivals[0]] += " ?"
        for rank, standing in enumerate(ranking, 1):
            found[standing] = Figure(f"{rank}{marks.get(standing, '')}", rank, standing in best)
    return found


def _remark(standing: Standing, board: Board) -> str:
    key, limits = board.keys[0], standing.first.thresholds
    rows = [record.row for record in standing.ranked]
    others = sorted({(r.row.status, r.row.case) for r in standing.records if r.row.status != "ok"})
    missed = {
        "PSNR": any(row.seconds_to_psnr is None for row in rows),
        "SSIM": any(
            r.steps_to_ssim is None and (r.ssim or 0) < (limits.get("ssim") or 0) for r in rows
        ),
    }
    names = [name for name in missed if missed[name] and limits.get(name.lower()) is not None]
    remarks = [f"misses {' and '.join(names)}"] * bool(names)
    remarks += ["no interval"] * (len(standing.samples(key) or ()) == 1 and _has_intervals(board))
    for status, group in groupby(others, lambda other: other[0]):
        remarks.append(f"{status} at {', '.join(case for _, case in group)}")
    return standing.unranked(key) or "; ".join(remarks)


def _reference_row(reference: Reference) -> Cells:
    row, job = reference.record.row, reference.matched.row
    beside = Standing([reference.matched]).name
    others = [part for part in row.variant.split(",") if not part.startswith("psnr=")]
    labels = {"beside": beside, "case": job.case, "equal": reference.equal, "method": row.method}
    return labels | {"variant": ",".join(others)} | {key: getattr(row, key) for key in _REFERENCE}
