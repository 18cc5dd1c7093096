"""Downloads, from a loopback server with files in the publishers' layouts."""

import gc
import json
import re
import shutil
from dataclasses import replace
from threading import Thread
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import pytest
import xarray

from benchmark import Options, Reading, UsageError
from benchmark.cli import main
from benchmark.downloads import fetch_all, remote
from fieldbench_tasks.flows import Cylinder
from fieldbench_tasks.flows.setups import Span
from fieldbench_tasks.published import impact
from fieldbench_tasks.published.eth import Archive
from fieldbench_tasks.published.well import Trajectory
from fieldbench_tasks.well import Magnetohydrodynamics
from tests.benchmark.readers.files import netcdf, noise, vti

from .server import Server

WELL, SHAPE = Magnetohydrodynamics.published, (7, 46, 28, 26, 24)
TAKEN = slice(0, 46, 5)
PARTS = 10 * 28 * 26 * 24 * 4 * 4  # bytes of one trajectory


def write_well(path, chunks=None):
    """As docs/data_format.md of the Well lays it out."""
    fixed = {"sample_varying": False, "time_varying": False}
    with h5py.File(path, "w") as file:
        file.attrs.update(dataset_name="MHD_64", n_spatial_dims=3, n_trajectories=SHAPE[0])
        file.create_group("dimensions").attrs["spatial_dims"] = ["x", "y", "z"]
        for name, length in zip(("time", *"xyz"), SHAPE[1:], strict=True):
            file[f"dimensions/{name}"] = np.arange(length, dtype=np.float32)
            file[f"dimensions/{name}"].attrs["sample_varying"] = False
        wraps = file.create_group("boundary_conditions/y_periodic")
        wraps.attrs.update(associated_dims=["y"], associated_fields=[], bc_type="PERIODIC", **fixed)
        wraps["mask"] = np.zeros(SHAPE[3], bool)
        file["scalars/Ma"] = 0.7
        for order, name in enumerate(("density", "velocity")):
            group = file.create_group(f"t{order}_fields")
            group.attrs["field_names"] = [name]
            data = group.create_dataset(name, data=noise(*SHAPE, *[3] * order), chunks=chunks)
            data.attrs.update(sample_varying=True, time_varying=True, dim_varying=[True] * 3)
        file.create_group("t2_fields").attrs["field_names"] = []


def write_snapshot(folder, cycle, fields=impact.FIELDS):
    shape, ghosts = (20, 22, 24), {"vtkGhostType": np.zeros((19, 21, 23), np.uint8)}
    points = {name: noise(*shape, seed=cycle + i) for i, name in enumerate((*fields, "mat"))}
    points["vtkValidPointMask"] = (noise(*shape) > 1.1).astype(np.int8)
    return vti(folder / impact.Snapshot(cycle).name, shape, points, ghosts)


@pytest.fixture(scope="module")
def well_file(tmp_path_factory):
    write_well(path := tmp_path_factory.mktemp("well") / WELL.file)
    return path


