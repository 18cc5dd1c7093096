"""Ensembles, and pairs of a truth and a prediction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError
from benchmark.options import Reading
from benchmark.readers import match, open_members, read_pair

from .files import LAT, SHAPE, TIME, axes, climate, hdf5, netcdf, noise, npy, stacked, well

OTHER = climate(seed=5)


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return netcdf(tmp_path_factory.mktemp("truth") / "run.nc", climate())


def scrambled(data):
    data = data[["b", "a"]].sortby("lat", ascending=False).transpose("lon", "time", "lat")
    return data.assign_coords(lat=data.lat + 1e-5).rename(lon="longitude", time="t")


def ensemble(*paths, **flags):
    return match(open_members(paths, Reading(**flags)))


def predicted(truth, prediction, **flags):
    return read_pair(truth, prediction, Reading(**flags))[1]


def test_members_match_by_name_and_coordinate_and_keep_their_clocks(truth, tmp_path):
    later = scrambled(OTHER.assign_coords(time=TIME + 100)).expand_dims(member=[2])
    first, second = ensemble(truth, netcdf(tmp_path / "b" / "run.nc", later))
    signal = second.load()
    assert (first.name, second.name) == (f"{truth.parent.name}/run.nc", "b/run.nc")
    assert (signal.fields, axes(signal)) == (("a", "b"), ["time", "lat", "lon"])
    same(signal.values, stacked(OTHER))
    same(signal.grid.space[0].coords, LAT)
    same(signal.grid.time.coords, TIME + 100)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (OTHER[["a"]], "fields: a, b against a"),
        (OTHER.isel(lon=slice(4)), r"shape: \(5, 6, 7\) .* against \(5, 6, 4\)"),
        (OTHER.isel(time=slice(4)), "frames: 5 against 4"),
        (OTHER.rename(lat="depth"), "axes"),
        (OTHER.assign_coords(lat=LAT + 0.5), "the coordinates of 'lat': -60 against -59.5"),
    ],
)
def test_a_difference_is_named_with_both_files(truth, tmp_path, other, difference):
    path = netcdf(tmp_path / "other.nc", other)
    with pytest.raises(UsageError, match=rf"run\.nc and other\.nc differ in {difference}"):
        ensemble(truth, path)
    with pytest.raises(UsageError, match=rf"run\.nc and .*other\.nc differ in {difference}"):
        predicted(truth, path)


def test_the_same_file_twice_would_leak(truth, tmp_path):
    (tmp_path / "soft.nc").symlink_to(truth)
    (tmp_path / "hard.nc").hardlink_to(truth)
    spelled = truth.parent / ".." / truth.parent.name / truth.name
    for twin in truth, spelled, truth.parent, tmp_path / "soft.nc", tmp_path / "hard.nc":
        with pytest.raises(UsageError, match="given twice"):
            ensemble(truth, twin)


def test_npy_members_match_whatever_their_file_names(tmp_path):
    paths = [npy(tmp_path / f"{name}.npy", noise(seed=i)) for i, name in enumerate("pq")]
    same(ensemble(*paths, axes=("t", "y", "x"))[1].load().values[..., 0], noise(seed=1))


def test_a_prediction_is_aligned_before_it_is_selected(truth, tmp_path):
    path = netcdf(tmp_path / "p.nc", scrambled(OTHER))
    same(predicted(truth, path), stacked(OTHER))
    same(predicted(truth, path, select="lat=:2", fields=("b",)), stacked(OTHER)[:, :2, :, 1:])


def test_a_prediction_may_hold_only_the_selected_part(truth, tmp_path):
    part = OTHER.isel(time=slice(3, None), lat=2)
    for path in netcdf(tmp_path / "p.nc", part), npy(tmp_path / "p.npy", stacked(part)):
        same(predicted(truth, path, select="time=3:,lat=2"), stacked(part))


def test_other_times_pair_up_in_order_with_a_note(truth, tmp_path, caplog):
    path = netcdf(tmp_path / "p.nc", OTHER.assign_coords(time=TIME + 1))
    same(predicted(truth, path), stacked(OTHER))
    assert "other times" in caplog.text
    with pytest.raises(UsageError, match="not monotonic"):
        predicted(truth, netcdf(tmp_path / "q.nc", OTHER.isel(time=[0, 2, 1, 3, 4])))


def test_a_bare_array_pairs_by_stored_position(tmp_path):
    stored = climate("a").transpose("lat", "lon", "time").expand_dims(lev=[850])
    described = netcdf(tmp_path / "t.nc", stored)
    bare = np.moveaxis(noise(seed=5), 0, -1)
    for path in npy(tmp_path / "p.npy", bare), hdf5(tmp_path / "p.h5", {"out": bare[None]}):
        same(predicted(described, path)[..., 0], noise(seed=5))
        signal, values = read_pair(path, described, Reading())
        assert axes(signal) == ["time", "lat", "lon"]
        same(signal.values[..., 0], noise(seed=5))
        same(values[..., 0], noise())


def test_bare_predictions_of_several_fields(truth, tmp_path):
    for i, frame in enumerate(stacked(OTHER)):
        npy(tmp_path / "frames" / f"{i}.npy", frame)
    whole = npy(tmp_path / "p.npy", stacked(OTHER))
    named = hdf5(tmp_path / "p.h5", {"b": OTHER.b.values, "a": OTHER.a.values})
    for path in whole, named, tmp_path / "frames":
        same(predicted(truth, path), stacked(OTHER))
    first = npy(tmp_path / "q.npy", OTHER.to_dataarray().transpose("variable", "lon", ...).values)
    same(predicted(truth, first, axes=("field", "lon", "time", "lat")), stacked(OTHER))


def test_two_bare_arrays_need_the_axes_flag(tmp_path):
    paths = npy(tmp_path / "t.npy", noise()), npy(tmp_path / "p.npy", noise(seed=1))
    with pytest.raises(UsageError, match="--axes"):
        predicted(*paths)
    same(predicted(*paths, axes=("z", "y", "x"))[0, ..., 0], noise(seed=1))
    with pytest.raises(UsageError, match=r"\(5, 6, 7\) against \(5, 6, 8\)"):
        predicted(paths[0], npy(tmp_path / "q.npy", noise(5, 6, 8)))


def test_one_field_each_pairs_up_unless_the_name_is_another_fields(truth, tmp_path):
    path = netcdf(tmp_path / "p.nc", OTHER[["b"]].rename(b="output"))
    same(predicted(truth, path, fields=("a",))[..., 0], OTHER.b)
    with pytest.raises(UsageError, match="fields: a against b"):
        predicted(truth, netcdf(tmp_path / "q.nc", OTHER[["b"]]), fields=("a",))


@pytest.mark.parametrize("shape", [(6, 7), (5, 7, 6), (5, 6, 1), (5, 6, 7, 2), (210,)])
def test_another_shape_is_an_error_with_both_shapes(truth, tmp_path, shape):
    path = npy(tmp_path / "p.npy", noise(*shape))
    with pytest.raises(UsageError) as caught:
        predicted(truth, path, fields=("a",))
    assert "(5, 6, 7)" in str(caught.value)
    assert str(shape) in str(caught.value)


def test_invalid_predictions_come_back_as_nan(truth, tmp_path):
    data = OTHER.copy(deep=True)
    data.a[0, 0, :3] = [np.nan, np.inf, -1]
    path = netcdf(tmp_path / "p.nc", data, encoding={"a": {"_FillValue": 1e20}})
    expected = np.log10(OTHER.a.values)
    expected[0, 0, :3] = np.nan
    assert_allclose(predicted(truth, path, log=("a",))[..., 0], expected, rtol=1e-6)


def test_only_a_steady_field_may_be_predicted_once(tmp_path):
    plane = OTHER.b.isel(time=0, drop=True)
    steady = netcdf(tmp_path / "p.nc", OTHER.assign(b=plane))
    same(predicted(steady, steady)[3, ..., 1], plane)
    with pytest.raises(UsageError, match="differ in frames"):
        predicted(netcdf(tmp_path / "t.nc", OTHER), steady)


def test_a_well_file_needs_one_trajectory(tmp_path):
    path = well(tmp_path / "w.hdf5", {"t0_fields/a": (noise(2, *SHAPE), {})})
    guess = npy(tmp_path / "p.npy", noise(seed=3))
    with pytest.raises(UsageError, match="--select trajectory="):
        predicted(path, guess)
    signal, values = read_pair(path, guess, Reading(select="trajectory=1"))
    same(signal.values[..., 0], noise(2, *SHAPE)[1])
    same(values[..., 0], noise(seed=3))
