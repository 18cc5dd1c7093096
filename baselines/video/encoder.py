"""The encoder of Zooming Slow-Mo (Xiang et al., 2020): feature maps of two frames and between."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark.nn import Conv, DeformConv
from benchmark.nn.maps import beside

from .layers import LEAK, Residual, doubled

LEVELS = 3

type Modulate = Callable[[int, Tensor], Tensor]  # what a level adds to the guide of its shifts


class Size(NamedTuple):
    width: int  # channels
    groups: int  # of channels that shift together
    front: int  # residual blocks on each frame
    back: int  # and at the end


class Level(nn.Module):
    """The layers of one level of a pyramid. All but the coarsest refine what it found."""

    def __init__(self, dims: int, size: Size, ways: int, level: int) -> None:
        super().__init__()
        width = size.width
        self.compare = Conv(dims, 2 * width, width, 3, ways, slope=LEAK)
        self.refine = Conv(dims, width, width, 3, ways, slope=LEAK)
        self.deform = DeformConv(dims, width, size.groups, ways)
        if level:
            self.inherit = Conv(dims, 2 * width, width, 3, ways, slope=LEAK)
            last = level == LEVELS - 1
            self.merge = Conv(dims, 2 * width, width, 3, ways, slope=1 if last else LEAK)


class Align(nn.Module):
    """Shifts each of two maps towards the other, from coarse to fine, and fuses them (PCD)."""

    def __init__(self, dims: int, size: Size, ways: int = 1) -> None:
        super().__init__()
        self.ways, width = ways, size.width
        layer = partial(Conv, dims, width, width, 3, ways, slope=LEAK)
        self.shrink = nn.ModuleList(nn.Sequential(layer(stride=2), layer()) for _ in "12")
        self.levels = nn.ModuleList(Level(dims, size, 2 * ways, i) for i in range(LEVELS))
        self.fuse = Conv(dims, 2 * width, width, 1, ways)

    def forward(self, first: Tensor, second: Tensor, modulate: Modulate | None = None) -> Tensor:
        pyramid = [torch.cat([first, second])]
        for shrink in self.shrink:
            pyramid.append(shrink(pyramid[-1]))
        guide = aligned = torch.empty(0)
        level: Level
        for i, level in enumerate(self.levels):  # type: ignore[assignment]
            a, b = pyramid.pop().chunk(2)
            own = beside(a, b, self.ways)
            seen = level.compare(own, beside(b, a, self.ways))
            if i:
                seen = level.inherit(seen, doubled(2 * guide, seen))
            guide = level.refine(seen)
            guide = guide + modulate(i, seen) if modulate else guide
            shifted = level.deform(own, guide)
            if i:
                aligned = level.merge(shifted, doubled(aligned, own))
            else:
                aligned = functional.leaky_relu(shifted, LEAK)
        fused: Tensor = self.fuse(aligned)
        return fused


class DeformLSTM(nn.Module):
    """A convolutional LSTM whose two states are aligned with each frame. It runs both ways."""

    def __init__(self, dims: int, size: Size) -> None:
        super().__init__()
        self.align = Align(dims, size, ways=2)
        self.gates = Conv(dims, 2 * size.width, 4 * size.width)
        self.join = Conv(dims, 2 * size.width, size.width, 1)

    def forward(self, sequence: Tensor) -> Tensor:
        """Of maps `(frames, batch, channels, *space)`."""
        both, outputs = torch.cat([sequence, sequence.flip(0)], 1), []
        hidden = cell = torch.zeros_like(both[0])
        for maps in both:
            states = self.align(torch.cat([maps, maps], 1), torch.cat([hidden, cell], 1))
            hidden, cell = states.chunk(2, 1)
            admit, keep, show, news = self.gates(maps, hidden).chunk(4, 1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * news.tanh()
            outputs.append(hidden := show.sigmoid() * cell.tanh())
        onward, back = torch.stack(outputs).chunk(2, 1)
        return framewise(self.join, torch.cat([onward, back.flip(0)], 2))


class Encoder(nn.Module):
    def __init__(self, dims: int, fields: int, size: Size) -> None:
        super().__init__()
        blocks = (Residual(dims, size.width) for _ in range(size.front))
        self.front = nn.Sequential(Conv(dims, fields, size.width, slope=LEAK), *blocks)
        self.align, self.lstm = Align(dims, size), DeformLSTM(dims, size)
        self.back = nn.Sequential(*(Residual(dims, size.width) for _ in range(size.back)))

    def forward(self, pairs: Tensor) -> Tensor:
        """From frames `(2, batch, fields, *space)` to three maps: at each, and in the middle."""
        first, last = framewise(self.front, pairs)
        return self.finish(torch.stack([first, self.align(first, last), last]))

    def finish(self, sequence: Tensor) -> Tensor:
        return framewise(self.back, self.lstm(sequence))


def framewise(layer: nn.Module, sequence: Tensor) -> Tensor:
    maps: Tensor = layer(sequence.flatten(0, 1))
    return maps.view(*sequence.shape[:2], *maps.shape[1:])
