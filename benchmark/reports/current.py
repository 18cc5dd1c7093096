"""Reads the records that count: the sound ones, of current versions."""

import logging
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from ..records import Record, read_record, record_files
from ..registry import KINDS, entries

log = logging.getLogger("fieldbench")


def shipped() -> Path:
    """The folder of the reference records."""
    return Path(str(files("fieldbench_results")))


def current_records(folders: Iterable[Path]) -> list[Record]:
    """A later folder's rerun replaces an earlier one's."""
    found = {}
    for path in record_files(folders):
        try:
            record = read_record(path)
        except (OSError, ValueError) as error:
            log.warning("leaving out the damaged record %s: %s", path, error)
        else:
            found[record.identity, record.task, record.method] = record
    codes = sorted({code for record in found.values() for code in (record.task, record.method)})
    current = dict(codes)  # what is not installed is at the latest version that has a record
    for entry in (entry for kind in KINDS for entry in entries(kind) if entry.origin in current):
        current[entry.origin] = entry.version or current[entry.origin]
    return [r for r in found.values() if all(current[o] == v for o, v in (r.task, r.method))]
