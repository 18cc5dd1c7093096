"""A dense ball strikes a heavy layer under a light one at 45 degrees. y is up.

All three are one ideal gas, and a tracer follows the "water" and the "asteroid".
The settings are frozen: `pins` holds the hashes of what they give.
"""

import numpy as np

from benchmark.signals import Signal

from .gas import Real
from .runs import Fields, named, record
from .shapes import ball, waves
from .solver import Box, Flow

AIR, WATER, ROCK = 0.05, 1.0, 3.25  # densities
GAMMA, GRAVITY, PRESSURE = 5 / 3, 0.05, 0.02  # the last at the surface
SURFACE, SWELL = 0.45, 0.004  # the water's depth, and its waves' root-mean-square height
CENTRE, RADIUS, SPEED = (0.22, 0.62, 0.5), 0.08, 0.75  # the speed is that along x, and down
TIMES = 0.3 + 0.25 * np.arange(5.0)  # from the splash to the open crater
VELOCITY = {axis: f"{axis}dt" for axis in "xyz"}


def simulate(size: int, seed: int) -> Signal:
    box = Box((size, size, size), 1 / size, ("open", "wall", "open"), (0.0, -GRAVITY, 0.0))
    height = box.centres(1)[:, None] - SURFACE
    swell = SWELL * waves(f"asteroid {seed}", size, 2, (2, 6))[:, None]
    lumps = 0.1 * waves(f"asteroid {seed}", size, 3, (4, 6))
    rock = ROCK * ball(size, CENTRE, RADIUS * (1 + lumps))
    outside, wet = 1 - rock / ROCK, np.clip((swell - height) * size + 0.5, 0, 1)
    water = WATER * wet * outside
    density = rock + water + AIR * (1 - wet) * outside
    flow = Flow(
        box,
        density=density,
        pressure=PRESSURE - GRAVITY * height * np.where(height > 0, AIR, WATER),
        velocity=(SPEED * rock / density, -SPEED * rock / density, 0.0),
        tracers=(water / density, rock / density),
        gamma=GAMMA,
    )
    return record(flow, TIMES, _observe, {"velocity": VELOCITY})


def _observe(flow: Flow) -> Fields:
    """Named as in the Deep Water Impact files."""
    density, pressure, (water, rock) = flow.density, flow.pressure, flow.tracers.clip(0, 1)
    heat = pressure / density
    scalars = {"rho": density, "prs": pressure, "tev": heat, "snd": np.sqrt(Real(GAMMA) * heat)}
    return scalars | {"v02": water, "v03": rock} | named(VELOCITY, flow.velocity)
