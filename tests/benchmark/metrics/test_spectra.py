import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from benchmark.grid import Axis

from .helpers import noisy, scored, signal, snapshot


@pytest.mark.parametrize(
    ("wavelength", "band"), [(32, "low"), (16, "middle"), (8, "middle"), (4, "high")]
)
@pytest.mark.parametrize(("length", "periodic"), [(64, True), (64, False), (1024, True)])
def test_a_wave_falls_in_its_band(wavelength, band, length, periodic):
    nodes = np.arange(length)
    x, wave = snapshot(2 * nodes / nodes[-1]), np.cos(2 * np.pi * (nodes + 0.5) / wavelength)
    scores = scored(signal(x, Axis("x", nodes, periodic)), x + snapshot(wave))
    expected = {"low": 0, "middle": 0, "high": 0} | {band: 0.5**0.5 / 2}
    assert scores.spectral_error == pytest.approx(expected, abs=1e-12)


def test_bands_match_scipys_transforms():
    x, y = noisy(2, 21, 17, 1)
    axes = Axis("x", np.arange(21), periodic=True), Axis("y", np.arange(17))
    error = fft.dct((y - x)[..., 0] / np.ptp(x), axis=2, norm="ortho")
    power = np.abs(fft.fft(error, axis=1, norm="ortho")) ** 2
    band = np.digitize(np.hypot(fft.fftfreq(21)[:, None], np.arange(17) / 34), [1 / 16, 1 / 4])
    expected = [np.sqrt(power[:, band == i].sum() / x.size) for i in range(3)]
    assert list(scored(signal(x, *axes), y).spectral_error.values()) == pytest.approx(expected)


@given(space=st.sampled_from([(700,), (5, 9), (130, 3, 2), (2, 35, 3, 4)]), holes=st.floats(0, 0.5))
def test_bands_add_up_to_the_whole_error(space, holes):
    x, y = noisy(2, *space, 2)
    scores = scored(signal(x, mask=np.random.default_rng(0).random(x.shape) >= holes), y)
    assert np.linalg.norm(list(scores.spectral_error.values())) == pytest.approx(scores.rmse)
