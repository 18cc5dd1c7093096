"""Ranks records. Only like is compared with like, and only whole entries are ranked."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

from ..records import REFERENCE, Record, case_to_rank, read_record, record_files
from ..registry import KINDS, entries

log = logging.getLogger("fieldbench")

type Codecs = dict[Hashable, dict[str, Record]]  # by data and aim, and then by method

_HIGHER_IS_BETTER = ("psnr", "ssim")


@dataclass(frozen=True)
class Standing:
    """An entry on one board: a method with an init, over all cases and seeds."""

    records: Sequence[Record]
    case: str | None = None  # the one that is ranked, if not the mean of all

    def at(self, case: str | None) -> Self:
        return replace(self, case=case)

    @cached_property
    def ranked(self) -> list[Record]:
        return [record for record in self.records if self.case in (None, record.row.case)]

    def mean(self, key: str) -> float | None:
        """Over seeds, then cases. None unless every case has a value: nothing is skipped."""
        values = [[getattr(record.row, key) for record in records] for records in self._cases]
        if self.shortfall or any(None in seeds for seeds in values):
            return None
        return fmean(map(fmean, values))

    @cached_property
    def _cases(self) -> list[list[Record]]:
        return grouped(self.ranked, lambda record: record.row.case)

    @cached_property
    def shortfall(self) -> str | None:
        """Why it has no means."""
        if statuses := sorted({record.row.status for record in self.ranked} - {"ok"}):
            return ", ".join(statuses)
        if self.case:
            return None if self.ranked else f"no {self.case}"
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
        return Board(replace(standings[0].records[0], rank_case=case), ordered, beside)

    records = list(records)
    codecs = _by_aim(record for record in records if record.division == REFERENCE)
    return [
        board(alike)
        for group in grouped((r for r in records if r.division != REFERENCE), terms)
        for alike in _by_content(map(Standing, grouped(group, entry)))
    ]


def _by_aim(codecs: Iterable[Record]) -> Codecs:
    """No seed or machine changes what a compressor gives, so one record of each is kept."""
    found: Codecs = defaultdict(dict)
    for codec in sorted(codecs, key=lambda record: (record.row.method, record.identity)):
        for aim in ("bytes", codec.row.target_ratio), ("psnr", codec.settings.get("psnr")):
            found[codec.sha256, *aim].setdefault(codec.row.method, codec)
    return found


def _references(job: Record, codecs: Codecs) -> Iterator[Reference]:
    for aim in zip(("bytes", "psnr"), job.aims or (), strict=False):
        yield from (Reference(codec, job, aim[0]) for codec in codecs[job.sha256, *aim].values())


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
