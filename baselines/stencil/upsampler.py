"""Fine frames from coarse ones, by a trained network and its background."""

from dataclasses import dataclass
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmark import Factors, Grid, Signal

from .background import Background
from .cells import Cells
from .examples import Interpolation
from .network import Network

_CHUNK = 2048  # cells that pass the network at once
_NODES = 1 << 18  # in the frames that are handled at once


class Shares(NamedTuple):
    network: float  # of its corrections
    linear: float  # of linear interpolation in place of cubic, which suits rough data


@dataclass(frozen=True)
class Upsampler:
    network: Network
    background: Background
    trained: Factors

    def __call__(self, coarse: Signal, grid: Grid, factors: Factors, shares: Shares) -> Tensor:
        background, kept = self.background, factors.kept(grid)
        values = background.expected.expand(*grid.shape, -1).clone()
        if shares.network:
            self._correct(values, coarse, grid, factors, shares.network)
        # Splines through all that is left put the result on the observed values, at any factors.
        rest = Interpolation(coarse, grid, values[kept])
        fluid = ~background.solid(coarse.values, kept)
        for frames in _groups(grid):
            for spline, share in (rest.cubic, 1 - shares.linear), (rest.linear, shares.linear):
                if share:
                    values[frames].add_(torch.from_numpy(spline.sample(grid[frames])), alpha=share)
            values[frames] = values[frames].where(fluid, background.mean)
        return values

    def shares(self, unseen: Signal, factors: Factors) -> Shares:
        """Those that leave the least error on these frames, to a twentieth."""
        last = len(unseen.values) - 1
        factors = factors._replace(time=min(factors.time, last))
        unseen = unseen[last % factors.time :]
        grid = unseen.grid.own()
        coarse = Signal(unseen.values, grid, unseen.fields).coarsen(factors)
        plain = self(coarse, grid, factors, Shares(0, 0))

        def change(values: Tensor) -> Tensor:
            return (values - plain).mul_(unseen.valid).flatten()

        ways = [change(self(coarse, grid, factors, one)) for one in (Shares(1, 0), Shares(0, 1))]
        ways.append(change(unseen.values))
        products = np.array([[float(one @ other) for other in ways] for one in ways])

        def error(shares: Shares) -> float:
            return float((weights := np.array([*shares, -1])) @ products @ weights)

        return min(starmap(Shares, product(np.linspace(0, 1, 21).tolist(), repeat=2)), key=error)

    @torch.no_grad()
    def _correct(
        self, values: Tensor, coarse: Signal, grid: Grid, factors: Factors, share: float
    ) -> None:
        network, background = self.network, self.background
        cells, device = Cells(grid, self.trained.space), network.scale.device
        guess = Interpolation(coarse, grid, background.expected[factors.kept(grid)])
        places = cells.split(background.maps).to(device)
        scales = share * float(network.scale) * background.moves
        for frames in _groups(grid):
            maps = guess.maps(cells.lattice[frames], in_time=factors == self.trained)
            maps, rows = maps.flatten(1, -2).to(device), []
            for some in torch.arange(cells.count).split(max(1, _CHUNK // len(maps))):
                stencils = maps.index_select(1, cells.around(some).flatten().to(device))
                inputs = network.read_stencils(
                    stencils.view(len(maps) * len(some), -1, maps.shape[2])
                )
                placed = network.place(network.read_places(places[some])).repeat(len(maps), 1)
                rows.append(network(*inputs, placed).view(len(maps), len(some), -1))
            values[frames].addcmul_(cells.join(torch.cat(rows, 1).flatten(0, 1).cpu()), scales)


def _groups(grid: Grid) -> list[slice]:
    count = max(1, _NODES // grid[:1].size)
    return [slice(first, first + count) for first in range(0, len(grid.time), count)]
