"""The user's own ensemble."""

from benchmark import Case, Options, UsageError
from benchmark.readers import open_members

from . import folds


class Ensemble:
    """Your own runs, given with --data: pretrain on all but one, and fit that one."""

    version = 1

    def cases(self, options: Options) -> list[Case]:
        if not options.paths:
            raise UsageError("ensemble needs your files: give one for each run, with --data")
        members = open_members(options.paths, options.reading)
        return folds.of_files(members, folds.PROTOCOL, options)
