"""Decaying turbulence in a magnetised periodic cube, nearly isothermal.

The settings are frozen: `pins` holds the hashes of what they give.
"""

import numpy as np

from benchmark.signals import Signal

from .runs import Fields, components, named, record
from .shapes import eddies
from .solver import Box, Flow

GAMMA = 1.05  # the density and the speed of sound start at 1
SPEED = 1.0  # root-mean-square, at the start; the Mach numbers fall through 0.7
FIELD = 1.0  # the mean field, along x
BAND = (1, 3)  # the first eddies, in cycles a side
TIMES = 0.25 + 0.0625 * np.arange(10.0)  # from when the cascade has reached the cells
VECTORS = {name: components(name) for name in ("magnetic_field", "velocity")}


def simulate(size: int, seed: int) -> Signal:
    flow = Flow(
        Box((size, size, size), 1 / size, ("periodic", "periodic", "periodic")),
        density=1.0,
        pressure=1 / GAMMA,
        velocity=[SPEED * part for part in eddies(f"mhd {seed}", size, BAND)],
        field=(FIELD, 0.0, 0.0),
        gamma=GAMMA,
    )
    return record(flow, TIMES, _observe, VECTORS)


def _observe(flow: Flow) -> Fields:
    field = named(VECTORS["magnetic_field"], flow.field)
    return {"density": flow.density} | field | named(VECTORS["velocity"], flow.velocity)
