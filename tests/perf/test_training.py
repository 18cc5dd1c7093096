"""Training beside plain PyTorch, on a GPU if there is one: `pytest tests/perf --benchmark-only`."""

from functools import cache
from itertools import product

import pytest
import torch

from benchmark import Options, metrics
from benchmark.backend import using_backend
from benchmark.registry import resolve
from tests.support import jobs_of, run_for, waves

from .plain import plain
from .tiny import tiny

METHODS = ("kplanes", "hash", "fhash", "siren")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORK = {  # shape, fields, ratio, batch
    "4d-8192": ((10, 48, 48, 48), 4, 53, 8192),  # `rt` at small scale
    "2d-65536": ((1, 500, 500), 1, 2, 65536),  # Schwefel at paper scale
}
PEERS = {"eager": {"disable": True}, "compiled": {}}
if DEVICE == "cuda":
    WORK["4d-200000"] = (10, 128, 128, 128), 4, 53, 200_000  # `rt` at paper scale
    PEERS["compiled-with-graphs"] = {"mode": "reduce-overhead"}
else:
    WORK["4d-65536"] = (10, 48, 48, 48), 4, 53, 65536
TINY = ("tiny-cuda-nn", "tiny-cuda-nn-jit") if DEVICE == "cuda" else ()
STEPS = {"cpu": 1, "cuda": 20}[DEVICE]  # in a round: a GPU is waited for only after the last

signal_of = cache(waves)


class Training:
    """The same weights, batches, loss and optimizer, on one implementation or another."""

    def __init__(self, method, truth, ratio, batch, implementation, lr=1e-4):
        self.truth = truth.to(DEVICE)
        self.run, self.signal = run_for(truth, ratio, batch=batch, lr=lr, device=DEVICE)
        field = resolve("method", method).instance
        self.network = field.network(self.run)
        if implementation == "fieldbench":
            optimizer = field.optimizer(self.network, self.run)
            self.step = field.stepper(self.network, optimizer, self.signal, self.run)
            return
        if implementation in TINY:
            self.network, self.loss = tiny(self.network, "jit" in implementation), self.plain_loss
        else:
            self.network = plain(self.network)
            torch.compiler.reset()
            self.loss = torch.compile(self.plain_loss, **PEERS[implementation])
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr, eps=1e-15, fused=True)
        self.step = self.plain_step

    def plain_loss(self, batch):
        return torch.nn.functional.l1_loss(self.network(batch.points).float(), batch.values)

    def plain_step(self):
        self.optimizer.zero_grad()
        self.loss(self.signal.batch(self.run.recipe.batch, self.run.generator)).backward()
        self.optimizer.step()

    def steps(self, count):
        for _ in range(count):
            self.step()
        torch.get_device_module(DEVICE).synchronize()

    @torch.no_grad()
    def psnr(self, nodes=slice(None)):
        truth = self.truth[nodes]

        def predict(index):
            values = self.network((grid := truth.grid[index]).points(device=DEVICE))
            return self.run.domain.unscale(values).view(*grid.shape, -1)

        return metrics.psnr(metrics.measure(truth, predict, with_ssim=False).error)


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(
    ("method", "implementation"),
    [*product(METHODS, ["fieldbench", *PEERS]), *product(["hash"], TINY)],
)
def test_step(benchmark, method, work, implementation):
    shape, fields, ratio, batch = WORK[work]
    training = Training(method, signal_of(shape, fields), ratio, batch, implementation)
    before = training.psnr(some := (slice(None, None, 3),) * len(shape))
    benchmark.group, benchmark.extra_info["steps"] = f"{STEPS} step(s), {method} {work}", STEPS
    with using_backend("auto") as backend:
        benchmark.pedantic(training.steps, (STEPS,), rounds=12, warmup_rounds=3)
    assert not backend.notes
    assert training.psnr(some) > before


@pytest.mark.parametrize("method", METHODS)
def test_fit_has_the_quality_of_plain(benchmark, method, tmp_path):
    recipe = jobs_of("rt", method, tmp_path, "small")[0].terms.recipe
    case = resolve("task", "rt").instance.cases(Options("small", "dev"))[0]
    ours, theirs = (
        Training(method, case.truth.load(), case.ratio, recipe.batch, implementation, recipe.lr)
        for implementation in ("fieldbench", "eager")
    )
    benchmark.group = "fit"
    benchmark.pedantic(ours.steps, (recipe.steps,))
    theirs.steps(recipe.steps)
    benchmark.extra_info.update(psnr=ours.psnr(), plain_psnr=theirs.psnr())
    assert ours.psnr() == pytest.approx(theirs.psnr(), abs=0.2)
