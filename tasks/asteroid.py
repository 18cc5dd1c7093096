"""The transfer paper's Deep Water Impact task (its 4.3): five snapshots of one run."""

from dataclasses import replace
from functools import partial

from benchmark import Case, Options, Signal, Source

from . import frames
from .choice import named_data
from .published import impact
from .simulation import FIRST_SEEDS, simulated

SIZES = {"smoke": 16, "small": 48, "paper": 128}  # of the built-in run; the published one is 300


class Asteroid:
    """An asteroid strikes an ocean: a built-in simulation, or LANL's at paper scale."""

    version = 1
    repeats = "seeds"  # the cases are different problems

    def cases(self, options: Options) -> list[Case]:
        if options.paths:
            return frames.of_files(impact.open_files(options.paths, options.reading), options)
        if (data := named_data(options)) == "published":
            snapshots = [impact.source(cycle, options.reading) for cycle in impact.CYCLES]
        else:
            run = simulated("asteroid", SIZES[options.scale], FIRST_SEEDS[data])
            one = replace(run, shape=run.shape and (1, *run.shape[1:]))
            snapshots = [
                replace(one, name=f"{run.name}, frame {i}", load=partial(_snapshot, run, i))
                for i in range(len(impact.CYCLES))
            ]
        return frames.of_sources(dict(enumerate(snapshots)), data, options)


def _snapshot(run: Source, frame: int) -> Signal:
    return run.load().snapshot(frame)
