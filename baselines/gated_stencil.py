"""Our super-resolver: cubic splines about the mean flow, plus stencils that a network weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from benchmark import Factors, Run, Signal, Unsupported

from .bspline import interpolant
from .gaps import without_gaps
from .nodes import ThroughNodes
from .stencil.background import Background
from .stencil.cells import STENCIL, Cells
from .stencil.examples import Interpolation
from .stencil.network import Network
from .stencil.training import train
from .upsampling import factors_of, learned

_MOST = 4096  # values in a stencil or a cell
_CHUNK = 1024  # cells that pass the network at once
_NODES = 1 << 18  # in the frames that are interpolated at once


@dataclass(frozen=True)
class GatedStencil:
    """Cubic splines about the mean flow, corrected by stencils that a small network weights."""

    version = 1

    width: int = 64
    lr: float = 6e-3
    # The parts, for ablations.
    mean: bool = True
    solids: bool = True
    places: bool = True
    gate: bool = True

    def pretrain(self, related: Sequence[Signal], run: Run) -> dict[str, Tensor]:
        factors, signal = factors_of(run), without_gaps(related[0]).to(torch.device("cpu"))
        network = self._network(run, factors)
        background = Background.of(signal, factors)
        background.persistence.mul_(self.mean)
        background.spread.clamp_(min=0 if self.solids else 1e-12)
        for layer, wanted in (network.place, self.places), (network.gated, self.gate):
            layer.weight.requires_grad_(wanted).data.mul_(wanted)
        train(network, signal, background, factors, run)
        return {**network.state_dict(), **background._asdict(), "trained": torch.tensor(factors)}

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> ThroughNodes:
        return self.load({**learned(prior, run), "frames": without_gaps(observed).values}, run)

    def load(self, state: Mapping[str, Tensor], run: Run) -> ThroughNodes:
        return ThroughNodes(state, run.domain, partial(self._upsampled, state, run))

    def _network(self, run: Run, trained: Factors) -> Network:
        dims, fields = len(run.domain.grid.space), len(run.domain.fields)
        nodes, cell = len(STENCIL) ** dims, trained.space**dims
        if (size := max(nodes, cell) * fields) > _MOST:
            raise Unsupported(f"its stencils or cells would hold {size} values, of {_MOST} at most")
        return Network(nodes, cell, fields, self.width).to(run.device)

    @torch.no_grad()
    def _upsampled(self, state: Mapping[str, Tensor], run: Run) -> Tensor:
        grid, factors, trained = (
            run.domain.grid,
            factors_of(run),
            Factors(*state["trained"].tolist()),
        )
        network = self._network(run, trained)
        network.load_state_dict({name: state[name] for name in network.state_dict()})
        background = Background(*(state[name].cpu() for name in Background._fields))
        coarse = Signal(state["frames"].cpu(), run.observed_grid, run.domain.fields)
        kept, cells = factors.kept(grid), Cells(grid, trained.space)
        guess = Interpolation(coarse, grid, background.expected[kept])
        placed = network.place(network.read_places(cells.split(background.maps).to(run.device)))

        def corrections(maps: Tensor, some: Tensor) -> Tensor:
            inputs = network.read_stencils(cells.stencils(maps, some).to(run.device))
            return network(*inputs, placed[some % cells.count])

        values = torch.empty(*grid.shape, len(coarse.fields))
        count = max(1, _NODES // grid[:1].size)
        groups = [slice(first, first + count) for first in range(0, len(values), count)]
        for frames in groups:
            maps = guess.maps(cells.lattice[frames], in_time=factors.time == trained.time)
            chunks = torch.arange(len(maps) * cells.count).split(_CHUNK)
            rows = torch.cat([corrections(maps, some) for some in chunks]).mul_(network.scale)
            torch.addcmul(
                background.expected, cells.join(rows.cpu()), background.moves, out=values[frames]
            )
        # Splines through all that is left put the result on the observed values, at any factors.
        rest = interpolant(replace(coarse, values=coarse.values - values[kept]), grid, degree=3)
        stayed = ((coarse.values == background.mean[kept]) | background.moves[kept]).all()
        for frames in groups:
            values[frames] += torch.from_numpy(rest.sample(grid[frames]))
            if stayed:
                values[frames] = values[frames].where(background.moves, background.mean)
        return values
