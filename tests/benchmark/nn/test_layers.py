"""Each kernel against its twin, and each twin against outside truth."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from torch.autograd import forward_ad
from torch.testing import assert_close

from benchmark import Axis, Batch, Grid
from benchmark.backend import using_backend
from benchmark.nn import MLP, Network, Sines, Tables, l1_loss
from benchmark.nn.kernels.simd import WIDE


def assert_twins(compute, inputs):
    """The values of `compute()` and its gradients are the same on both backends."""
    results = []
    for name, family in (("auto", "numba"), ("torch", "torch")):
        with using_backend(name) as backend:
            output = compute()
            weights = torch.rand(output.shape, generator=torch.Generator().manual_seed(1))
            results.append((output, *torch.autograd.grad(output, inputs, weights)))
        assert backend.used == family
    for ours, twin in zip(*results, strict=True):
        assert_close(ours, twin, rtol=0, atol=3e-5 * float(twin.detach().abs().max()) + 1e-7)


def random_tables(shapes, features, per_group=1, most_rows=None):
    torch.manual_seed(0)
    tables = Tables(shapes, features, per_group, most_rows)
    tables.values.data.uniform_(-1, 1)
    return tables


widths = st.lists(st.integers(1, 100), min_size=2, max_size=5)


@given(widths, st.integers(1, 300), st.booleans())
def test_mlp(widths, count, sines):
    torch.manual_seed(0)
    mlp = Sines(*widths, omega0=7) if sines else MLP(*widths)
    inputs = torch.rand(count, widths[0], requires_grad=True)
    assert_twins(lambda: mlp(inputs), (mlp.weights, inputs))


@given(widths, st.integers(1, 300), st.booleans())
def test_fused_loss(widths, count, masked):
    torch.manual_seed(0)
    mlp, inputs = MLP(*widths), torch.rand(count, widths[0], requires_grad=True)
    targets = torch.randn(count, widths[-1])
    mask = torch.rand(targets.shape) < 0.7 if masked else None
    assert_twins(lambda: mlp.l1_loss(inputs, targets, mask), (mlp.weights, inputs))


@pytest.mark.parametrize("signals", [1, 3])
@pytest.mark.parametrize("kind", ["sines", "tables"])
def test_joint_loss_is_the_mean_over_signals(kind, signals):
    torch.manual_seed(0)
    if kind == "sines":
        network = Network(Sines(3, 20, 21, omega0=10), [MLP(21, 2) for _ in range(signals)])
    else:
        network = Network(random_tables([[4, 5, 6]], 2), [MLP(2, 9, 2) for _ in range(signals)])
    values = torch.randn(200, 2 * signals)
    batch = Batch(torch.rand(200, 3), values, values < 1)
    assert_twins(lambda: network.l1_loss(batch), list(network.parameters()))
    assert_close(network.l1_loss(batch), l1_loss(network(batch.points), values, batch.mask))


def test_sine_is_accurate_over_many_periods():
    sines = Sines(1, 1, omega0=1024)
    sines.weights.data = torch.tensor([1.0, 0.0])
    points = torch.arange(2**16)[:, None] / 2**16  # so that the angles are exact
    assert_close(
        sines(points).double(), (1024 * (2 * points.double() - 1)).sin(), rtol=0, atol=3e-7
    )


@given(st.data(), st.integers(1, 5), st.integers(1, 3), st.sampled_from([2, 16]), st.booleans())
def test_tables(data, dims, per_group, features, hashed):
    shape = st.lists(st.integers(1, 9), min_size=dims, max_size=dims)
    count = per_group * data.draw(st.integers(1, 3))
    shapes = data.draw(st.lists(shape, min_size=count, max_size=count))
    tables = random_tables(shapes, features, per_group, 13 if hashed else None)
    points = torch.rand(data.draw(st.integers(1, 200)), dims)
    points = torch.cat([points, torch.zeros(1, dims), torch.ones(1, dims), points[:1] * 3 - 1])
    assert_twins(lambda: tables(points), tables.values)

    # Any slab of a grid that is uneven, descending, or finer or coarser than the tables.
    steps = (torch.rand(data.draw(st.integers(2, 12))) + 0.01 for _ in range(dims))
    axes = (Axis(f"a{i}", (-1) ** i * each.cumsum(0).numpy()) for i, each in enumerate(steps))
    cuts = st.sampled_from([slice(None), slice(1, 2), slice(None, None, 5), slice(None, None, -1)])
    grid = Grid(tuple(axis[data.draw(cuts)] for axis in axes))
    with torch.no_grad():
        assert_close(tables.on_grid(grid), tables(grid.points()), rtol=0, atol=3e-6)


def test_a_dense_table_is_scipys_multilinear_interpolation():
    tables, points = random_tables([[3, 5, 4]], 2), torch.rand(100, 3)
    axes = [np.linspace(0, 1, n) for n in (3, 5, 4)]
    expected = RegularGridInterpolator(axes, tables.tables()[0].view(3, 5, 4, 2).numpy())(points)
    np.testing.assert_allclose(tables(points).detach(), expected, atol=2e-6)


def test_a_hashed_table_uses_instant_ngps_hash():
    tables = random_tables([[1025] * 5], 2, most_rows=100_003)
    nodes = torch.randint(1025, (200, 5))
    rows = [
        (a ^ b * 2654435761 ^ c * 805459861 ^ d * 3674653429 ^ e * 2097192037) % 2**32 % 100_003
        for a, b, c, d, e in nodes.tolist()
    ]
    assert torch.equal(tables(nodes / 1024), tables.values[rows])


def test_wild_points_stay_inside_the_table():
    tables = random_tables([[5, 5]], 2)
    features = tables(torch.tensor([[torch.nan, 0.5], [torch.inf, -1e30], [0.5, 0.5]]))
    features.sum().backward()
    assert not features[:2].isfinite().any()
    assert torch.equal(features[2], tables.values[12])


@pytest.mark.parametrize("wrt", ["points", "weights"])
def test_second_derivatives_are_the_twins(wrt):
    network = Network(random_tables([[4, 5], [3, 3]], 2, per_group=2), [Sines(2, 9, 1, omega0=3)])
    points, weights = torch.rand(50, 2, requires_grad=wrt == "points"), list(network.parameters())

    def penalty():
        inputs = [points] if wrt == "points" else weights
        slopes = torch.autograd.grad(network(points).square().sum(), inputs, create_graph=True)
        return sum(slope.square().sum() for slope in slopes)

    assert_twins(penalty, weights)
    assert all(slope.abs().max() > 0 for slope in torch.autograd.grad(penalty(), weights))


def test_function_transforms_and_forward_mode_get_the_twin():
    network = Network(random_tables([[4, 5]], 2), [MLP(2, 9, 1)])
    points, direction = torch.rand(20, 2, requires_grad=True), torch.rand(20, 2)
    (slope,) = torch.autograd.grad(network(points).sum(), points)
    points = points.detach()
    assert_close(torch.func.vmap(torch.func.grad(lambda p: network(p[None]).sum()))(points), slope)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(network(forward_ad.make_dual(points, direction))).tangent
    assert_close(tangent[:, 0], (slope * direction).sum(1))


def test_a_wrong_shape_never_reaches_a_kernel():
    with pytest.raises(ValueError, match=r"\(n, 2\)"):
        Tables([[4, 5]], 2)(torch.rand(3, 3))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        MLP(4, 2)(torch.rand(3, 5))


def test_kernels_agree_in_the_blocks_for_other_registers():
    features = "" if WIDE else "+avx512f,-avx"  # picks the wide blocks, but builds them for SSE
    names = "test_fused_loss or test_sine_is or test_mlp"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", __file__, "-k", names, "-p", "no:cacheprovider"],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
