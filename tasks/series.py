"""The user's own frames."""

from benchmark import Case, Options, UsageError
from benchmark.readers import open_series

from . import frames


class Series:
    """Your own frames, given with --data: pretrain on the first, and fit each later one."""

    version = 1

    def cases(self, options: Options) -> list[Case]:
        if not options.paths:
            raise UsageError("series needs your files: give its frames, in order, with --data")
        snapshots = open_series(options.paths, options.reading).snapshots()
        return frames.of_files(dict(enumerate(snapshots)), options)
