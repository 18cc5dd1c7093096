"""An entry on a board: its figures, their intervals, and how it compares with another."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Self

from ..records import Record, Row
from . import figures
from .estimates import Estimate, Samples, difference


@dataclass(frozen=True, eq=False)
class Standing:
    """A method with an init, over all cases and seeds."""

    records: Sequence[Record]
    case: str | None = None  # the one that is ranked, if not the mean of all
    _samples: dict[str, Samples | None] = field(default_factory=dict, repr=False)

    def at(self, case: str | None) -> Self:
        return self if case == self.case else type(self)(self.records, case)

    @cached_property
    def ranked(self) -> list[Record]:
        return [record for record in self.records if self.case in (None, record.row.case)]

    @property
    def first(self) -> Record:
        return (self.ranked or self.records)[0]

    @property
    def name(self) -> str:
        row = self.first.row
        return " ".join(filter(None, (row.method, row.variant, row.init)))

    @cached_property
    def machine(self) -> str | None:
        """Where all that is ranked ran."""
        first, *others = {record.machine for record in self.ranked or self.records}
        return None if others else first

    @cached_property
    def shortfall(self) -> str | None:
        """Why it has no figures."""
        if statuses := sorted({record.row.status for record in self.ranked} - {"ok"}):
            return ", ".join(statuses)
        if len({record.revision for record in self.ranked}) > 1:
            return "edited between its jobs: rerun every case and seed"
        if self.case:
            return None if self.ranked else f"no {self.case}"
        run, cases = {record.row.case for record in self.records}, self.first.cases
        return None if run >= set(cases) else f"{len(run)} of {len(cases)} cases"

    def unranked(self, key: str) -> str | None:
        """Why it has no rank by this figure."""
        if self.shortfall or self.samples(key):
            return self.shortfall or ("variant" if self.first.row.variant else None)
        if figures.is_timed(key) and not self.machine:
            return "several machines"
        return "threshold not reached" if "_to_" in key else f"no {key}"

    @cached_property
    def over(self) -> str:
        """What its intervals are taken over."""
        first = self.first
        if first.rank_case:
            return "blocks"
        return "seeds" if self.case or len(first.cases) == 1 else first.repeats

    @cached_property
    def _repeats(self) -> dict[str, list[Record]] | dict[int, list[Record]]:
        if self.over != "seeds":
            return {one[0].row.case: one for one in grouped(self.ranked, lambda r: r.row.case)}
        seeds = grouped(self.ranked, lambda record: record.row.seed)
        cases = len({record.row.case for record in self.ranked})
        whole = {one[0].row.seed: one for one in seeds if len(one) == cases}
        return whole or {-1: [one[0] for one in grouped(self.ranked, lambda r: r.row.case)]}

    def samples(self, key: str) -> Samples | None:
        """The figure in each repeat. None unless every job has it: nothing is skipped."""
        if key not in self._samples:
            mixed = figures.is_timed(key) and not self.machine
            self._samples[key] = None if self.shortfall or mixed else self._sampled(key)
        return self._samples[key]

    def _sampled(self, key: str) -> Samples | None:
        found: dict[Hashable, float] = {}
        for repeat, records in self._repeats.items():
            values = [v for r in records if (v := figures.value(r, key)) is not None]
            if len(values) < len(records):
                return None
            if self.over == "blocks":
                frames = (record.scores.get(f"{key}_frames", ()) for record in records)
                seeds = (figures.by_block(v, f, key) for v, f in zip(values, frames, strict=True))
                return dict(enumerate(map(fmean, zip(*seeds, strict=False))))
            found[repeat] = fmean(values)
        return found

    def estimate(self, key: str) -> Estimate | None:
        samples = self.samples(key)
        return Estimate.of(list(samples.values())) if samples else None

    def mean(self, key: str) -> float | None:
        samples = self.samples(key)
        return fmean(samples.values()) if samples else None

    def at_best(self, key: str) -> Self:
        """As if each fit that missed this threshold had reached it at its end: a lower bound."""
        if "_to_" not in key or self.samples(key):
            return self
        end = "fit_seconds" if figures.is_timed(key) else "steps"
        rows = (vars(record.row) for record in self.records)
        ended = (Row(**row | {key: row[key] or row[end]}) for row in rows)
        pairs = zip(self.records, ended, strict=True)
        return type(self)([replace(record, row=row) for record, row in pairs], self.case)

    def lead(self, other: Self, key: str) -> Estimate | None:
        """By how much it is better: a difference, or for costs and errors a ratio's logarithm."""
        ours, theirs = self.samples(key), other.samples(key)
        if not (ours and theirs) or (figures.is_timed(key) and self.machine != other.machine):
            return None
        if figures.is_gain(key):
            return difference(ours, theirs)
        return difference(_logarithms(theirs), _logarithms(ours))


def _logarithms(samples: Samples) -> Samples:
    return {repeat: math.log(max(value, 1e-30)) for repeat, value in samples.items()}


def grouped(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return [groups[name] for name in sorted(groups)]  # type: ignore[type-var]
