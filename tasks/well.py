"""The transfer paper's tasks from The Well (its 4.2): six simulations, ten frames of each."""

import logging
from typing import ClassVar

from benchmark import Case, Options, Recipe, Thresholds
from benchmark.readers import open_members

from . import folds
from .choice import named_data
from .published.well import MEMBERS, WellSet, evenly_spaced
from .simulation import FIRST_SEEDS, simulated

log = logging.getLogger("fieldbench")


class _Well:
    simulation: ClassVar[str]
    published: ClassVar[WellSet]
    protocol: ClassVar[folds.Protocol]

    def cases(self, options: Options) -> list[Case]:
        if options.paths:
            members = open_members(options.paths, options.reading)
            if len(members) > MEMBERS:
                log.warning("taking the first %d of these %d runs", MEMBERS, len(members))
            thinned = [one.frames(evenly_spaced(len(one.dims[0]))) for one in members[:MEMBERS]]
            return folds.of_files(thinned, self.protocol, options)
        if (data := named_data(options)) == "published":
            runs = self.published.sources(options.reading)
        else:
            size = {"smoke": 16, "small": 48, "paper": self.published.size}[options.scale]
            runs = [simulated(self.simulation, size, FIRST_SEEDS[data] + i) for i in range(MEMBERS)]
        return folds.of_sources(runs, data, self.protocol, options)


class RayleighTaylor(_Well):
    """Rayleigh-Taylor mixing: a built-in simulation, or the Well's at paper scale."""

    version = 1
    simulation = "rt"
    published = WellSet(
        "rayleigh_taylor_instability", "rayleigh_taylor_instability_At_25.hdf5", size=128, fields=4
    )
    protocol = folds.PROTOCOL


class Magnetohydrodynamics(_Well):
    """Magnetised turbulence: a built-in simulation, or the Well's at paper scale."""

    version = 1
    simulation = "mhd"
    published = WellSet("MHD_64", "MHD_Ma_0.7_Ms_0.7.hdf5", size=64, fields=7)
    protocol = folds.PROTOCOL | {
        "small": (folds.SMALL, Thresholds(24, 0.65)),
        "paper": (Recipe(steps=20_000, batch=200_000, lr=1e-3), Thresholds(25, 0.85)),
    }


class Supernova(_Well):
    """A blast in a clumpy cloud: a built-in simulation, or the Well's at paper scale."""

    version = 1
    simulation = "supernova"
    published = WellSet(
        "supernova_explosion_128",
        "supernova_explosion_Msun_0.1_dim128_file_01.hdf5",
        size=128,
        fields=6,
    )
    protocol = folds.PROTOCOL | {
        "smoke": (folds.SMOKE, Thresholds(25, 0.5)),
        "small": (folds.SMALL, Thresholds(35, 0.9)),
        "paper": (folds.PAPER, Thresholds(45, 0.9)),
    }
