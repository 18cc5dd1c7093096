"""A blast at the centre of a cold, clumpy, stirred cloud in an open unit cube.

The settings are frozen: `pins` holds the hashes of what they give.
"""

import numpy as np

from benchmark.signals import Signal

from .runs import Fields, components, named, record
from .shapes import ball, eddies, waves
from .solver import Box, Flow

CLUMPS = 0.75  # about the standard deviation of the density's logarithm
BAND = (2, 6)  # the clumps' waves, in cycles a side
STIR = 0.1  # the cloud's root-mean-square speed
PRESSURE, BLAST = 0.01, 600.0  # of the cloud, and within the radius: an energy of about 1
RADIUS = 0.0625
TIMES = np.arange(1.0, 11) / 128  # until the shock nears the faces
VELOCITY = components("velocity")


def simulate(size: int, seed: int) -> Signal:
    # (1 + w / 8)^8 stands for exp(w), whose last digit differs between maths libraries.
    root = 1 + CLUMPS / 8 * waves(f"supernova {seed}", size, 3, BAND)
    flow = Flow(
        Box((size, size, size), 1 / size, ("open", "open", "open")),
        density=np.square(np.square(np.square(root))),
        pressure=PRESSURE + BLAST * ball(size, (0.5, 0.5, 0.5), RADIUS),
        velocity=[STIR * part for part in eddies(f"supernova {seed}", size, (1, 3))],
    )
    return record(flow, TIMES, _observe, {"velocity": VELOCITY})


def _observe(flow: Flow) -> Fields:
    density, pressure = flow.density, flow.pressure
    scalars = {"density": density, "pressure": pressure, "temperature": pressure / density}
    return scalars | named(VELOCITY, flow.velocity)