@pytest.fixture
def server(tmp_path, monkeypatch, well_file):
    (folder := tmp_path / "host").mkdir()
    (folder / WELL.file).symlink_to(well_file)
    write_snapshot(folder, impact.CYCLES[0])
    with Server(folder) as server:
        monkeypatch.setenv("FIELDBENCH_MIRROR", server.url)
        monkeypatch.setenv("FIELDBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(remote, "BACKOFF", 0)
        monkeypatch.setattr(remote, "TIMEOUT", 3)
        gc.disable()  # in the server's thread, it would wait for the lock that h5py reads under
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
        gc.enable()


@pytest.fixture
def snapshot(server):
    return impact.Snapshot(impact.CYCLES[0])


def assert_right(download, server):
    if isinstance(download, impact.Snapshot):
        assert download.path.read_bytes() == (server.folder / download.name).read_bytes()
    else:
        signal = WELL.source(download.number, Reading()).load()
        with h5py.File(server.folder / WELL.file) as file:
            assert np.array_equal(signal.values[..., 1:], file["t1_fields/velocity"][2, TAKEN])
            assert np.array_equal(signal.values[..., 0], file["t0_fields/density"][2, TAKEN])
        assert signal.grid.time.coords.tolist() == list(range(46))[TAKEN]
        assert [axis.periodic for axis in signal.grid.space] == [False, True, False]
    assert [p.name for p in download.path.parent.glob("*.part*")] == []


both = pytest.mark.parametrize(
    "download", [Trajectory(WELL, 2), impact.Snapshot(impact.CYCLES[0])], ids=["well", "impact"]
)


def test_fetch_states_the_size_takes_only_its_frames_and_does_so_once(server, capsys, caplog):
    assert main(["data", "fetch", "mhd", "--format", "json"]) == 0
    assert f"downloading {6 * PARTS / 1e6:.1f} MB" in caplog.text
    assert len(json.loads(capsys.readouterr().out)) == 6
    assert 6 * PARTS <= server.sent < 1.25 * 6 * PARTS
    assert_right(Trajectory(WELL, 2), server)
    requests = server.requests
    assert main(["data", "fetch", "mhd"]) == 0
    assert server.requests == requests


def test_a_chunked_well_file(server):
    (server.folder / WELL.file).unlink()
    write_well(server.folder / WELL.file, chunks=True)
    fetch_all([download := Trajectory(WELL, 2)])
    assert_right(download, server)


def test_the_paper_scale_downloads_what_its_jobs_need(server, tmp_path, capsys, monkeypatch):
    for cycle in impact.CYCLES[1:]:
        write_snapshot(server.folder, cycle)
    flags = "run --task asteroid,mhd --method zfp --scale paper --case dt2,fold1 --format json"
    command = [*flags.split(), "--results", str(tmp_path / "runs")]
    monkeypatch.setattr("benchmark.runner.preview.PATIENCE", 0.01)  # no estimate at this size
    assert main([*command, "--dry-run"]) == 0
    assert re.search(r"^[\d.]+ [kM]B to download$", capsys.readouterr().err, re.MULTILINE)
    assert not list(tmp_path.glob("cache/published/*/[!.]*"))
    assert main(command) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["data"], row["status"]) for row in rows] == [("published", "ok")] * 2
    fetched = sorted(path.name for path in tmp_path.glob("cache/published/*/[!.]*"))
    assert fetched == ["MHD_Ma_0.7_Ms_0.7.trajectory1.hdf5", "pv_insitu_300x300x300_29945.vti"]
    logged = Options("paper", reading=Reading(log=("density",)))
    assert Magnetohydrodynamics().cases(logged)[1].truth.load().bounds[1][0] < 0.31


@both
@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_but_not_for_ever(server, download, status):
    server.status = lambda request: status
    with pytest.raises(UsageError, match=f"answered with {status}"):
        fetch_all([download])
    assert server.requests == 1 + remote.RETRIES
    server.status = lambda request: request % 3 and status
    fetch_all([download])
    assert_right(download, server)


@both
def test_a_line_that_keeps_dropping_still_gives_the_right_bytes(server, download):
    server.allowance = lambda: 100_000
    fetch_all([download])
    assert_right(download, server)


@both
def test_what_arrived_before_the_line_died_is_kept(server, download):
    whole = download.remaining()
    server.allowance = lambda: 0.7 * whole > server.sent and 1 << 16
    with pytest.raises(UsageError, match="broke off"):
        fetch_all([download])
    assert not download.path.exists()
    server.allowance = lambda: 1 << 40
    assert 0 < download.remaining() < 0.7 * whole
    fetch_all([download])
    assert_right(download, server)


def test_a_server_that_ignores_ranges(server, snapshot):
    server.ranges, server.allowance = False, lambda: 300_000
    with pytest.raises(UsageError, match="broke off"):
        fetch_all([snapshot])
    server.allowance = lambda: 1 << 40
    fetch_all([snapshot])
    assert_right(snapshot, server)
    with pytest.raises(UsageError, match=r"cannot send parts of a file.*--data"):
        fetch_all([Trajectory(WELL, 2)])


