"""`benchmark.run`: the `run` command, from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import Options, Reading, Scale
from .records import ROW_TYPES
from .runner.request import Request
from .runner.session import execute

if TYPE_CHECKING:
    import pandas as pd

type Many[T] = T | Sequence[T]


def run(
    task: object,
    method: object,
    *,
    scale: Scale = "small",
    case: Many[str] = (),
    init: Many[str] = (),
    seed: Many[int] = 0,
    data: Many[str | PathLike[str]] = (),
    fields: Many[str] = (),
    select: str = "",
    log: Many[str] = (),
    axes: Many[str] = (),
    vector: Many[str] = (),
    periodic: Many[str] = (),
    steps: int | None = None,
    ratio: Many[float] = (),
    threshold: Many[float] = (),
    settings: Mapping[str, object] | None = None,
    device: str | None = None,
    backend: str = "auto",
    results: str | PathLike[str] = "runs",
    force: bool = False,
    progress: bool = True,
) -> "pd.DataFrame":
    """Runs the jobs that are not fresh, saves their records, and returns one row for each job.

    `task` and `method` take a name, a `module:Class`, a class or an instance, or a list of those.
    The rest are the flags of `fieldbench run`; `settings` is `--set`, in which a list sweeps.
    A mistake raises `UsageError`. A job that fails does not raise: see `status` and `message`.
    """
    import pandas as pd

    reading = Reading(_all(fields), select, _all(log), _all(axes), _all(vector), _all(periodic))
    sweeps = (settings or {}).items()
    request = Request(
        tasks=_all(task),
        methods=_all(method),
        options=Options.of(scale, [data] if isinstance(data, str | PathLike) else [*data], reading),
        cases=_all(case),
        inits=_all(init),
        seeds=_all(seed),
        steps=steps,
        ratios=tuple(map(float, _all(ratio))),
        threshold=tuple(map(float, _all(threshold))),
        settings={name: tuple(v) if isinstance(v, list) else (v,) for name, v in sweeps},
        device=device and str(device),
        backend=backend,
        results=Path(results).expanduser().absolute(),
        force=force,
    )
    table = pd.DataFrame([asdict(record.row) for record in execute(request, progress)])
    # A column of None alone would not be numeric.
    kinds = ROW_TYPES.items()
    return table.astype(
        {k: float for k, kind in kinds if str not in kind and table[k].isna().all()}
    )


def _all(given: Any) -> tuple[Any, ...]:
    if isinstance(given, str):
        return tuple(part.strip() for part in given.split(","))
    return tuple(given) if isinstance(given, list | tuple | range) else (given,)
