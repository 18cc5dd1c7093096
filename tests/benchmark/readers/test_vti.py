import numpy as np
import pytest

from benchmark.errors import UsageError
from benchmark.options import Reading
from benchmark.readers import loading, read_pair, summarise

from .files import axes, hdf5, load, member, noise, vti

SHAPE = 5, 6, 7


@pytest.mark.parametrize("slab", [11, 100, 10_000])
@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize("inline", [False, True])
def test_a_selection_is_numpy_slicing(tmp_path, monkeypatch, slab, cells, inline):
    monkeypatch.setattr(loading, "SLAB", slab)
    values = noise(*(n - cells for n in SHAPE), 3)
    path = vti(
        tmp_path / "é [1].VTI",
        SHAPE,
        inline=inline,
        **{"cells" if cells else "points": {"U": values}},
    )
    assert np.array_equal(load(path).values[0], values)
    part = load(path, select="z=1::2,y=::-1,x=2:5")
    assert np.array_equal(part.values[0], values[1::2, ::-1, 2:5])
    assert part.vectors == {"velocity": {axis: f"U_{axis}" for axis in "xyz"}}


@pytest.mark.parametrize(("kind", "hidden"), [("points", 2), ("cells", 32)])
def test_hidden_ghosts_are_invalid_and_duplicates_are_data(tmp_path, kind, hidden):
    shape = [n - (kind == "cells") for n in SHAPE]
    ghosts = np.zeros(shape, np.uint8)
    ghosts[0], ghosts[1, 2, 3], ghosts[2, 0, 1] = 1, hidden, hidden + 1
    arrays = {"n": np.ones(shape, np.int16), "vtkGhostType": ghosts}
    signal = load(vti(tmp_path / "a.vti", SHAPE, **{kind: arrays}))
    assert signal.fields == ("n",)
    assert (~signal.mask[0, ..., 0]).nonzero().tolist() == [[1, 2, 3], [2, 0, 1]]


def test_cell_data_beside_point_data_is_read_by_name(tmp_path, caplog):
    cells = {"a": noise(4, 5, 6), "b": noise(4, 5, 6, seed=1)}
    path = vti(tmp_path / "a.vti", SHAPE, {"a": noise(*SHAPE)}, cells)
    assert member(path).grid.shape == (1, *SHAPE)
    assert "cell/a, b (see --fields)" in caplog.text
    signal = load(path, fields=("cell/a", "b"))
    assert np.array_equal(signal.values[0], np.stack(list(cells.values()), axis=-1))
    assert signal.grid.space[2].coords[0] == -0.75
    with caplog.at_level("INFO", "fieldbench"):
        assert [row.field for row in summarise([path], Reading())] == ["a"]
    assert "--fields names them: cell/a, b" in caplog.text


def test_a_folder_of_images_takes_their_times(tmp_path):
    for name, time in ("b", 0.5), ("a", 2.0), ("c", 3.0):
        vti(tmp_path / f"{name}.vti", (1, 6, 7), {"p": np.full((1, 6, 7), time)}, time=time)
    (tmp_path / "all.pvd").write_text('<VTKFile type="Collection"></VTKFile>')
    signal = load(tmp_path)
    assert axes(signal) == ["time", "y", "x"]
    assert signal.grid.time.coords.tolist() == signal.values[:, 0, 0, 0].tolist() == [0.5, 2, 3]


def test_a_flipped_image_descends_and_a_turned_one_has_no_vector(tmp_path):
    points = {"velocity": noise(*SHAPE, 3)}
    flipped = load(vti(tmp_path / "a.vti", SHAPE, points, direction=(-1, 0, 0, 0, 1, 0, 0, 0, 1)))
    assert flipped.grid.space[2].coords[:2].tolist() == [-1, -1.5]
    turned = load(vti(tmp_path / "b.vti", SHAPE, points, direction=(0, -1, 0, 1, 0, 0, 0, 0, 1)))
    assert (axes(turned), turned.vectors) == (["time", "k", "j", "i"], {})


def test_an_image_matches_a_file_stored_x_first(tmp_path):
    values = noise(*SHAPE)
    image = vti(tmp_path / "a.vti", SHAPE, {"p": values})
    coords = {"x": np.arange(7) / 2 - 1, "y": np.arange(6) / 4 + 2, "z": np.arange(5) * 2.0 + 10}
    truth, prediction = read_pair(
        image, hdf5(tmp_path / "b.h5", {"p": values.T} | coords), Reading()
    )
    assert truth.values.equal(prediction)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-400] + data[-40:], "damaged"),
        (lambda data: data[:-300] + b"A" * 64 + data[-236:], "damaged"),
        (lambda data: data.replace(b"<PointData", b"<Point<Data"), "damaged"),
        (lambda data: data.replace(b'type="ImageData', b'type="PolyData'), "PolyData; only"),
        (lambda data: b"# vtk DataFile Version 3.0\n", "legacy VTK"),
        (lambda data: data.replace(b"0 6 0 5 0 4", b"0 99999 0 99999 0 99999"), "GB"),
    ],
)
def test_a_bad_image_is_named_once_with_its_cause(tmp_path, capfd, damage, cause):
    path = vti(tmp_path / "a.vti", SHAPE, {"p": noise(*SHAPE)})
    path.write_bytes(damage(path.read_bytes()))
    for read in load, lambda path: summarise([path], Reading()):
        with pytest.raises(UsageError, match=rf"a\.vti.*{cause}"):
            read(path)
    assert capfd.readouterr().err == ""