def test_parts_of_a_file_that_has_changed_are_not_used(server, snapshot):
    server.allowance = lambda: 200_000 - server.sent
    with pytest.raises(UsageError, match="broke off"):
        fetch_all([snapshot])
    shutil.move(write_snapshot(server.folder, 1), server.folder / snapshot.name)
    server.allowance = lambda: 1 << 40
    fetch_all([snapshot])
    assert_right(snapshot, server)


@both
@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"<html>Moved</html>", lambda data: data[: len(data) // 2], None],
    ids=["page", "truncated", "absent"],
)
def test_a_bad_file_is_never_cached(server, download, spoil):
    path = server.folder / (WELL.file if isinstance(download, Trajectory) else download.name)
    data = path.read_bytes()
    path.unlink()
    if spoil:
        path.write_bytes(spoil(data))
    with pytest.raises(UsageError, match=path.name):
        fetch_all([download])
    assert [p for p in download.path.parent.rglob("*") if p.suffix != ".lock"] == []


def test_a_snapshot_without_the_nine_fields_is_discarded(server, snapshot):
    write_snapshot(server.folder, snapshot.cycle, ("prs", "tev", "v02", "v03"))
    with pytest.raises(UsageError, match="discarded: unknown field 'rho'"):
        fetch_all([snapshot])


@both
def test_a_cached_file_that_was_cut_short_is_fetched_again(server, download):
    fetch_all([download])
    download.path.write_bytes(download.path.read_bytes()[:-9000])
    fetch_all([download])
    assert_right(download, server)


def test_too_little_disk_is_said_before_anything_is_fetched(server, snapshot, monkeypatch):
    usage = shutil.disk_usage(server.folder)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(UsageError, match=r"1\.0 kB free; set FIELDBENCH_CACHE"):
        fetch_all([snapshot])
    assert server.sent == 1


def test_the_next_host_is_tried(server, snapshot, monkeypatch):
    monkeypatch.delenv("FIELDBENCH_MIRROR")
    urls = [f"{server.url}/gone", f"{server.url}/{snapshot.name}"]
    assert remote.Remote(urls).url == urls[1]


def write_archive(server, shape, *names):
    """As ETH's: its file may have any name, and holds constants beside the velocity."""
    dims = "tdim", "ydim", "xdim"
    fields = {name: (dims, noise(*shape, seed=i)) for i, name in enumerate("uv")}
    coords = {dim: np.linspace(0, 1, n, dtype="f4") for dim, n in zip(dims, shape, strict=True)}
    data = xarray.Dataset(fields | {"nu": ("const", [1e-3]), "Re": ("const", [160.0])}, coords)
    with ZipFile(server.folder / "cylinder2d_nc.zip", "w", ZIP_DEFLATED) as archive:
        for name in names:
            archive.write(netcdf(server.folder / "inside.nc", data), name)


def test_a_flow_is_fetched_unpacked_and_split(server, monkeypatch, capsys):
    small = replace(Cylinder.setup, x=Span(0, 1, 13), y=Span(0, 1, 9), end=0.39)
    monkeypatch.setattr(Cylinder, "setup", small)
    write_archive(server, (40, 9, 13), "data/other.nc", "__MACOSX/._other.nc")
    assert main(["data", "fetch", "cylinder"]) == 0
    truth = Cylinder().cases(Options("paper"))[0].truth.load()
    assert np.array_equal(truth.values[..., 1], noise(40, 9, 13, seed=1)[30:39])
    assert truth.vectors == {"velocity": {"xdim": "u", "ydim": "v"}}


@pytest.mark.parametrize(
    ("names", "cut", "message"),
    [(["a.nc"], 0, "not the published"), (["a.txt"], 0, "0 NetCDF files"), (["a.nc"], 99, "a zip")],
)
def test_a_wrong_archive_is_never_cached(server, names, cut, message):
    write_archive(server, (4, 5, 6), *names)
    path, download = server.folder / "cylinder2d_nc.zip", Archive("cylinder2d", (4, 5, 7))
    path.write_bytes(path.read_bytes()[: -cut or None])
    with pytest.raises(UsageError, match=message):
        fetch_all([download])
    assert [p for p in download.path.parent.iterdir() if p.suffix != ".lock"] == []
