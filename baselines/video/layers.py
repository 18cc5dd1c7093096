"""Layers on feature maps `(batch, channels, *space)`, in two or three dimensions.

Several copies of a layer, each with weights of its own, run as one grouped convolution. They are
called ways, and their channels lie side by side.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(dims: int, ins: int, outs: int, size: int = 3, ways: int = 1, **options: Any) -> Any:
    """It starts by keeping its input's variance: torch's default fades out in so deep a stack."""
    kind = nn.Conv2d if dims == 2 else nn.Conv3d
    layer = kind(ways * ins, ways * outs, size, padding=size // 2, groups=ways, **options)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def leaky(maps: Tensor) -> Tensor:
    return functional.leaky_relu(maps, 0.1)


def beside(first: Tensor, second: Tensor, ways: int) -> Tensor:
    """Joins the channels of each way."""
    return torch.cat([maps.unflatten(1, (ways, -1)) for maps in (first, second)], 2).flatten(1, 2)


def doubled(maps: Tensor, like: Tensor) -> Tensor:
    mode = "bilinear" if maps.ndim == 4 else "trilinear"
    larger = functional.interpolate(maps, scale_factor=2, mode=mode)
    return larger[tuple(map(slice, (None, None, *like.shape[2:])))]


def sample(maps: Tensor, positions: Tensor, mode: str = "bilinear") -> Tensor:
    """`(batch, points, channels)` at positions `(batch, points, dims)`, counted in nodes."""
    unit = (2 * positions + 1) / positions.new_tensor(maps.shape[2:]) - 1
    grid = unit.flip(-1).view(len(maps), *[1] * (maps.ndim - 3), *positions.shape[1:])
    return functional.grid_sample(maps, grid, mode, "border", False).flatten(2).mT


class Residual(nn.Module):
    def __init__(self, dims: int, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(dims, width, width), conv(dims, width, width)
        for layer in self.first, self.second:  # small, so that a deep stack starts as the identity
            nn.init.normal_(layer.weight, std=0.1 * (2 / layer.weight[0].numel()) ** 0.5)

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(maps).relu())
        return maps + change


class DeformConv(nn.Module):
    """Modulated deformable convolution (Zhu et al., 2019), steered by other maps.

    For each group of channels and each tap of the window, `steer` gives a shift in nodes, last axis
    first, and then a gate. Maps are 0 beyond their edges.
    """

    def __init__(self, dims: int, width: int, groups: int, ways: int) -> None:
        super().__init__()
        self.dims, self.groups, taps = dims, groups * ways, 3**dims
        self.steer = conv(dims, width, groups * (dims + 1) * taps, 3, ways)
        self.mix = conv(dims, width * taps, width, 1, ways)
        nn.init.zeros_(self.steer.weight)

    def forward(self, maps: Tensor, guide: Tensor) -> Tensor:
        batch, _, *shape = maps.shape
        steering = self.steer(guide).reshape(batch * self.groups, self.dims + 1, -1, *shape[1:])
        shifts, gates = steering.split([self.dims, 1], 1)
        taps, node = _taps(tuple(shape), maps.device)
        grid = torch.addcmul(taps, shifts, node).movedim(1, -1)
        found = functional.grid_sample(
            maps.reshape(len(grid), -1, *shape), grid, align_corners=False
        )
        mixed: Tensor = self.mix((found * gates.sigmoid()).view(batch, -1, *shape))
        return mixed


@lru_cache(32)
def _taps(shape: tuple[int, ...], device: torch.device) -> tuple[Tensor, Tensor]:
    """In `grid_sample`'s units: where each tap of each node lies, and the length of a cell."""
    with torch.inference_mode(False):  # a later backward pass may need them
        ranges = [torch.arange(-1, 2)] * len(shape) + [torch.arange(n) for n in shape]
        offsets, nodes = torch.stack(torch.meshgrid(*ranges, indexing="ij")).chunk(2)
        node = 2 / torch.tensor(shape).view(-1, *[1] * len(shape))
        taps = ((nodes + offsets).view(len(shape), -1, *shape[1:]) + 0.5) * node - 1
        return taps.flip(0).to(device), node.flip(0).to(device)
