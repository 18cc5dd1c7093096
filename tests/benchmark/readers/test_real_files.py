"""Real files, against values read with netCDF4, h5py, VTK and NumPy themselves."""

import numpy as np
import pytest
import torch

from benchmark.errors import UsageError
from benchmark.options import Reading
from benchmark.readers import match, open_members, open_series, summarise

from .files import load, member

VOLUME, NODE = (0, 3, 20, 101), (3, 20, 101)
# file, field, shape, least, greatest, a node, its value, invalid nodes
NETCDF = [
    ("Ustorm.cdf", "u", (64, 33, 36), -22.018219, 24.307478, (3, 20, 11), 3.0654144, 14336),
    ("Vstorm.cdf", "v", (64, 33, 36), -20.85083, 30.390335, (3, 20, 11), -0.088653564, 16264),
    ("absolute.nc", "tem", (12, 36, 72), -70.3, 35.7, (3, 10, 51), 5.9, 0),
    ("contour.cdf", "T", (7, 10, 33, 36), 191.33034, 307.73935, (2, 1, 20, 11), 278.63928, 0),
    ("contour.cdf", "Z", (7, 10, 33, 36), -52.156693, 3267.2463, (2, 1, 20, 11), 1518.7119, 63880),
    ("contour.cdf", "Psl", (7, 33, 36), 95051.69, 103771.69, (2, 20, 11), 101181.25, 0),
    ("nc4uvt.nc", "T", (1, 14, 64, 128), 190.02437, 310.63705, VOLUME, 264.0649, 0),
    ("nc4uvt.nc", "U", (1, 14, 64, 128), -23.37016, 81.63902, VOLUME, 9.31655, 0),
    ("nc4uvt.nc", "V", (1, 14, 64, 128), -22.097183, 19.152084, VOLUME, 3.246896, 0),
    ("rect*", "t", (1, 17, 96, 192), 179.52655, 311.4085, VOLUME, 264.6975, 0),
    ("rect*", "rhumidity", (1, 17, 96, 192), -0.1421436, 1.2603912, VOLUME, 0.5380588, 0),
    ("rect*", "var3", (1, 17, 96, 192), -2.0562506, 105.06736, VOLUME, 15.949936, 0),
    ("tos*", "tos", (1, 220, 256), 271.25, 304.06467, (0, 120, 31), 298.32504, 19529),
    ("uas*", "uas", (12, 96, 192), -12.624574, 12.427288, NODE, 11.616253, 0),
    ("vas*", "vas", (12, 96, 192), -12.393889, 14.258442, NODE, -0.23176003, 0),
]
# least, greatest, the value at [7, 20, 101]
CLIMATE = [
    (212.27809, 302.98724, 290.3514),
    (211.7559, 302.7329, 289.74286),
    (212.34271, 302.65805, 290.13904),
    (211.57568, 303.1685, 290.4281),
    (212.47162, 302.30682, 290.53522),
    (211.69432, 302.44772, 290.5065),
]


def summary(signal, node):
    return [*map(float, signal.bounds), float(signal.values[node])]


@pytest.mark.parametrize("row", NETCDF, ids=lambda row: f"{row[0]}-{row[1]}")
def test_netcdf_values(real_data, row):
    pattern, field, shape, least, greatest, node, value, invalid = row
    (path,) = real_data.glob(f"netcdf/{pattern}")
    signal = load(path, fields=(field,))
    assert signal.grid.shape == shape
    assert summary(signal, node) == pytest.approx([least, greatest, value], rel=1e-6)
    assert (~signal.valid).sum() == invalid
    (found,) = (one for one in summarise([path], Reading()) if one.field == field)
    assert (tuple(found.shape), found.missing) == (shape, invalid)
    assert [found.min, found.max] == pytest.approx([least, greatest], rel=1e-6)


def test_netcdf_files_need_no_flags(real_data):
    found = [member(path).fields for path in sorted(real_data.glob("netcdf/*"))]
    assert [" ".join(fields) for fields in found] == [
        *("u", "v", "tem", "T Z", "T U V", "rhumidity var3 t", "tos", "uas", "vas")
    ]


@pytest.mark.parametrize(("pattern", "names"), [("?storm.cdf", "u v"), ("?as_*", "uas vas")])
def test_wind_components_in_one_folder(real_data, tmp_path, pattern, names):
    for path in real_data.glob(f"netcdf/{pattern}"):
        (tmp_path / path.name).symlink_to(path)
    east, north = names.split()
    assert load(tmp_path).vectors == {"velocity": {"lon": east, "lat": north}}
    as_paths = open_series(sorted(tmp_path.iterdir()), Reading()).load()
    assert as_paths.sha256() == load(tmp_path).sha256()


