"""The network's inputs, and training examples: cells, with what interpolation misses in them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from benchmark import Factors, Grid, Signal

from ..bspline import interpolant
from .background import Background
from .cells import Cells

_WINDOW = 1 << 17  # nodes of a frame in a clip, unless `_CLIP` cells a side take more
_CLIP = 6  # intervals between kept frames in a clip
_ALIGNED = 0.25  # the share of clips on the true lattice, which teach the network each place


class Interpolation:
    """Coarse frames less what is expected of them, interpolated on a fine grid."""

    def __init__(self, coarse: Signal, grid: Grid, expected: Tensor) -> None:
        rest = replace(coarse, values=coarse.values - expected, mask=None)
        self.cubic, self.linear = (interpolant(rest, grid, degree) for degree in (3, 1))

    def maps(self, lattice: Grid, in_time: bool = True) -> Tensor:
        """Cubic's values, then by how much linear interpolation differs, or zeros.

        On the coarse frames' own nodes, the two differ only in time.
        """
        cubic = self.cubic.sample(lattice)
        gap = self.linear.sample(lattice) - cubic if in_time else np.zeros_like(cubic)
        return torch.from_numpy(np.concat([cubic, gap], -1, dtype=np.float32))


class Examples(NamedTuple):
    stencils: Tensor  # (cells, nodes, channels)
    places: Tensor  # the background in each cell
    misses: Tensor
    weights: Tensor  # of each miss in the loss

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(torch.cat, zip(*parts, strict=True)))


def draw(
    signal: Signal, background: Background, factors: Factors, count: int, rng: np.random.Generator
) -> Examples:
    """Cells from a few frames of a random clip, most often where the misses are large."""
    aligned, most = rng.random() < _ALIGNED, _WINDOW ** (1 / len(signal.grid.space))
    frames, *space = signal.grid.shape
    across = max(_CLIP, int(most) // factors.space)
    window = tuple(_span(n, factors.space, across, aligned, rng) for n in space)
    clip = signal[_span(frames, factors.time, _CLIP, False, rng), *window]
    clip, background = replace(clip, grid=clip.grid.own()), background.window(window)

    expected, cells = background.expected, Cells(clip.grid, factors.space)
    guess = Interpolation(clip.coarsen(factors), clip.grid, expected[factors.kept(clip.grid)])
    apart = 2 * factors.time + 1  # so that the frames differ in their distance from a kept one
    some = slice(rng.integers(min(apart, len(clip.values))), None, apart)
    misses = clip.values[some] - expected - torch.from_numpy(guess.cubic.sample(clip.grid[some]))
    counted = cells.split(clip.valid[some] & background.moves)
    misses = cells.split(misses.float()) * counted

    sizes = misses.norm(dim=1).double() + 1e-12
    chosen = torch.from_numpy(rng.choice(len(sizes), count, p=(sizes / sizes.sum()).numpy()))
    frame, place = chosen // cells.count, chosen % cells.count
    return Examples(
        guess.maps(cells.lattice[some]).flatten(1, -2)[frame[:, None], cells.around(place)],
        cells.split(background.maps)[place],
        misses[chosen],
        counted[chosen] * (sizes.mean() / sizes[chosen, None]).float(),  # undoes that preference
    )


def _span(nodes: int, step: int, most: int, aligned: bool, rng: np.random.Generator) -> slice:
    """Up to `most` whole steps along an axis. Its ends are met as often as its middle."""
    first = int(np.clip(rng.integers(-most * step, nodes), 0, max(nodes - 1 - most * step, 0)))
    first -= first % step
    if not aligned:
        first += int(rng.integers(min(step, nodes - step - first)))
    return slice(first, first + min(most, (nodes - 1 - first) // step) * step + 1)
