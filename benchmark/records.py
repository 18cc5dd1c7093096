"""Records: one small JSON file for each job."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence, ValuesView
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, NoReturn, get_args, get_origin, get_type_hints

from .errors import UsageError
from .storage import digest, replacing

FORMAT = 1

FAILURES = ("diverged", "over-budget", "failed")
REPEATS = "cases", "seeds"  # what an interval may be taken over
IN_PRETRAINING = "in pretraining: "  # starts the message of a fit whose prior was not made
REFERENCE = "reference"  # the case, and the division, of compressors beside super-resolution


@dataclass
class Row:
    """A job as the tables show it. What does not apply, or was never reached, is None."""

    task: str
    scale: str
    data: str
    case: str
    method: str
    variant: str
    init: str
    seed: int
    device: str
    backend: str
    status: str = "failed"  # or ok, unsupported, diverged, over-budget
    psnr: float | None = None
    psnr_early: float | None = None
    ssim: float | None = None
    rmse: float | None = None
    max_error: float | None = None
    gradient_rmse: float | None = None
    vorticity_rmse: float | None = None
    exact_gradient_rmse: float | None = None
    psnr_fluid: float | None = None
    psnr_seen: float | None = None
    psnr_between: float | None = None
    bytes: int | None = None
    prior_bytes: int | None = None
    ratio: float | None = None
    target_ratio: float | None = None
    steps: int | None = None
    batch: int | None = None
    steps_to_psnr: int | None = None
    steps_to_ssim: int | None = None
    seconds_to_psnr: float | None = None
    pretrain_seconds: float | None = None
    fit_seconds: float | None = None
    inference_seconds: float | None = None
    peak_memory: int | None = None
    message: str | None = None  # why the status is not "ok"


class Code(NamedTuple):
    """Which task or method made a record."""

    origin: str  # module:Class
    version: int


@dataclass
class Record:
    identity: str  # of all that the command chose, and the hardware; a rerun replaces the record
    stamp: str  # of the code and data files; the record is fresh while it holds
    row: Row
    task: Code
    method: Code
    dataset: str  # equal for records of the same data, read the same way
    cases: list[str]  # all of the task's, so that a board can tell what is missing
    rank_by: str
    division: str
    overrides: dict[str, Any]  # changes to the task's protocol
    settings: dict[str, Any]
    recipe: dict[str, Any]
    thresholds: dict[str, float | None]
    backend: str  # as asked for; the row has the one that ran
    hardware: str
    threads: int
    versions: dict[str, str]
    source: str
    related: list[str]
    rank_case: str | None = None  # the one case that is ranked, if not the mean of all
    repeats: str = "cases"
    sha256: str | None = None
    compile_seconds: float | None = None
    notes: list[str] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)
    curve: dict[str, Sequence[float]] = field(default_factory=dict)
    picture: dict[str, Any] = field(default_factory=dict)  # a `Thumbnail`
    description: str = ""  # the first line of the method's docstring
    data_flags: list[str] = field(default_factory=list)  # that name the user's files and read them
    revision: str = ""  # of the method's source, unless it is fieldbench's own or has none

    @property
    def aims(self) -> tuple[float, float] | None:
        """The ratio and the PSNR for a reference to match, if the method learned to upsample."""
        if not (self.rank_case and self.related) or self.row.psnr is None:
            return None
        return self.row.ratio or 1.0, round(self.row.psnr, 2)

    @property
    def machine(self) -> str:
        """Seconds compare only where this is equal."""
        threads = f", {self.threads} thread{'s' * (self.threads > 1)}"
        return self.hardware + threads * (self.row.device == "cpu")

    @property
    def label(self) -> str:
        row = self.row
        seed = f"seed {row.seed}" if row.seed else ""
        return " ".join(filter(None, (row.task, row.case, row.method, row.variant, row.init, seed)))

    @property
    def problem(self) -> tuple[str, ...]:
        """Equal for records of one task on the same data."""
        return self.row.task, self.row.scale, self.row.data, self.dataset, self.task.origin

    @property
    def choice(self) -> str:
        """Of all that the command chose: the identity, without the hardware."""
        row = self.row
        entry = row.method, self.method.origin, row.variant, row.init, self.backend
        return digest(self.problem, self.overrides, entry, row.case, row.seed)

    @property
    def path(self) -> Path:
        """Its place in a results folder."""
        row = self.row
        parts = (row.task, row.scale, f"{row.method}-{row.case}-{row.init}")
        *folders, name = ("".join(c if c.isalnum() else "-" for c in p)[:60] for p in parts)
        return Path(*folders, f"{name}-{self.identity}.json")

    def is_fresh(self, stamp: str) -> bool:
        return self.stamp == stamp and self.row.status != "failed"

    def save(self, folder: Path) -> None:
        content = {"format": FORMAT} | asdict(self)
        content |= {"task": self.task._asdict(), "method": self.method._asdict()}
        lines = (f'"{key}": {json.dumps(item, allow_nan=False)}' for key, item in content.items())
        with replacing(folder / self.path) as scratch:
            scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def _types(cls: type) -> dict[str, tuple[Any, ...]]:
    """The classes that each field's value may have."""
    hints = get_type_hints(cls).items()
    options = {
        name: get_args(hint) if isinstance(hint, UnionType) else (hint,) for name, hint in hints
    }
    return {name: tuple(get_origin(h) or h for h in kinds) for name, kinds in options.items()}