def test_climate_ensemble(real_data):
    members = match(open_members(sorted(real_data.glob("climate/*.nc")), Reading()))
    for one, expected in zip(members, CLIMATE, strict=True):
        assert (one.fields, one.grid.shape) == (("TREFHT",), (110, 64, 128))
        assert one.grid.space[1].periodic
        assert summary(one.load(), (7, 20, 101)) == pytest.approx(expected, rel=1e-6)
    with pytest.raises(UsageError, match="separate runs"):
        member(real_data / "climate")


def test_well_file(real_data):
    members = open_members([real_data / "well" / "dummy_well_data.hdf5"], Reading())
    values = torch.stack([one.load().values for one in match(members)])
    assert members[0].fields == ("constant_field", "field_x", "field_y")
    assert [axis.periodic for axis in members[0].grid.space] == [True, True]
    assert values.shape == (2, 10, 32, 32, 3)
    constant, field = values[..., 0], values[..., 1:]
    found = [*constant.aminmax(), constant[1, 5, 7, 20], *field.aminmax(), field[1, 3, 7, 20, 0]]
    expected = [0.00020009522, 0.9999506, 0.8039926, 7.2449635e-05, 0.99997795, 0.14130038]
    assert list(map(float, found)) == pytest.approx(expected, rel=1e-6)
    rows = summarise([real_data / "well" / "dummy_well_data.hdf5"], Reading())
    assert [row.shape for row in rows] == [[2, 32, 32], [2, 10, 32, 32], [2, 10, 32, 32]]
    assert rows[1].axes == ["trajectory", "time", "x", "y"]
    assert [rows[0].min, rows[0].max] == pytest.approx(expected[:2], rel=1e-6)


def test_every_encoding_that_vtk_writes(real_data):
    paths = [
        path for path in real_data.glob("vti/*") if "_u32_" in path.name or "_u64_" in path.name
    ]
    assert len(paths) == 19
    for path in paths:
        signal, cells = load(path), "cell" in path.name
        start = (3, 1, 2) if "offsetextent" in path.name else (0, 0, 0)
        k, j, i = nodes = np.indices((4 - cells, 5 - cells, 6 - cells))
        lines = zip((10, 2, -1.5), (2, 0.25, 0.5), start, nodes, strict=True)
        z, y, x = (origin + step * (first + n + cells / 2) for origin, step, first, n in lines)
        expected = np.stack([x + 10 * y + 100 * z + x * y, -y, x, z / 2 + x], axis=-1)
        valid = (i + 2 * j + 3 * k) % 7 != 0  # duplicated ghosts are ordinary data
        assert signal.fields == ("scalar", "velocity_x", "velocity_y", "velocity_z")
        assert signal.vectors == {"velocity": {a: f"velocity_{a}" for a in "xyz"}}
        coords = np.meshgrid(*(axis.coords for axis in signal.grid.space), indexing="ij")
        assert np.array_equal(coords, [z, y, x])
        assert (signal.mask[0].numpy() == valid[..., None]).all()
        assert np.array_equal(signal.values[0][valid], expected[valid])


@pytest.mark.parametrize(
    ("name", "shape", "least", "greatest", "node", "value"),
    [
        ("vti/chombo3d_0.vti", (8, 8, 8, 1), -0.035443081, -0.00029607487, (1, 2, 5), -0.017676596),
        ("vti/chombo3d_2.vti", (16, 16, 12, 1), -0.036717363, -0.001325945, (1, 2, 5), -0.01829076),
        ("vti/vase_1comp.vti", (75, 101, 115, 1), 0, 239, (30, 12, 71), 115),
        ("vti/vase_4comp.vti", (75, 101, 115, 4), 0, 239, (30, 12, 71), 115),
        ("raw/const32x20x16.float", (16, 20, 32, 1), 3.14, 3.14, (3, 7, 12), 3.14),
        ("raw/wmag17.float", (17, 17, 17, 1), 0.68898666, 143.92703, (3, 7, 12), 21.071163),
        ("raw/wmag91.float", (91, 91, 91, 1), 0.049705442, 265.29553, (3, 7, 12), 21.071163),
    ],
)
def test_volumes(real_data, name, shape, least, greatest, node, value):
    signal = load(real_data / name, shape=shape[:3] * name.startswith("raw"))
    (values,) = signal.values
    assert (values.shape, [axis.name for axis in signal.grid.space]) == (shape, ["z", "y", "x"])
    assert list(map(float, values.aminmax())) == pytest.approx([least, greatest], rel=1e-6)
    assert values[node].tolist() == pytest.approx([value] * shape[-1], rel=1e-6)
