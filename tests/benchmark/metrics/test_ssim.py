import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

from benchmark.metrics import ShapeMismatch, ssim_window, window_ssim
from benchmark.metrics.chunks import Pair
from benchmark.metrics.ssim import plain_sums
from benchmark.metrics.ssim_kernel import kernel_sums

from .helpers import noisy, scored, signal


def unit(x, y):
    return (x - x.min()) / np.ptp(x), (y - x.min()) / np.ptp(x)


def oracle(x, y, **options):
    frames = zip(*unit(x, y), strict=True)
    return np.mean([structural_similarity(*pair, data_range=1, **options) for pair in frames])


@pytest.mark.parametrize("space", [(30,), (7, 7), (19, 24), (9, 12, 15), (8, 7, 9, 10)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ssim_is_scikit_images(space, dtype):
    x, y = noisy(3, *space, 2)
    scores = scored(signal(x.astype(dtype)), y.astype(dtype))
    each = [oracle(x[..., i], y[..., i]) for i in (0, 1)]
    assert [field.ssim for field in scores.fields.values()] == pytest.approx(each, abs=1e-7)
    assert scores.ssim == pytest.approx(np.mean(each), abs=1e-7)


@pytest.mark.parametrize("space", [(5000,), (130, 61), (16, 70, 90), (7, 8, 4200), (7, 9, 80, 75)])
@pytest.mark.parametrize("fields", [1, 3])
def test_the_strips_of_a_large_frame_cover_it_once(space, fields):
    x, y = noisy(1, *space, fields)
    each = [oracle(x[..., i], y[..., i]) for i in range(fields)]
    assert scored(signal(x), y).ssim == pytest.approx(np.mean(each), abs=1e-10)


def test_a_field_is_not_similar_to_its_negative():
    x = np.random.default_rng(0).normal(size=(1, 32, 32, 1))
    assert scored(signal(x), -x).ssim < -0.8


def test_short_axes_get_the_largest_window_that_fits():
    x, y = noisy(2, 5, 5, 1)
    assert scored(signal(x), y).ssim == pytest.approx(oracle(x[..., 0], y[..., 0], win_size=5))
    assert ssim_window(signal(np.zeros((1, 1, 2, 6, 30, 1))).grid) == (1, 2, 6, 7)


def test_windows_that_touch_an_invalid_point_are_left_out():
    x, y = noisy(1, 20, 20, 1)
    mask = np.ones(x.shape, bool)
    mask[0, 10, 5] = False
    _, full = structural_similarity(*unit(x[0, ..., 0], y[0, ..., 0]), data_range=1, full=True)
    full[7:14, 2:9] = np.nan
    assert scored(signal(x, mask=mask), y).ssim == pytest.approx(np.nanmean(full[3:-3, 3:-3]))


def test_a_field_with_no_valid_window_is_left_out_with_a_note():
    x, y = noisy(1, 9, 9, 2)
    mask = np.ones(x.shape, bool)
    mask[0, 4, 4, 1] = False
    scores = scored(signal(x, mask=mask), y)
    assert (scores.ssim, scores.fields["b"].ssim) == (scores.fields["a"].ssim, None)
    assert scores.notes == ["'b' has no window of valid points and is left out of SSIM"]


def test_an_outlier_spoils_only_its_own_windows():
    x, _ = noisy(1, 106, 1)
    y = x.copy()
    y[0, 20] = 1e30
    assert scored(signal(x), y).ssim == pytest.approx(0.93)


def test_explicit_windows_average_to_the_full_score():
    x, y = noisy(2, 4, 10, 12, 1)
    truth = signal(x)
    width = ssim_window(truth.grid)
    windows = (np.lib.stride_tricks.sliding_window_view(v, width, (1, 2, 3)) for v in unit(x, y))
    each = window_ssim(*(torch.tensor(w.copy()).flatten(-3) for w in windows))
    assert each.shape == (2, 1, 4, 6, 1)
    assert float(each.mean()) == pytest.approx(scored(truth, y).ssim)


def test_explicit_windows_are_not_broadcast():
    with pytest.raises(ShapeMismatch):
        window_ssim(torch.zeros(3, 49), torch.zeros(1, 49))


@given(
    space=st.lists(st.integers(1, 11), min_size=1, max_size=4),
    holes=st.sampled_from([0, 0.001, 0.05]),
    dtype=st.sampled_from([torch.float16, torch.float32, torch.float64]),
)
def test_the_kernel_equals_its_twin(space, holes, dtype):
    x, y = noisy(2, *space, 3)
    mask = np.random.default_rng(1).random(x.shape) >= holes if holes else None
    truth = signal(x.astype(np.float32), mask=mask)
    pair = Pair.of(truth, torch.tensor(y).to(dtype).__getitem__, slice(None))
    window = ssim_window(truth.grid)
    torch.testing.assert_close(kernel_sums(pair, window), plain_sums(pair, window))