ROW_TYPES, _RECORD_TYPES = _types(Row), _types(Record)


def read_record(path: Path) -> Record:
    """Raises OSError or ValueError if the file is not a sound record."""
    content = json.loads(path.read_bytes(), parse_constant=_refuse)
    try:
        if (version := content.pop("format")) != FORMAT:
            raise ValueError(f"format {version} needs a newer fieldbench")
        parts = {"row": Row(**content["row"])} | {
            k: Code(str(content[k]["origin"]), int(content[k]["version"]))
            for k in ("task", "method")
        }
        record = Record(**content | parts)
    except (AttributeError, KeyError, OverflowError, TypeError) as error:
        raise ValueError(f"not a record: {error}") from None
    for part, types in ((record, _RECORD_TYPES), (record.row, ROW_TYPES)):
        for name, value in vars(part).items():
            kind = float if type(value) is int and float in types[name] else type(value)
            if kind not in types[name] or (kind is float and not math.isfinite(value)):
                raise ValueError(f"{name} is {value!r}")
    for name, items, kinds in _collections(record):
        if not (isinstance(items, list | ValuesView) and set(map(type, items)) <= kinds):
            raise ValueError(f"{name} is malformed")
    if record.repeats not in REPEATS:
        raise ValueError(f"repeats is {record.repeats!r}")
    return record


def _collections(record: Record) -> Iterator[tuple[str, object, set[type]]]:
    """Those that the reports look into, each with the classes of its items."""
    numbers = {int, float, NoneType}
    yield "cases", record.cases, {str}
    yield "data_flags", record.data_flags, {str}
    yield "thresholds", record.thresholds.values(), numbers
    yield "overrides", record.overrides.get("thresholds", []), numbers
    yield from (("curve", values, numbers) for values in record.curve.values())
    fields = record.scores.get("fields", {})
    yield "fields", isinstance(fields, dict) and fields.values(), {dict}
    yield from ((k, v, numbers) for k, v in record.scores.items() if k.endswith("_frames"))


def fresh_record(path: Path, stamp: str) -> Record | None:
    try:
        record = read_record(path)
    except (OSError, ValueError):
        return None
    return record if record.is_fresh(stamp) else None


def record_files(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        if not (folder.is_dir() or (folder.is_file() and folder.suffix == ".json")):
            raise UsageError(f"{folder} is not a folder of results, nor a record")
        yield from sorted(folder.rglob("*.json")) if folder.is_dir() else [folder]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


def case_to_rank(records: Sequence[Record]) -> str | None:
    """Of one task's records: its `rank_case`, or where that was not run, the first that was."""
    run, usual = {record.row.case for record in records}, records[0].rank_case
    return usual if usual is None or usual in run else min(run)
