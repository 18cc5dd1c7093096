"""Signals of any size, made with no array of coordinates."""

import numpy as np
import torch

from benchmark import Axis, Domain, Grid, Recipe, Run, Signal

from .work import DEVICE


def volume(shape, seed):
    """Waves with no symmetry, and a little noise."""
    rng, values = np.random.default_rng(seed), np.float32(1)
    for nodes in shape:
        wave = np.sin(rng.uniform(1, 2) + np.linspace(0, rng.uniform(3, 12), nodes, dtype="f4"))
        values = values[..., None] * wave + np.float32(0.3) * wave
    values += 0.01 * rng.random(shape, "f4")
    return values


def signal_of(shape, fields, seed=0):
    """Its first fields, if it has one for each axis of space, are a velocity."""
    values = np.empty((*shape, fields), np.float32)
    for i in range(fields):
        values[..., i] = volume(shape, [seed, i])
    grid = Grid(tuple(Axis(name, np.arange(n)) for name, n in zip("txyzw", shape, strict=False)))
    names = tuple(f"f{i}" for i in range(fields))
    velocity = dict(zip((axis.name for axis in grid.space), names, strict=False))
    vectors = {"velocity": velocity} if len(velocity) == len(grid.space) else {}
    return Signal(values, grid, names, vectors)


def start(signal, ratio=1, recipe=None, factors=None):
    """A run on the device, and the scaled signal that goes with it."""
    torch.manual_seed(0)
    domain, generator = Domain.of(signal), torch.Generator(DEVICE).manual_seed(0)
    budget, recipe = int(signal.values.nbytes / ratio), recipe or Recipe(1, 1, 1e-3)
    run = Run(domain, recipe, budget, generator.device, generator, factors)
    return run, domain.scale(signal).to(run.device)
