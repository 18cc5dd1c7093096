"""The transfer paper's tasks from The Well: six simulations, ten frames of each."""

import logging
from dataclasses import replace

import numpy as np

from benchmark import Case, Options, Reading, UsageError
from benchmark.readers import Member, open_members

from .folds import folds, folds_of_files
from .simulation import rayleigh_taylor

log = logging.getLogger("fieldbench")

MEMBERS, FRAMES = 6, 10
SIZES = {"smoke": 16, "small": 48, "paper": 128}
FIRST_SEEDS = {"builtin": 0, "dev": 100}


class RayleighTaylor:
    """Rayleigh-Taylor mixing: a built-in simulation, or the Well's files with --data."""

    version = 1

    def cases(self, options: Options) -> list[Case]:
        if options.paths:
            members = open_members(options.paths, options.reading)
            if len(members) > MEMBERS:
                log.warning("rt takes the first %d of these %d runs", MEMBERS, len(members))
            return folds_of_files([_thinned(member) for member in members[:MEMBERS]], options)
        data = options.data or ("published" if options.scale == "paper" else "builtin")
        if data == "published":
            raise UsageError(
                "rt does not download the published data: give the Well's "
                "rayleigh_taylor_instability_At_25.hdf5 with --data, or use --data builtin"
            )
        if options.reading != Reading():
            raise UsageError("--fields, --select and the like apply to files given with --data")
        seeds = range(FIRST_SEEDS[data], FIRST_SEEDS[data] + MEMBERS)
        runs = [rayleigh_taylor(SIZES[options.scale], seed) for seed in seeds]
        return folds([replace(run, prepare=run.load) for run in runs], data, options)


def _thinned(member: Member) -> Member:
    """Evenly spaced frames, from the first to the last."""
    count = len(member.grid.time)
    return member.frames(np.linspace(0, count - 1, min(count, FRAMES)).round().astype(int).tolist())
