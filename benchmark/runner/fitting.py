"""The job that fits a case, scores what was stored, and writes the record."""

from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from filelock import FileLock
from torch import Tensor

from .. import metrics
from ..backend import using_backend
from ..domain import Domain
from ..errors import Diverged, Unsupported
from ..grid import Index
from ..interfaces import RANDOM, Case
from ..metrics.chunks import frame_groups
from ..models import Reconstruction, as_state, model_path, save_model, state_bytes
from ..records import ROW_TYPES, Record, fresh_record
from ..signals import Signal
from ..storage import cache_folder
from .checkpoints import Checkpoints
from .clock import Clock
from .jobs import STREAMED, Terms, read, unchanged
from .loop import Loop, Run
from .machine import peak_memory
from .monitor import History, Monitor
from .pretraining import PretrainJob
from .worker import Report

type Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class FitJob:
    record: Record  # as planned; the job fills it in
    results: Path
    terms: Terms
    case: Case
    pretraining: PretrainJob | None
    whence: dict[str, Any]  # how to find the method and the truth again, for the model's file

    def on(self, device: str) -> Self:
        """The same job, for another device of the same kind."""
        record = replace(self.record, row=replace(self.record.row, device=device))
        terms, prior = replace(self.terms, device=device), self.pretraining
        return replace(self, record=record, terms=terms, pretraining=prior and prior.on(device))

    def __call__(self, report: Report) -> Record:
        record, device = self.record, self.terms.open_device()
        with FileLock(cache_folder("locks") / record.identity):
            if done := self.already_done():
                return done  # by another command, meanwhile
            if self.terms.force and not self.terms.resume:
                self.checkpoints.discard()
            with peak_memory(device) as peak, using_backend(self.terms.backend) as backend:
                try:
                    self._run(report)
                except (Unsupported, Diverged):  # a verdict, which no rerun will go on from
                    self.checkpoints.discard()
                    raise
            record.row.peak_memory, record.row.backend = peak.bytes, backend.used
            record.notes += backend.notes
            record.save(self.results)
            self.checkpoints.discard()
        return record

    def already_done(self) -> Record | None:
        path = self.results / self.record.path
        return None if self.terms.force else fresh_record(path, self.record.stamp)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.record.identity, self.record.stamp)

    def _run(self, report: Report) -> None:
        terms, case, record, row = self.terms, self.case, self.record, self.record.row
        device, prior, seen = torch.device(terms.device), None, list[str]()
        if self.pretraining:
            state, row.pretrain_seconds, steps, seen, notes = self.pretraining.prior(report)
            row.prior_bytes = state_bytes(state)
            record.notes += [f"in pretraining, {note}" for note in notes]
            prior = terms.copy_of(state)
            del state
        elif row.init != RANDOM:
            raise Unsupported("it has no pretraining" + " for upsampling" * bool(case.factors))
        truth = read(case.truth)
        record.sha256, truth = truth.sha256(), terms.place(truth)
        if truth.outlet:
            record.notes.append(STREAMED)
        if record.sha256 in seen:
            twin = record.related[seen.index(record.sha256)]
            record.notes.append(f"{record.source} is a copy of {twin}, which pretraining saw")
        bounds, budget = terms.bounds(), terms.budget(truth, case.factors)
        domain = Domain.of(truth, bounds)
        monitor = Monitor(truth, domain, case.thresholds, terms.recipe.steps)
        loop = Loop(Clock(device), report, self.checkpoints, monitor)

        spare = deepcopy(prior) if case.seen else None  # a fit may train its prior in place
        state = self._fit(truth, domain, prior, loop)
        del prior
        if case.seen:
            self._note("psnr_seen", self._psnr_seen(terms.place(read(case.seen)), bounds, spare))

        row.fit_seconds, record.compile_seconds = loop.clock.seconds, loop.clock.compile_seconds
        row.steps, row.batch = (loop.step, terms.recipe.batch) if loop.step else (None, None)
        row.bytes = state_bytes(state)
        row.ratio = 4 * truth.values.numel() / row.bytes if row.bytes else None

        scores, probe = self._score(state, truth, domain)
        if truth.mask is not None and truth.sha256() != record.sha256:
            raise RuntimeError("the method changed the mask that it was given; work on a copy")
        settings = {"method": record.settings, "recipe": record.recipe, "seed": terms.seed}
        settings |= {"budget": budget, "double": truth.values.dtype == torch.float64}
        settings |= {"factors": case.factors, "probe": probe, "psnr": scores.psnr}
        save_model(model_path(record.identity), state, domain, settings | self.whence)
        if scores.psnr is not None:
            monitor.confirm(loop.step, row.fit_seconds, scores.psnr, scores.ssim)
        self._enter(scores, monitor.history)
        if case.factors and self.pretraining and steps and not loop.step:  # all training was there
            row.steps, row.batch = steps, terms.recipe.batch
        row.status = "ok"
        if terms.ratio is not None and row.bytes > budget:
            row.status, row.message = "over-budget", f"{row.bytes} bytes in a budget of {budget}"

    def _fit(self, truth: Signal, domain: Domain, prior: Tensors | None, loop: Loop) -> Tensors:
        factors, method = self.case.factors, self.terms.new_method()
        observed = domain.scale(truth.coarsen(factors) if factors else truth)
        run = self._start(truth, domain, loop)
        with unchanged([observed], self.checkpoints), loop.clock.running():
            return as_state(method.fit(observed, prior, run).state())

    def _load(self, state: Tensors, truth: Signal, domain: Domain, clock: Clock) -> Reconstruction:
        """Loads a copy of the state on a new method object, so nothing escapes the count."""
        method, run = self.terms.new_method(), self._start(truth, domain, Loop(clock))
        state = self.terms.copy_of(state)
        with clock.running():
            return Reconstruction.like(truth, method.load(state, run), domain)

    def _start(self, truth: Signal, domain: Domain, loop: Loop) -> Run:
        header, factors = Domain.of(truth, (domain.low, domain.high)), self.case.factors
        return self.terms.start(header, self.terms.budget(truth, factors), factors, loop)

    def _psnr_seen(
        self, seen: Signal, bounds: tuple[Tensor, Tensor] | None, prior: Tensors | None
    ) -> metrics.Series:
        """A second fit, off the clock."""
        domain, clock = Domain.of(seen, bounds), Clock(seen.device)
        fitted = self._load(self._fit(seen, domain, prior, Loop(clock)), seen, domain, clock)
        parts = metrics.Parts(seen)
        for frames in frame_groups(seen.grid):
            parts.add(frames, fitted.at(frames))
        return parts.whole

    def _score(
        self, state: Tensors, truth: Signal, domain: Domain
    ) -> tuple[metrics.Scores, Tensor]:
        clock, row = Clock(truth.device), self.record.row
        fitted = self._load(state, truth, domain, clock)
        parts = metrics.Parts(truth) if self.case.factors else None
        section = metrics.Section(truth)

        def predict(index: Index) -> Tensor:
            with clock.running():
                values = fitted.at(index)
            section.add(index[0], values)
            if parts:
                parts.add(index[0], values)
            return values

        scores = metrics.score(truth, predict)
        row.inference_seconds, self.record.picture = clock.seconds, section.thumbnail._asdict()
        if parts and self.case.factors:
            self._note("psnr", parts.whole)
            self._note("psnr_fluid", parts.fluid)
            self._note("psnr_between", parts.between(self.case.factors.time))
            for key, frames in scores.frames.items():
                self._note(key, metrics.Series(getattr(scores, key), frames))
        if self.case.gradient and fitted.has_query:
            try:
                error = metrics.exact_gradient_rmse(truth, fitted.query, self.case.gradient)
                row.exact_gradient_rmse = error
            except RuntimeError as cause:
                scores.notes.append(f"no exact gradient, as query() is not differentiable: {cause}")
        return scores, fitted.probe()

    def _note(self, key: str, series: metrics.Series) -> None:
        """The board draws a figure's interval from its frames."""
        setattr(self.record.row, key, series.overall)
        if series.overall is not None:
            digits = 6 if key == "ssim" else 4
            short = [value and float(f"{value:.{digits}g}") for value in series.frames]
            self.record.scores[f"{key}_frames"] = short

    def _enter(self, scores: metrics.Scores, history: History) -> None:
        record, found = self.record, asdict(scores) | asdict(history)
        record.curve = {"steps": history.steps, "seconds": history.seconds, "psnr": history.psnr}
        elsewhere = *ROW_TYPES, "notes", "frames"
        record.scores |= {k: v for k, v in asdict(scores).items() if k not in elsewhere}
        for key in found.keys() & ROW_TYPES.keys() - record.curve.keys():
            setattr(record.row, key, found[key])
        record.row.psnr = scores.psnr
        record.notes += scores.notes
        if record.row.steps is None:
            record.row.steps_to_psnr = record.row.steps_to_ssim = None
        threshold, constant = self.case.thresholds.psnr, scores.constant_psnr
        if threshold is not None and constant is not None and constant >= threshold:
            record.notes.append(
                f"a constant scores {constant:.1f} dB and passes the threshold of {threshold:g}: "
                "raise --threshold, or use --log for a field that spans decades"
            )
