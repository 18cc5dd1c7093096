"""Turns a request into jobs. It imports the tasks and methods, but reads only headers."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from itertools import product
from typing import Any
from uuid import uuid4

from ..errors import UsageError, unknown
from ..interfaces import RANDOM, Case, Recipe, Thresholds
from ..records import Code, Record, Row
from ..registry import Kind, Plugin, entries, resolve
from ..signals import Source
from ..storage import digest
from . import settings
from .fitting import FitJob
from .freshness import Stamps, code_of
from .jobs import Terms
from .machine import Machine, library_versions
from .pretraining import PretrainJob
from .request import Request
from .shortcut import Watch

log = logging.getLogger("fieldbench")


@dataclass(frozen=True)
class _Problem:
    """A task, with its cases on the data that was asked for."""

    task: Plugin
    cases: Sequence[Case]
    code: list[str] | None


@dataclass(frozen=True)
class _Entrant:
    """A method at one point of a sweep."""

    method: Plugin
    chosen: dict[str, object]
    code: list[str] | None


def plan(request: Request) -> list[tuple[FitJob, Watch | None]]:
    """Each fit, with the paths that it depends on, or None if it must always run."""
    planner = _Planner(request)
    problems, entrants = planner.problems(), planner.entrants()
    planned = {}
    for problem, entrant, ratio in product(problems, entrants, request.ratios or (None,)):
        for case, seed in product(problem.cases, request.seeds):
            if not request.cases or case.name in request.cases:
                for job, watch in planner.jobs(problem, case, entrant, ratio, seed):
                    planned[job.record.identity] = job, watch
    if not planned:
        raise UsageError("no case has the inits that were asked for")
    return list(planned.values())


class _Planner:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.machine = Machine.find(request.device)
        self.versions = library_versions()
        self.stamps = Stamps()
        self.once = uuid4().hex  # the stamp of code that cannot be watched

    def problems(self) -> list[_Problem]:
        request, found = self.request, []
        for task, named in _plugins("task", request.tasks):
            try:
                cases = task.instance.cases(request.options)
            except UsageError as error:
                if named:
                    raise
                log.info("skipping %s: %s", task.name, error)
            else:
                found.append(_Problem(task, cases, _code(task)))
        if not found:
            raise UsageError("no task can take this data at this scale")
        cases = [case for problem in found for case in problem.cases]
        _require_known("case", request.cases, [case.name for case in cases])
        _require_known("init", request.inits, [RANDOM, *(i for case in cases for i in case.inits)])
        return found

    def entrants(self) -> list[_Entrant]:
        methods = [method for method, _ in _plugins("method", self.request.methods)]
        own = [name for method in methods for name in settings.names(method.instance)]
        _require_known("setting", list(self.request.settings), own + settings.names(Recipe))
        found = []
        for method in methods:
            code = _code(method)
            for chosen in settings.sweep(self.request.settings):
                instance = settings.changed(method.instance, chosen)
                found.append(_Entrant(replace(method, instance=instance), chosen, code))
        return found

    def jobs(
        self, problem: _Problem, case: Case, entrant: _Entrant, ratio: float | None, seed: int
    ) -> Iterator[tuple[FitJob, Watch | None]]:
        request, task, method = self.request, problem.task, entrant.method
        recipe, variant = self._recipe(task, case, entrant)
        given = (*request.threshold, *case.thresholds[len(request.threshold) :])
        usual, case = case, replace(case, ratio=ratio or case.ratio, thresholds=Thresholds(*given))
        protocol = {
            "steps": (usual.recipe.steps, request.steps or usual.recipe.steps),
            "ratio": (usual.ratio, case.ratio),
            "thresholds": (usual.thresholds, case.thresholds),
        }
        overrides = {name: now for name, (before, now) in protocol.items() if now != before}
        stock = (recipe.steps, recipe.batch) == (protocol["steps"][1], usual.recipe.batch)
        terms = Terms(
            *(method.instance, recipe, case.ratio, case.scaling, seed),
            *(self.machine.device, request.backend, request.force),
        )
        own = settings.spelled(settings.values(method.instance))
        task_settings = settings.spelled(settings.values(task.instance))
        options = request.options
        dataset = digest(case.data, options.paths, asdict(options.reading), task_settings)
        shared = (
            *(task.name, task.origin, options.scale, method.name, method.origin, own, seed),
            *(asdict(recipe), case.ratio and float(case.ratio), request.backend),
            *(self.machine.hardware, self.machine.threads, dataset),
        )
        code = problem.code and entrant.code and sorted({*problem.code, *entrant.code})
        learns, inits = hasattr(method.instance, "pretrain"), [RANDOM, *case.inits]
        for init in (i for i in inits if i in (request.inits or (inits if learns else [RANDOM]))):
            pretraining = case.inits.get(init) if learns else None
            related = [*(pretraining.related if pretraining else ())]
            inputs = related + ([case.scaling] if case.scaling else [])
            prior_job = pretraining and PretrainJob(
                digest(shared, [source.name for source in inputs], pretraining.factors),
                self._stamp(code and Watch(code, _files(inputs))),
                terms,
                pretraining,
            )
            folders = [str(path) for path in options.paths]
            watch = Watch(code, folders + _files([case.truth, *inputs])) if code else None
            row = Row(
                *(task.name, options.scale, case.data, case.name, method.name, variant, init, seed),
                *(self.machine.device, request.backend),
                target_ratio=case.ratio,
            )
            record = Record(
                identity=digest(shared, case.name, init, variant, overrides),
                stamp=self._stamp(watch),
                row=row,
                task=Code(task.origin, task.version),
                method=Code(method.origin, method.version),
                dataset=dataset,
                cases=[case.name for case in problem.cases],
                rank_by=getattr(task.instance, "rank_by", "psnr"),
                division="closed" if stock and getattr(method.instance, "stock", 0) else "open",
                overrides=overrides,
                settings=own,
                recipe=asdict(recipe),
                thresholds=case.thresholds._asdict(),
                backend=request.backend,
                hardware=self.machine.hardware,
                threads=self.machine.threads,
                versions=self.versions,
                source=case.truth.name,
                related=[source.name for source in related],
            )
            yield FitJob(record, request.results, terms, case, prior_job), watch

    def _recipe(self, task: Plugin, case: Case, entrant: _Entrant) -> tuple[Recipe, str]:
        """The recipe to train with, and the settings that differ from the defaults, spelled out."""
        method, usual = entrant.method.instance, case.recipe
        if self.request.options.scale != "paper":
            tuned = getattr(method, "tuned_lr", {}).items()
            rates = (rate for pattern, rate in tuned if fnmatchcase(task.name, pattern))
            usual = replace(usual, lr=next(rates, usual.lr))
        usual = replace(usual, steps=self.request.steps or usual.steps)
        own = settings.values(method)
        # A method's own setting wins over the recipe's of the same name.
        chosen = entrant.chosen | {name: value for name, value in own.items() if value is not None}
        recipe = settings.changed(usual, chosen)
        before = settings.spelled(asdict(usual) | settings.defaults(method))
        now = settings.spelled(asdict(recipe) | own)
        differing = sorted(name for name in now if name not in before or now[name] != before[name])
        return recipe, ",".join(f"{name}={_spell(now[name])}" for name in differing)

    def _stamp(self, watch: Watch | list[str] | None) -> str:
        return self.stamps.of(*watch) if isinstance(watch, Watch) else self.once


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


def _code(plugin: Plugin) -> list[str] | None:
    plain = settings.is_plain(settings.values(plugin.instance))
    return code_of(plugin.instance) if plain else None


def _files(sources: Sequence[Source]) -> list[str]:
    return list(dict.fromkeys(str(path) for source in sources for path in source.files))


def _require_known(kind: str, names: Sequence[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def _spell(value: Any) -> str:
    return ":".join(map(str, value)) if isinstance(value, tuple) else str(value)
