"""Real files, against values read with netCDF4 and h5py themselves."""

import pytest
import torch

from benchmark.errors import UsageError
from benchmark.options import Reading
from benchmark.readers import match, open_members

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
