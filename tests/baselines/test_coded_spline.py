import base64
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, stats

from benchmark import Axis, Factors, Grid, Signal, Unsupported
from benchmark.models import as_state, state_bytes
from fieldbench_baselines.coded_spline import CodedSpline
from fieldbench_baselines.coding import bases, block, coder, contexts, entropy, trellis
from fieldbench_baselines.coding.transform import Basis, Transform
from tests.support import grid_of, records_of, run_for, waves

quick = settings(max_examples=40, deadline=None, derandomize=True)


def restored(signal, ratio):
    """The model that the state gives, the scaled signal, and the share of the budget taken."""
    run, scaled = run_for(signal, ratio)
    state = as_state(CodedSpline().fit(scaled, None, run).state())
    return CodedSpline().load(state, run), scaled, state_bytes(state) / run.budget


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def test_the_bases_are_those_of_their_names():
    np.testing.assert_allclose(
        bases.cosines(13, 1), fft.dct(np.eye(13), axis=0, norm="ortho"), atol=1e-6
    )
    power = np.add.reduceat((bases.fourier(12) @ (x := noise(12))) ** 2, [0, *range(1, 12, 2)])
    np.testing.assert_allclose(power, abs(fft.rfft(x)) ** 2 / [12, *[6] * 5, 12], rtol=1e-4)
    cubic = np.linspace(-1, 2, 41) ** 3
    np.testing.assert_allclose((bases.wavelet(41)[0] @ cubic)[22:-1], 0, atol=1e-5)


@quick
@given(st.lists(st.tuples(st.integers(1, 37), st.sampled_from(Basis)), min_size=1, max_size=3))
def test_a_transform_loses_nothing(axes):
    transform = Transform.of(*zip(*axes, strict=True))
    coefficients = noise(*transform.coded)
    values = transform.inverse(coefficients.copy())
    np.testing.assert_allclose(transform.forward(values), coefficients, atol=1e-4)
    if not {Basis.WAVELET, Basis.COARSE} & set(transform.bases):
        assert np.linalg.norm(values) == pytest.approx(np.linalg.norm(coefficients), rel=1e-5)


def test_the_trellis_gains_about_a_decibel_on_rounding_at_the_same_rate():
    values = np.random.default_rng(0).uniform(200, 900, 50_000).astype(np.float32)
    errors = trellis.levels(trellis.quantised(values, 1.0, 0.0)) - values
    assert 10 * np.log10(2**2 / 12 / np.mean(errors**2)) == pytest.approx(0.99, abs=0.06)


@quick
@given(st.lists(st.integers(-(2**29), 2**29) | st.integers(-9, 9), min_size=1, max_size=300))
def test_any_indices_come_back(numbers):
    indices, offsets = np.array(numbers, np.int32), np.array([1, 2, 7])
    groups = contexts.groups_of(indices, offsets, weights := np.array([255, 0, 255], np.uint8))
    counts = entropy.counted(indices, groups)
    queue = entropy.decode(entropy.encode(indices, groups, counts), counts)
    assert contexts.unsorted(queue, counts.sum(1), offsets, weights).tolist() == numbers


def test_gaussian_noise_is_coded_within_a_decibel_of_shannons_bound():
    values = noise(1, 1, 300, 300)
    stream = block.encode(values, Transform.in_space(values.shape, Basis.NODES), 0.1, 0.0, True)
    bound = stats.norm.var() * 4 ** (-8 * len(stream) / values.size)
    assert (
        0 < 10 * np.log10(np.mean((block.decode(stream, values.shape) - values) ** 2) / bound) < 1
    )


def test_contexts_find_where_the_detail_is():
    values = noise(1, 1, 200, 200) * (np.sin(np.arange(200) / 9)[:, None] > 0).astype(np.float32)
    transform = Transform.in_space(values.shape, Basis.NODES)
    sizes = [len(block.encode(values, transform, 0.05, 0.7, on)) for on in (False, True)]
    assert 8 * (sizes[0] - sizes[1]) > 0.6 * values.size  # of the one bit that says where


