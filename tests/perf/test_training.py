"""Training beside plain PyTorch. Run with `pytest tests/perf --benchmark-only`."""

import pytest
import torch

from benchmark import Batch, Options, metrics
from benchmark.registry import resolve
from tests.support import jobs_of, run_for

from .plain import plain

METHODS = ("kplanes", "hash", "fhash", "siren")
WORK = {  # task, scale of its data, batch
    "4d-8192": ("rt", "small", 8192),
    "4d-65536": ("rt", "small", 65536),
    "2d-65536": ("schwefel-warp", "paper", 65536),
}


class Training:
    """The same weights, batches, loss and optimizer, on one implementation or another."""

    def __init__(self, method, task, scale, batch, implementation, lr=1e-4):
        case = resolve("task", task).instance.cases(Options(scale, "dev"))[0]
        self.truth = case.truth.load()
        self.run, self.signal = run_for(self.truth, case.ratio, batch=batch, lr=lr)
        field = resolve("method", method).instance
        self.network = field.network(self.run)
        if implementation == "fieldbench":
            self.loss = self.network.l1_loss
        else:
            self.network = plain(self.network)
            torch.compiler.reset()
            self.loss = torch.compile(self.plain_loss, disable=implementation == "eager")
        self.optimizer = field.optimizer(self.network, self.run)

    def plain_loss(self, batch: Batch):
        return torch.nn.functional.l1_loss(self.network(batch.points), batch.values)

    def step(self):
        self.optimizer.zero_grad()
        loss = self.loss(self.signal.batch(self.run.recipe.batch, self.run.generator))
        loss.backward()
        self.optimizer.step()
        return loss

    @torch.no_grad()
    def psnr(self):
        def predict(index):
            grid = self.truth.grid[index]
            return self.run.domain.unscale(self.network(grid.points())).view(*grid.shape, -1)

        return metrics.psnr(metrics.measure(self.truth, predict, with_ssim=False).error)


@pytest.mark.parametrize("implementation", ["fieldbench", "eager", "compiled"])
@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("method", METHODS)
def test_step(benchmark, method, work, implementation):
    training = Training(method, *WORK[work], implementation)
    first = training.step().item()
    benchmark.group = f"step {method} {work}"
    assert benchmark.pedantic(training.step, rounds=12, warmup_rounds=3).item() < first


@pytest.mark.parametrize("method", METHODS)
def test_fit_has_the_quality_of_plain(benchmark, method, tmp_path):
    recipe = jobs_of("rt", method, tmp_path, "small")[0].terms.recipe
    ours, theirs = (
        Training(method, "rt", "small", recipe.batch, implementation, recipe.lr)
        for implementation in ("fieldbench", "eager")
    )

    def fit(training):
        for _ in range(recipe.steps):
            training.step()

    benchmark.group = "fit"
    benchmark.pedantic(fit, (ours,))
    fit(theirs)
    benchmark.extra_info.update(psnr=ours.psnr(), plain_psnr=theirs.psnr())
    assert ours.psnr() == pytest.approx(theirs.psnr(), abs=0.2)
