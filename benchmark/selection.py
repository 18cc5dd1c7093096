"""Picks finished jobs from a folder of results, for `plot` and `export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import UsageError, unknown
from .records import Record, record_files
from .registry import KINDS, Kind, resolve
from .reports.current import current_records

_COLUMNS = {"ratio": "target_ratio"}  # the others are named as their flags
_SHOWN = 12


@dataclass(frozen=True)
class Selection:
    """Each field but the first is the flag of its name. An empty one matches every job."""

    results: tuple[Path, ...] = (Path("runs"),)  # folders, or single records
    task: tuple[object, ...] = ()  # names, or the classes or instances that were run
    method: tuple[object, ...] = ()
    scale: tuple[str, ...] = ()
    case: tuple[str, ...] = ()
    init: tuple[str, ...] = ()
    seed: tuple[int, ...] = ()
    ratio: tuple[float, ...] = ()
    variant: tuple[str, ...] = ()

    def records(self) -> list[Record]:
        """The jobs that match, whether they ended well or not. At least one did."""
        records = current_records(self.results)
        for flag in _FLAGS:
            known = list(dict.fromkeys(_cell(record, flag) for record in records))
            if (wanted := self._names(flag)) and "all" not in wanted and records:
                if strangers := [name for name in wanted if name not in known]:
                    raise unknown(
                        f"{flag} among these runs", _spell(strangers[0]), map(_spell, known)
                    )
                records = [record for record in records if _cell(record, flag) in wanted]
        if not any(record.row.status == "ok" for record in records):
            where = ", ".join(map(str, self.results))
            cause = "".join(f" ({r.row.status}: {r.row.message})" for r in records[:1])
            raise UsageError(f"{where} holds no such job that ended well{cause}")
        return records

    def one(self) -> Record:
        records = [record for record in self.records() if record.row.status == "ok"]
        if len(records) == 1:
            return records[0]
        choices = {flag: sorted({_spell(_cell(r, flag)) for r in records}) for flag in _FLAGS}
        flags = [f"--{flag} ({_some(names)})" for flag, names in choices.items() if len(names) > 1]
        paths = {path.name: path for path in record_files(self.results)}
        listed = [f"{paths.get(r.path.name, r.path)} for {r.row.data}" for r in records]
        files = f"--results and a record's file: {_some(listed)}"
        raise UsageError(f"{len(records)} jobs match; pick one with {', '.join(flags) or files}")

    def given(self, kind: Kind, record: Record) -> object | None:
        """The class or instance that stands for this record's task or method, if one was given."""
        objects = [item for item in getattr(self, kind) if not isinstance(item, str)]
        name = getattr(record.row, kind)
        return next((item for item in objects if resolve(kind, item).name == name), None)

    def _names(self, flag: str) -> list[object]:
        def name(item: object) -> object:
            plain = isinstance(item, str) and ":" not in item
            return resolve(flag, item).name if flag in KINDS and not plain else item

        return list(map(name, getattr(self, flag)))


_FLAGS = "task", "scale", "method", "variant", "case", "init", "seed", "ratio"


def _cell(record: Record, flag: str) -> object:
    return getattr(record.row, _COLUMNS.get(flag, flag))


def _spell(cell: object) -> str:
    return f"{cell:g}" if isinstance(cell, float) else str(cell) or '""'


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + ", ..." * (len(names) > _SHOWN)
