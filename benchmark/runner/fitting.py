"""The job that fits a case, scores what was stored, and writes the record."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor

from .. import metrics
from ..backend import using_backend
from ..domain import Domain
from ..errors import Unsupported
from ..grid import Index
from ..interfaces import RANDOM, Case
from ..models import Reconstruction, as_state, model_path, save_model, state_bytes
from ..records import ROW_TYPES, Record, fresh_record
from ..signals import Signal
from ..storage import cache_folder
from .checkpoints import Checkpoints
from .clock import Clock
from .jobs import Report, Terms, read, unchanged
from .loop import Loop
from .machine import peak_memory
from .monitor import History, Monitor
from .pretraining import PretrainJob


@dataclass(frozen=True)
class FitJob:
    record: Record  # as planned; the job fills it in
    results: Path
    terms: Terms
    case: Case
    pretraining: PretrainJob | None
    whence: dict[str, Any]  # how to find the method and the truth again, for the model's file

    def __call__(self, report: Report) -> Record:
        record, device = self.record, self.terms.open_device()
        with FileLock(cache_folder("locks") / record.identity):
            if self.terms.force:
                self.checkpoints.discard()
            elif done := fresh_record(self.results / record.path, record.stamp):
                return done  # by another command, meanwhile
            with peak_memory(device) as peak, using_backend(self.terms.backend) as backend:
                self._run(report)
            record.row.peak_memory, record.row.backend = peak.bytes, backend.used
            record.notes += backend.notes
            record.save(self.results)
            self.checkpoints.discard()
        return record

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.record.identity, self.record.stamp)

    def _run(self, report: Report) -> None:
        terms, case, record, row = self.terms, self.case, self.record, self.record.row
        device, prior, seen = torch.device(terms.device), None, list[str]()
        if self.pretraining:
            state, row.pretrain_seconds, seen, notes = self.pretraining.prior(report)
            record.notes += [f"in pretraining, {note}" for note in notes]
            prior = {name: tensor.to(device) for name, tensor in state.items()}
        elif row.init != RANDOM:
            raise Unsupported("it has no pretraining")
        truth = read(case.truth)
        record.sha256, truth = truth.sha256(), truth.to(device)
        if record.sha256 in seen:
            twin = record.related[seen.index(record.sha256)]
            record.notes.append(f"{record.source} is a copy of {twin}, which pretraining saw")
        bounds, budget = terms.bounds(), terms.budget(truth, case.factors)
        domain = Domain.of(truth, bounds)
        monitor = Monitor(truth, domain, case.thresholds, terms.recipe.steps)
        loop = Loop(Clock(device), report, self.checkpoints, monitor)

        observed = domain.scale(truth.coarsen(case.factors) if case.factors else truth)
        method = terms.new_method()
        run = terms.start(Domain.of(truth, bounds), budget, case.factors, loop)
        with unchanged([observed], self.checkpoints), loop.clock.running():
            state = as_state(method.fit(observed, prior, run).state())
        del method, observed, run, prior

        row.fit_seconds, record.compile_seconds = loop.clock.seconds, loop.clock.compile_seconds
        row.steps, row.batch = (loop.step, terms.recipe.batch) if loop.step else (None, None)
        row.bytes = state_bytes(state)
        row.ratio = 4 * truth.values.numel() / row.bytes if row.bytes else None

        scores, probe = self._score(state, truth, domain, budget)
        if truth.mask is not None and truth.sha256() != record.sha256:
            raise RuntimeError("the method changed the mask that it was given; work on a copy")
        settings = {"method": record.settings, "recipe": record.recipe, "seed": terms.seed}
        settings |= {"budget": budget, "double": truth.values.dtype == torch.float64}
        settings |= {"factors": case.factors, "probe": probe, "psnr": scores.psnr}
        save_model(model_path(record.identity), state, domain, settings | self.whence)
        if scores.psnr is not None:
            monitor.confirm(loop.step, row.fit_seconds, scores.psnr, scores.ssim)
        self._enter(scores, monitor.history)
        row.status = "ok"
        if terms.ratio is not None and row.bytes > budget:
            row.status, row.message = "over-budget", f"{row.bytes} bytes in a budget of {budget}"

    def _score(
        self, state: dict[str, Tensor], truth: Signal, domain: Domain, budget: int
    ) -> tuple[metrics.Scores, Tensor]:
        """Scores a copy of the state on a new method object, so nothing escapes the count."""
        clock, method, row = Clock(truth.values.device), self.terms.new_method(), self.record.row
        header = Domain.of(truth, (domain.low, domain.high))
        run = self.terms.start(header, budget, self.case.factors, Loop(clock))
        state = {name: tensor.to(run.device, copy=True) for name, tensor in state.items()}
        with clock.running():
            fitted = Reconstruction.like(truth, method.load(state, run), domain)

        def predict(index: Index) -> Tensor:
            with clock.running():
                return fitted.at(index)

        scores = metrics.score(truth, predict)
        row.inference_seconds = clock.seconds
        if self.case.gradient and fitted.has_query:
            try:
                error = metrics.exact_gradient_rmse(truth, fitted.query, self.case.gradient)
                row.exact_gradient_rmse = error
            except RuntimeError as cause:
                scores.notes.append(f"no exact gradient, as query() is not differentiable: {cause}")
        return scores, fitted.probe()

    def _enter(self, scores: metrics.Scores, history: History) -> None:
        record, found = self.record, asdict(scores) | asdict(history)
        record.curve = {"steps": history.steps, "seconds": history.seconds, "psnr": history.psnr}
        record.scores = {k: v for k, v in asdict(scores).items() if k not in (*ROW_TYPES, "notes")}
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
