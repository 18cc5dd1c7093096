"""Whole jobs on a real GPU, beside the CPU."""

from dataclasses import asdict, replace

import pytest
import torch

import benchmark
from benchmark import Factors, metrics
from benchmark.backend import using_backend
from benchmark.registry import resolve
from benchmark.runner import jobs, loop
from fieldbench_baselines.video.patches import draw
from fieldbench_baselines.video.upsampler import loss
from tests.methods import Dense, Mean, Smooth
from tests.support import Waves, jobs_of, records_of, run_for, waves

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

FIELDS = ("siren", "hash", "fhash", "kplanes")


def masked(signal):
    mask = torch.ones(signal.values.shape, dtype=torch.bool)
    mask[:, 3:9, :5], mask[1:, 12:, :, 0] = False, False
    return replace(signal, mask=mask)


@pytest.mark.parametrize(
    "method", [*FIELDS, "cubic", "trilinear", Dense(), Smooth(), Mean()], ids=str
)
def test_a_job_has_the_quality_of_the_cpus(method, tmp_path):
    choices = {"cases": ("fold0",), "steps": 300, "seeds": (0, 1, 2)}
    cpu, gpu = (records_of("rt", method, tmp_path, device=d, **choices) for d in ("cpu", "cuda"))
    assert sum(r.row.psnr for r in gpu) / len(gpu) == pytest.approx(
        sum(r.row.psnr for r in cpu) / len(cpu), abs=0.3
    )
    assert [r.notes for r in gpu] == [r.notes for r in cpu]
    if method in FIELDS:
        assert {r.row.backend for r in gpu} == {"triton"}


@pytest.mark.parametrize("task", ["schwefel-warp", "rt"])
def test_tiny_cuda_nn_has_about_the_quality_of_our_hash_grid(task, tmp_path):
    pytest.importorskip("tinycudann")
    choices = {"cases": ("t5" if task != "rt" else "fold0",), "device": "cuda", "steps": 500}
    ours, theirs = (
        records_of(task, m, tmp_path, "small", **choices) for m in ("hash", "hash-tcnn")
    )
    for one, other in zip(ours, theirs, strict=True):
        assert 0.5 * one.row.bytes < other.row.bytes < 1.01 * one.row.bytes
        assert other.row.psnr == pytest.approx(one.row.psnr, abs=3)


@pytest.mark.parametrize("prepare", [replace, masked])
@pytest.mark.parametrize("name", FIELDS)
def test_a_replayed_step_is_the_step_itself(name, prepare, monkeypatch):
    def fit():
        run, signal = run_for(prepare(waves()), 1, steps=6, batch=700, lr=1e-4, device="cuda")
        field = resolve("method", name).instance
        before = weights(network := field.network(run))
        with using_backend("auto"):
            field.train(network, signal, run)
        return weights(network) - before, run.generator.get_state()

    @torch.no_grad()  # a live autograd graph would tie the weights to a stream that is not recorded
    def weights(network):
        return torch.nn.utils.parameters_to_vector(network.parameters())

    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    monkeypatch.setattr("benchmark.nn.field._PART", 300)
    replayed, state = fit()
    monkeypatch.setattr("benchmark.nn.NeuralField.replayable", lambda self, network: False)
    called, same_state = fit()
    assert len(replays) == 5
    assert torch.equal(state, same_state)
    assert (replayed - called).norm() < 0.02 * called.norm()


@pytest.mark.parametrize(
    ("task", "method"), [("rt", "kplanes"), ("rt", "cubic"), ("cylinder", "ffeinr")]
)
def test_a_job_that_streams_has_the_same_quality(task, method, tmp_path, monkeypatch):
    choices = {"cases": ("fold0" if task == "rt" else "s4t2",), "steps": 200, "device": "cuda"}
    resident = records_of(task, method, tmp_path, **choices)
    monkeypatch.setattr(jobs, "room", lambda device: 0)
    for one, other in zip(resident, records_of(task, method, tmp_path, **choices), strict=True):
        assert jobs.STREAMED in other.notes
        assert other.row.psnr == pytest.approx(one.row.psnr, abs=1.5)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("prepare", [replace, masked])
@pytest.mark.parametrize("name", FIELDS)
def test_a_step_never_waits_for_the_gpu(name, prepare, streams):
    run, signal = run_for(prepare(waves()), 1, device="cuda")
    signal = replace(signal.to(torch.device("cpu")), outlet=run.device) if streams else signal
    field = resolve("method", name).instance
    step = field.stepper(network := field.network(run), field.optimizer(network, run), signal, run)
    for _ in range(3):
        step()
    before = next(network.parameters()).detach().clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(next(network.parameters()), before)


@pytest.mark.parametrize("name", ["ffeinr", "tmnet"])
def test_an_upsamplers_step_never_waits_for_the_gpu(name):
    run, signal = run_for(waves((9, 33, 41)), batch=2, device="cuda")
    network = resolve("method", name).instance.network(run, Factors(4, 2)).to(run.device)
    try:
        for mode in "default", "error":
            torch.cuda.set_sync_debug_mode(mode)
            (found := loss(network, draw(signal, Factors(4, 2), run, 500))).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert found.isfinite()


@pytest.mark.parametrize("name", ["coded-spline", "gated-stencil"])
def test_our_own_methods_pass_the_checks(name):
    assert "mend" not in set(benchmark.check(name, device="cuda").result)


def test_an_interrupted_job_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_REPORT_SECONDS", 0)
    choices = {"cases": ("fold0",), "inits": ("random",), "device": "cuda"}
    (whole,) = records_of(Waves(), "siren", tmp_path / "whole", **choices)
    (job,) = jobs_of(Waves(), "siren", tmp_path, force=False, **choices)
    steps = []

    def interrupt(done, total):
        steps.append(done)
        if len(steps) == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job(interrupt)
    assert job(interrupt).row.psnr == pytest.approx(whole.row.psnr, abs=1e-6)
    assert steps == list(range(1, 101))


@pytest.mark.parametrize("prepare", [replace, masked])
def test_the_metrics_are_the_cpus(prepare):
    vectors = {"velocity": {"x": "f0", "y": "f1", "z": "f2"}}
    truth = prepare(replace(waves((3, 24, 20, 18), 4), vectors=vectors))
    values = truth.values + 0.05 * torch.randn(truth.values.shape)
    cpu, gpu = (
        asdict(metrics.score(truth.to(torch.device(device)), values.to(device).__getitem__))
        for device in ("cpu", "cuda")
    )
    assert cpu.pop("notes") == gpu.pop("notes")
    torch.testing.assert_close(gpu, cpu, rtol=1e-5, atol=0)
