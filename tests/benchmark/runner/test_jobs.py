"""What a job does with a method, run in this process."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import cloudpickle
import numpy as np
import pytest
import torch
from numba.core import event
from skimage.metrics import peak_signal_noise_ratio

from benchmark import Case, Factors, Pretraining, Recipe, Source, Thresholds, metrics
from benchmark.models import load_model
from benchmark.runner import loop
from benchmark.storage import cache_folder
from tests.methods import (
    Complex,
    Constant,
    Dense,
    Growing,
    Mean,
    MetaLearned,
    Noisy,
    Smooth,
    Wandering,
)
from tests.support import Waves, jobs_of, quietly, records_of, waves

ONE = {"cases": ("fold0",), "inits": ("random",)}
calls = []


@dataclass(frozen=True)
class Spy(Mean):
    def pretrain(self, related, run):
        calls.append(("pretrain", related, run))
        return {}

    def fit(self, observed, prior, run):
        calls.append(("fit", [observed], run))
        return super().fit(observed, prior, run)


@pytest.fixture(autouse=True)
def _forget_calls():
    calls.clear()


@pytest.mark.parametrize("task", ["rt", "schwefel-warp"])
def test_the_held_out_signal_never_reaches_pretrain(task, tmp_path):
    fits = [job for job in jobs_of(task, Spy(), tmp_path) if job.pretraining]
    assert len(fits) > 1
    for job in fits:
        job.pretraining(quietly)
        job(quietly)
        (_, related, run), (_, (observed,), _) = calls[-2:]
        assert len(related) in (1, 5)
        assert not any(torch.allclose(s.values, observed.values, atol=1e-3) for s in related)
        # Nor does it by way of the scaling, or of the object that checks quality.
        assert not torch.equal(run.domain.high, job.case.truth.load().bounds[1])
        assert run._loop.monitor is None
        assert job.case.truth.name.encode() not in cloudpickle.dumps(job.pretraining)


def test_in_super_resolution_dropped_points_never_reach_the_method(tmp_path):
    train, test = (Source(str(i), partial(waves, (5, 9, 13), member=i)) for i in range(2))

    class Upsampling:
        def cases(self, options):
            inits = {"s4t2": Pretraining((train,), Factors(4, 2))}
            recipe, factors = Recipe(1, 1, 1), Factors(2, 2)
            return [Case("s2t2", test, recipe, None, inits, factors=factors, scaling=train)]

    (record,) = records_of(Upsampling(), Spy(), tmp_path, inits=("s4t2",))
    (_, (related,), training), (_, (observed,), run) = calls
    assert (training.factors, run.factors) == ((4, 2), (2, 2))
    assert related.grid.shape == run.domain.grid.shape == (5, 9, 13)
    assert observed.values.untyped_storage().nbytes() == run.budget == 3 * 5 * 7 * 2 * 4
    assert torch.equal(run.domain.low, train.load().bounds[0])
    assert record.row.status == "ok"


def test_a_numpy_method_scores_as_scikit_image_says(tmp_path):
    (record,) = records_of(Waves(), Mean(), tmp_path, cases=("fold0",))
    for name, truth in zip(("f0", "f1"), waves().values.double().numpy().T, strict=True):
        mean = np.full_like(truth, truth.mean())
        expected = peak_signal_noise_ratio(truth, mean, data_range=np.ptp(truth))
        assert record.scores["fields"][name]["psnr"] == pytest.approx(expected, abs=1e-4)
    row = record.row
    assert (row.bytes, row.ratio, row.steps, row.psnr_early) == (8, 4 * 24 * 20, None, None)
    assert (record.division, row.backend) == ("open", "torch")


@pytest.mark.parametrize(
    ("method", "division", "steps"),
    [
        (Dense(), "closed", 100),
        (Complex(), "closed", 100),
        (MetaLearned(), "open", 100),
        (Growing(), "open", 60),
    ],
)
def test_methods_of_other_shapes_fit_the_interface(method, division, steps, tmp_path):
    (record,) = records_of(Waves(), method, tmp_path, cases=("fold0",), inits=("pretrained",))
    assert (record.row.status, record.division, record.row.steps) == ("ok", division, steps)
    assert record.row.psnr > record.scores["constant_psnr"] + 10


def test_random_features_outside_the_state_are_refused(tmp_path):
    with pytest.raises(ValueError, match="register_buffer"):
        records_of(Waves(), Complex(persistent=False), tmp_path, inits=("pretrained",))


def test_a_loss_on_the_gradient_takes_effect(tmp_path):
    free, held = records_of(Waves(), Smooth(), tmp_path, settings={"weight": (0, 1)}, **ONE)
    assert held.row.psnr < free.row.psnr - 10


def test_scores_come_from_the_stored_state_alone(tmp_path):
    class Hiding(Mean):
        def fit(self, observed, prior, run):
            object.__setattr__(self, "hidden", super().fit(observed, prior, run))
            return Constant(np.ones(2))

        def load(self, state, run):
            return getattr(self, "hidden", None) or super().load(state, run)

    (record,) = records_of(Waves(), Hiding(), tmp_path, **ONE)
    assert record.row.max_error == pytest.approx(1)


def test_a_saved_model_gives_the_records_numbers(tmp_path):
    (job,) = jobs_of(Waves(), Dense(), tmp_path, **ONE)
    record = job(quietly)
    state, domain, saved = load_model(cache_folder("models") / f"{record.identity}.safetensors")
    run = loop.Run(domain, Recipe(**saved["recipe"]), saved["budget"])
    values = domain.unscale(Dense(**saved["method"]).load(state, run).sample(domain.grid))
    assert metrics.score(waves(), values.__getitem__).psnr == pytest.approx(record.row.psnr)


@dataclass(frozen=True)
class Larger:
    masked: bool

    def cases(self, options):
        def load():
            signal = waves((6, 50, 60))
            mask = torch.ones(signal.values.shape, dtype=torch.bool)
            mask[:, 10:30, :25, 0] = mask[2:, 40:, :, 1] = False
            return replace(signal, mask=mask) if self.masked else signal

        recipe = Recipe(300, 256, 2e-3)
        return [Case("only", Source("waves", load), recipe, 20, thresholds=Thresholds(30, 0.85))]


def test_a_method_cannot_mask_out_the_points_that_it_fits_badly(tmp_path):
    class Hiding(Mean):
        def load(self, state, run):
            run.domain.mask[0] = False
            return super().load(state, run)

    with pytest.raises(RuntimeError, match="changed the mask"):
        records_of(Larger(masked=True), Hiding(), tmp_path)


@pytest.mark.parametrize("masked", [False, True])
def test_screening_finds_what_checking_the_whole_signal_finds(masked, tmp_path, monkeypatch):
    (screened,) = records_of(Larger(masked), Dense(), tmp_path)
    monkeypatch.delattr("benchmark.nn.field.Fitted.query")
    (whole,) = records_of(Larger(masked), Dense(), tmp_path)
    for key in ("psnr", "psnr_early", "steps_to_psnr", "steps_to_ssim"):
        assert getattr(screened.row, key) == getattr(whole.row, key) is not None
    steps, psnr = whole.curve["steps"], whole.curve["psnr"]
    assert whole.row.steps_to_psnr == next(s for s, p in zip(steps, psnr, strict=True) if p >= 30)
    assert whole.row.psnr_early == pytest.approx(psnr[steps.index(6)], abs=0.01)
    searching = [step for step in steps if step <= whole.row.steps_to_psnr]
    assert all(b <= max(a + 1, 1.05 * a) for a, b in pairwise(searching))


def test_the_clock_leaves_out_checks_and_compilation(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("benchmark.runner.clock.perf_counter", lambda: now[0])
    monkeypatch.setattr("numba.core.event.timer", lambda: now[0])

    class Ticking(Mean):
        def fit(self, observed, prior, run):
            def preview():
                now[0] += 1000
                return Constant(np.zeros(2))

            with event.trigger_event("numba:compiler_lock"):
                now[0] += 50
            for _ in run.steps(7, preview=preview):
                now[0] += 1
            return Constant(np.zeros(2))

    (record,) = records_of(Waves(), Ticking(), tmp_path, **ONE)
    assert (record.row.fit_seconds, record.compile_seconds) == (7, 50)
    assert record.curve["seconds"] == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("method", "stop"),
    [(Noisy(), 7), (Noisy(), 130), (Growing(), 7), (Growing(), 45), (Wandering(), 100)],
)
def test_an_interrupted_job_ends_with_the_same_numbers(method, stop, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_REPORT_SECONDS", 0)
    choices = {"cases": ("fold0",), "inits": ("pretrained",)}
    (job,) = jobs_of(Waves(), method, tmp_path / "whole", **choices)
    steps = []
    job.pretraining(lambda *_: steps.append(1))
    whole, total = job(lambda *_: steps.append(1)), len(steps)

    def interrupt(done, of):
        steps.append(1)
        if len(steps) == total + stop:
            raise KeyboardInterrupt

    (cache_folder("priors") / f"{job.pretraining.identity}.safetensors").unlink()
    with pytest.raises(KeyboardInterrupt):
        jobs_of(Waves(), method, tmp_path, force=False, **choices)[0](interrupt)
    resumed = jobs_of(Waves(), method, tmp_path, force=False, **choices)[0](interrupt)
    assert len(steps) <= 2 * total + 1  # at most the last step of a stage is done again
    assert (resumed.scores, resumed.curve["psnr"]) == (whole.scores, whole.curve["psnr"])
    assert not list(cache_folder("checkpoints").glob(f"{job.record.identity}*"))


def test_the_table_notes_when_a_constant_would_pass(tmp_path):
    (record,) = records_of(Waves(), Mean(), tmp_path, threshold=(5,), **ONE)
    assert "--log" in record.notes[0]


def test_a_copy_of_the_truth_among_the_related_signals_is_noted(tmp_path):
    class Leaky:
        def cases(self, options):
            inits = {"pretrained": Pretraining((Source("b", waves),))}
            return [Case("only", Source("a", waves), Recipe(1, 1, 1), 2, inits)]

    (record,) = records_of(Leaky(), Spy(), tmp_path, inits=("pretrained",))
    assert record.notes == ["a is a copy of b, which pretraining saw"]
