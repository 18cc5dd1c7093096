"""What becomes of a job that did not end well."""

import logging
from pathlib import Path

from ..errors import UsageError
from ..records import IN_PRETRAINING, Record, fresh_record
from .worker import Failure

log = logging.getLogger("fieldbench")


def told[T](label: str, result: T) -> T:
    """Bad data ends the command. Any other error's traceback is logged."""
    if isinstance(result, Failure):
        if result.status == "bad-data":
            raise UsageError(result.message)
        if result.trace:
            log.error("%s failed:\n%s", label, result.trace.rstrip())
    return result


def of_prior(failure: Failure) -> Failure:
    """For each fit that was waiting for it."""
    return Failure(failure.status, IN_PRETRAINING + failure.message)


def recorded(planned: Record, result: Record | Failure, results: Path) -> Record:
    """A fit saves its own record, unless it fails."""
    if not isinstance(result, Failure):
        return result
    planned.row.status, planned.row.message = result.status, result.message
    # A forced rerun that breaks down does not cost the finished one.
    if result.status != "failed" or not fresh_record(results / planned.path, planned.stamp):
        planned.save(results)
    return planned
