"""Expands a request into jobs. It imports the tasks and methods, but reads only headers."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from types import NoneType

from ..errors import UsageError, unknown
from ..interfaces import RANDOM, Recipe
from ..records import REPEATS, ROW_TYPES
from ..registry import Kind, Plugin, entries, resolve
from ..signals import Source
from . import settings
from .fitting import FitJob
from .freshness import Stamps, Watch, code_of
from .machine import Machine
from .request import Request
from .trial import Entrant, Problem, Trial

log = logging.getLogger("fieldbench")


def plan(request: Request) -> list[tuple[FitJob, Watch]]:
    """Each fit, with what its freshness depends on."""
    named = request.options.cases or request.cases
    options = replace(request.options, cases=named, inits=request.inits)
    request = replace(request, options=options)
    machine, stamps, planned = Machine.find(request.devices), Stamps(), {}
    problems, entrants = _problems(request), _entrants(request)
    for problem, entrant, ratio in product(problems, entrants, request.ratios or (None,)):
        cases = [case for case in problem.cases if case.name in (request.cases or (case.name,))]
        for case, seed in product(cases, request.seeds):
            trial = partial(Trial, request, machine, problem, entrant, case, ratio or case.ratio)
            wanted = request.inits or entrant.inits(case)
            for init in (init for init in (RANDOM, *case.inits) if init in wanted):
                job, watch = trial(seed, init).job(stamps)
                planned[job.record.identity] = job, watch
    if not planned:
        raise UsageError("no case has the inits that were asked for")
    return list(planned.values())


def sources_of(fits: Sequence[FitJob]) -> list[Source]:
    """The signals that these fits and their pretraining read."""
    related = (fit.pretraining.pretraining.related for fit in fits if fit.pretraining)
    return [*(fit.case.truth for fit in fits), *chain.from_iterable(related)]


def _problems(request: Request) -> list[Problem]:
    found = []
    for task, named in _plugins("task", request.tasks):
        try:
            cases = task.instance.cases(request.options)
        except UsageError as error:
            if named:
                raise
            log.info("skipping %s: %s", task.name, error)
        else:
            figures = [
                key for key, kinds in ROW_TYPES.items() if NoneType in kinds and str not in kinds
            ]
            _require_known("rank_by", [getattr(task.instance, "rank_by", "psnr")], figures)
            _require_known("repeats", [getattr(task.instance, "repeats", "cases")], [*REPEATS])
            found.append(Problem(task, cases, code_of(task.instance, task.origin)))
    if not found:
        raise UsageError("no task can take this data at this scale")
    cases = [case for problem in found for case in problem.cases]
    _require_known("case", request.cases, [case.name for case in cases])
    _require_known("init", request.inits, [RANDOM, *(i for case in cases for i in case.inits)])
    return found


def _entrants(request: Request) -> list[Entrant]:
    methods = [method for method, _ in _plugins("method", request.methods)]
    own = [name for method in methods for name in settings.names(method.instance)]
    _require_known("setting", list(request.settings), own + settings.names(Recipe))
    found = []
    for method in methods:
        code = code_of(method.instance, method.origin)
        for swept in settings.sweep(request.settings):
            chosen = ({"steps": request.steps} if request.steps else {}) | swept
            instance = settings.changed(method.instance, chosen)
            found.append(Entrant(replace(method, instance=instance), chosen, code))
    return found


def _plugins(kind: Kind, wanted: Sequence[object]) -> Iterator[tuple[Plugin, bool]]:
    """Each plugin, and whether it was asked for by name. `all` passes over broken ones."""
    for item in wanted:
        if item != "all":
            yield resolve(kind, item), True
            continue
        for entry in entries(kind):
            try:
                yield resolve(kind, entry.name), False
            except UsageError as error:
                log.warning("skipping %s: %s", entry.name, error)


def _require_known(kind: str, names: Sequence[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
