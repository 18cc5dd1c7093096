"""The user's own time series, to upsample."""

from benchmark import Case, Options, UsageError
from benchmark.readers import open_series

from . import upsampling
from .choice import label_of_files


class Superres:
    """Your own time series, given with --data: upsample it by any factors, as in --case s2t3."""

    version = 1
    rank_case = str(upsampling.USUAL)

    def cases(self, options: Options) -> list[Case]:
        if not options.paths:
            raise UsageError("superres needs your files: give a time series with --data")
        run = upsampling.Frames.of(open_series(options.paths, options.reading))
        every = upsampling.named(options.cases) or [upsampling.USUAL]
        return upsampling.cases(run, label_of_files(options), every, options, usual=None)
