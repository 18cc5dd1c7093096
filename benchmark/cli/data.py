"""Inspect files, or download or simulate a task's data."""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError
from ..options import SCALES, Options
from ..reports.tables import render, without_empty
from .flags import add_format, add_reading, reading

if TYPE_CHECKING:
    from ..signals import Source


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    info, fetch, generate = (
        actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        for name, action in _ACTIONS.items()
    )
    info.add_argument("paths", type=Path, nargs="+", metavar="FILE", help="or a folder; one run")
    add_reading(info)
    fetch.add_argument("task")
    generate.add_argument("task")
    generate.add_argument("--scale", choices=SCALES, default="small", help="(default: small)")
    generate.add_argument("--data", choices=("builtin", "dev"), default="builtin")
    generate.add_argument(
        "--refine", type=int, default=1, metavar="N", help="a flow, N times finer"
    )
    for action in info, fetch, generate:
        add_format(action)


def main(arguments: Namespace) -> int:
    print(render(_ACTIONS[arguments.action](arguments), arguments.format), end="")
    return 0


def _info(arguments: Namespace) -> list[dict[str, object]]:
    """Show each field's axes, shape, extremes and missing values."""
    from ..readers import summarise

    rows = [asdict(summary) for summary in summarise(arguments.paths, reading(arguments))]
    if arguments.format == "json":
        return rows
    for row in rows:
        row["axes"], row["shape"] = (",".join(map(str, row[key])) for key in ("axes", "shape"))
    return rows if arguments.format == "csv" else list(map(dict, without_empty(rows)))


def _fetch(arguments: Namespace) -> list[dict[str, object]]:
    """Download a task's published data into the cache."""
    from ..downloads import fetch_all

    sources = _sources(arguments.task, Options("paper", "published"))
    if not (downloads := {source.name: source.download for source in sources if source.download}):
        raise UsageError(f"{arguments.task} has no published data to download")
    fetch_all(downloads.values())
    return [{"signal": name, "file": str(one.path)} for name, one in downloads.items()]


def _generate(arguments: Namespace) -> list[dict[str, object]]:
    """Simulate a task's built-in data into the cache."""
    from ..jit import config
    from ..registry import resolve

    if generate := getattr(resolve("task", arguments.task).instance, "generate", None):
        if not 1 <= arguments.refine <= 64:
            raise UsageError(f"--refine takes 1 to 64, not {arguments.refine}")
        return [{"file": str(generate(arguments.scale, arguments.refine))}]
    if arguments.refine != 1:
        raise UsageError(f"{arguments.task} is simulated only at the sizes of --scale")

    def row(source: "Source") -> dict[str, object]:
        return {"signal": source.name, "sha256": source.load().sha256()}

    sources = _sources(arguments.task, Options(arguments.scale, arguments.data))
    with ThreadPoolExecutor(config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(row, sources))


def _sources(task: str, options: Options) -> list["Source"]:
    from ..registry import resolve

    cases = resolve("task", task).instance.cases(options)
    related = [s for case in cases for init in case.inits.values() for s in init.related]
    found = {source.name: source for source in (*related, *(case.truth for case in cases))}
    return [found[name] for name in sorted(found)]


_ACTIONS = {"info": _info, "fetch": _fetch, "generate": _generate}
