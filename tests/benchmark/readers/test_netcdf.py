import netCDF4
import numpy as np
import pytest
import torch
import xarray as xr
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError

from .files import LAT, LON, SHAPE, TIME, axes, climate, load, member, netcdf, noise, stacked

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def raw(path, stored, fill=None, **attrs):
    with netCDF4.Dataset(path, "w") as file:
        dims = [file.createDimension(*dim) for dim in zip("tyx", stored.shape, strict=True)]
        variable = file.createVariable("a", stored.dtype, dims, fill_value=fill)
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:] = stored
    return path


@pytest.mark.parametrize("kind", [*CLASSIC, "NETCDF4", "NETCDF4_CLASSIC"])
def test_format_comes_from_content_at_any_path(tmp_path, kind):
    signal = load(netcdf(tmp_path / "[run é] 1" / "a (b).NPY", climate(), format=kind))
    same(signal.values, stacked(climate()))
    assert (signal.fields, signal.mask) == (("a", "b"), None)
    for axis, coords in zip(signal.grid.axes, (TIME, LAT, LON), strict=True):
        same(axis.coords, coords)


def test_time_moves_first_and_fields_align_by_axis_name(tmp_path):
    data = climate()
    data["a"] = data.a.transpose("lat", "lon", "time")
    data["b"] = data.b.transpose("lon", "time", "lat")
    signal = load(netcdf(tmp_path / "a.nc", data))
    assert axes(signal) == ["time", "lat", "lon"]
    same(signal.values, stacked(climate()))


@pytest.mark.parametrize(
    ("name", "attrs"),
    [
        ("tdim", {}),
        ("step", {}),
        ("k", {"axis": "T"}),
        ("k", {"units": "moons since the flood", "calendar": "lunar"}),
    ],
)
def test_time_is_found_and_never_decoded(tmp_path, name, attrs):
    data = climate().transpose("lat", "time", "lon").rename(time=name)
    data[name].attrs = attrs
    signal = load(netcdf(tmp_path / "a.nc", data))
    assert axes(signal) == [name, "lat", "lon"]
    same(signal.grid.time.coords, TIME)


def test_two_time_axes_need_the_axes_flag(tmp_path):
    path = netcdf(tmp_path / "a.nc", climate().rename(lat="lead_time"))
    with pytest.raises(UsageError, match="--axes"):
        member(path)
    assert axes(load(path, axes=("z", "time", "lon"))) == ["time", "z", "lon"]


def test_a_snapshot_gains_time_and_loses_axes_of_length_one(tmp_path):
    data = climate().isel(time=2).expand_dims(member=[4])
    signal = load(netcdf(tmp_path / "a.nc", data))
    assert signal.grid.shape == (1, 6, 7)
    same(signal.grid.time.coords, [3])


def test_an_ensemble_axis_is_not_taken_for_space_in_silence(tmp_path, caplog):
    path = netcdf(tmp_path / "a.nc", xr.concat([climate(), climate(seed=5)], "member"))
    member(path)
    assert "--select member=0" in caplog.text
    same(load(path, select="member=1").values, stacked(climate(seed=5)))


def test_a_steady_field_repeats_and_helpers_are_not_fields(tmp_path):
    plane = ("lat", "lon"), noise(6, 7)
    data = climate(["a"]).assign(
        terrain=plane,
        weights=plane,
        cells=plane,
        nav_lat=plane,
        gw=("lat", LAT),
        edges=(("time", "nv"), noise(5, 2)),
        date=("time", TIME),
        label=("time", list("vwxyz")),
        crs=0,
    )
    data.time.attrs["bounds"] = "edges"
    data.a.attrs["cell_measures"] = "area: cells"
    path = netcdf(tmp_path / "a.nc", data)
    signal = load(path)
    assert signal.fields == ("a", "terrain")
    same(signal.values[..., 1], np.broadcast_to(plane[1], SHAPE))
    same(load(path, fields=("weights",)).values[..., 0], plane[1][None])


def test_fields_on_other_grids_are_noted_or_refused(tmp_path, caplog):
    data = climate(["surface"]).assign(deep=(("time", "lev", "lat", "lon"), noise(5, 2, 6, 7)))
    path = netcdf(tmp_path / "a.nc", data)
    assert member(path).fields == ("deep",)
    assert "surface (see --fields)" in caplog.text
    assert member(path, fields=("surface",)).grid.shape == SHAPE
    with pytest.raises(UsageError, match=r"'deep'.*'surface'.*--fields"):
        member(path, fields=("deep", "surface"))


