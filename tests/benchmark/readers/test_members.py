"""Flags, bad files and the size limit."""

import tracemalloc
from types import SimpleNamespace

import h5py
import netCDF4
import numpy as np
import psutil
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError
from benchmark.readers import check_size, loading

from .files import LAT, SHAPE, climate, hdf5, load, member, netcdf, noise, npy, stacked


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    data = climate().transpose("lat", "time", "lon")
    return netcdf(tmp_path_factory.mktemp("members") / "run.nc", data)


@given(st.tuples(*map(st.slices, SHAPE)), st.integers(1, 50))
def test_a_selection_is_numpy_slicing_at_any_slab_size(path, index, slab):
    texts = (f"{part.start}:{part.stop}:{part.step}".replace("None", "") for part in index)
    select = "time={},lat={},lon={}".format(*texts)
    expected = stacked(climate())[index]
    if expected.size <= 2:
        with pytest.raises(UsageError, match="--select"):
            member(path, select=select)
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "SLAB", slab)
        same(load(path, select=select).values.squeeze(), expected.squeeze())


def test_flags_choose_fields_logarithms_vectors_and_periodic_axes(path):
    signal = load(path, fields=("b", "a"), log=("a",), periodic=("lon",), select="lat=1:4")
    assert_allclose(signal.values[..., 1], np.log10(noise()[:, 1:4]), rtol=1e-6)
    same(signal.values[..., 0], noise(seed=1)[:, 1:4])
    same(signal.grid.space[0].coords, LAT[1:4])
    assert signal.grid.space[0].span == (LAT[1], LAT[3])
    assert signal.grid.space[1].periodic
    assert member(path, vector=("b", "a")).vectors == {"velocity": {"lon": "b", "lat": "a"}}
    assert member(path, vector=("b", "a"), log=("a",)).vectors == {}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"fields": ("c",)}, "unknown field 'c'.*a, b"),
        ({"log": ("c",)}, "unknown field 'c'"),
        ({"vector": ("a", "c")}, "unknown field 'c'"),
        ({"vector": ("a",)}, "two or three"),
        ({"periodic": ("long",)}, "Did you mean 'lon'"),
        ({"select": "trajectory=0"}, "unknown axis 'trajectory'"),
        ({"select": "lat=6"}, r"'lat' empty in .*run\.nc"),
        ({"select": "lat=1.5:3"}, "START:STOP"),
        ({"select": "lat=::0"}, "START:STOP"),
        ({"select": "lat=1,lat=2"}, "twice"),
    ],
)
def test_mistaken_flags(path, flags, message):
    with pytest.raises(UsageError, match=message):
        member(path, **flags)


def test_a_logarithm_needs_positive_valid_values(tmp_path):
    data = climate()
    data.a[0, 0, 0], data.b[1, 1, 1] = np.nan, 0
    path = netcdf(tmp_path / "a.nc", data, encoding={"a": {"_FillValue": -999.0}})
    assert (~load(path, log=("a",)).mask).sum() == 1
    with pytest.raises(UsageError, match=r"--log.*'b' in .*a\.nc holds 0"):
        load(path, log=("b",))


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("\n<!DOCTYPE html><title>404</title>"), "error page"),
        (lambda path: path.write_text("1,2,3"), "not a NetCDF"),
        (lambda path: path.write_bytes(b"CDF\x01" + b"\x7f" * 99), "truncated"),
        (lambda path: path.write_bytes(b"\x93NUMPY\x01\x00\x04\x00{'a("), "damaged"),
        (lambda path: halve(netcdf(path, climate())), "truncated"),
        (lambda path: halve(hdf5(path, {"a": noise()})), "truncated"),
        (lambda path: halve(npy(path, noise())), "truncated"),
        (lambda path: npy(path, np.array([{}, {}])), "no fields"),
        (lambda path: npy(path, noise(6, 7) * 1j), "no fields"),
        (lambda path: npy(path, noise(0, 7)), "no fields"),
        (lambda path: npy(path, noise(6, 7) * np.nan), "no valid values"),
        (lambda path: hdf5(path, {}), "no fields"),
        (lambda path: netcdf(path, climate([])), "no fields"),
        (lambda path: netcdf(path, climate().isel(lat=[0, 2, 1])), "'lat' .*not monotonic"),
        (lambda path: netcdf(path, climate().isel(time=[0, 0, 1])), "not monotonic"),
        (lambda path: netcdf(path, xr.Dataset({"a": (list("cdefgh"), noise(*[2] * 6))})), "6 axes"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, write, cause):
    write(tmp_path / "bad.nc")
    with pytest.raises(UsageError, match=cause) as caught:
        load(tmp_path / "bad.nc")
    assert "bad.nc" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_without_read_permission(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    with monkeypatch.context() as patch:  # modes do not bind root
        patch.setattr(type(path), "open", refuse)
        with pytest.raises(UsageError, match=r"run\.nc cannot be read: permission denied"):
            member(path)


def test_damage_that_shows_only_at_load(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        start = file.create_dataset("a", data=noise(6, 7), compression=1).id.get_chunk_info(0)[2]
    opened = member(path)
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(32))
    with pytest.raises(UsageError, match=r"a\.h5 is damaged"):
        opened.load()
    hdf5(path, {"a": noise(9, 9)})
    with pytest.raises(UsageError, match=r"a\.h5 has changed"):
        opened.load()


def test_a_huge_header_is_refused_but_a_part_of_it_is_read(tmp_path):
    path = tmp_path / "huge.nc"
    with netCDF4.Dataset(path, "w") as file:
        dims = [file.createDimension(*dim) for dim in [("time", 10**11), ("y", 100), ("x", 100)]]
        file.createVariable("a", "f4", dims, chunksizes=(1, 100, 100))[7] = noise(100, 100)
    huge = member(path)
    for attempt in huge.load, lambda: huge.grid, lambda: check_size([huge]):
        with pytest.raises(UsageError, match=r"huge\.nc.*4,000,000\.0 GB.*--select"):
            attempt()
    same(huge.frames([7]).load().values[0, ..., 0], noise(100, 100))
    same(load(path, select="time=7,x=:9").values[0, ..., 0], noise(100, 100)[:, :9])


def test_members_must_fit_twice_beside_a_gigabyte(path, monkeypatch):
    one = member(path)
    memory = SimpleNamespace(total=10**9 + 2 * 2 * stacked(climate()).nbytes)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    check_size([one, one])
    with pytest.raises(UsageError, match="and 2 more"):
        check_size([one, one, one])


def test_loading_takes_little_more_than_the_result(tmp_path, monkeypatch):
    array = noise(20, 200, 250)
    opened = member(hdf5(tmp_path / "a.h5", {"a": array}), axes=("y", "x", "time"), log=("a",))
    monkeypatch.setattr(loading, "SLAB", 1 << 14)
    tracemalloc.start()
    opened.load()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert array.nbytes <= peak < 1.2 * array.nbytes
