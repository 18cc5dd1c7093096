import math

import numpy as np
import pytest
import torch

from benchmark.errors import Diverged
from benchmark.grid import Axis
from benchmark.metrics import ShapeMismatch, exact_gradient_rmse
from benchmark.metrics.derivatives import Stencil, derivative

from .helpers import mesh, noisy, scored, signal, snapshot

AXES = {
    "periodic": lambda n: Axis("x", np.arange(n) * 2 * np.pi / n, periodic=True),
    "periodic, descending": lambda n: Axis("x", np.arange(n) * -2 * np.pi / n, periodic=True),
    "walls": lambda n: Axis("x", np.linspace(0, 2, n)),
    "uneven": lambda n: Axis("x", np.geomspace(1, 3, n)),
    "uneven, descending": lambda n: Axis("x", np.geomspace(3, 1, n)),
}
UNEVEN = Axis("x", np.geomspace(1, 9, 8)), Axis("y", np.linspace(40, -3, 11))


def against_rest(values, *axes, **options):
    """With zero as the prediction, each error is the RMS of the truth's own derivative."""
    return scored(signal(values, *axes, **options), np.zeros_like(values))


def differentiate(axis, values):
    stencil = Stencil.along(axis, torch.device("cpu"))
    return derivative(torch.tensor(values)[None, stencil.nodes], [stencil], 0)[0].numpy()


@pytest.mark.parametrize("kind", AXES)
def test_differences_converge_at_fourth_order(kind):
    def worst(axis):
        return np.abs(differentiate(axis, np.sin(axis.coords + 1)) - np.cos(axis.coords + 1)).max()

    assert math.log2(worst(AXES[kind](64)) / worst(AXES[kind](128))) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("length", [2, 3, 4, 5, 6])
def test_a_short_axis_gets_the_highest_order_that_fits(length):
    axis, degree = AXES["uneven"](length), min(length - 1, 4)
    assert differentiate(axis, axis.coords**degree) == pytest.approx(
        degree * axis.coords ** (degree - 1)
    )


def test_rigid_rotation_has_twice_its_rate_as_vorticity_and_no_divergence():
    x, y = mesh(*UNEVEN)
    vectors = {"velocity": {"y": "a", "x": "b"}}
    scores = against_rest(snapshot(1.5 * x, -1.5 * y), *UNEVEN, vectors=vectors)
    assert scores.vorticity_rmse == pytest.approx(3, rel=1e-12)
    assert scores.divergence_rmse == {"velocity": pytest.approx(0, abs=1e-12)}
    assert scores.gradient_rmse is None


def test_vorticity_is_averaged_over_the_components_that_exist():
    axes = (Axis("z", [0, 1, 5]), *UNEVEN)
    z, x, y = mesh(*axes)
    values = snapshot(*np.cross([1, 2, 3], np.stack([x, y, z]), axis=0))
    full = against_rest(values, *axes, vectors={"velocity": {"x": "a", "y": "b", "z": "c"}})
    level = against_rest(values, *axes, vectors={"velocity": {"x": "a", "y": "b"}})
    assert full.vorticity_rmse == pytest.approx(math.sqrt((2**2 + 4**2 + 6**2) / 3))
    assert level.vorticity_rmse == pytest.approx(6)


def test_each_vector_has_a_divergence_but_only_velocity_a_vorticity():
    x, y = mesh(*UNEVEN)
    vectors = {"magnetic": {"x": "a", "y": "b"}, "off the grid": {"z": "a"}}
    scores = against_rest(snapshot(2 * x + y, 5 * y), *UNEVEN, vectors=vectors)
    assert scores.divergence_rmse == {"magnetic": pytest.approx(7), "off the grid": None}
    assert scores.vorticity_rmse is None


@pytest.mark.parametrize(("last", "slope"), [("Density", 3), ("RHO", 3), ("heat", 2)])
def test_the_gradient_is_of_density_or_else_of_the_first_scalar(last, slope):
    x, y = mesh(*UNEVEN)
    values = snapshot(x + y, 2 * (x + y), 3 * (x + y))
    options = {"fields": ("u", "p", last), "vectors": {"velocity": {"x": "u"}}}
    assert against_rest(values, *UNEVEN, **options).gradient_rmse == pytest.approx(slope)


def test_stencils_that_touch_an_invalid_point_are_left_out():
    x = np.arange(20.0)
    mask = (x != 3)[None, :, None]  # nodes 0 to 5 reach it
    scores = against_rest(snapshot(x**2), mask=mask)
    assert scores.gradient_rmse == pytest.approx(np.sqrt(np.mean((2 * x[6:]) ** 2)))
    assert against_rest(snapshot(x**2), mask=(x % 4 > 0)[None, :, None]).gradient_rmse is None


def test_a_periodic_axis_has_no_special_place():
    x, y = noisy(2, 12, 1)
    axis = AXES["periodic"](12)
    rolled = scored(signal(np.roll(x, 5, 1), axis), np.roll(y, 5, 1))
    assert rolled.gradient_rmse == pytest.approx(scored(signal(x, axis), y).gradient_rmse)


def product_model(points):
    """x y + 3 x, on x from 1 to 9 and y from 40 to -3."""
    x, y = 1 + 8 * points[:, -2], 40 - 43 * points[:, -1]
    return (x * y + 3 * x)[:, None]


@pytest.mark.parametrize("frames", [1, 400])
def test_exact_gradient_is_in_physical_units(frames):
    truth = signal(np.zeros((frames, 8, 1, 11, 1)), UNEVEN[0], Axis("z", [2]), UNEVEN[1])
    with torch.no_grad():
        error = exact_gradient_rmse(truth, product_model, lambda at: at.flip(-1))
    assert error == pytest.approx(3 / math.sqrt(2), rel=1e-5)


def test_exact_gradient_skips_invalid_points():
    def gradient(at):
        return at.flip(-1).where(at[:, :1] < 5, torch.nan)

    truth = signal(np.zeros((1, 8, 11, 1)), *UNEVEN, mask=snapshot(mesh(*UNEVEN)[0] < 5))
    assert exact_gradient_rmse(truth, product_model, gradient) == pytest.approx(
        3 / 2**0.5, rel=1e-5
    )


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (lambda points: points[:, :1].sqrt(), Diverged),
        (lambda points: points[:, :1] + torch.nan, Diverged),
        (lambda points: points, ShapeMismatch),
    ],
)
def test_exact_gradient_refuses_a_bad_model(query, error):
    with pytest.raises(error):
        exact_gradient_rmse(signal(np.zeros((1, 8, 11, 1)), *UNEVEN), query, torch.zeros_like)
