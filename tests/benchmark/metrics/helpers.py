from dataclasses import asdict

import numpy as np
import torch

from benchmark.grid import Axis, Grid
from benchmark.metrics import score
from benchmark.signals import Signal


def signal(values, *axes, fields=None, **rest):
    """Values `(time, *space, field)` on these axes of space, or on unit-spaced ones."""
    frames, *space, count = values.shape
    axes = axes or [Axis(name, np.arange(n)) for name, n in zip("xyzw", space, strict=False)]
    grid = Grid((Axis("t", np.arange(frames)), *axes))
    return Signal(values, grid, fields or tuple("abcdefghi"[:count]), **rest)


def scored(truth, prediction):
    return score(truth, torch.as_tensor(prediction).__getitem__)


def noisy(*shape, seed=0):
    """A random walk along the last axis of space, and a noisy copy of it."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape).cumsum(-2)
    return values, values + 0.5 * rng.normal(size=shape)


def mesh(*axes):
    return np.meshgrid(*(axis.coords for axis in axes), indexing="ij")


def snapshot(*fields):
    return np.stack(fields, axis=-1)[None]


def flat(scores):
    """Every value of the scores, in one dictionary, for `pytest.approx`."""

    def walk(path, value):
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(f"{path}/{key}", inner)
        elif path.startswith("/frames"):
            yield from ((f"{path}/{i}", inner) for i, inner in enumerate(value))
        else:
            yield path, "; ".join(value) if isinstance(value, list) else value

    return dict(walk("", asdict(scores)))
