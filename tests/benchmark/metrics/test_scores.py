import json
import math
from dataclasses import asdict
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio

from benchmark.errors import Diverged
from benchmark.grid import Axis
from benchmark.metrics import ShapeMismatch, chunks, measure, score

from .helpers import flat, noisy, scored, signal

VELOCITY = {"velocity": {"x": "b", "y": "c"}}
BOTH = pytest.mark.parametrize(
    "call", [score, lambda *args: measure(*args, with_ssim=False)], ids=["score", "measure"]
)


def test_psnr_of_each_field_is_scikit_images():
    x, y = noisy(3, 9, 11, 2)
    scores = scored(signal(x), y)
    each = [
        peak_signal_noise_ratio(x[..., i], y[..., i], data_range=np.ptp(x[..., i])) for i in (0, 1)
    ]
    assert [field.psnr for field in scores.fields.values()] == pytest.approx(each)
    assert scores.psnr_mean == pytest.approx(np.mean(each))


def test_one_easy_field_cannot_lift_the_pooled_scores():
    x = np.linspace([10, 0], [20, 4], 11)[None]
    scores = scored(signal(x), x + np.array([1, 0]))
    assert scores.psnr == pytest.approx(-10 * math.log10(0.1**2 / 2))
    assert scores.psnr_peak == pytest.approx(-10 * math.log10(0.05**2 / 2))
    assert (scores.rmse, scores.max_error) == pytest.approx((0.1 / math.sqrt(2), 0.1))
    assert (scores.fields["a"].rmse, scores.fields["a"].max_error) == pytest.approx((1, 1))


@pytest.mark.parametrize(("scale", "shift"), [(1, 10_000), (1e-20, 0), (1e20, 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_units_do_not_matter(scale, shift, dtype):
    x, y = noisy(2, 12, 14, 1)
    before = scored(signal(x), y)
    x, y = ((values * scale + shift).astype(dtype) for values in (x, y))
    after = scored(signal(x), y)
    tolerance = 1e-4 if dtype is np.float32 else 1e-10
    assert (after.psnr, after.ssim) == pytest.approx((before.psnr, before.ssim), rel=tolerance)
    assert after.gradient_rmse / scale == pytest.approx(before.gradient_rmse, rel=10 * tolerance)
    assert 1 - 1e-4 < scored(signal(x), np.nextafter(x, np.inf)).ssim <= 1


def test_a_negative_field_is_scored_by_its_range():
    x = np.linspace([-110], [-100], 11)[None]
    scores = scored(signal(x), x + 1)
    assert (scores.psnr, scores.psnr_peak) == (pytest.approx(20), None)


def test_a_constant_scores_well_on_seven_decades_but_not_on_their_logarithm():
    x = np.random.default_rng(0).lognormal(sigma=2.2, size=(1, 100, 100, 1))
    assert x.max() / x.min() > 1e7
    scores = scored(signal(x), np.full_like(x, x.mean()))
    assert scores.constant_psnr == pytest.approx(scores.psnr)
    assert scores.constant_psnr > 30 > 20 > scored(signal(np.log(x)), np.log(x)).constant_psnr


def test_an_exact_copy_has_a_finite_psnr():
    x, _ = noisy(2, 8, 8, 3)
    scores = scored(signal(x, vectors=VELOCITY), x)
    assert scores.psnr == scores.psnr_mean == pytest.approx(144.49, abs=0.01)
    assert (scores.ssim, scores.rmse, scores.gradient_rmse, scores.vorticity_rmse) == (1, 0, 0, 0)


def test_constant_and_empty_fields_are_left_out_with_a_note():
    x, y = noisy(2, 8, 8, 3)
    x[..., 1] = 5
    scores = scored(signal(x, mask=np.array([True, True, False])), y)
    alone = scored(signal(x[..., :1]), y[..., :1])
    assert flat(scores) | {"/notes": ""} == pytest.approx(flat(alone))
    assert scores.notes == [
        "'b' is constant and is left out",
        "'c' has no valid point and is left out",
    ]


def test_nothing_is_pooled_when_every_field_is_constant():
    truth = signal(np.ones((2, 8, 8, 2)))
    row = json.loads(json.dumps(asdict(scored(truth, truth.values + 1)), allow_nan=False))
    pooled = ["psnr", "ssim", "rmse", "max_error", "psnr_mean", "psnr_peak", "constant_psnr"]
    assert {row[key] for key in pooled} == set(row["spectral_error"].values()) == {None}
    assert measure(truth, truth.values.__getitem__, with_ssim=True) == (0, None)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32])
def test_integers_do_not_wrap_around(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max] * 5, dtype).reshape(1, 10, 1)
    y = x[:, ::-1].copy()
    scores = scored(signal(x), y)
    assert scores.fields["a"].max_error == pytest.approx(limits.max - limits.min)
    assert flat(scores) == pytest.approx(flat(scored(signal(x.astype(float)), y.astype(float))))


