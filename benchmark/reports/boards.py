"""Sorts records into boards, on which only like is compared with like, and ranks them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..options import NAMED_DATA, SCALES
from ..records import REFERENCE, Record, case_to_rank
from . import figures
from .standings import Standing, grouped

type Codecs = dict[Hashable, dict[Hashable, Record]]  # by data and aim, and then by method

_EXACT = "exact_gradient_rmse"
_DATA = {"builtin": "built-in data", "dev": "built-in tuning data", "published": "published data"}


class Reference(NamedTuple):
    """A compressor, which saw the truth, beside the job whose bytes or PSNR it was given."""

    record: Record
    matched: Record
    equal: str


@dataclass(frozen=True, eq=False)
class Board:
    """One task at one scale, on one set of data, under one protocol."""

    entries: Sequence[Standing]
    codecs: Codecs
    peers: Set[str]  # the methods that have run the task on this data, at any scale

    @property
    def first(self) -> Record:
        return self.entries[0].first

    @property
    def case(self) -> str | None:
        return self.entries[0].case

    @property
    def terms(self) -> str:
        """Its scale, its data, and any changes to the protocol."""
        record, row = self.first, self.first.row
        data = _DATA.get(row.data, f"{row.data} ({record.dataset[:6]})")
        changes = (f"{name} {value}" for name, value in sorted(record.overrides.items()))
        return ", ".join([row.scale, data, *changes])

    @property
    def title(self) -> str:
        return f"{self.first.row.task}: {self.terms}"

    @property
    def is_standard(self) -> bool:
        """Whether it is the task as it was defined, on data that everyone has."""
        record = self.first
        return record.row.data in ("builtin", "published") and not (
            record.overrides or record.data_flags
        )

    @cached_property
    def keys(self) -> list[str]:
        """The figures that it ranks by. An analytic gradient gives a second ranking."""
        exact = any(standing.samples(_EXACT) for standing in self.entries)
        return list(dict.fromkeys([self.first.rank_by, *[_EXACT] * exact]))

    @cached_property
    def machines(self) -> list[str]:
        """Those with the most ranked methods come first."""
        ranked = (s for s in self.entries if not s.unranked(self.keys[0]))
        counts = Counter(machine for machine, _ in {(s.machine, s.first.method) for s in ranked})
        found = {standing.machine for standing in self.entries if standing.machine}
        return sorted(found, key=lambda machine: (-counts[machine], machine))

    def machine_number(self, standing: Standing) -> int | None:
        """As the notes count them. None if it ran on several, or if the board has only one."""
        if len(self.machines) > 1 and standing.machine:
            return 1 + self.machines.index(standing.machine)
        return None

    def rankings(self, key: str) -> list[list[Standing]]:
        """The ranked entries, best first: together, or for seconds, on each machine."""
        sign = -1 if figures.is_gain(key) else 1
        ranked = [standing for standing in self.entries if not standing.unranked(key)]
        ranked.sort(key=lambda standing: sign * (standing.mean(key) or 0))
        if not figures.is_timed(key):
            return [ranked] if ranked else []
        on_each = ([s for s in ranked if s.machine == machine] for machine in self.machines)
        return list(filter(None, on_each))

    def contests(self, key: str) -> list[list[Standing]]:
        """The rankings that give a rank. A method alone on its machine has beaten no one."""
        rankings = self.rankings(key)
        return [r for r in rankings if len(rankings) == 1 or len({s.first.method for s in r}) > 1]

    @cached_property
    def standings(self) -> list[Standing]:
        """The ranked ones first; then the rest, by their PSNR."""
        ranked = list(chain.from_iterable(self.rankings(self.keys[0])))
        rest = sorted(self.entries, key=lambda standing: -(standing.mean("psnr") or 0))
        return list(dict.fromkeys([*ranked, *rest]))

    @cached_property
    def references(self) -> list[Reference]:
        return [
            Reference(codec, job, aim[0])
            for standing in self.standings
            for job in standing.records
            for aim in zip(("bytes", "psnr"), job.aims or (), strict=False)
            for codec in self.codecs.get((job.sha256, *aim), {}).values()
        ]

    def find(self, method: str, init: str) -> Standing | None:
        """That entry at its defaults: a whole one if there is any, on the commonest machine."""
        found = [s for s in self._named[method, init] if not s.first.row.variant]
        places = {machine: i for i, machine in enumerate([*self.machines, None])}
        return min(found, key=lambda s: (bool(s.shortfall), places[s.machine]), default=None)

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[Standing]]:
        named = defaultdict(list)
        for standing in self.entries:
            named[standing.first.row.method, standing.first.row.init].append(standing)
        return named


def boards(records: Iterable[Record]) -> list[Board]:
    """In an order that does not depend on that of the records."""

    def terms(record: Record) -> Hashable:
        row, protocol = record.row, str(sorted(record.overrides.items()))
        scale = (*SCALES, row.scale).index(row.scale)
        return bool(record.rank_case), row.task, scale, record.problem, protocol

    def subject(record: Record) -> Hashable:
        return record.task, record.row.task, record.dataset, str(sorted(record.overrides.items()))

    def board(standings: Sequence[Standing]) -> Board:
        case = case_to_rank([record for standing in standings for record in standing.records])
        return Board([s.at(case) for s in standings], codecs, peers[subject(standings[0].first)])

    ordered = sorted(records, key=lambda r: (r.row.case, r.row.seed, r.row.method, r.identity))
    codecs = _by_aim(record for record in ordered if record.division == REFERENCE)
    peers = defaultdict[Hashable, set[str]](set)
    for record in ordered:
        if record.row.status == "ok" and record.division != REFERENCE:
            peers[subject(record)].add(record.row.method)
    return [
        board(alike)
        for group in grouped((r for r in ordered if r.division != REFERENCE), terms)
        for alike in _by_content(_entries(group))
    ]


def _entries(records: Iterable[Record]) -> Iterator[Standing]:
    """One for each machine, except that a sweep which several machines shared is one entry."""

    def entry(record: Record) -> Hashable:
        row = record.row
        return row.method, record.method.origin, row.variant, row.init, record.backend

    def jobs(records: Iterable[Record]) -> set[tuple[str, int]]:
        return {(record.row.case, record.row.seed) for record in records}

    for group in grouped(records, entry):
        machines = grouped(group, lambda record: record.machine)
        joined: list[Record] = []
        for one in sorted(machines, key=len, reverse=True):
            partial = {record.row.case for record in one} < set(one[0].cases)
            if partial and jobs(one).isdisjoint(jobs(joined)):
                joined += one
            else:
                yield Standing(one)
        if joined:
            yield Standing(joined)


def _by_aim(codecs: Iterable[Record]) -> Codecs:
    """No seed or machine changes what a compressor gives, so one record of each is kept."""
    found: Codecs = defaultdict(dict)
    for codec in codecs:
        others = str([item for item in sorted(codec.settings.items()) if item[0] != "psnr"])
        for aim in ("bytes", codec.row.target_ratio), ("psnr", codec.settings.get("psnr")):
            found[codec.sha256, *aim].setdefault((codec.row.method, others), codec)
    return found


def _by_content(standings: Iterable[Standing]) -> list[list[Standing]]:
    """Parts the entries that ran before a data file was edited from those that ran after.

    A task's own data is told by its version, since another processor may round it differently.
    """
    parts: list[tuple[dict[str, str], list[Standing]]] = []
    for standing in standings:
        files = (r for r in standing.records if r.data_flags or r.row.data not in NAMED_DATA)
        own = {record.row.case: record.sha256 for record in files if record.sha256}
        for hashes, members in parts:
            if all(hashes.get(case, found) == found for case, found in own.items()):
                hashes.update(own)
                members.append(standing)
                break
        else:
            parts.append((own, [standing]))
    return [members for _, members in parts]
