"""`--reference`: compressors on the test frames, at each upsampler's bytes and at its PSNR."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import UsageError
from ..records import REFERENCE, Record, case_to_rank
from ..registry import resolve
from . import settings
from .request import Request

log = logging.getLogger("fieldbench")


def check(request: Request) -> None:
    """Fails now, and not after the training."""
    for codec in (resolve("method", wanted) for wanted in request.references):
        if "psnr" not in settings.names(codec.instance):
            raise UsageError(f"{codec.name} is no reference: it has no setting psnr to aim at")


def requests(request: Request, records: Sequence[Record]) -> Iterator[Request]:
    """They match the ranked case of each method that learned to upsample."""
    if not request.references:
        return
    ranked = {
        task: case_to_rank([record for record in records if record.row.task == task])
        for task in {record.row.task for record in records}
    }
    matched = [(r, r.aims) for r in records if r.aims and r.row.case == ranked[r.row.task]]
    if not matched:
        log.warning("no reference was run, as no method here has learned to upsample")
    for record, (ratio, psnr) in matched:
        row = record.row
        named = (task for task in request.tasks if task != "all")
        task = next((task for task in named if resolve("task", task).name == row.task), row.task)
        options = replace(request.options, cases=(*record.cases, REFERENCE))
        plain = Request(
            tasks=(task,),
            methods=request.references,
            options=options,
            cases=(REFERENCE,),
            devices=request.devices,
            slurm=request.slurm,
            results=request.results,
            force=request.force,
        )
        yield replace(plain, ratios=(ratio,))
        yield replace(plain, settings={"psnr": (psnr,)})