def test_a_stored_stream_still_decodes():
    x = np.arange(16, dtype=np.float32)
    values = np.sin(x[:, None] / 3 + x[:9] / 2)[None, None]
    stream = base64.b85decode(
        "c-rmOJ5B^K3<luX;UTRM6%94l;2_+b>rl)TONGe4Qnb?dX<9oE+tFOUKR(BJtgn~n*Y|!KJ)UZgD>eRYA>@}C#`o"
        "B(@BI9`<7;#M>dyP;A-;gxyZ_DW$MsA1KRdm@xv~7CW|$y6|JeZ5%ky91Gtg0VRb_9`aq>=bWEHIAtJPfD{ny#Vl"
        "}$iplTc@HR?F2v?xO@*C#HRP)}n$gS}a1{V*OkE3Zw~o>*@di000000000000000000000000000000z+Zj<QDp*"
        "%B&xB?6)S~dokAFWiORnPT%9f8#;{z)U<^A`R{6W+I(4WgYZ3R=LI~S-3eq1fK;mM)"
    )
    np.testing.assert_allclose(block.decode(stream, values.shape), values, atol=0.03)


@pytest.mark.parametrize("shape", [(1, 3000), (1, 70, 601), (900,), (5, 9, 2, 31), (3, 7, 6, 5, 8)])
def test_any_shape_fills_its_budget(shape):
    model, truth, share = restored(waves(shape), ratio=8)
    error = (model.sample(truth.grid) - truth.values).abs().max()
    assert 0.97 < share <= 1 or (share <= 1 and error < 1e-5)
    assert error < 1e-2


def test_what_lies_under_a_mask_does_not_matter():
    signal, mask = waves((4, 40, 36)), torch.ones(4, 40, 36, 2, dtype=torch.bool)
    mask[:, 9:20, :11] = mask[2, ..., 1] = False
    model, truth, _ = restored(
        replace(signal, values=signal.values.where(mask, 1e30), mask=mask), 4
    )
    torch.testing.assert_close(
        model.sample(truth.grid)[mask], truth.values[mask], atol=1e-3, rtol=0
    )


def test_blocks_join_up(monkeypatch):
    monkeypatch.setattr(coder, "_BLOCK", 3000)
    model, truth, share = restored(waves((5, 41, 33)), ratio=4)
    assert len(model.state()["lengths"]) > 4
    assert share <= 1
    torch.testing.assert_close(model.sample(truth.grid), truth.values, atol=1e-3, rtol=0)


def test_a_constant_is_exact_and_a_budget_too_small_is_refused():
    model, truth, _ = restored(Signal(np.full((2, 30, 30, 1), 7.0), grid_of(2, 30, 30), ("c",)), 4)
    assert not model.sample(truth.grid).any()
    with pytest.raises(Unsupported, match="smallest output"):
        restored(waves(), ratio=1000)
    run, signal = run_for(waves())
    with pytest.raises(Unsupported, match="gated-stencil upsamples"):
        CodedSpline().fit(signal, None, replace(run, factors=Factors(2, 1)))


def test_values_and_gradients_between_uneven_nodes_are_the_functions():
    def function(points):
        return (5 * points[:, :1] + 3 * points[:, 1:] ** 2).sin()

    grid = Grid((Axis("t", [0]), Axis("x", np.linspace(3, 1, 90) ** 2), Axis("y", np.arange(70))))
    model, *_ = restored(Signal(function(grid.points()).view(1, 90, 70, 1), grid, ("f",)), 4)
    points = torch.rand(500, 2, generator=torch.Generator().manual_seed(0)).requires_grad_()
    found, exact = model.query(points).float(), function(points)
    torch.testing.assert_close(found, exact, atol=1e-4, rtol=0)
    slopes = (torch.autograd.grad(values.sum(), points) for values in (found, exact))
    torch.testing.assert_close(*slopes, atol=1e-2, rtol=0)


def test_a_periodic_axis_gets_fouriers_basis():
    x = np.arange(64) * 2 * np.pi / 64
    values = np.sin(17 * x[:, None] + 1) * noise(50) + 0.01 * noise(64, 50)
    plans = coder.Coder(values.astype(np.float32)[None, None], 0.7, True).finalists
    assert {plan[0].bases[2] for plan in plans([False, False, True, False], 500)} == {Basis.FOURIER}


def test_it_beats_sperr_on_a_simulation_and_has_a_draft_first(tmp_path):
    ours, sperr = (
        records_of("asteroid", name, tmp_path, cases=("dt2",), inits=("random",))[0].row
        for name in ("coded-spline", "sperr")
    )
    assert ours.psnr > sperr.psnr
    assert ours.seconds_to_psnr < ours.fit_seconds
