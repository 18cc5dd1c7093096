"""One method on one case, from one init: its recipe, its identity and its job."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from ..interfaces import RANDOM, Case, Pretraining, Recipe, Thresholds
from ..records import REFERENCE, Code, Record, Row
from ..registry import Plugin
from ..signals import Source
from ..storage import digest
from . import settings
from .fitting import FitJob
from .freshness import Stamps, Watch
from .jobs import Terms
from .machine import Machine, library_versions
from .pretraining import PretrainJob
from .request import Request


@dataclass(frozen=True)
class Problem:
    """A task, with its cases on the data that was asked for."""

    task: Plugin
    cases: Sequence[Case]
    code: list[str] | None


@dataclass(frozen=True)
class Entrant:
    """A method at one point of a sweep."""

    method: Plugin
    chosen: dict[str, object]
    code: list[str] | None

    def inits(self, case: Case) -> list[str]:
        """Those that it runs by default. A method that learns to upsample has no random start."""
        learned = [init for init in case.inits if self.pretraining(case, init)]
        return learned if learned and case.factors else [RANDOM, *learned]

    def pretraining(self, case: Case, init: str) -> Pretraining | None:
        found = case.inits.get(init)
        return found if found and self.method.learns(found.factors) else None


@dataclass(frozen=True)
class Trial:
    request: Request
    machine: Machine
    problem: Problem
    entrant: Entrant
    case: Case
    ratio: float | None
    seed: int
    init: str

    def job(self, stamps: Stamps) -> tuple[FitJob, Watch]:
        pretraining = self._pretraining
        related = pretraining.related if pretraining else ()
        # A folder is watched as well as its files, since a new frame in it is new data.
        watch = self._watch([self.case.truth, *related], list(map(str, self.request.options.paths)))
        record = self._record(related, stamps.of(watch))
        record.revision = stamps.revision(self.entrant.code)
        prior = self._pretrain_job(pretraining, stamps) if pretraining else None
        case = replace(self.case, thresholds=self._thresholds)
        return FitJob(record, self.request.results, self._terms, case, prior, self._whence), watch

    @cached_property
    def _whence(self) -> dict[str, Any]:
        options, task = self.request.options, self.problem.task
        return {
            "addresses": {"task": task.address, "method": self.entrant.method.address},
            "task": settings.spelled(settings.values(task.instance)),
            "options": asdict(options) | {"paths": list(map(str, options.paths))},
        }

    def _pretrain_job(self, pretraining: Pretraining, stamps: Stamps) -> PretrainJob:
        names = [source.name for source in pretraining.related]
        identity = digest(self._chosen, names, pretraining.factors)
        stamp = stamps.of(self._watch(pretraining.related, []))
        return PretrainJob(identity, stamp, self._terms, pretraining)

    def _record(self, related: Sequence[Source], stamp: str) -> Record:
        task, method, case = self.problem.task, self.entrant.method, self.case
        recipe, usual = self._terms.recipe, self._usual_recipe
        stock = getattr(method.instance, "stock", False)
        if self.request.options.scale != "paper":  # there, the paper's whole recipe binds everyone
            usual = replace(usual, lr=recipe.lr, omega0=recipe.omega0)
        cases = [case.name for case in self.problem.cases if case.name != REFERENCE]
        division = "closed" if stock and recipe == usual else "open"
        row = Row(
            task=task.name,
            scale=self.request.options.scale,
            data=case.data,
            case=case.name,
            method=method.name,
            variant=self._variant,
            init=self.init,
            seed=self.seed,
            device=self.machine.device,
            backend=self.request.backend,
            target_ratio=self.ratio,
        )
        return Record(
            identity=digest(self._chosen, case.name, self.init, self._overrides),
            stamp=stamp,
            row=row,
            task=Code(task.origin, task.version),
            method=Code(method.origin, method.version),
            dataset=self._dataset,
            cases=cases,
            rank_by=getattr(task.instance, "rank_by", "psnr"),
            rank_case=self._rank_case,
            repeats=getattr(task.instance, "repeats", "cases"),
            division=REFERENCE if case.name == REFERENCE else division,
            overrides=self._overrides,
            settings=settings.spelled(self._own),
            recipe=asdict(recipe),
            thresholds=self._thresholds._asdict(),
            backend=self.request.backend,
            hardware=self.machine.hardware,
            threads=self.machine.threads,
            versions=library_versions(),
            source=case.truth.name,
            related=[source.name for source in related],
            description=method.summary,
            data_flags=self.request.options.flags,
        )

    def _watch(self, sources: Sequence[Source], folders: list[str]) -> Watch:
        sources = [*sources, *filter(None, [self.case.scaling])]
        files = dict.fromkeys(str(path) for source in sources for path in source.files)
        of_task, of_method = self.problem.code, self.entrant.code
        plain = settings.is_plain([self._own, settings.values(self.problem.task.instance)])
        code = sorted({*of_task, *of_method}) if of_task and of_method and plain else None
        resolved = self._own, asdict(self._terms.recipe), [source.name for source in sources]
        return Watch(code, [*folders, *files], digest(resolved))

    @cached_property
    def _chosen(self) -> str:
        """What the command chose for the fits and their priors alike, and the hardware."""
        task, method, request = self.problem.task, self.entrant.method, self.request
        protocol = {k: v for k, v in self._overrides.items() if k != "thresholds"}
        return digest(
            [task.name, task.origin, request.options.scale, self._dataset, protocol],
            [method.name, method.origin, self._variant, self.seed, request.backend],
            [self.machine.hardware, self.machine.threads if self.machine.device == "cpu" else None],
        )

    @cached_property
    def _dataset(self) -> str:
        options, task = self.request.options, self.problem.task.instance
        reading = settings.departures(options.reading)
        # The part of the user's files that is scored may depend on the cases that were asked for.
        part = [self.case.truth.name] if self._rank_case and options.paths else []
        return digest(self.case.data, options.paths, reading, settings.departures(task), *part)

    @property
    def _rank_case(self) -> str | None:
        return getattr(self.problem.task.instance, "rank_case", None)

    @cached_property
    def _overrides(self) -> dict[str, Any]:
        changes = {
            "steps": (self._given_recipe.steps, self._usual_recipe.steps),
            "ratio": (self.case.ratio, self.ratio),
            "thresholds": (list(self.case.thresholds), list(self._thresholds)),
        }
        return {name: now for name, (usual, now) in changes.items() if now != usual}

    @cached_property
    def _thresholds(self) -> Thresholds:
        given = self.request.threshold
        return Thresholds(*given, *self.case.thresholds[len(given) :])

    @cached_property
    def _terms(self) -> Terms:
        # A number of the method's own wins over the recipe's of the same name.
        method = self.entrant.method.instance
        named = {name: getattr(method, name, None) for name in settings.names(Recipe)}
        own = {name: value for name, value in named.items() if isinstance(value, Real)}
        chosen = {k: v for k, v in self.entrant.chosen.items() if k not in settings.names(method)}
        return Terms(
            method=method,
            recipe=settings.changed(self._usual_recipe, own | chosen),
            ratio=self.ratio,
            scaling=self.case.scaling,
            scale=self.request.options.scale,
            seed=self.seed,
            device=self.machine.device,
            backend=self.request.backend,
            force=self.request.force,
            threads=self.machine.threads,
            resume=self.request.resume,
        )

    @cached_property
    def _usual_recipe(self) -> Recipe:
        """The task's, with `--steps`, and below `paper` scale with the method's tuned rate."""
        recipe, method = self._given_recipe, self.entrant.method.instance
        if self.request.options.scale != "paper" and hasattr(method, "tuned_lr"):
            size = self.case.truth.size if self.ratio else self.case.kept
            budget = size and int(4 * size / (self.ratio or 1))
            recipe = replace(recipe, lr=method.tuned_lr(self.problem.task.name, budget))
        return replace(recipe, steps=self.request.steps or recipe.steps)

    @cached_property
    def _variant(self) -> str:
        usual, used = asdict(self._usual_recipe), asdict(self._terms.recipe)
        swept = self.entrant.chosen.keys() - self._own.keys()
        changes = {name: used[name] for name in used.keys() & swept if used[name] != usual[name]}
        changes |= settings.departures(self.entrant.method.instance)
        return ",".join(f"{name}={_spell(changes[name])}" for name in sorted(changes))

    @cached_property
    def _own(self) -> dict[str, Any]:
        return settings.values(self.entrant.method.instance)

    @property
    def _pretraining(self) -> Pretraining | None:
        return self.entrant.pretraining(self.case, self.init)

    @property
    def _given_recipe(self) -> Recipe:
        return (self._pretraining and self._pretraining.recipe) or self.case.recipe


def _spell(value: object) -> str:
    return ":".join(map(str, value)) if isinstance(value, tuple) else str(value)
