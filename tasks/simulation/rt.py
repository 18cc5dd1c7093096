"""Rayleigh-Taylor mixing: a heavy gas lies on a light one in the unit cube, with gravity 1.

The settings are frozen: `pins` holds the hashes of what they give.
"""

import numpy as np

from benchmark.signals import Signal

from .runs import Fields, components, named, record
from .shapes import waves
from .solver import Box, Flow

LIGHT, HEAVY = 1.0, 5 / 3  # Atwood number 0.25
PRESSURE = 4.0  # at the interface. More would be less compressible, and take more steps.
RIPPLE = 0.006  # the interface's root-mean-square height
BAND = (4, 8)  # the ripple's waves, in cycles a side
TIMES = 0.375 * np.arange(10.0)  # until the first spikes reach the floor
VELOCITY = components("velocity")


def simulate(size: int, seed: int) -> Signal:
    box = Box((size, size, size), 1 / size, ("periodic", "periodic", "wall"), (0.0, 0.0, -1.0))
    height = box.centres(2) - 0.5
    interface = RIPPLE * waves(f"rt {seed}", size, 2, BAND)[..., None]
    heavy = np.clip((height - interface) * size + 0.5, 0, 1)  # the part of a cell that is above it
    pressure = PRESSURE - height * np.where(height > 0, HEAVY, LIGHT)
    flow = Flow(box, density=LIGHT + (HEAVY - LIGHT) * heavy, pressure=pressure)
    return record(flow, TIMES, _observe, {"velocity": VELOCITY})


def _observe(flow: Flow) -> Fields:
    return {"density": flow.density} | named(VELOCITY, flow.velocity)