def test_an_axis_of_length_one_is_not_a_dimension():
    x, y = noisy(2, 9, 10, 3)
    axes = Axis("x", np.arange(9)), Axis("z", [3], periodic=True), Axis("y", np.arange(10))
    thin = signal(x[:, :, None], *axes, vectors={"velocity": {"x": "b", "y": "c", "z": "c"}})
    assert flat(scored(thin, y[:, :, None])) == pytest.approx(
        flat(scored(signal(x, vectors=VELOCITY), y))
    )


@BOTH
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e200])
@pytest.mark.parametrize("field", [0, 1], ids=["varying", "constant"])
def test_one_bad_value_at_a_valid_point_is_divergence(call, bad, field):
    x, y = noisy(3, 8, 8, 2)
    x[..., 1], y[-1, -1, -1, field] = 0, bad
    with pytest.raises(Diverged, match=repr("ab"[field])):
        call(signal(x), torch.tensor(y).__getitem__)


@pytest.mark.parametrize("junk", [math.nan, math.inf, 1e300])
def test_invalid_points_change_nothing(junk):
    x, y = noisy(2, 20, 20, 3)
    mask = np.random.default_rng(1).random(x.shape) > 0.01
    clean = scored(signal(x, mask=mask, vectors=VELOCITY), y)
    dirty = signal(np.where(mask, x, -1e30), mask=mask, vectors=VELOCITY)
    assert scored(dirty, np.where(mask, y, junk)) == clean
    assert clean.fields["c"].rmse == pytest.approx(
        np.sqrt(np.mean((x - y)[..., 2][mask[..., 2]] ** 2))
    )
    assert None not in flat(clean).values()


@BOTH
@pytest.mark.parametrize("shape", [(2, 8, 9, 1), (2, 9, 8, 3), (1, 8, 9, 3), (8, 9, 3)])
def test_another_shape_is_refused_and_never_broadcast(call, shape):
    with pytest.raises(ShapeMismatch) as raised:
        call(signal(noisy(2, 8, 9, 3)[0]), lambda frames: torch.zeros(shape))
    assert str(shape) in str(raised.value)
    assert "(2, 8, 9, 3)" in str(raised.value)


@BOTH
def test_frames_are_asked_for_once_and_in_groups(call):
    x, y = noisy(2000, 16, 16, 1)
    asked = []

    def predict(index):
        asked.append(range(2000)[index[0]])
        return torch.from_numpy(y[index])

    call(signal(x), predict)
    assert [frame for group in asked for frame in group] == list(range(2000))
    assert len(asked) == 2


def test_inputs_are_left_as_they_were():
    x, y = noisy(1, 9, 1)
    scored(signal(x, mask=x > -1), y)
    np.testing.assert_array_equal((x, y), noisy(1, 9, 1))


def test_a_strided_prediction_that_needs_gradients_is_scored():
    x, y = noisy(2, 8, 9, 2)
    strided = torch.tensor(y.T.copy(), requires_grad=True).permute(3, 2, 1, 0)
    assert flat(scored(signal(x), strided)) == pytest.approx(flat(scored(signal(x), y)))


@given(
    space=st.lists(st.integers(1, 13), min_size=1, max_size=3),
    periodic=st.booleans(),
    holes=st.sampled_from([0, 0.002, 0.1]),
    chunk=st.integers(8, 200),
)
def test_chunking_changes_nothing_and_measure_agrees(space, periodic, holes, chunk):
    x, y = noisy(3, *space, 3)
    axes = [Axis(a, np.arange(n) ** 1.2, periodic) for a, n in zip("xyz", space, strict=False)]
    mask = np.random.default_rng(2).random(x.shape) >= holes if holes else None
    truth = signal(x, *axes, mask=mask, vectors=VELOCITY)
    whole = scored(truth, y)
    with patch.object(chunks, "CHUNK", chunk):
        assert flat(scored(truth, y)) == pytest.approx(flat(whole))
        quality = measure(truth, torch.tensor(y).__getitem__, with_ssim=True)
    assert quality == pytest.approx((whole.rmse**2, whole.ssim))
    json.dumps(asdict(whole), allow_nan=False)


@pytest.mark.parametrize("space", [(90, 9), (1, 77, 10), (8, 9, 61)])
def test_measure_asks_for_a_large_frame_in_layers(space):
    x, y = noisy(2, *space, 2)
    truth, asked = signal(x, mask=np.random.default_rng(2).random(x.shape) > 0.001), []

    def predict(index):
        asked.append(y[index].size)
        return y[index]

    whole = scored(truth, y)
    with patch.object(chunks, "CHUNK", 16):
        assert measure(truth, predict, True) == pytest.approx((whole.rmse**2, whole.ssim))
    assert max(asked) < y[0].size / 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu():
    x, y = noisy(2, 12, 13, 14, 3)
    truth = signal(x, mask=np.random.default_rng(0).random(x.shape) > 0.001, vectors=VELOCITY)
    assert flat(scored(truth.to(torch.device("cuda")), y)) == pytest.approx(flat(scored(truth, y)))
