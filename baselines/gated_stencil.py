"""Our super-resolver: cubic splines about the mean flow, plus stencils that a network weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from benchmark import Axis, Factors, Grid, Run, Signal, Unsupported
from benchmark.interfaces import require_positive

from .gaps import without_gaps
from .nodes import ThroughNodes
from .stencil.background import Background
from .stencil.cells import STENCIL
from .stencil.network import Network
from .stencil.training import train
from .stencil.upsampler import Shares, Upsampler
from .upsampling import factors_of, learned

_MOST = 4096  # values in a stencil or a cell
_HELD = 17  # frames of a long run that the network is not trained on, for `fit` to try it
_UNSEEN = "unseen_values", "unseen_valid", "unseen_times"


@dataclass(frozen=True)
class GatedStencil:
    """Cubic splines about the mean flow, corrected by stencils that a small network weights."""

    version = 1

    width: int = 64
    lr: float = 3e-3
    # The parts, for ablations.
    mean: bool = True
    solids: bool = True
    places: bool = True
    gate: bool = True

    def __post_init__(self) -> None:
        require_positive(self)

    def pretrain(self, related: Sequence[Signal], run: Run) -> dict[str, Tensor]:
        factors, signal = factors_of(run), without_gaps(related[0].to(torch.device("cpu")))
        network = self._network(run, factors)
        background = Background.of(signal, factors)
        background.persistence.mul_(self.mean)
        background.spread.clamp_(min=0 if self.solids else 1e-12)
        for layer, wanted in (network.place, self.places), (network.gated, self.gate):
            layer.weight.requires_grad_(wanted).data.mul_(wanted)
        frames, least = len(signal.values), factors.time + 1
        cubic = 3 * factors.time + 1  # frames on which cubic and linear differ in time
        held = max(least, min(frames // 8, _HELD), min(frames // 3, cubic))
        train(network, signal[: max(least, frames - held + 1)], background, factors, run)
        last = signal[-held:]
        unseen = last.values, last.valid.contiguous(), torch.tensor(last.grid.time.coords)
        prior = {**network.state_dict(), **background._asdict(), "trained": torch.tensor(factors)}
        return prior | dict(zip(_UNSEEN, unseen, strict=True))

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> ThroughNodes:
        state = dict(learned(prior, run))
        values, valid, times = (state.pop(name).cpu() for name in _UNSEEN)
        grid = Grid((Axis("time", times.numpy()), *run.domain.grid.space))
        unseen = Signal(values, grid, observed.fields, mask=valid)
        state["shares"] = torch.tensor(self._upsampler(state, run).shares(unseen, factors_of(run)))
        return self.load(state | {"frames": without_gaps(observed).values}, run)

    def load(self, state: Mapping[str, Tensor], run: Run) -> ThroughNodes:
        coarse = Signal(state["frames"].cpu(), run.observed_grid, run.domain.fields)
        terms = coarse, run.domain.grid, factors_of(run), Shares(*state["shares"].tolist())
        return ThroughNodes(state, run.domain, partial(self._upsampler(state, run), *terms))

    def _network(self, run: Run, trained: Factors) -> Network:
        dims, fields = len(run.domain.grid.space), len(run.domain.fields)
        nodes, cell = len(STENCIL) ** dims, trained.space**dims
        if (size := max(nodes, cell) * fields) > _MOST:
            raise Unsupported(f"its stencils or cells would hold {size} values, of {_MOST} at most")
        return Network(nodes, cell, fields, self.width).to(run.device)

    def _upsampler(self, state: Mapping[str, Tensor], run: Run) -> Upsampler:
        network = self._network(run, trained := Factors(*state["trained"].tolist()))
        network.load_state_dict({name: state[name] for name in network.state_dict()})
        background = Background(*(state[name].cpu() for name in Background._fields))
        return Upsampler(network, background, trained)
