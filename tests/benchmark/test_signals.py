import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark import Axis, Domain, Factors, Grid, Signal
from benchmark.models import load_model, save_model
from tests.support import grid_of, waves

shapes = st.lists(st.integers(1, 7), min_size=2, max_size=5).filter(lambda shape: max(shape) > 1)


@given(shapes, st.integers(1, 50))
def test_slabs_cover_the_grid_in_storage_order(shape, most):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    slabs = [numbers[index].ravel() for index in grid_of(*shape).slabs(most)]
    assert max(map(len, slabs)) <= most
    assert np.array_equal(np.concatenate(slabs), numbers.ravel())


@given(shapes)
def test_a_batch_pairs_each_point_with_its_value(shape):
    grid = grid_of(*shape)
    signal = Signal(torch.arange(grid.size).view(*shape, 1), grid, ("node",))
    points, values, _ = signal.batch(300, torch.Generator().manual_seed(0))
    index = np.unravel_index(values[:, 0].long().numpy(), shape)
    expected = np.stack([i / (n - 1) for i, n in zip(index, shape, strict=True) if n > 1], axis=1)
    np.testing.assert_allclose(points, expected, atol=1e-7)
    assert torch.equal(points, grid.points(values[:, 0].long()))
    assert torch.equal(points, grid.points()[values[:, 0].long()])


def test_a_batch_holds_only_nodes_with_a_valid_field():
    mask = torch.zeros(1, 10, 2, dtype=torch.bool)
    mask[0, 3, 0] = mask[0, 6, 1] = True
    signal = Signal(torch.arange(20.0).view(1, 10, 2), grid_of(1, 10), ("a", "b"), mask=mask)
    batch = signal.batch(100, torch.Generator().manual_seed(0))
    assert set(batch.values[batch.mask].tolist()) == {6, 13}
    assert batch.mask.sum() == 100


@given(st.lists(st.booleans(), min_size=2, max_size=40).filter(any))
def test_a_batch_draws_evenly_from_the_valid_nodes(valid):
    mask = torch.tensor(valid).view(1, -1, 1)
    nodes = torch.arange(len(valid)).view(mask.shape)
    signal = Signal(nodes, grid_of(1, len(valid)), ("node",), mask=mask)
    ranks = torch.randint(sum(valid), (200,), generator=torch.Generator().manual_seed(0))
    batch = signal.batch(200, torch.Generator().manual_seed(0))
    assert batch.values[:, 0].tolist() == nodes[mask][ranks].tolist()


def test_uneven_descending_coordinates_map_to_the_unit_interval():
    np.testing.assert_allclose(Axis("level", [1000, 850, 500, 0]).unit, [0, 0.15, 0.5, 1])


def test_a_coarse_copy_stays_registered():
    signal = waves((5, 10, 9))
    coarse = signal.coarsen(Factors(space=4, time=2))
    assert torch.equal(coarse.values, signal.values[::2, ::4, ::4])
    fine = signal.grid.points().view(5, 10, 9, 3)
    assert torch.equal(coarse.grid.points(), fine[::2, ::4, ::4].reshape(-1, 3))
    assert torch.equal(signal.grid[2:3].points(), fine[2].reshape(-1, 3))


def test_scaling_spans_minus_one_to_one_over_valid_points():
    values = torch.tensor([[1e9 + 1, 7], [1e9 + 3, 7], [0, 7], [1e9 + 2, 7]], dtype=torch.float64)
    signal = Signal(values[None], grid_of(1, 4), ("a", "flat"), mask=values[None] != 0)
    domain = Domain.of(signal)
    scaled = domain.scale(signal).values
    assert scaled[0].T.tolist() == [[-1, 1, 0, 0], [0, 0, 0, 0]]
    assert torch.equal(domain.unscale(scaled)[signal.mask], signal.values[signal.mask])


def test_values_must_match_the_grid():
    with pytest.raises(ValueError, match=r"\(1, 4, 1\).*\(1, 5, 1\)"):
        Signal(np.zeros((1, 4, 1)), grid_of(1, 5), ("a",))


def test_a_model_file_holds_its_header(tmp_path):
    grid = Grid((Axis("time", [3.0]), Axis("lon", [0, 120, 240], periodic=True)))
    values = torch.tensor([[[1.0], [2.0], [9.0]]])
    signal = Signal(values, grid, ("u",), {"velocity": {"lon": "u"}}, values < 5)
    save_model(tmp_path / "m", {"w": torch.ones(2).half()}, Domain.of(signal), {"width": 3})
    state, domain, settings = load_model(tmp_path / "m")
    assert (state["w"].dtype, settings) == (torch.float16, {"width": 3})
    assert (domain.fields, domain.vectors) == (("u",), {"velocity": {"lon": "u"}})
    assert (domain.low.item(), domain.high.item()) == (1, 2)
    assert domain.mask.tolist() == [[[True], [True], [False]]]
    assert domain.grid.space[0].periodic
    assert domain.grid.space[0].coords.tolist() == [0, 120, 240]
