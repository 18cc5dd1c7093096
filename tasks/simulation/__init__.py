"""The built-in volumes: initial states of one finite-volume solver, simulated on first use."""

from dataclasses import replace

from benchmark.signals import Source

from . import impact, mhd, rt, supernova
from .runs import source

__all__ = ["FIRST_SEEDS", "simulated"]

FIRST_SEEDS = {"builtin": 0, "dev": 100}
_SIMULATIONS = {"asteroid": impact, "mhd": mhd, "rt": rt, "supernova": supernova}
_FIELDS = {"asteroid": 9, "mhd": 7, "rt": 4, "supernova": 6}


def simulated(task: str, size: int, seed: int) -> Source:
    """The run of `rt`, `mhd`, `supernova` or `asteroid` with this seed, on `size` cells a side."""
    simulation = _SIMULATIONS[task]
    shape = len(simulation.TIMES), size, size, size, _FIELDS[task]
    return replace(source(task, simulation.simulate, size, seed), shape=shape)
