"""TMNet (Xu et al., 2021)."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from benchmark import Factors, Run, Signal, Unsupported
from benchmark.nn import Conv, DeformConv, sample

from .video.encoder import LEVELS, Encoder, Size, framewise
from .video.layers import LEAK, constant
from .video.patches import draw
from .video.upsampler import SIZES, Network, Upsampler, stage

_leaky = partial(Conv, 2, slope=LEAK)


def _shuffle(width: int, factor: int) -> nn.Sequential:
    """A cell's fine nodes start with the same weights, or training first has to undo a checker."""
    layer = _leaky(width, factor**2 * width)
    with torch.no_grad():
        layer.weight.copy_(layer.weight[:width].repeat_interleave(factor**2, 0))
    return nn.Sequential(layer, nn.PixelShuffle(factor))


class Modulation(nn.Module):
    """A temporal modulation block for each of two frames. With no bias, it is 0 in the middle."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = (1, width), (width, width), (width, width)
        self.of_time = nn.Sequential(*(_leaky(*pair, 1, ways=2, bias=False) for pair in widths))
        self.of_maps = nn.Sequential(*(_leaky(width, width, ways=2) for _ in range(2)))

    def forward(self, maps: Tensor, times: Tensor) -> Tensor:
        product: Tensor = self.of_maps(maps) * self.of_time(times)
        return product


class Comparison(nn.Module):
    """Local feature comparison: each map is refined by its two neighbours, aligned with it."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        width = size.width
        self.compare, self.guide = _leaky(2 * width, width, ways=2), Conv(2, width, width, ways=2)
        self.deform = DeformConv(2, width, size.groups, ways=2)
        hidden = (_leaky(3 * width, 3 * width, 1) for _ in range(3))
        self.fuse = nn.Sequential(*hidden, Conv(2, 3 * width, width, 1))

    def forward(self, sequence: Tensor) -> Tensor:
        padded = torch.cat([sequence[:1], sequence, sequence[-1:]])
        own, neighbours = (
            sequence.flatten(0, 1),
            torch.cat([padded[:-2], padded[2:]], 2).flatten(0, 1),
        )
        guide = self.guide(self.compare(neighbours, torch.cat([own, own], 1)))
        before, after = self.deform(neighbours, guide).chunk(2, 1)
        change: Tensor = self.fuse(torch.cat([before, own, after], 1))
        return sequence + change.view_as(sequence)


class Modulated(Network):
    def __init__(self, fields: int, size: Size, factor: int) -> None:
        super().__init__()
        self.factor, width = factor, size.width
        self.encoder, self.comparison = Encoder(2, fields, size), Comparison(size)
        self.modulation = nn.ModuleList(Modulation(width) for _ in range(LEVELS))
        twos = (factor & -factor).bit_length() - 1
        shuffles = [_shuffle(width, n) for n in [2] * twos + [factor >> twos] if n > 1]
        self.upsample = nn.Sequential(*shuffles, _leaky(width, width), Conv(2, width, fields))

    def encode(self, pairs: Tensor, time_factor: int) -> Tensor:
        """The fine frames themselves, `(batch, time, *space, fields)`."""
        first, last = framewise(self.encoder.front, pairs)
        sequence = [first[None], last[None]]
        if between := time_factor - 1:
            times = torch.linspace(-1, 1, time_factor + 1, device=pairs.device)[1:-1]
            times = torch.stack([times, -times], 1).repeat_interleave(len(first), 0)[
                ..., None, None
            ]
            modulate = (lambda i, maps: self.modulation[i](maps, times)) if between > 1 else None
            ends = (maps.repeat(between, 1, 1, 1) for maps in (first, last))
            sequence.insert(1, self.encoder.align(*ends, modulate).view(between, *first.shape))
        maps = self.encoder.finish(self.comparison(torch.cat(sequence)))
        return framewise(self.upsample, maps).permute(1, 0, 3, 4, 2).contiguous()

    def decode(self, maps: Tensor, points: Tensor) -> Tensor:
        return sample(
            maps, points * constant((maps.shape[1] - 1, self.factor, self.factor), points.device)
        )


@dataclass(frozen=True, kw_only=True)
class TMNet(Upsampler):
    """TMNet: convolutions that upsample space by one factor, and time by any."""

    version = 1
    dims = (2,)
    sizes = SIZES | {"small": SIZES["small"]._replace(width=16)}  # no path avoids its channels

    def network(self, run: Run, trained: Factors) -> Network:
        if run.factors and run.factors.space != trained.space:
            raise Unsupported(
                f"trained at {trained}, it upsamples space by {trained.space} only; "
                f"give --init {run.factors}"
            )
        if run.factors and trained.time <= 2 and run.factors.time > trained.time:
            raise Unsupported(
                f"trained at {trained}, it has learned no other times between two frames; "
                f"give --init {run.factors}"
            )
        return Modulated(len(run.domain.fields), self.size(run), trained.space)

    def train(self, network: Network, signal: Signal, factors: Factors, run: Run) -> None:
        """First the middle frame alone, between frames as far apart as the factor leaves them."""
        half = max(factors.time // 2, 1)
        halved = factors._replace(time=min(2 * half, factors.time))
        first = partial(draw, signal, halved, run, stride=half)
        stage(network, network.parameters(), run.recipe.steps, first, run)
        if factors.time > 2:
            blocks = network.requires_grad_(False).get_submodule("modulation").requires_grad_()
            later = partial(draw, signal, factors, run)
            stage(network, blocks.parameters(), -(-run.recipe.steps // 5), later, run)
