"""Ranks records. Only like is compared with like, and only whole entries are ranked."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

from ..records import REFERENCE, Record, case_to_rank, read_record, record_files
from ..registry import KINDS, entries

log = logging.getLogger("fieldbench")

_HIGHER_IS_BETTER = ("psnr", "ssim")


@dataclass(frozen=True)
class Standing:
    """An entry on one board: a method with an init, over all cases and seeds."""

    records: Sequence[Record]

    def at(self, case: str | None) -> Self:
        """The entry as if this case were the ranked one."""
        return replace(self, records=[replace(record, rank_case=case) for record in self.records])

    @property
    def ranked(self) -> list[Record]:
        return [r for r in self.records if r.rank_case in (None, r.row.case)]

    def mean(self, key: str) -> float | None:
        """Over seeds, then cases. None unless every case has a value: nothing is skipped."""
        cases = grouped(self.ranked, lambda record: record.row.case)
        values = [[getattr(record.row, key) for record in records] for records in cases]
        if self.shortfall or any(None in seeds for seeds in values):
            return None
        return fmean(map(fmean, values))

    @property
    def shortfall(self) -> str | None:
        """Why it has no means."""
        if statuses := sorted({record.row.status for record in self.ranked} - {"ok"}):
            return ", ".join(statuses)
        if case := self.records[0].rank_case:
            return None if self.ranked else f"no {case}"
        run, cases = {record.row.case for record in self.records}, self.records[0].cases
        return None if run >= set(cases) else f"{len(run)} of {len(cases)} cases"

    @property
    def unranked(self) -> str | None:
        """Why it has no rank."""
        key = self.records[0].rank_by
        if self.shortfall or self.mean(key) is None:
            return self.shortfall or ("threshold not reached" if "_to_" in key else f"no {key}")
        return "variant" if self.records[0].row.variant else None


@dataclass(frozen=True)
class Board:
    """One task at one scale, on one set of data, under one protocol and on one hardware."""

    first: Record
    standings: Sequence[Standing]  # the ranked ones first, best first
    references: Sequence["Reference"]


class Reference(NamedTuple):
    """A compressor, which saw the truth, beside the job whose bytes or PSNR it was given."""

    record: Record
    matched: Record
    equal: str


def boards(records: Iterable[Record]) -> list[Board]:
    def terms(record: Record) -> Hashable:
        row, protocol = record.row, str(sorted(record.overrides.items()))
        data = row.data, record.dataset, record.task.origin
        return row.task, row.scale, *data, protocol, record.hardware, record.threads

    def entry(record: Record) -> Hashable:
        row = record.row
        return row.method, record.method.origin, row.variant, row.init, record.backend

    def board(standings: Sequence[Standing]) -> Board:
        case = case_to_rank([record for standing in standings for record in standing.records])
        standings = [standing.at(case) for standing in standings]
        ordered = sorted(standings, key=_order)
        jobs = (record for standing in ordered for record in standing.records)
        beside = [found for job in jobs for found in _references(job, codecs)]
        return Board(standings[0].records[0], ordered, beside)

    records = list(records)
    codecs = sorted((r for r in records if r.division == REFERENCE), key=lambda r: r.path)
    return [
        board(alike)
        for group in grouped((r for r in records if r.division != REFERENCE), terms)
        for alike in _by_content(map(Standing, grouped(group, entry)))
    ]


def _references(job: Record, codecs: Sequence[Record]) -> Iterator[Reference]:
    if job.aims:
        ratio, psnr = job.aims
        same = [codec for codec in codecs if codec.sha256 == job.sha256]
        yield from (Reference(c, job, "bytes") for c in same if c.row.target_ratio == ratio)
        yield from (Reference(c, job, "psnr") for c in same if c.settings.get("psnr") == psnr)


def _by_content(standings: Iterable[Standing]) -> list[list[Standing]]:
    """Parts the entries that ran before a data file was edited from those that ran after."""
    parts: list[tuple[dict[str, str], list[Standing]]] = []
    for standing in standings:
        own = {record.row.case: record.sha256 for record in standing.records if record.sha256}
        for hashes, members in parts:
            if all(hashes.get(case, found) == found for case, found in own.items()):
                hashes.update(own)
                members.append(standing)
                break
        else:
            parts.append((own, [standing]))
    return [members for _, members in parts]


def current_records(folders: Iterable[Path]) -> list[Record]:
    """The sound records whose versions are current. A later folder's rerun replaces an earlier."""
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


def _order(standing: Standing) -> tuple[bool, bool, float]:
    key = standing.records[0].rank_by
    value = standing.mean(key)
    sign = -1 if key.startswith(_HIGHER_IS_BETTER) else 1
    if value is None:
        return True, True, -(standing.mean("psnr") or 0)
    return bool(standing.unranked), False, sign * value


def grouped(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return [groups[name] for name in sorted(groups)]  # type: ignore[type-var]
