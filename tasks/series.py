"""The user's own frames."""

import logging

from benchmark import Case, Options, UsageError
from benchmark.readers import open_series

from . import frames

log = logging.getLogger("fieldbench")


class Series:
    """Your own frames, given with --data: pretrain on the first, and fit each later one."""

    version = 1
    repeats = "seeds"  # the cases are different problems

    def cases(self, options: Options) -> list[Case]:
        if not options.paths:
            raise UsageError("series needs your files: give its frames, in order, with --data")
        snapshots = open_series(options.paths, options.reading).snapshots()
        if len(snapshots) == 1:
            log.warning("one frame, so nothing to pretrain on; if an axis is time, see --axes")
        return frames.of_files(dict(enumerate(snapshots)), options)
