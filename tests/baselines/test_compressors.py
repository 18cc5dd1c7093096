from dataclasses import replace

import h5py
import hdf5plugin
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark import Factors, Unsupported
from fieldbench_baselines.blocks import layouts, orders
from fieldbench_baselines.compressors import SZ3, Sperr, Zfp
from fieldbench_baselines.gaps import filled
from fieldbench_tasks.simulation import simulated
from tests.support import run_for, waves

every_codec = pytest.mark.parametrize("codec", [SZ3(), Sperr(), Zfp()], ids=repr)


def noisy(shape, fields=2):
    signal = waves(shape, fields)
    noise = torch.randn(signal.values.shape, generator=torch.Generator().manual_seed(0))
    return replace(signal, values=signal.values + 0.01 * noise)


def round_trip(codec, signal, ratio):
    """The share of the budget that is filled, and the errors of what the bytes alone give."""
    run, scaled = run_for(signal, ratio)
    state = {k: torch.tensor(v) for k, v in codec.fit(scaled, None, run).state().items()}
    errors = type(codec)().load(state, run).sample(scaled.grid) - scaled.values
    return sum(part.nbytes for part in state.values()) / run.budget, errors[scaled.valid]


def rms(errors):
    return float((errors**2).mean() ** 0.5)


@every_codec
@pytest.mark.parametrize("shape", [(1, 3000), (1, 70, 50), (9, 3, 200), (3, 5, 6, 7, 8)], ids=str)
def test_any_number_of_axes_fills_the_budget_and_loses_something(codec, shape):
    share, errors = round_trip(codec, noisy(shape), 6)
    assert 0.94 < share <= 1
    assert 1e-4 < rms(errors) < 0.04


@pytest.mark.parametrize(
    ("codec", "usual"),
    [
        (SZ3(), lambda tolerance: hdf5plugin.SZ3(absolute=tolerance)),
        (Sperr(), lambda tolerance: hdf5plugin.Sperr(absolute=tolerance)),
        (Zfp(), lambda tolerance: hdf5plugin.Zfp(accuracy=tolerance)),
    ],
    ids=["sz3", "sperr", "zfp"],
)
def test_it_is_no_worse_than_the_filter_on_each_volume_of_an_hdf5_file(codec, usual, tmp_path):
    signal = simulated("rt", 16, 0).load()
    volumes = run_for(signal)[1].values.movedim(-1, 0).reshape(-1, 16, 16).numpy()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=volumes, chunks=(16, 16, 16), **usual(0.02))
    with h5py.File(tmp_path / "a.h5") as file:
        ratio, theirs = volumes.nbytes / file["a"].id.get_storage_size(), file["a"][...] - volumes
    assert rms(round_trip(codec, signal, ratio)[1]) < 1.03 * rms(theirs)


@every_codec
def test_gaps_cost_little_quality_and_a_constant_field_no_bytes(codec):
    signal = noisy((6, 40, 48))
    whole = rms(round_trip(codec, signal, 12)[1])
    mask = torch.ones_like(signal.values, dtype=torch.bool)
    mask[:, 10:25, 13:33], mask[2, ..., 0] = False, False
    assert rms(round_trip(codec, replace(signal, mask=mask), 12)[1]) < 1.2 * whole
    signal.values[..., 1] = 3
    assert rms(round_trip(codec, replace(signal), 12)[1]) < 0.5 * whole


@every_codec
def test_a_slab_is_part_of_the_whole(codec):
    run, scaled = run_for(noisy((4, 24, 20)))
    model, index = codec.fit(scaled, None, run), (slice(2, 3), slice(5, 17))
    assert model.sample(scaled.grid[index]).equal(model.sample(scaled.grid)[index])


@every_codec
def test_what_it_cannot_do_is_unsupported(codec):
    run, scaled = run_for(waves(), ratio=2000)
    with pytest.raises(Unsupported, match="lower --ratio"):
        codec.fit(scaled, None, run)
    with pytest.raises(Unsupported, match="only the nodes"):
        codec.fit(scaled, None, replace(run, factors=Factors(2, 2)))


@given(st.lists(st.integers(1, 11), min_size=3, max_size=6).map(tuple), st.integers(0, 5))
def test_every_layout_gives_sperr_blocks_it_can_take_and_loses_no_value(shape, order):
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    for layout in layouts(shape, (3, 2), 9, order % len(orders(shape)))[::2]:
        copy = np.full_like(values, -1)
        for slab, place in zip(layout.cut(values), layout.cut(copy), strict=True):
            block = layout.fold(slab, 9)
            assert (block.ndim in (2, 3), min(block.shape) >= 9) == (True, True)
            place[...] = layout.unfold(block, slab.shape)
        assert np.array_equal(copy, values)


def test_filling_keeps_valid_values_and_makes_no_new_extremes():
    signal = waves((3, 21, 18), 1)
    mask = torch.rand(signal.values.shape, generator=torch.Generator().manual_seed(0)) > 0.7
    found = filled(replace(signal, values=signal.values.where(mask, 99), mask=mask))[0]
    assert np.array_equal(found[mask[..., 0]], signal.values[mask])
    assert abs(found).max() <= 1
