"""FFEINR and TMNet as their papers write them, as peers for speed and oracles for values.

Each alignment has its own convolutions, where ours groups them, and each SIREN takes the sampled
features themselves, where ours projects them first. The other layers are PyTorch's, so these run
with the backend `torch`.
"""

from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional

from fieldbench_baselines.ffeinr import FLOW_UNIT, Implicit
from fieldbench_baselines.video.encoder import Align

from .plain import linears


def plain_video(network):
    """With the same weights, for two dimensions and a time factor of 2."""
    peer = Ffeinr(network) if isinstance(network, Implicit) else TMNet(network)
    encoder = peer.encoder if isinstance(peer, Ffeinr) else peer.frames.encoder
    for parent in encoder, encoder.lstm:
        assert isinstance(parent.align, Align)
        parent.align = Aligns(parent.align)
    return peer.to(next(network.parameters()).device)


def conv(layer, way):
    """One way of a layer of ours."""
    weight, bias = (part.chunk(layer.ways)[way] for part in (layer.weight, layer.bias))
    outs, ins, size, _ = weight.shape
    own = nn.Conv2d(ins, outs, size, layer.stride, size // 2)
    own.load_state_dict({"weight": weight, "bias": bias})
    return own if layer.slope == 1 else nn.Sequential(own, nn.LeakyReLU(layer.slope))


def larger(maps, like):
    doubled = functional.interpolate(maps, scale_factor=2, mode="bilinear")
    return doubled[..., : like.shape[2], : like.shape[3]]


class Deform(nn.Module):
    def __init__(self, layer, way):
        super().__init__()
        self.steer, self.mix = conv(layer.steer, way), conv(layer.mix, way)
        self.groups = layer.groups

    def forward(self, maps, guide):
        (batch, _, height, width), device = maps.shape, maps.device
        dx, dy, gates = self.steer(guide).view(-1, 3, 9, height, width).unbind(1)
        taps = torch.arange(9, device=device).view(9, 1, 1)
        x = dx + (taps % 3 - 1 + torch.arange(width, device=device))
        y = dy + (taps // 3 - 1 + torch.arange(height, device=device)[:, None])
        grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1).flatten(1, 2)
        grouped = maps.reshape(batch * self.groups, -1, height, width)
        found = functional.grid_sample(grouped, grid, align_corners=False)
        return self.mix(
            (found * gates.sigmoid().flatten(1, 2)[:, None]).view(batch, -1, *maps.shape[2:])
        )


class Towards(nn.Module):
    """Aligns one pyramid with another, the coarsest level first."""

    def __init__(self, levels, way):
        super().__init__()
        self.levels = nn.ModuleList(
            nn.ModuleDict(
                {
                    name: (Deform if name == "deform" else conv)(layer, way)
                    for name, layer in level.named_children()
                }
            )
            for level in levels
        )

    def forward(self, pyramid, others):
        guide = aligned = None
        for level, own, other in zip(self.levels, pyramid, others, strict=True):
            seen = level["compare"](torch.cat([own, other], 1))
            if guide is not None:
                seen = level["inherit"](torch.cat([seen, 2 * larger(guide, seen)], 1))
            guide = level["refine"](seen)
            shifted = level["deform"](own, guide)
            if aligned is None:
                aligned = functional.leaky_relu(shifted, 0.1)
            else:
                aligned = level["merge"](torch.cat([shifted, larger(aligned, own)], 1))
        return aligned


class Pcd(nn.Module):
    def __init__(self, align, way):
        super().__init__()
        self.shrink = nn.ModuleList(
            nn.Sequential(*(conv(layer, way) for layer in pair)) for pair in align.shrink
        )
        self.onward, self.back = (Towards(align.levels, 2 * way + i) for i in range(2))
        self.fuse = conv(align.fuse, way)

    def forward(self, first, second):
        pyramid = [torch.cat([first, second])]
        for shrink in self.shrink:
            pyramid.insert(0, shrink(pyramid[0]))
        a, b = zip(*(maps.chunk(2) for maps in pyramid), strict=True)
        return self.fuse(torch.cat([self.onward(a, b), self.back(b, a)], 1))


class Aligns(nn.ModuleList):
    """One for the frames; in the LSTM, one for each of its two states."""

    def __init__(self, align):
        super().__init__(Pcd(align, way) for way in range(align.ways))

    def forward(self, first, second, modulate=None):
        parts = zip(self, first.chunk(len(self), 1), second.chunk(len(self), 1), strict=True)
        return torch.cat([pcd(a.contiguous(), b.contiguous()) for pcd, a, b in parts], 1)


class TMNet(nn.Module):
    """It gives the fine frames, of which a point is a node."""

    def __init__(self, network):
        super().__init__()
        self.frames = deepcopy(network)

    def encode(self, pairs, time_factor):
        return self.frames.encode(pairs, time_factor)

    def decode(self, maps, points):
        (batch, frames, height, width, fields), factor = maps.shape, self.frames.factor
        t, y, x = points.unbind(-1)
        rows = (t * (frames - 1)).round() * height + (y * factor).round()
        nodes = (rows.long() * width + (x * factor).round().long())[..., None]
        return maps.view(batch, -1, fields).gather(1, nodes.expand(-1, -1, fields))


class Siren(nn.Module):
    def __init__(self, sines):
        super().__init__()
        projections = sines.project.weight.flatten(1).split(sines.first.out_features)
        weight = torch.cat([*projections, sines.first.weight], 1)
        first = nn.Linear(weight.shape[1], len(weight))
        first.load_state_dict({"weight": weight, "bias": sines.first.bias})
        self.layers = nn.ModuleList([first, *linears(sines.later)])
        self.omega = sines.later.layers.omega

    def forward(self, *inputs):
        values = self.layers[0](torch.cat(inputs, -1))
        for layer in self.layers[1:]:
            values = layer(torch.sin(self.omega * values))
        return values


class Ffeinr(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.encoder = deepcopy(network.encoder)
        parts = network.spatial, network.temporal, network.decoder
        self.spatial, self.temporal, self.decoder = map(Siren, parts)

    def encode(self, pairs, time_factor):
        return torch.cat([*self.encoder(pairs), *pairs], 1)

    def decode(self, maps, points):
        time, here = points[..., :1], points[..., 1:]
        last = here.new_tensor(maps.shape[2:]) - 1

        def at(positions, mode="bilinear"):
            grid = (2 * positions / last - 1).flip(-1)[:, None]
            return functional.grid_sample(maps, grid, mode, "border", True)[:, :, 0].mT

        def features(positions):
            nearest = (positions.detach() + 0.5).floor()
            return self.spatial(at(nearest, "nearest"), 2 * (positions - nearest), time)

        flows = self.temporal(at(here), features(here), time).chunk(2, -1)
        ends = [(here + FLOW_UNIT * flow).clamp(min=0).minimum(last) for flow in flows]
        return self.decoder(*map(at, ends), *map(features, ends), time)
