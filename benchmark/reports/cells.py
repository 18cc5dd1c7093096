"""What a table's cell may hold besides plain values, and how each is spelled."""

import math
from typing import NamedTuple, Self

from . import figures
from .estimates import Estimate


class Figure(NamedTuple):
    """A cell that has its own spelling, and sorts by its value."""

    text: str
    value: float
    strong: bool = False

    @classmethod
    def of(cls, key: str, estimate: Estimate | None, sign: str = "") -> Self | None:
        """As in "31.02 ± 0.14". An interval of no width is left out, and a cost's ends at 0."""
        if estimate is None:
            return None
        text = number(key, estimate.mean, sign)
        if (margin := estimate.margin or 0) > estimate.mean > 0 and not figures.is_gain(key):
            text += f" (0 to {number(key, estimate.mean + margin)})"
        elif margin:
            places = len(text.partition(".")[2])
            text += f" ± {margin:.2g}" if "e" in text else f" ± {margin:.{places}f}"
        return cls(text, estimate.mean)

    @classmethod
    def lead(cls, key: str, lead: Estimate | None) -> Self | None:
        """Of `Standing.lead`: a signed difference, or a factor and its interval."""
        if lead is None or figures.is_gain(key):
            return cls.of(key, lead, "+")
        factor, margin = math.exp(lead.mean), lead.margin or 0
        low, high = (_three(math.exp(min(lead.mean + m, 99))) for m in (-margin, margin))
        return cls(f"{_three(factor)}x" + f" ({low} to {high})" * bool(margin), factor)


def spelled(key: str, cell: object) -> str:
    if isinstance(cell, Figure):
        return cell.text
    return "-" if cell is None else number(key, cell) if isinstance(cell, float) else str(cell)


def number(key: str, value: float, sign: str = "") -> str:
    if key.startswith("psnr") or (figures.is_timed(key) and abs(value) >= 0.1):
        return f"{value:{sign}.2f}"
    if key.startswith("steps") or key.endswith("bytes"):
        return f"{value:{sign}.0f}"
    if key in ("min", "max"):
        return f"{value:.8g}"
    if key.startswith("ssim") or figures.is_timed(key):
        return f"{value:{sign}.4f}"
    return sign * (value >= 0) + _three(value)


def _three(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}".rstrip(".")
