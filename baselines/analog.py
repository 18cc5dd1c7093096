"""The method of analogues: what went wrong on the most similar training frame will again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from benchmark import Axis, Factors, Grid, Run, Signal

from .bspline import Array, Spline, interpolant
from .upsampling import factors_of, learned


@dataclass(frozen=True)
class Analog:
    """Cubic interpolation, plus its error on the most similar training frame."""

    version = 1

    def pretrain(self, related: Sequence[Signal], run: Run) -> dict[str, Tensor]:
        factors_of(run)
        (frames,) = related
        prior = {"values": frames.values, "times": torch.tensor(frames.grid.time.coords)}
        return prior if frames.mask is None else prior | {"mask": frames.mask}

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> "Corrected":
        prior, factors, grid = learned(prior, run), factors_of(run), run.domain.grid
        spline = interpolant(observed, grid, degree=3)
        guesses = torch.from_numpy(spline.sample(grid)).float().flatten(1)
        past = Grid((Axis("time", prior["times"].numpy(force=True)), *grid.space))
        known = Signal(prior["values"], past, observed.fields, mask=prior.get("mask"))
        nearest, errors = guesses.new_full((len(guesses),), torch.inf), torch.zeros_like(guesses)
        # The error depends on how far a frame is from a kept one, so like is compared with like.
        for start in range(min(factors.time, len(past.time) - factors.time)):
            theirs, misses = _interpolated(known[start:].to(guesses.device), factors)
            for phase in range(factors.time):
                alike = slice(phase, None, factors.time)
                distances = torch.cdist(guesses[alike], theirs[alike], compute_mode=_EXACT)
                distance, best = distances.min(1)
                closer = distance < nearest[alike]
                nearest[alike][closer] = distance[closer]
                errors[alike][closer] = misses[alike][best[closer]]
        return self.load(spline.state() | {"errors": errors.view(*grid.shape, -1)}, run)

    def load(self, state: Mapping[str, Tensor], run: Run) -> "Corrected":
        grid = run.domain.grid
        return Corrected(Spline(state["coefficients"], grid, 3), Spline(state["errors"], grid, 1))


_EXACT = "donot_use_mm_for_euclid_dist"  # the quick way loses small distances to rounding


def _interpolated(signal: Signal, factors: Factors) -> tuple[Tensor, Tensor]:
    """Each frame as cubic interpolation gives it, and what that misses; 0 at invalid points."""
    signal = signal[: (len(signal.grid.time) - 1) // factors.time * factors.time + 1]
    signal = replace(signal, grid=signal.grid.own())
    spline = interpolant(signal.coarsen(factors), signal.grid, degree=3)
    guesses = torch.from_numpy(spline.sample(signal.grid)).float()
    return guesses.flatten(1), ((signal.values - guesses) * signal.valid).flatten(1)


@dataclass(frozen=True)
class Corrected:
    cubic: Spline
    errors: Spline

    def sample(self, grid: Grid) -> Array:
        return self.cubic.sample(grid) + self.errors.sample(grid)

    def query(self, points: Tensor) -> Tensor:
        return self.cubic.query(points) + self.errors.query(points)

    def state(self) -> dict[str, Tensor]:
        return self.cubic.state() | {"errors": self.errors.coefficients}
