"""Quality checks during a fit: its curve, and when it first reaches each threshold."""

from dataclasses import dataclass, field
from functools import cached_property

from .. import metrics
from ..domain import Domain
from ..interfaces import Model, Thresholds
from ..models import Reconstruction
from ..signals import Signal
from .screens import Anchor, ErrorScreen, SsimScreen

EARLY = 0.02  # of the steps, for `psnr_early`


@dataclass
class History:
    """What the checks have found. It is saved with each checkpoint."""

    steps: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    psnr: list[float] = field(default_factory=list)  # of a subsample, where that was enough
    psnr_early: float | None = None
    steps_to_psnr: int | None = None
    seconds_to_psnr: float | None = None
    steps_to_ssim: int | None = None
    anchor: Anchor | None = None


class Monitor:
    """A subsample screens each check. Only the whole signal confirms a threshold."""

    def __init__(self, truth: Signal, domain: Domain, thresholds: Thresholds, steps: int) -> None:
        self.history = History()
        self._truth, self._domain, self._thresholds = truth, domain, thresholds
        self._early = max(1, round(EARLY * steps))
        low, high = truth.bounds
        self._scorable = bool((low < high).any())

    def is_due(self, step: int) -> bool:
        last = self.history.steps[-1] if self.history.steps else 0
        apart = 1.25 if self._pending == (None, None) else 1.05
        return self._scorable and (step + 1 > last * apart or step == self._early)

    def check(self, step: int, seconds: float, model: Model) -> None:
        fitted, (psnr, ssim) = Reconstruction.like(self._truth, model, self._domain), self._pending
        whole, with_ssim = True, ssim is not None
        if fitted.has_query:
            estimate, might_pass = self._error_screen.estimate(fitted, psnr)
            if ssim is not None:
                with_ssim = self._ssim_screen.might_reach(ssim, fitted, self.history.anchor)
            whole = might_pass or with_ssim or step == self._early
        if not whole:
            self._add(step, seconds, estimate)
            return
        quality = metrics.measure(self._truth, fitted.at, with_ssim)
        if fitted.has_query and quality.ssim is not None:
            self.history.anchor = quality.ssim, self._ssim_screen.latest
        self.confirm(step, seconds, metrics.psnr(quality.error), quality.ssim)

    def confirm(self, step: int, seconds: float, psnr: float, ssim: float | None) -> None:
        """Takes in scores of the whole signal."""
        history, pending = self.history, self._pending
        self._add(step, seconds, psnr)
        if step == self._early:
            history.psnr_early = psnr
        if pending.psnr is not None and psnr >= pending.psnr:
            history.steps_to_psnr, history.seconds_to_psnr = step, seconds
        if pending.ssim is not None and ssim is not None and ssim >= pending.ssim:
            history.steps_to_ssim = step

    def _add(self, step: int, seconds: float, psnr: float) -> None:
        history = self.history
        if history.steps[-1:] == [step]:  # the final scores supersede the last step's check
            del history.steps[-1], history.seconds[-1], history.psnr[-1]
        history.steps.append(step)
        history.seconds.append(round(seconds, 4))
        history.psnr.append(round(psnr, 2))

    @property
    def _pending(self) -> Thresholds:
        """The thresholds not yet reached."""
        return Thresholds(
            self._thresholds.psnr if self.history.steps_to_psnr is None else None,
            self._thresholds.ssim if self.history.steps_to_ssim is None else None,
        )

    @cached_property
    def _error_screen(self) -> ErrorScreen:
        return ErrorScreen(self._truth)

    @cached_property
    def _ssim_screen(self) -> SsimScreen:
        return SsimScreen(self._truth)
