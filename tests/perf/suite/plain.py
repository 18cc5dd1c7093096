"""The four fields in straightforward float32 PyTorch, as peers for speed and oracles for values.

Each is built from one of our networks and starts from its weights, but shares none of its code.
"""

import math

import torch
from torch import nn
from torch.nn import functional

from benchmark.nn import Sines

PRIMES = (1, 2654435761, 805459861, 3674653429, 2097192037)


def plain(network):
    encoder, (decoder,) = network.encoder, network.decoders
    if isinstance(encoder, Sines):
        front = Siren(encoder)
    else:
        front = Planes(encoder) if is_planar(encoder) else Grids(encoder)
    *hidden, last = linears(decoder)
    parts = front, *(part for layer in hidden for part in (layer, nn.ReLU())), last
    return nn.Sequential(*parts).to(decoder.weights.device)


def is_planar(tables):
    shapes = tables.layout.shapes
    return tables.values.shape[1] > 2 and ((shapes > 1).sum(1) == 2).all()


def linears(mlp):
    layers = []
    for matrix in mlp.matrices():
        layers.append(nn.Linear(len(matrix) - 1, matrix.shape[1]))
        layers[-1].load_state_dict({"weight": matrix[:-1].T, "bias": matrix[-1]})
    return layers


class Siren(nn.Module):
    def __init__(self, sines):
        super().__init__()
        self.layers, self.omega0 = nn.ModuleList(linears(sines)), sines.layers.omega

    def forward(self, points):
        values = 2 * points - 1
        for layer in self.layers:
            values = torch.sin(self.omega0 * layer(values))
        return values


class Planes(nn.Module):
    def __init__(self, tables):
        super().__init__()
        shapes = tables.layout.shapes.tolist()
        self.per_scale = tables.layout.per_group
        self.pairs = [[axis for axis, n in enumerate(shape) if n > 1] for shape in shapes]
        self.planes = nn.ParameterList(
            table.T.reshape(1, -1, *(n for n in shape if n > 1)).clone()
            for table, shape in zip(tables.tables(), shapes, strict=True)
        )

    def forward(self, points):
        points = 2 * points - 1
        found = [
            functional.grid_sample(
                plane, torch.stack([points[:, j], points[:, i]], -1)[None, None], align_corners=True
            )
            for plane, (i, j) in zip(self.planes, self.pairs, strict=True)
        ]
        scales = [found[i : i + self.per_scale] for i in range(0, len(found), self.per_scale)]
        return torch.cat([math.prod(rest, start=first) for first, *rest in scales], 1)[0, :, 0].T


class Grids(nn.Module):
    def __init__(self, tables):
        super().__init__()
        self.shapes = tables.layout.shapes.tolist()
        self.tables = nn.ParameterList(table.clone() for table in tables.tables())

    def forward(self, points):
        levels = zip(self.tables, self.shapes, strict=True)
        return torch.cat([self.level(points, *level) for level in levels], dim=1)

    def level(self, points, table, shape):
        hashed = len(table) < math.prod(shape)
        rows, weights = 0, 1
        for axis, nodes in enumerate(shape):  # broadcasts out to (points, 2, 2, ...)
            position = points[:, axis] * (nodes - 1)
            cell = position.floor().clamp(max=nodes - 2)
            fraction, view = position - cell, [2 if a == axis else 1 for a in range(len(shape))]
            ends = (cell.long()[:, None] + torch.arange(2, device=cell.device)).view(-1, *view)
            rows = rows ^ (ends * PRIMES[axis]) if hashed else rows * nodes + ends
            weights = weights * torch.stack([1 - fraction, fraction], dim=1).view(-1, *view)
        rows = (rows & 0xFFFFFFFF) % len(table) if hashed else rows
        corners = table.index_select(0, rows.flatten()).view(len(points), -1, table.shape[1])
        return (weights.flatten(1)[..., None] * corners).sum(1)
