import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError

from .files import LAT, LON, TIME, climate, hdf5, load, member, netcdf, noise, npy, stacked


def test_frames_come_in_natural_order_among_stray_files(tmp_path):
    paths = [npy(tmp_path / f"frame{4 * i}.npy", frame) for i, frame in enumerate(noise())]
    for name in "README", "notes.txt", ".DS_Store", "._frame0.npy":
        (tmp_path / name).write_text("not data")
    (tmp_path / "plots").mkdir()
    same(load(tmp_path).values[..., 0], noise())
    same(load(tmp_path, axes=("time", "y", "x"), select="time=::-2").values[..., 0], noise()[::-2])
    assert member(tmp_path).files == tuple(paths)


def test_a_file_for_each_field_and_frame_with_coordinates(tmp_path):
    data = climate("uv")
    for name in data:
        for i, frame in enumerate(data[name].values):
            npy(tmp_path / f"{name}_{i * 0.25}.npy", frame)
    for name, coords in {"t": TIME, "y": LAT, "x": LON}.items():
        npy(tmp_path / f"{name}.npy", coords)
    signal = load(tmp_path)
    same(signal.values, stacked(data))
    same(signal.grid.time.coords, TIME)
    assert signal.vectors == {"velocity": {"x": "u", "y": "v"}}


def test_numbers_that_may_be_part_of_a_name_need_the_fields_flag(tmp_path):
    for name in "rho", "v02", "v03":
        npy(tmp_path / f"{name}.npy", noise(6, 7))
    with pytest.raises(UsageError, match="--fields"):
        member(tmp_path)
    assert member(tmp_path, fields=("rho", "v02", "v03")).grid.shape == (1, 6, 7)


@pytest.mark.parametrize("names", [["f1", "f2", "f10", "f11", "f20"], list("caebd")])
def test_scalar_times_make_the_clock_and_a_steady_file_repeats(tmp_path, names):
    for i, name in enumerate(names):
        netcdf(tmp_path / f"{name}.nc", climate().isel(time=i))
    netcdf(tmp_path / "static.nc", climate(["terrain"]).isel(time=0, drop=True))
    signal = load(tmp_path)
    same(signal.grid.time.coords, TIME)
    same(signal.values[..., :2], stacked(climate()))
    same(signal.values[4, ..., 2], noise()[0])


def test_frames_that_each_count_from_their_own_date(tmp_path):
    dated = climate().assign_coords(time=np.datetime64("2001-01-01", "ns") + TIME.astype("m8[D]"))
    for i in range(5):
        netcdf(tmp_path / f"{i}.nc", dated.isel(time=[i]))
    same(load(tmp_path).values, stacked(climate()))


def test_times_in_hdf5_attributes(tmp_path):
    for i, frame in enumerate(noise()):
        with h5py.File(hdf5(tmp_path / f"{i}.h5", {"a": frame}), "r+") as file:
            file.attrs["time"] = TIME[i]
    same(member(tmp_path).grid.time.coords, TIME)


def test_files_of_several_frames_join_unless_their_times_overlap(tmp_path):
    netcdf(tmp_path / "1.nc", climate().isel(time=slice(2)))
    netcdf(tmp_path / "2.nc", climate().isel(time=slice(2, None)).transpose("lon", "time", "lat"))
    same(member(tmp_path).frames([1, 2, 4]).load().values, stacked(climate())[[1, 2, 4]])
    netcdf(tmp_path / "3.nc", climate())
    with pytest.raises(UsageError, match="separate runs"):
        member(tmp_path)


def test_u_and_v_in_two_files_with_different_masks(tmp_path):
    data = climate("uv")
    data.u[0, 1, 2] = data.v[3, 4, 5] = np.nan
    terrain = data.u.isel(time=1, drop=True)
    netcdf(tmp_path / "u.nc", data[["u"]].assign(terrain=terrain))
    netcdf(tmp_path / "v.nc", data[["v"]].assign(terrain=terrain).sortby("lat", ascending=False))
    assert member(tmp_path).fields == ("u", "terrain", "v")
    signal = load(tmp_path, fields=("velocity",))
    same(signal.mask, np.isfinite(stacked(data)))
    same(signal.values, np.nan_to_num(stacked(data)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.isel(time=slice(3)), "frames"),
        (lambda data: data.isel(time=3), "frames"),
        (lambda data: data.assign_coords(time=TIME + 1), "coordinates of 'time'"),
        (lambda data: data.isel(lon=slice(3)), "shape"),
    ],
)
def test_fields_that_disagree_are_refused(tmp_path, change, cause):
    netcdf(tmp_path / "u.nc", climate("u"))
    netcdf(tmp_path / "v.nc", change(climate("v")))
    with pytest.raises(UsageError, match=rf"u\.nc.*v\.nc.*{cause}"):
        member(tmp_path)


@pytest.mark.parametrize("suffix", [".npy", ""])
def test_a_broken_frame_is_never_passed_over(tmp_path, suffix):
    npy(tmp_path / f"frame1{suffix}", noise(6, 7))
    (tmp_path / f"frame2{suffix}").touch()
    with pytest.raises(UsageError, match=f"frame2{suffix} is empty"):
        member(tmp_path)


def test_a_folder_without_data(tmp_path):
    with pytest.raises(UsageError, match="holds no NetCDF"):
        member(tmp_path)
