"""Exported files, read by xarray and VTK, and scored against the original."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import RegularGridInterpolator
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

import benchmark
from benchmark import Options, Reading, UsageError
from benchmark.cli import main
from benchmark.models import model_path
from benchmark.runner.plan import plan
from benchmark.runner.request import Request
from fieldbench_baselines.splines import Cubic
from tests.benchmark.readers.files import hdf5, netcdf, noise, vti
from tests.support import quietly

METRICS = "psnr", "ssim", "rmse", "max_error", "gradient_rmse", "vorticity_rmse"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(task, method, *paths, case="fold0", settings=(), **flags):
    options = Options.of("smoke", paths, Reading(**flags))
    choices = {"ratios": (4.0,), "inits": ("random",), "settings": dict(settings), "force": True}
    ((job, _),) = plan(Request((task,), (method,), options, (case,), devices=("cpu",), **choices))
    return job(quietly)


def scores(capsys, *arguments):
    capsys.readouterr()
    assert main(["score", *map(str, arguments), "--format=json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    return [row[key] for key in METRICS]


def own(record):
    return pytest.approx([getattr(record.row, key) for key in METRICS], rel=1e-6)


def polynomial(time, lat, lon):
    return 900 + time * lat - 0.1 * lat**2 + lon + 1e-3 * lat * lon


@pytest.fixture
def winds(tmp_path):
    """Time last, descending latitude, a longitude that wraps, a calendar, and gaps in one field."""
    coords = {"lat": np.linspace(40, -40, 17), "lon": np.arange(24) * 15.0, "time": [0.0, 1, 3, 7]}
    lat, lon, time = xr.broadcast(*xr.Dataset(coords=coords).coords.values())
    wave = np.sin(np.radians(lon) + 0.07 * lat + 0.3 * time)
    run = xr.Dataset({"p": polynomial(time, lat, lon), "u": wave * lat, "v": wave**2 + time})
    run["u"][3:6, 4:9] = np.nan
    run["p"].attrs["units"] = "hPa"
    run["time"].attrs = {"units": "days since 2000-02-28", "calendar": "360_day"}
    return netcdf(tmp_path / "winds.nc", run)


@pytest.mark.parametrize("suffix", [".nc", ".vti"])
@pytest.mark.parametrize("method", ["kplanes", "sz3"])
def test_score_on_an_export_gives_the_runs_own_numbers(winds, capsys, method, suffix):
    record = fit("ensemble", method, winds, log=("p",), select="lat=1:")
    output = benchmark.export(f"out{suffix}")
    assert scores(capsys, winds, output, "--log=p", "--select=lat=1:") == own(record)


@pytest.mark.parametrize("suffix", [".nc", ".vti"])
def test_built_in_truth_can_be_exported_beside_the_model(capsys, suffix):
    record = fit("mhd", "hash", settings={"levels": (4,)})
    assert main(["export", "truth.nc", "--truth"]) == 0
    assert scores(capsys, "truth.nc", benchmark.export(f"out{suffix}")) == own(record)


def test_xarray_finds_the_original_coordinates_units_and_gaps(winds):
    fit("ensemble", "cubic", winds)
    found, original = xr.load_dataset(benchmark.export("out.nc")), xr.load_dataset(winds)
    xr.testing.assert_equal(found.coords.to_dataset(), original.coords.to_dataset())
    xr.testing.assert_equal(found.isnull(), original.isnull().transpose(*found.p.dims))
    assert (found.p.units, found.p.dtype) == ("hPa", np.float64)


def test_a_finer_grid_has_the_models_values_between_the_nodes(winds):
    fit("ensemble", "cubic", winds, fields=("p",), select="time=2")
    path = benchmark.export("out.nc", refine=3, size={"lon": 50})
    found = xr.load_dataset(path, decode_times=False)
    assert found.lat.values == pytest.approx(np.linspace(40, -40, 49))
    assert found.lon.values == pytest.approx(np.linspace(0, 345, 50))
    assert abs(found.p - polynomial(found.time, found.lat, found.lon)).max() < 1e-3


def test_a_compressor_is_interpolated_linearly(winds):
    fit("ensemble", "zfp", winds, fields=("v",))
    paths = benchmark.export("a.nc"), benchmark.export("b.nc", refine=2, size={"time": 6})
    coarse, fine = (xr.load_dataarray(path, decode_times=False) for path in paths)
    oracle = RegularGridInterpolator([coarse[dim].values for dim in coarse.dims], coarse.values)
    points = np.meshgrid(*(fine[dim].values for dim in fine.dims), indexing="ij")
    assert fine.values == pytest.approx(oracle(tuple(points)))


def test_vtk_finds_the_image_where_it_was(tmp_path, capsys):
    z, y, x = np.indices((9, 10, 11), np.float32)
    velocity = np.stack([x * y, y - z, x + z * z], axis=-1)
    image = vti(tmp_path / "a.vti", (9, 10, 11), {"velocity": velocity, "p": x * z}, time=2.5)
    record = fit("series", "cubic", image, case="dt0")
    reader = vtkXMLImageDataReader(file_name=str(benchmark.export("out.vti")))
    reader.Update()
    found = reader.GetOutput()
    assert (found.origin, found.spacing) == ((-1, 2, 10), (0.5, 0.25, 2))
    values = vtk_to_numpy(found.GetPointData().GetArray("velocity")).reshape(9, 10, 11, 3)
    assert values == pytest.approx(velocity, abs=1e-3)
    assert scores(capsys, image, "out.vti") == own(record)


def test_nothing_is_replaced_unasked_and_no_old_frame_stays(winds, tmp_path):
    fit("ensemble", "zfp", winds)
    with pytest.raises(UsageError, match="which was fitted"):
        benchmark.export(winds, force=True)
    with pytest.raises(UsageError, match=r"a\.nc exists; --force"):
        benchmark.export(benchmark.export("a.nc"))
    theirs = vti(tmp_path / "run" / "run_000.vti", (2, 2, 2))
    with pytest.raises(UsageError, match="not an earlier export"):
        benchmark.export("run.vti", force=True)
    assert list(theirs.parent.iterdir()) == [theirs]
    (benchmark.export("out.vti") / "notes.txt").touch()
    folder = benchmark.export("out.vti", size={"time": 2}, force=True)
    assert sorted(p.name for p in folder.iterdir()) == ["notes.txt", "out_000.vti", "out_001.vti"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("out.h5", "must end in .nc"),
        ("out.nc --size depth=3", "unknown axis 'depth'"),
        ("out.nc --size lat=1", "lat takes 2 to"),
        ("out.nc --refine 0", "--refine takes 1 to"),
        ("out.nc --refine 100000", "GB free"),
        ("out.nc --truth --refine 2", "its own grid"),
        ("out.nc --method siren", "unknown method among these runs 'siren'"),
        ("out.nc --results nowhere", "nowhere is not a folder"),
        ("out.vti", "even spacing, which lon lacks"),
    ],
)
def test_mistakes_get_a_message_and_leave_no_file(winds, tmp_path, capsys, flags, message):
    uneven = netcdf(tmp_path / "a.nc", xr.load_dataset(winds).drop_isel(lon=3))
    fit("ensemble", "zfp", uneven)
    assert main(["export", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nc", "runs", "winds.nc"]


def test_several_jobs_are_told_apart_by_flags_or_by_their_records(winds):
    records = [fit("ensemble", method, winds) for method in ("zfp", "cubic")]
    with pytest.raises(UsageError, match=r"2 jobs match; pick one with --method \(cubic, zfp\)"):
        benchmark.export("out.nc")
    found = xr.load_dataset(benchmark.export("out.nc", results="runs" / records[0].path))
    assert found.source == "fieldbench: zfp random, on winds.nc"


@dataclass(frozen=True)
class Edited(Cubic):
    degree = 3


def test_no_other_values_than_those_that_were_scored_are_written(winds, monkeypatch):
    record = fit("ensemble", Edited(), winds)
    assert benchmark.export("a.nc", method=Edited()).exists()
    monkeypatch.setattr(Edited, "degree", 1)
    with pytest.raises(UsageError, match="no longer loads its model as it was scored"):
        benchmark.export("b.nc")
    shutil.move(netcdf(winds.with_name("c.nc"), xr.load_dataset(winds) * 2), winds)
    with pytest.raises(UsageError, match=r"winds\.nc has changed"):
        benchmark.export("b.nc", truth=True)
    model_path(record.identity).unlink()
    with pytest.raises(UsageError, match="run the job again, with --force"):
        benchmark.export("b.nc")


@pytest.mark.parametrize("suffix", [".nc", ".vti"])
def test_names_that_a_format_forbids(tmp_path, capsys, suffix):
    arrays = {name: noise(20, 30, seed=len(name)) for name in ("ion/n", "electron/n", "heat ")}
    record = fit("ensemble", "zfp", path := hdf5(tmp_path / "a.h5", arrays))
    found = scores(capsys, path, benchmark.export(f"out{suffix}"))
    assert found[:2] == pytest.approx([record.row.psnr, record.row.ssim])
