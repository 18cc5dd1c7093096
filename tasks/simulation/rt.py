"""Rayleigh-Taylor mixing: a heavy gas lies on a light one in the unit cube, with gravity 1.

The settings are frozen: `pins` holds the hashes of what they give.
"""

from functools import partial

import numpy as np
import torch

from benchmark.errors import UsageError
from benchmark.grid import Axis, Grid
from benchmark.signals import Signal, Source

from .cache import cached
from .noise import waves
from .solver import Box, Flow

LIGHT, HEAVY = 1.0, 5 / 3  # Atwood number 0.25
PRESSURE = 4.0  # at the interface. More would be less compressible, and take more steps.
RIPPLE = 0.006  # the interface's root-mean-square height
BAND = (4, 8)  # the ripple's waves, in cycles a side
TIMES = 0.375 * np.arange(10.0)  # until the first spikes reach the floor


def rayleigh_taylor(size: int, seed: int) -> Source:
    """The member of the built-in ensemble with this ripple, on `size` cells a side."""
    if size < (least := 2 * BAND[1]):
        raise UsageError(f"built-in rt needs {least} cells a side to hold its ripple, not {size}")
    name = f"built-in rt {size}^3, seed {seed}"
    return Source(name, partial(cached, name, partial(_simulate, size, seed)))


def _simulate(size: int, seed: int) -> Signal:
    box = Box((size, size, size), 1 / size, ("periodic", "periodic", "wall"), (0.0, 0.0, -1.0))
    height = box.centres(2) - 0.5
    interface = RIPPLE * waves(f"rt {seed}", size, 2, BAND)[..., None]
    heavy = np.clip((height - interface) * size + 0.5, 0, 1)  # the part of a cell that is above it
    pressure = PRESSURE - height * np.where(height > 0, HEAVY, LIGHT)
    flow = Flow(box, density=LIGHT + (HEAVY - LIGHT) * heavy, pressure=pressure)

    values = np.empty((len(TIMES), *box.shape, 4), np.float32)
    for frame, time in zip(values, TIMES, strict=True):
        flow.advance(time)
        frame[...] = np.stack([flow.density, *flow.velocity], axis=-1)
    values += 0.0  # turns -0 into 0: which of them min and max return depends on the processor

    space = (Axis(a, box.centres(i), box.boundaries[i] == "periodic") for i, a in enumerate("xyz"))
    velocity = {axis: f"velocity_{axis}" for axis in "xyz"}
    grid, fields = Grid((Axis("time", TIMES), *space)), ("density", *velocity.values())
    return Signal(torch.from_numpy(values), grid, fields, {"velocity": velocity})
