"""What pretraining gains over random weights, and when it pays for itself."""

import math
from statistics import fmean

from .boards import Board
from .cells import Figure
from .estimates import Estimate, difference
from .sections import Section
from .standings import Standing
from .tables import Cells, without_empty

_GAINS = {
    "psnr": "gain",
    "psnr_early": "gain",
    "steps_to_psnr": "cut",
    "steps_to_ssim": "cut",
    "gradient_rmse": "cut",
}
_ABOUT = (
    "Transfer, against the same method from random weights: gains in dB, and the factor by which "
    "each cost is cut. Pretraining has paid for itself once the seconds that its fits save on the "
    "way to the PSNR threshold add up to its own. A bound stands where random weights missed a "
    "threshold."
)


def transfer_section(board: Board) -> Section:
    def method(standing: Standing) -> tuple[object, ...]:
        record = standing.first
        return (
            record.method,
            record.row.method,
            record.row.variant,
            record.backend,
            standing.machine,
        )

    whole = [standing for standing in board.entries if not standing.shortfall]
    starts = {method(s): s for s in whole if not s.first.related}
    pairs = [(s, starts[method(s)]) for s in whole if s.first.related and method(s) in starts]
    rows = [_row(*pair, board) for pair in pairs]
    return Section("", _ABOUT if rows else "", without_empty(rows))


def payback(pretrained: Standing, random: Standing) -> Figure | None:
    """After how many fits. The interval is that of the seconds saved."""
    cost = pretrained.mean("pretrain_seconds")
    key, unit = _clock(pretrained, random)
    best = random.at_best(key)
    ours, theirs = pretrained.samples(key), best.samples(key)
    if cost is None or not (ours and theirs):
        return None
    saved = difference(theirs, ours)
    fits, least, most = (
        math.ceil(cost / seconds) if (seconds := unit * (saved.mean + shift)) > 0 else "never"
        for shift in (0, saved.margin or 0, -(saved.margin or 0))
    )
    text = f"{fits}" + f" ({least} to {most})" * (least != most)
    if best is not random:
        return Figure(f"at most {fits}", fits) if isinstance(fits, int) else None
    return Figure(text, fits if isinstance(fits, int) else math.inf)


def _clock(*inits: Standing) -> tuple[str, float]:
    """The figure that times a fit, and its unit in seconds.

    A closed field's step costs the same from any init, so its steps hold none of the clock's noise.
    """
    if inits[0].first.division != "closed":
        return "seconds_to_psnr", 1.0
    rows = [record.row for standing in inits for record in standing.ranked]
    return "steps_to_psnr", fmean((row.fit_seconds or 0) / (row.steps or 1) for row in rows)


def _row(pretrained: Standing, random: Standing, board: Board) -> Cells:
    row = pretrained.first.row
    cells: dict[str, object] = {"machine": board.machine_number(pretrained)}
    cells |= {"method": row.method, "variant": row.variant, "init": row.init}
    for key, word in _GAINS.items():
        lead = pretrained.lead(best := random.at_best(key), key)
        if lead and best is not random and (bound := Figure.lead(key, Estimate(lead.mean))):
            cells[f"{key} {word}"] = bound._replace(text=f"at least {bound.text}")
        else:
            cells[f"{key} {word}"] = Figure.lead(key, lead)
    return cells | {"fits to pay back": payback(pretrained, random)}
