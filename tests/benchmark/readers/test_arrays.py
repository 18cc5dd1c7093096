"""Plain HDF5 and npy: formats that say little about their axes."""

import json
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError

from .files import LAT, LON, SHAPE, TIME, axes, hdf5, load, member, noise, npy

TYX = "time", "y", "x"


@pytest.mark.parametrize(
    ("stored", "read"),
    [(">f4", "f4"), (">f8", "f8"), ("f2", "f4"), ("u1", "f4"), (">i2", "f4"), ("i4", "f8")],
)
def test_types_keep_every_value(tmp_path, stored, read):
    array = (noise(6, 7).astype("f8") * 100 / 3).astype(stored)
    for path in npy(tmp_path / "a", np.asfortranarray(array)), hdf5(tmp_path / "b", {"a": array}):
        values = load(path).values.numpy()
        assert values.dtype == read
        same(values[0, ..., 0], array)


def test_three_unnamed_axes_need_the_axes_flag(tmp_path):
    path = npy(tmp_path / "a.npy", noise())
    with pytest.raises(UsageError, match=r"a\.npy.*\(5, 6, 7\).*--axes"):
        member(path)
    with pytest.raises(UsageError, match=r"--axes gives 2 names.*a\.npy has 3 axes"):
        member(path, axes=("y", "x"))
    with pytest.raises(UsageError, match="different name"):
        member(path, axes=("y", "x", "x"))
    assert member(path, axes=("z", "y", "x")).grid.shape == (1, *SHAPE)
    same(load(path, axes=("y", "x", "t")).values[..., 0], np.moveaxis(noise(), 2, 0))


def test_axes_of_components_and_of_fields(tmp_path):
    array = noise(5, 2, 6, 7)
    path = npy(tmp_path / "a.npy", array)
    signal = load(path, axes=("time", "component", "y", "x"))
    assert signal.vectors == {"values": {"x": "values_x", "y": "values_y"}}
    same(signal.values, np.moveaxis(array, 1, -1))
    flags = {"axes": ("time", "field", "y", "x"), "vector": ("values_1", "values_0")}
    assert member(path, **flags).vectors == {"velocity": {"x": "values_1", "y": "values_0"}}


def test_coordinates_beside_the_fields_name_their_axes(tmp_path):
    u, v = noise(7, 6, 5), noise(7, 6, 5, seed=1)
    arrays = {"grid/x": LON, "grid/y-coordinate": LAT, "t": TIME, "T": noise(5), "nu": 0.1}
    arrays |= {"flow/u": u, "flow/v": v, "flow/wall": noise(7, 6), "note": "text"}
    signal = load(hdf5(tmp_path / "a.h5", arrays))
    assert (axes(signal), signal.fields) == (["t", "x", "y-coordinate"], ("u", "v", "wall"))
    assert signal.vectors == {"velocity": {"x": "u", "y-coordinate": "v"}}
    same(signal.grid.time.coords, TIME)
    same(signal.values[..., 1], np.moveaxis(v, 2, 0))
    same(signal.values[3, ..., 2], noise(7, 6))


def test_coordinates_of_one_length_need_the_axes_flag(tmp_path):
    path = hdf5(tmp_path / "a.h5", {"a": noise(5, 6, 6), "time": TIME, "x": LON[:6], "y": LAT})
    with pytest.raises(UsageError, match=r"x and y.*--axes"):
        member(path)
    same(member(path, axes=TYX).grid.space[0].coords, LAT)


def test_dimension_scales_packing_and_a_user_block(tmp_path):
    stored = np.arange(36, dtype="i2").reshape(6, 6)
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=1024) as file:
        file.update({"a": stored, "r": LON[:6], "theta": LAT})
        file["a"].attrs.update(scale_factor=0.5, _FillValue=4)
        for dim, name in zip(file["a"].dims, ("theta", "r"), strict=True):
            file[name].make_scale()
            dim.attach_scale(file[name])
    signal = load(tmp_path / "a.mat")
    assert axes(signal) == ["time", "theta", "r"]
    same(signal.grid.space[0].coords, LAT)
    same(signal.values[0, ..., 0], np.where(stored == 4, 0, stored / 2))


@pytest.mark.parametrize("pattern", ["step_{}/u", "u/{}", "u_{:04}"])
def test_numbered_groups_and_datasets_are_frames(tmp_path, pattern):
    frames = {pattern.format(4 * i): frame for i, frame in enumerate(noise())}
    path = hdf5(tmp_path / "a.h5", frames | {"times": TIME, "x": LON, "y": LAT})
    signal = load(path)
    assert (axes(signal), signal.fields) == (list(TYX), ("u",))
    same(signal.values[..., 0], noise())
    same(signal.grid.time.coords, TIME)


def test_a_numbered_dataset_can_be_asked_for_alone(tmp_path):
    path = hdf5(tmp_path / "a.h5", {f"{i:04}/u": noise(seed=i) for i in range(3)})
    same(load(path, fields=("0002/u",), axes=TYX).values[..., 0], noise(seed=2))


def test_levels_and_meshes_are_not_frames_or_fields(tmp_path):
    x, y = np.meshgrid(LON, LAT)
    path = hdf5(tmp_path / "a.h5", {"X": x, "Y": y, "u_500": noise(6, 7), "u_850": noise(6, 7)})
    assert member(path).fields == ("u_500", "u_850")


def test_unnamed_axes_give_no_vector(tmp_path):
    path = hdf5(tmp_path / "a.h5", {"u": noise(6, 7), "v": noise(6, 7)})
    assert member(path).vectors == {}
    with pytest.raises(UsageError, match="--axes"):
        member(path, vector=("u", "v"))


def test_a_file_compressed_by_a_plugin_is_read_in_a_new_process(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(600.0).reshape(20, 30), **hdf5plugin.Blosc2())
    command = [
        sys.executable,
        "-m",
        "benchmark",
        "data",
        "info",
        tmp_path / "a.h5",
        "--format=json",
    ]
    expected = {"field": "a", "axes": ["dim_0", "dim_1"], "shape": [20, 30], "min": 0, "max": 599}
    assert json.loads(subprocess.check_output(command)) == [expected | {"missing": 0, "units": ""}]
