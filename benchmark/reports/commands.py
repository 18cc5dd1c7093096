"""The command that runs an entry again."""

import shlex
from functools import cache

from ..options import NAMED_DATA
from ..records import Code
from ..registry import Kind, entries
from .standings import Standing


def command(standing: Standing) -> str:
    record, row = standing.first, standing.first.row
    words = ["--task", _name("task", row.task, record.task)]
    words += ["--method", _name("method", row.method, record.method), "--init", row.init]
    cases = sorted({r.row.case for r in standing.records})
    seeds = sorted({r.row.seed for r in standing.records})
    unusual = row.data in NAMED_DATA and (row.data, row.scale == "paper") != ("builtin", False)
    named = record.rank_case and record.data_flags  # such a task may make its cases on request
    flags = {
        "scale": [row.scale] * (row.scale != "small"),
        "case": cases if named or set(cases) != set(record.cases) else [],
        "seed": seeds if seeds != [0] else [],
        "steps": [record.overrides.get("steps")],
        "ratio": [record.overrides.get("ratio")],
        "threshold": record.overrides.get("thresholds", []),
        "set": [row.variant or None],
        "backend": [record.backend] * (record.backend != "auto"),
        "data": [row.data] * (unusual and "--data" not in record.data_flags),
        "device": [row.device.partition(":")[0]],
    }
    for flag, values in flags.items():
        if given := [str(value) for value in values if value is not None]:
            words += [f"--{flag}", ",".join(given)]
    threads = f"OMP_NUM_THREADS={record.threads:d} " * (row.device == "cpu")
    return threads + shlex.join(["fieldbench", "run", *words, *record.data_flags])


@cache
def _name(kind: Kind, name: str, code: Code) -> str:
    registered = [entry.origin for entry in entries(kind) if entry.name == name]
    return name if registered == [code.origin] else code.origin
