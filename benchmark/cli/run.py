"""Run methods on tasks, save the records, and print the table."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..backend import BACKENDS
from ..errors import UsageError
from ..options import SCALES, Options
from .flags import add_format, add_reading, comma_list, reading


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what to run").add_argument
    add("--task", required=True, **comma_list(), help="names, all, or module:Class")
    add("--method", required=True, **comma_list(), help="names, all, or module:Class")
    add("--scale", choices=SCALES, default="small", help="(default: small)")
    add("--case", **comma_list(), help="(default: all)")
    add("--init", **comma_list(), help="(default: all that the method has)")
    add("--seed", **comma_list(int, "N,..."), help="(default: 0)")
    add("--data", nargs="+", action="extend", default=[], help="builtin, dev, published, or paths")
    add("--reference", **comma_list(), help="compressors to set beside super-resolution")
    add_reading(parser)
    add = parser.add_argument_group("protocol and settings").add_argument
    add("--steps", type=int, help="training steps")
    add("--ratio", **comma_list(float, "R,..."), help="compression ratios")
    add("--threshold", **comma_list(float, "PSNR[,SSIM]"), help="quality to time")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE,...",
        help="a setting of the method or the recipe; several values sweep",
    )
    add = parser.add_argument_group("where").add_argument
    add(
        "--device", **comma_list(), help="cpu, cuda or cuda:N, each a worker (default: CUDA if any)"
    )
    add(
        "--slurm",
        nargs="*",
        action="extend",
        metavar="KEY=VALUE",
        help="submit the jobs to Slurm, with these options of sbatch",
    )
    add("--backend", choices=BACKENDS, default="auto", help="torch runs no custom kernel")
    add("--results", type=Path, default="runs", metavar="DIR", help="(default: ./runs)")
    add("--force", action="store_true", help="run jobs whose records are fresh, too")
    add("--dry-run", action="store_true", help="list the jobs, and estimate their cost")
    add_format(parser)


def main(arguments: Namespace) -> int:
    from ..records import FAILURES
    from ..reports.jobs import job_table, remarks
    from ..runner.request import Request
    from ..runner.session import execute

    request = Request(
        tasks=tuple(arguments.task),
        methods=tuple(arguments.method),
        options=Options.of(arguments.scale, arguments.data, reading(arguments)),
        cases=tuple(arguments.case),
        inits=tuple(arguments.init),
        seeds=tuple(arguments.seed) or (0,),
        steps=arguments.steps,
        ratios=tuple(arguments.ratio),
        threshold=tuple(arguments.threshold),
        settings=_settings(arguments.set),
        references=tuple(arguments.reference),
        devices=tuple(arguments.device),
        slurm=None if arguments.slurm is None else dict(map(_option, arguments.slurm)),
        backend=arguments.backend,
        results=arguments.results.expanduser().absolute(),
        force=arguments.force,
    )
    if arguments.dry_run:
        from ..runner.preview import Preview

        records, lines = (preview := Preview(request)).records, preview.costs()
    else:
        lines = remarks(records := execute(request))
    print(job_table(records, arguments.format), end="", flush=True)
    for line in lines:
        print(line, file=sys.stderr)
    return int(any(record.row.status in FAILURES for record in records))


def _option(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    return key, value


def _settings(assignments: list[str]) -> dict[str, tuple[object, ...]]:
    """Reads `a=1,2` and `a=1,b=2`, so that a row's variant can be given back as it is."""
    found: dict[str, tuple[object, ...]] = {}
    for assignment in assignments:
        key = ""
        for part in assignment.split(","):
            name, _, value = part.rpartition("=")
            if not (key := name.strip() or key):
                raise UsageError(f"--set takes KEY=VALUE, not {assignment!r}")
            found[key] = (*found.get(key, ()), value.strip())
    return found
