import numpy as np
import pytest

from benchmark.errors import UsageError

from .files import axes, load, noise

SHAPE = 5, 6, 7


@pytest.mark.parametrize("dtype", ["float32", ">f8", "float16", "uint8", ">i2"])
def test_every_type_is_read_in_c_order(tmp_path, dtype):
    values = (noise(*SHAPE) * 100).astype(dtype)
    values.tofile(tmp_path / "a.nc")
    signal = load(tmp_path / "a.nc", shape=SHAPE, dtype=dtype, select="x=1:")
    assert axes(signal) == ["time", "z", "y", "x"]
    assert np.array_equal(signal.values[0, ..., 0], values[..., 1:])


def test_the_axes_flag_names_them_in_stored_order(tmp_path):
    noise(*SHAPE).tofile(path := tmp_path / "a.f32")
    assert axes(load(path, shape=SHAPE, axes=("x", "y", "z"))) == ["time", "x", "y", "z"]
    assert load(path, shape=SHAPE, axes=("y", "time", "x")).grid.shape == (6, 5, 7)


def test_a_folder_has_a_file_for_each_field_and_frame(tmp_path):
    values = noise(2, 3, *SHAPE)
    for (field, frame), _ in np.ndenumerate(values[..., 0, 0, 0]):
        values[field, frame].tofile(tmp_path / f"{'UV'[field]}_{5 * frame}.bin")
    (tmp_path / "README").write_text("A run")
    signal = load(tmp_path, shape=SHAPE, dtype="f4")
    assert signal.vectors == {"velocity": {"x": "U", "y": "V"}}
    assert np.array_equal(signal.values.movedim(-1, 0), values)
    (tmp_path / "V_10.bin").write_bytes(b"short")
    with pytest.raises(UsageError, match=r"V_10\.bin has 5 bytes"):
        load(tmp_path, shape=SHAPE, dtype="f4")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "give --shape and --dtype"),
        ({"shape": SHAPE}, "4 for each value; say what they are with --dtype"),
        ({"shape": SHAPE, "dtype": "f8"}, "840 bytes, 4 for each value, but .* takes 1,680"),
        ({"shape": (5, 6, 6), "dtype": "f4"}, "840 bytes, but --shape 5,6,6"),
        ({"shape": (-5, -6, 7), "dtype": "f4"}, "above 0"),
        ({"shape": SHAPE, "dtype": "object"}, "--dtype needs a type of number"),
        ({"shape": (10, 7, 3), "dtype": "f4"}, "--axes"),
    ],
)
def test_what_is_missing_or_wrong_is_named(tmp_path, flags, message):
    noise(*SHAPE).tofile(tmp_path / "a.bin")
    with pytest.raises(UsageError, match=message):
        load(tmp_path / "a.bin", **flags)


def test_extensions_may_name_the_fields_and_times_may_have_exponents(tmp_path):
    for time in 5e-4, 1e-3, 2e-3:
        for field in "p", "rho":
            np.full(SHAPE, time).tofile(tmp_path / f"flow_{time:.1e}.{field}")
    signal = load(tmp_path, shape=SHAPE, dtype="f8")
    assert signal.fields == ("p", "rho")
    assert signal.values[:, 0, 0, 0, 1].tolist() == [5e-4, 1e-3, 2e-3]
