"""The transfer paper's controlled tasks: the Schwefel function under four transforms (its 3.1).

The paper gives no constants for the transforms. These are ours.
"""

import math
from abc import ABC, abstractmethod
from functools import partial

import numpy as np
import torch
from torch import Tensor

from benchmark import (
    Axis,
    Case,
    Grid,
    Options,
    Pretraining,
    Reading,
    Recipe,
    Signal,
    Source,
    Thresholds,
    UsageError,
)

PROTOCOL = {  # nodes an axis, recipe, thresholds
    "smoke": (48, Recipe(steps=60, batch=1024, lr=1e-3, omega0=10), Thresholds(20, 0.5)),
    "small": (256, Recipe(steps=2000, batch=8192, lr=1e-3, omega0=10), Thresholds(45, 0.9)),
    "paper": (500, Recipe(steps=4000, batch=65536, lr=1e-4, omega0=10), Thresholds(50, 0.9)),
}


def schwefel(x: Tensor, y: Tensor) -> Tensor:
    def term(d: Tensor) -> Tensor:  # the floor keeps the derivative at 0 from being 0 * inf
        return 418.9829 - d * d.abs().clamp(min=1e-300).sqrt().sin()

    return term(x) + term(y)


class _Schwefel(ABC):
    rank_by = "seconds_to_psnr"  # at 2x, the function is trivial to store

    @abstractmethod
    def value(self, x: Tensor, y: Tensor, t: int) -> Tensor: ...

    def cases(self, options: Options) -> list[Case]:
        if options.paths or options.data == "published" or options.reading != Reading():
            raise UsageError("the Schwefel tasks are analytic and read no files")
        nodes, recipe, thresholds = PROTOCOL[options.scale]
        t = 4 if options.data == "dev" else 5
        name = f"built-in Schwefel {type(self).__name__.lower()} {nodes}^2"
        *earlier, truth = (
            Source(f"{name}, t = {i}", partial(self.signal, nodes, i), shape=(1, nodes, nodes, 1))
            for i in range(t + 1)
        )
        inits = {"t0": Pretraining((earlier[0],)), f"t0-{t - 1}": Pretraining(tuple(earlier))}
        data, gradient = options.data or "builtin", partial(self.gradient, t=t)
        return [Case(f"t{t}", truth, recipe, 2, inits, thresholds, data, gradient=gradient)]

    def signal(self, nodes: int, t: int) -> Signal:
        coords = np.linspace(-500, 500, nodes)
        x, y = torch.meshgrid([torch.from_numpy(coords)] * 2, indexing="ij")
        grid = Grid((Axis("time", np.array([t])), Axis("x", coords), Axis("y", coords)))
        return Signal(self.value(x, y, t).float()[None, ..., None], grid, ("value",))

    @torch.enable_grad()
    def gradient(self, positions: Tensor, t: int) -> Tensor:
        """The formula's own gradient, exact to float64."""
        positions = positions.detach().requires_grad_()
        x, y = positions.T
        return torch.autograd.grad(self.value(x, y, t).sum(), positions)[0]


class Rotation(_Schwefel):
    """The Schwefel function, turned by 6 degrees a frame."""

    version = 1

    def value(self, x: Tensor, y: Tensor, t: int) -> Tensor:
        cos, sin = math.cos(math.radians(6 * t)), math.sin(math.radians(6 * t))
        return schwefel(cos * x - sin * y, sin * x + cos * y)


class Warp(_Schwefel):
    """The Schwefel function under a growing sinusoidal warp."""

    version = 1

    def value(self, x: Tensor, y: Tensor, t: int) -> Tensor:
        return schwefel(x + 8 * t * (0.01 * y).sin(), y + 8 * t * (0.01 * x).sin())


class Gaussian(_Schwefel):
    """The Schwefel function with a Gaussian bump that moves across it."""

    version = 1

    def value(self, x: Tensor, y: Tensor, t: int) -> Tensor:
        return schwefel(x, y) + 400 * (-((x + 250 - 100 * t) ** 2 + y**2) / (2 * 60**2)).exp()


class Wave(_Schwefel):
    """The Schwefel function with a travelling wave in a Gaussian window."""

    version = 1

    def value(self, x: Tensor, y: Tensor, t: int) -> Tensor:
        window = (-(x**2 + y**2) / (2 * 150**2)).exp()
        return schwefel(x, y) + 100 * window * (0.05 * (x + y) + t * math.pi / 3).sin()
