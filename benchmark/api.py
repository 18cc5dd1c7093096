"""The commands `run`, `check`, `plot` and `export`, from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import Options, Reading, Scale
from .records import ROW_TYPES
from .runner.request import Request
from .runner.session import execute
from .selection import Selection
from .view import View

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
    shape: Many[int] = (),
    dtype: str = "",
    steps: int | None = None,
    ratio: Many[float] = (),
    threshold: Many[float] = (),
    settings: Mapping[str, object] | None = None,
    reference: object = (),
    device: Many[str] | None = None,
    slurm: Mapping[str, object] | None = None,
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

    names = _all(log), _all(axes), _all(vector), _all(periodic)
    reading = Reading(_all(fields), select, *names, tuple(map(int, _all(shape))), dtype)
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
        references=_all(reference),
        devices=tuple(map(str, _all(device or ()))),
        slurm=None if slurm is None else {key: str(value) for key, value in slurm.items()},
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


def check(method: object, device: str | None = None) -> "pd.DataFrame":
    """Tries a method against the interface. Each check's `result` is ok, mend or skipped."""
    import pandas as pd

    from .checking import findings

    found = findings(method, device and str(device))
    return pd.DataFrame([{"check": name} | finding._asdict() for name, finding in found])


def plot(
    figures: Many[str] = (),
    output: str | PathLike[str] = "plots",
    *,
    quantity: str = "value",
    field: str | None = None,
    slice: Mapping[str, int] | None = None,
    streamlines: bool = False,
    **jobs: Any,
) -> list[Path]:
    """Draws "rate", "curves", "frames" or "slices", or all, and returns the files' paths.

    The keywords are the flags of `fieldbench plot`. Those in `jobs` pick the jobs: `results`,
    `task`, `method` and so on. A method or task from a script or notebook is given as the object.
    """
    from .plots import plot

    view = View(quantity, field, slice or {}, streamlines)
    return plot(Path(output).expanduser(), _selection(**jobs), _all(figures), view)


def export(
    output: str | PathLike[str],
    *,
    size: Mapping[str, int] | None = None,
    refine: int = 1,
    factor: str = "",
    truth: bool = False,
    force: bool = False,
    **jobs: Any,
) -> Path:
    """Writes one job's reconstruction as NetCDF or VTI. `jobs` pick it, as in `plot`."""
    from .writers import export

    path, selection = Path(output).expanduser(), _selection(**jobs)
    return export(path, selection, size or {}, refine, factor, truth=truth, force=force)


def _selection(
    results: Many[str | PathLike[str]] = "runs", variant: Many[str] = (), **flags: Any
) -> Selection:
    folders = [results] if isinstance(results, str | PathLike) else results
    return Selection(
        tuple(Path(folder).expanduser() for folder in folders),
        variant=(variant,) if isinstance(variant, str) else tuple(variant),
        **{flag: _all(given) for flag, given in flags.items()},
    )


def _all(given: Any) -> tuple[Any, ...]:
    if isinstance(given, str):
        return tuple(part.strip() for part in given.split(","))
    return tuple(given) if isinstance(given, list | tuple | range) else (given,)
