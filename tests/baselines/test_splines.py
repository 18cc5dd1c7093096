from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline, RegularGridInterpolator, make_interp_spline
from torch.testing import assert_close

from benchmark import Axis, Factors, Grid, Signal
from benchmark.models import state_bytes
from fieldbench_baselines.bspline import Basis, fit_spline
from fieldbench_baselines.splines import Cubic, Trilinear
from tests.support import run_for, waves

UNEVEN = Axis("level", np.geomspace(1000, 1, 17))


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("count", [2, 3, 4, 9, 17])
def test_the_basis_is_scipys(count, degree):
    basis = Basis(UNEVEN, count, degree)
    expected = BSpline.design_matrix(UNEVEN.unit, basis.knots.numpy(), basis.degree)
    np.testing.assert_allclose(basis.matrix(UNEVEN).toarray(), expected.toarray(), atol=1e-12)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("degree", [1, 3])
def test_the_fit_is_least_squares(degree, masked):
    rng = np.random.default_rng(0)
    grid = Grid((Axis("time", [0]), UNEVEN, Axis("x", np.arange(12))))
    mask = rng.random((1, 17, 12, 1)) < (0.8 if masked else 1)
    values = rng.normal(size=mask.shape) * mask
    signal = Signal(values, grid, ("a",), mask=mask if masked else None)
    spline, _ = fit_spline(signal, grid, (6, 5), degree)
    design = np.kron(*(b.matrix(a).toarray() for b, a in zip(spline.bases, grid.dims, strict=True)))
    expected = np.linalg.lstsq(design[mask.ravel()], values[mask])[0]
    np.testing.assert_allclose(spline.coefficients.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("method", [Trilinear(), Cubic()])
@pytest.mark.parametrize("shape", [(1, 90, 70), (10, 20, 24, 22), (50, 31, 60), (1, 3000)])
def test_a_spline_fills_its_budget_and_answers_queries(method, shape):
    run, signal = run_for(waves(shape), ratio=10)
    model = method.load(method.fit(signal, None, run).state(), run)
    assert 0.95 * run.budget <= state_bytes(model.state()) <= run.budget
    sampled = torch.from_numpy(model.sample(signal.grid))
    assert_close(sampled, signal.values.double(), rtol=0, atol=0.05)
    assert_close(model.query(signal.grid.points()), sampled.flatten(0, -2), rtol=0, atol=1e-5)


def test_on_a_subsample_splines_are_scipys_interpolation():
    run, signal = run_for(waves((9, 21, 17)))
    coarse = signal.coarsen(Factors(4, 2))
    run = replace(run, budget=coarse.values.nbytes)
    axes, cubic = [axis.unit for axis in coarse.grid.axes], coarse.values.numpy()
    linear = RegularGridInterpolator(axes, cubic)(signal.grid.points()).reshape(9, 21, 17, 2)
    for i, axis in enumerate(signal.grid.axes):
        cubic = make_interp_spline(axes[i], cubic, axis=i)(axis.unit)
    for method, expected in ((Trilinear(), linear), (Cubic(), cubic)):
        ours = method.fit(coarse, None, run).sample(signal.grid)
        np.testing.assert_allclose(ours, expected, atol=1e-5)
