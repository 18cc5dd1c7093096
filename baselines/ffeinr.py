"""FFEINR (Jiao et al., 2023), and VideoINR (Chen et al., 2022), whose network it is."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from benchmark import Factors, Run, Signal
from benchmark.nn import MLP, Conv, sample

from .video.encoder import Encoder, Size
from .video.layers import constant
from .video.patches import Patches, draw
from .video.upsampler import Network, Upsampler, stage

FLOW_UNIT = 0.25  # of a coarse cell: a fine cell at the paper's factor


class SampledSiren(nn.Module):
    """A SIREN with a linear end. Its inputs are maps sampled at each point, and `others` beside.

    Sampling is linear, so the first layer takes the maps at their own few nodes, in `project`.
    """

    def __init__(
        self, dims: int, channels: int, ways: int, others: int, widths: list[int], omega: float
    ) -> None:
        super().__init__()
        self.project = Conv(dims, channels, ways * widths[0], 1, bias=False)
        self.first, self.later = nn.Linear(others, widths[0]), MLP(*widths, omega0=omega)
        inputs = ways * channels + others
        for weight in self.project.weight, self.first.weight:
            nn.init.uniform_(weight, -1 / inputs, 1 / inputs)
        nn.init.uniform_(self.first.bias, -(inputs**-0.5), inputs**-0.5)

    def forward(self, projected: Tensor, *others: Tensor) -> Tensor:
        angles = self.later.layers.omega * (projected + self.first(torch.cat(others, -1)))
        values: Tensor = self.later(angles.sin().flatten(0, 1))
        return values.view(*angles.shape[:2], -1)


class Implicit(Network):
    """The paper's Eqs. 2 to 7."""

    def __init__(self, dims: int, fields: int, size: Size, hidden: int, omega: float) -> None:
        super().__init__()
        self.encoder = Encoder(dims, fields, size)
        channels, widths = 3 * size.width + 2 * fields, [hidden, hidden, 4 * hidden]
        self.spatial = SampledSiren(dims, channels, 1, dims + 1, [*widths, hidden], omega)
        self.temporal = SampledSiren(dims, channels, 1, hidden + 1, [*widths, 2 * dims], omega)
        self.decoder = SampledSiren(
            dims, channels, 2, 2 * hidden + 1, [*widths, 4 * hidden, fields], omega
        )

    def encode(self, pairs: Tensor, time_factor: int) -> Tensor:
        """The four projected maps, `(4, batch, *space, hidden)`."""
        maps = torch.cat([*self.encoder(pairs), *pairs], 1)
        parts = self.spatial, self.temporal, self.decoder
        projected = torch.cat([part.project(maps) for part in parts], 1)
        return torch.unflatten(projected, 1, (4, -1)).movedim((1, 2), (0, -1)).contiguous()

    def decode(self, maps: Tensor, points: Tensor) -> Tensor:
        spatial, temporal, *warped = maps
        time, here = points[..., :1], points[..., 1:]
        last = constant(spatial.shape[1:-1], here.device) - 1.0

        def features(positions: Tensor) -> Tensor:
            nearest = (positions.detach() + 0.5).floor()
            found: Tensor = self.spatial(sample(spatial, nearest), 2 * (positions - nearest), time)
            return found

        flows = self.temporal(sample(temporal, here), features(here), time).chunk(2, -1)
        ends = [(here + FLOW_UNIT * flow).clamp(min=0).minimum(last) for flow in flows]
        projected = sample(warped[0], ends[0]) + sample(warped[1], ends[1])
        values: Tensor = self.decoder(projected, *map(features, ends), time)
        return values


@dataclass(frozen=True, kw_only=True)
class Ffeinr(Upsampler):
    """FFEINR: three SIRENs on features of two coarse frames, trained at one factor."""

    version = 1
    dims = (2, 3)

    hidden: int | None = None  # the width of the SIRENs' narrow layers
    points: int | None = None  # targets in a patch; at `paper` scale, all its fine nodes

    def network(self, run: Run, trained: Factors) -> Network:
        hidden = self.hidden or {"smoke": 4, "small": 16, "paper": 64}[run.scale]
        layout = len(run.domain.grid.space), len(run.domain.fields)
        return Implicit(*layout, self.size(run), hidden, run.recipe.omega0)

    def train(self, network: Network, signal: Signal, factors: Factors, run: Run) -> None:
        examples = partial(self._draw, signal, factors, run)
        stage(network, network.parameters(), run.recipe.steps, examples, run)

    def _draw(self, signal: Signal, factors: Factors, run: Run) -> Patches:
        most = self.points or {"smoke": 256, "small": 1024, "paper": None}[run.scale]
        return draw(signal, factors, run, most)


@dataclass(frozen=True, kw_only=True)
class VideoInr(Ffeinr):
    """VideoINR: the same network, trained at one factor and then at random ones in space."""

    version = 1

    def train(self, network: Network, signal: Signal, factors: Factors, run: Run) -> None:
        steps = run.recipe.steps * 4 // 3  # the paper gives each stage 10,000 to FFEINR's 7,500
        most = min(max(factors.space, 4), min(signal.grid.shape[1:]) - 1)

        def random() -> Patches:
            space = int(torch.randint(min(2, most), most + 1, ()))
            return self._draw(signal, factors._replace(space=space), run)

        for examples in partial(self._draw, signal, factors, run), random:
            stage(network, network.parameters(), steps, examples, run)