@pytest.mark.parametrize(
    ("dtype", "fill", "attrs"),
    [
        ("i2", 7, {"scale_factor": np.float32(0.5), "add_offset": np.float32(100)}),
        ("i2", None, {"scale_factor": 0.01, "valid_range": np.int16([-20, 30])}),
        ("f4", 3, {"missing_value": np.float32([5, 6])}),
        ("f8", None, {"valid_min": -3.0}),
        ("i4", None, {"valid_max": np.int32(3)}),
        ("i1", -3, {"_Unsigned": "true"}),
    ],
)
def test_unpacking_and_masks_agree_with_netcdf4(tmp_path, dtype, fill, attrs):
    stored = np.random.default_rng(0).permutation(np.arange(-105, 105)).reshape(SHAPE)
    path = raw(tmp_path / "a.nc", stored.astype(dtype), fill, **attrs)
    with netCDF4.Dataset(path) as file:
        expected = file["a"][:]
    signal = load(path)
    same(signal.mask[..., 0], ~expected.mask)
    same(signal.values[..., 0], expected.filled(0))


def test_a_float_range_on_packed_integers_is_in_unpacked_units(tmp_path):
    stored = np.arange(210, dtype="i2").reshape(SHAPE)
    path = raw(tmp_path / "a.nc", stored, add_offset=300.0, valid_range=np.float32([310, 400]))
    same(load(path).mask[..., 0], (stored >= 10) & (stored <= 100))


def test_nan_infinity_and_unwritten_values_are_invalid_but_byte_255_is_not(tmp_path):
    stored = noise()
    stored[1, 2, 3:] = np.nan, np.inf, -np.inf, netCDF4.default_fillvals["f4"]
    signal = load(raw(tmp_path / "a.nc", stored))
    same(signal.mask[..., 0], abs(stored) <= 2)
    same(signal.values[1, 2, 3:, 0], 0)
    assert load(raw(tmp_path / "b.nc", np.full(SHAPE, 255, "u1"))).mask is None


@pytest.mark.parametrize(
    ("lon", "periodic"),
    [(np.arange(7) * 360 / 7 - 180, True), (np.linspace(0, 360, 7), False), (LON, False)],
)
def test_a_longitude_around_the_globe_is_periodic(tmp_path, lon, periodic):
    path = netcdf(tmp_path / "a.nc", climate().assign_coords(lon=lon.astype("f4")))
    assert [axis.periodic for axis in member(path).grid.axes] == [False, False, periodic]
    assert not member(path, select="lon=1:").grid.axes[2].periodic


@pytest.mark.parametrize("names", [("u", "v"), ("U", "V"), ("uas", "vas"), ("vx", "vy")])
def test_usual_names_form_velocity_on_the_right_axes(tmp_path, names):
    path = netcdf(tmp_path / "a.nc", climate(["p", *reversed(names)]))
    assert member(path).vectors == {"velocity": {"lon": names[0], "lat": names[1]}}
    assert member(path, fields=("velocity",)).fields == names


def test_standard_names_form_velocity(tmp_path):
    data = climate()
    data.a.attrs["standard_name"] = "northward_wind"
    data.b.attrs["standard_name"] = "eastward_wind"
    assert member(netcdf(tmp_path / "a.nc", data)).vectors["velocity"] == {"lon": "b", "lat": "a"}


def test_a_labelled_axis_of_variables_is_split(tmp_path):
    signal = load(netcdf(tmp_path / "a.nc", climate().to_dataarray()))
    assert signal.fields == ("a", "b")
    same(signal.values, stacked(climate()))


def test_default_dimension_names_say_nothing(tmp_path):
    path = netcdf(tmp_path / "a.nc", xr.DataArray(noise(), coords=[TIME, LAT, LON]))
    with pytest.raises(UsageError, match="--axes"):
        member(path)
    same(load(path, axes=("time", "y", "x")).grid.space[0].coords, LAT)


def test_fields_in_a_group_and_coordinates_named_apart_from_their_axes(tmp_path):
    data = xr.Dataset({"a": (("ny", "nx"), noise(6, 7, seed=3).astype("f8"))})
    signal = load(netcdf(tmp_path / "a.nc", data.assign(y=("ny", LAT), x=("nx", LON)), group="g"))
    assert (signal.fields, signal.values.dtype) == (("a",), torch.float64)
    assert_allclose(signal.grid.space[0].coords, LAT)


@pytest.mark.parametrize("kind", CLASSIC)
@pytest.mark.parametrize("unlimited", [[], ["time"]])
@pytest.mark.parametrize("keep", [-1, -200, 40])
def test_a_truncated_classic_file_is_refused_at_open(tmp_path, kind, unlimited, keep):
    path = netcdf(tmp_path / "cut.nc", climate(), format=kind, unlimited_dims=unlimited)
    opened = member(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(UsageError, match=r"cut\.nc is truncated"):
        member(path)
    with pytest.raises(UsageError, match=r"cut\.nc is truncated"):
        opened.load()


@pytest.mark.parametrize("names", ["a", "ab"])
def test_records_of_odd_size_are_not_taken_for_truncation(tmp_path, names):
    stored = np.arange(45, dtype="i2").reshape(5, 3, 3)
    data = xr.Dataset(dict.fromkeys(names, (("time", "y", "x"), stored)))
    path = netcdf(tmp_path / "a.nc", data, format=CLASSIC[0], unlimited_dims=["time"])
    same(load(path).values[..., -1], stored)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(UsageError, match="truncated"):
        member(path)
