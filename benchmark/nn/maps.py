"""Layers on feature maps `(batch, channels, *space)`, in two or three dimensions.

Several copies of a layer, each with weights of its own, run as one grouped convolution. They are
called ways, and their channels lie side by side.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .kernels import conv, deform, sampling
from .kernels.simd import Floats
from .twins import Call, Pullback, accelerate, array


class Conv(nn.Module):
    """A convolution that keeps the map's size, and then a leaky ReLU of this slope.

    It starts by keeping its input's variance: torch's default fades out in a deep stack.
    """

    def __init__(
        self,
        dims: int,
        ins: int,
        outs: int,
        size: int = 3,
        ways: int = 1,
        *,
        slope: float = 1.0,
        stride: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if dims not in (2, 3) or size % 2 == 0 or slope < 0:
            raise ValueError("a Conv has 2 or 3 dims, an odd size, and a slope of 0 or more")
        self.ways, self.slope, self.stride = ways, float(slope), stride
        self.weight = nn.Parameter(torch.empty(ways * outs, ins, *[size] * dims))
        self.bias = nn.Parameter(torch.zeros(ways * outs)) if bias else None
        nn.init.kaiming_normal_(self.weight, nonlinearity="linear")

    def forward(self, maps: Tensor, more: Tensor | None = None) -> Tensor:
        """Each way takes its channels of `maps`, and then those of `more`."""
        weight, bias, shape = self.weight, self.bias, maps.shape
        both = (maps,) if more is None else (maps, more)
        inputs = weight, weight.new_zeros(len(weight)) if bias is None else bias, *both
        if not _fit(weight.shape, self.ways, shape, None if more is None else more.shape):
            return self._plain(*inputs)
        return accelerate(Call({"numba": self._on_cpu}, self._plain, inputs, self.slope != 1))

    def _plain(self, weight: Tensor, bias: Tensor, *both: Tensor) -> Tensor:
        maps = beside(both[0], both[1], self.ways) if len(both) > 1 else both[0]
        convolve = functional.conv2d if weight.ndim == 4 else functional.conv3d
        found = convolve(maps, weight, bias, self.stride, weight.shape[-1] // 2, 1, self.ways)
        return found if self.slope == 1 else functional.leaky_relu(found, self.slope)

    def _on_cpu(self, *inputs: Tensor) -> tuple[Tensor, Pullback]:
        weights, bias, first, *more = map(array, inputs)
        maps, slope = (first, more[0] if more else first[:, :0]), self.slope
        plan = conv.plan(first.shape, self.ways, weights.shape[-1], torch.get_num_threads())
        shape = (out := conv.forward(plan, slope, weights, bias, *maps)).shape
        if self.stride > 1:  # the few that the networks have do not pay for a kernel
            kept = (slice(None),) * 2 + (slice(None, None, self.stride),) * (len(shape) - 2)
            out = out[kept].copy()
        for_maps = inputs[2].requires_grad or inputs[-1].requires_grad
        signs = None if slope == 1 else out

        def pullback(gradient: Tensor) -> Iterable[Tensor | None]:
            d_out = array(gradient)
            if signs is not None:
                d_out = conv.through_relu(d_out, signs, slope)
            if d_out.shape != shape:
                d_kept, d_out = d_out, np.zeros(shape, np.float32)
                d_out[kept] = d_kept
            found = conv.backward(plan, d_out, for_maps, weights, *maps)
            return [torch.from_numpy(each) if each.size else None for each in found[: len(inputs)]]

        return torch.from_numpy(out), pullback


class DeformConv(nn.Module):
    """Modulated deformable convolution (Zhu et al., 2019), steered by other maps.

    For each group of channels and each tap of the window, `steer` gives a shift in nodes, last axis
    first, and then a gate. Maps are 0 beyond their edges.
    """

    def __init__(self, dims: int, width: int, groups: int, ways: int) -> None:
        super().__init__()
        self.dims, self.groups, self.ways, taps = dims, groups, ways, 3**dims
        self.steer = Conv(dims, width, groups * (dims + 1) * taps, 3, ways)
        self.mix = Conv(dims, width * taps, width, 1, ways)
        nn.init.zeros_(self.steer.weight)

    def forward(self, maps: Tensor, guide: Tensor) -> Tensor:
        assert self.mix.bias is not None
        inputs = self.mix.weight, self.mix.bias, maps, self.steer(guide)
        narrow = maps.shape[1] <= self.ways * self.groups * sampling.MOST_CHANNELS
        if not (
            narrow and maps.shape == guide.shape and maps.ndim == self.dims + 2 and maps.numel()
        ):
            return self._plain(*inputs)
        return accelerate(Call({"numba": self._on_cpu}, self._plain, inputs))

    def _plain(self, weight: Tensor, bias: Tensor, maps: Tensor, steering: Tensor) -> Tensor:
        (batch, _, *shape), dims = maps.shape, self.dims
        steering = steering.reshape(batch * self.ways * self.groups, dims + 1, -1, *shape[1:])
        shifts, gates = steering.split([dims, 1], 1)
        taps, node = _taps(tuple(shape), maps.device)
        grid = torch.addcmul(taps, shifts, node).movedim(1, -1)
        found = functional.grid_sample(
            maps.reshape(len(grid), -1, *shape), grid, align_corners=False
        )
        return self.mix._plain(weight, bias, (found * gates.sigmoid()).view(batch, -1, *shape))

    def _on_cpu(self, *inputs: Tensor) -> tuple[Tensor, Pullback]:
        weight, bias, maps, steering = map(array, inputs)
        (batch, _, *space), taps, width = maps.shape, 3**self.dims, len(bias) // self.ways
        items = batch * self.ways, self.groups
        by_tap = weight.reshape(self.ways, width, self.groups, -1, taps).transpose(0, 2, 4, 3, 1)
        given = (
            maps.reshape(*items, -1, *space),
            steering.reshape(*items, self.dims + 1, taps, -1),
            by_tap.reshape(self.ways, -1, width),
        )
        out = deform.forward(*given).reshape(batch, len(bias), -1)
        out += bias[:, None]

        def pullback(gradient: Tensor) -> list[Tensor | None]:
            d_out = array(gradient).reshape(items[0], width, -1)
            d_maps, d_steering, d_weight = deform.backward(*given, d_out)
            d_weight = d_weight.reshape(by_tap.shape).transpose(0, 4, 1, 3, 2).copy()
            d_bias = d_out.reshape(batch, len(bias), -1).sum((0, 2))
            return _shaped((d_weight, d_bias, d_maps, d_steering), inputs)

        return torch.from_numpy(out.reshape(maps.shape)), pullback


def sample(maps: Tensor, positions: Tensor) -> Tensor:
    """Maps `(batch, *space, channels)` at positions `(batch, n, dims)`, counted in nodes.

    Gives `(batch, n, channels)`. A position outside the map takes the value at its border.
    """

    def kernel(*inputs: Tensor) -> tuple[Tensor, Pullback]:
        nodes, where = map(array, inputs)
        return torch.from_numpy(sampling.forward(nodes, where)), lambda gradient: _shaped(
            sampling.backward(nodes, where, array(gradient)), inputs
        )

    usual = positions.shape[::2] == (len(maps), maps.ndim - 2) and positions.ndim == 3
    if not (usual and maps.numel() and maps.shape[-1] <= sampling.MOST_CHANNELS):
        return _plain_sample(maps, positions)
    return accelerate(Call({"numba": kernel}, _plain_sample, (maps, positions)))


def beside(first: Tensor, second: Tensor, ways: int) -> Tensor:
    """Joins the channels of each way."""
    return torch.cat([maps.unflatten(1, (ways, -1)) for maps in (first, second)], 2).flatten(1, 2)


@lru_cache(256)
def _fit(weight: torch.Size, ways: int, first: torch.Size, second: torch.Size | None) -> bool:
    """The kernels check no bounds, so the twin takes, and rejects, any other shapes."""
    if len(first) != len(weight) or not first.numel() or first[1] % ways:
        return False
    rest = first[0], ways * weight[1] - first[1], *first[2:]
    return second == rest if second is not None else not rest[1]


def _plain_sample(maps: Tensor, positions: Tensor) -> Tensor:
    sides = zip(positions.unbind(-1), maps.shape[1:-1], strict=True)
    grid = torch.stack([(2 * along + 1) / nodes - 1 for along, nodes in sides][::-1], -1)
    grid = grid.view(len(maps), *[1] * (maps.ndim - 3), *positions.shape[1:])
    found = functional.grid_sample(maps.movedim(-1, 1), grid, "bilinear", "border", False)
    return found.flatten(2).mT


def _shaped(gradients: tuple[Floats, ...], inputs: tuple[Tensor, ...]) -> list[Tensor | None]:
    return [
        torch.from_numpy(gradient.reshape(like.shape)) if like.requires_grad else None
        for gradient, like in zip(gradients, inputs, strict=False)
    ]


@lru_cache(32)
def _taps(shape: tuple[int, ...], device: torch.device) -> tuple[Tensor, Tensor]:
    """In `grid_sample`'s units: where each tap of each node lies, and the length of a cell."""
    with torch.inference_mode(False):  # a later backward pass may need them
        ranges = [torch.arange(-1, 2)] * len(shape) + [torch.arange(n) for n in shape]
        offsets, nodes = torch.stack(torch.meshgrid(*ranges, indexing="ij")).chunk(2)
        node = 2 / torch.tensor(shape).view(-1, *[1] * len(shape))
        taps = ((nodes + offsets).view(len(shape), -1, *shape[1:]) + 0.5) * node - 1
        return taps.flip(0).to(device), node.flip(0).to(device)
