from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from benchmark import Domain, Recipe, Run, Signal, Unsupported
from benchmark.backend import using_backend
from benchmark.models import state_bytes
from benchmark.registry import resolve
from tests.perf.suite.plain import plain
from tests.support import Waves, grid_of, records_of, run_for, waves

FIELDS = ("siren", "hash", "fhash", "kplanes")
SIZES = {  # shape, fields, ratio, and the budget in parameters where methods state one
    "schwefel": ((1, 500, 500), 1, 2, 125_000),
    "mhd": ((10, 64, 64, 64), 7, 53, 346_000),
    "rt": ((10, 128, 128, 128), 4, 53, 1_580_000),
    "rt small": ((10, 48, 48, 48), 4, 53, None),
    "rt smoke": ((10, 16, 16, 16), 4, 53, None),
    "climate": ((110, 64, 128), 1, 53, None),
    "five axes": ((6, 7, 19, 23, 11), 3, 20, None),
    "tiny": ((10, 32, 32), 3, 53, None),
}


def method(name, **settings):
    return replace(resolve("method", name).instance, **settings)


def run_of_size(shape, fields, ratio):
    grid, ends = grid_of(*shape), torch.zeros(fields)
    domain = Domain(grid, tuple(map(str, range(fields))), {}, None, ends, ends)
    return Run(domain, Recipe(1, 1, 1e-3), 4 * grid.size * fields // ratio)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", FIELDS)
def test_a_field_fills_its_budget(name, size):
    *terms, parameters = SIZES[size]
    run = run_of_size(*terms)
    assert 0.95 * run.budget <= state_bytes(method(name).network(run).state_dict()) <= run.budget
    assert run.budget / 4 == pytest.approx(parameters or run.budget / 4, rel=0.005)


def test_the_shapes_are_the_papers():
    run = run_of_size(*SIZES["rt"][:3])
    hashed, planes = method("hash").network(run), method("kplanes").network(run)
    assert hashed.decoders[0].layers.widths == (12 * 2, 64, 64, 4)
    assert hashed.encoder.layout.shapes[-1].tolist() == [10, 128, 128, 128]
    assert planes.decoders[0].layers.widths == (3 * 16, 64, 64, 4)
    for table, shape in zip(planes.encoder.tables(), planes.encoder.layout.shapes, strict=True):
        low, high = (1, 1) if shape[0] > 1 else (0.1, 0.5)
        assert low <= table.min() <= table.max() <= high
    assert not method("fhash").network(run).encoder.layout.moduli.any()
    siren = method("siren").network(run_of_size(*SIZES["schwefel"][:3]))
    assert siren.encoder.layers.widths == pytest.approx((2, *[176] * 5), abs=1)


@pytest.mark.parametrize("shape", [(1, 200, 230), (6, 20, 22, 18)])
@pytest.mark.parametrize("name", FIELDS)
def test_a_field_equals_the_plain_pytorch_network(name, shape):
    run, signal = run_for(waves(shape), ratio=2)
    network = method(name).network(run)
    if name != "siren":
        network.encoder.values.data.uniform_(0.5, 1.5)
    points = signal.batch(500, run.generator).points
    assert_close(network(points), plain(network)(points), atol=2e-5, rtol=0)


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_learns_and_gains_from_alike_signals(name, tmp_path):
    choices = {"cases": ("fold1",), "settings": {"lr": (3e-3,)}, "steps": 400}
    fresh, pretrained = (r.row for r in records_of(Waves(), name, tmp_path, **choices))
    assert min(fresh.psnr, pretrained.psnr) > 25
    assert pretrained.steps_to_psnr < fresh.steps_to_psnr


@pytest.mark.parametrize("name", FIELDS)
def test_half_precision_doubles_the_parameters(name):
    run, signal = run_for(waves((6, 40, 44)), ratio=2, steps=3)
    single, half = (method(name, storage=s).fit(signal, None, run) for s in ("float32", "float16"))
    counts = [sum(t.numel() for t in model.state().values()) for model in (single, half)]
    assert counts[1] / counts[0] == pytest.approx(2, rel=0.05)
    assert state_bytes(half.state()) <= run.budget


def test_invalid_points_do_not_pull_the_fit():
    run, signal = run_for(waves(), steps=300)
    mask = torch.rand(signal.values.shape) < 0.4
    model = method("fhash").fit(replace(signal, values=signal.values * mask, mask=mask), None, run)
    assert (model.sample(signal.grid) - signal.values).abs().mean() < 0.08


def test_what_a_field_cannot_take_is_unsupported():
    with pytest.raises(Unsupported, match="two axes"):
        method("kplanes").network(run_of_size((1, 9000), 1, 2))
    with pytest.raises(Unsupported, match="smallest network"):
        method("siren").network(run_of_size((1, 4, 4), 1, 53))


@pytest.mark.parametrize("signals", [1, 3])
@pytest.mark.parametrize("name", ["hash", "kplanes"])
def test_a_step_without_autograd_has_autograds_gradients(name, signals):
    def gradients(backend):
        run, signal = run_for(waves(), ratio=1, steps=1)
        signal = Signal.stack([replace(signal, mask=signal.values < 0.5)] * signals)
        network = method(name).network(run, signals)
        network.encoder.values.data.uniform_(0.5, 1)
        with using_backend(backend):
            method(name).train(network, signal, run)
        return [weight.grad for weight in network.parameters()]

    for ours, twin in zip(gradients("auto"), gradients("torch"), strict=True):
        assert (ours - twin).norm() < 1e-4 * twin.norm()


def test_a_large_batch_is_taken_in_parts_with_the_gradient_of_the_whole(monkeypatch):
    def gradient(part):
        monkeypatch.setattr("benchmark.nn.field._PART", part)
        run, signal = run_for(waves(), steps=1, batch=1000)
        method = resolve("method", "kplanes").instance
        method.train(network := method.network(run), signal, run)
        return network.encoder.values.grad

    assert_close(gradient(300), gradient(1000), rtol=1e-3, atol=1e-8)
