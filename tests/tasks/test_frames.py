"""`series` and `asteroid`."""

import json

import numpy as np
import pytest

from benchmark import Options, Reading, Unsupported, UsageError
from fieldbench_tasks.asteroid import Asteroid
from fieldbench_tasks.published.impact import CYCLES, FIELDS
from fieldbench_tasks.series import Series
from tests.benchmark.readers.files import climate, netcdf, noise, npy, vti


def cases(*paths, task=Series(), data=None, **flags):  # noqa: B008
    return task.cases(Options(data=data, paths=paths, reading=Reading(**flags)))


def prior(case):
    (source,) = case.inits["pretrained"].related
    return source


def test_every_later_frame_is_a_case_and_the_first_is_the_prior(tmp_path):
    found = cases(netcdf(tmp_path / "a.nc", run := climate()))
    assert [case.name for case in found] == ["dt1", "dt2", "dt3", "dt4"]
    assert {prior(case).name for case in found} == {"a.nc frame 0"}
    truth = found[2].truth.load()
    assert [axis.name for axis in truth.grid.dims] == ["lat", "lon"]
    assert np.array_equal(truth.values[0, ..., 1], run.b[3])


def test_files_keep_the_commands_order_whatever_their_clocks_say(tmp_path, caplog):
    run = climate()
    paths = [netcdf(tmp_path / f"{i}.nc", run.isel(time=[i])) for i in (3, 0, 4)]
    found = cases(*paths)
    assert "not in the order of their times" in caplog.text
    assert [prior(found[0]).name, *(case.truth.name for case in found)] == ["3.nc", "0.nc", "4.nc"]
    assert np.array_equal(found[0].truth.load().values[0, ..., 0], run.a[0])
    assert [case.truth.name for case in cases(*paths, select="time=::2")] == ["4.nc"]
    assert [case.truth.name for case in cases(tmp_path)] == ["3.nc", "4.nc"]


def test_one_frame_has_no_prior_and_dev_data_is_the_first_frame(tmp_path):
    paths = [npy(tmp_path / f"{name}.npy", noise(5, 6, 7)) for name in ("a0", "a1")]
    for (case,) in cases(paths[0], axes=tuple("zyx")), cases(*paths, data="dev"):
        assert (case.name, case.truth.name, case.inits) == ("dt0", "a0.npy", {})


def test_bare_files_are_named_as_in_a_folder_and_a_doubtful_order_is_noted(tmp_path, caplog):
    paths = [npy(tmp_path / f"{name}_{i}.npy", noise(6, 7)) for name in "uv" for i in (1, 10, 2)]
    assert [case.truth.load().fields for case in cases(*paths)] == [("u", "v")] * 2
    assert "not in the order of their numbers" in caplog.text


def test_frames_that_differ_or_repeat_are_refused(tmp_path):
    a, b = (npy(tmp_path / f"{n}.npy", noise(6, n)) for n in (7, 8))
    with pytest.raises(UsageError, match=r"7\.npy and .*8\.npy differ in shape"):
        cases(a, b)
    with pytest.raises(UsageError, match="given twice"):
        cases(a, a)


def test_a_missing_frame_costs_only_its_own_case(tmp_path):
    run = climate()
    found = cases(netcdf(tmp_path / "a.nc", run.where(run.time != 1)))
    with pytest.raises(Unsupported, match="frame 1 has no valid values"):
        found[0].truth.load()
    assert found[1].truth.load().mask is None


def test_the_asteroid_protocol_is_the_papers_table_9():
    found = Asteroid().cases(Options("paper"))
    assert vars(found[0].recipe) == {"steps": 100_000, "batch": 2_000_000, "lr": 1e-4, "omega0": 30}
    assert (found[0].ratio, found[0].thresholds, found[0].data) == (10, (None, None), "published")
    assert prior(found[3]).name == "pv_insitu_300x300x300_09782.vti"


def test_the_built_in_snapshots_are_volumes_and_dev_is_another_run():
    ranked, dev = (Asteroid().cases(Options("smoke", data)) for data in (None, "dev"))
    signals = [case.truth.load() for case in (*ranked, *dev)] + [prior(ranked[0]).load()]
    assert len({signal.sha256() for signal in signals}) == 9
    assert {(signal.fields, len(signal.grid.dims)) for signal in signals} == {(FIELDS, 3)}


def test_the_cycles_are_the_nearest_of_the_published_ones(real_data):
    known = json.loads((real_data / "asteroid_cycles.json").read_text())
    assert tuple(min(known, key=lambda c: abs(c - k * 10_000)) for k in range(1, 6)) == CYCLES


def test_asteroid_picks_five_snapshots_and_nine_fields_from_a_folder(tmp_path):
    arrays = {name: noise(3, 4, 5) for name in sorted((*FIELDS, "grd", "mat"))}
    cycles = 0, 9782, 10487, 20060, 29945, 39966, 49978
    files = [vti(tmp_path / f"pv_insitu_300x300x300_{c:05}.vti", (3, 4, 5), arrays) for c in cycles]
    found = cases(tmp_path, task=Asteroid())
    sources = [prior(found[0]), *(case.truth for case in found)]
    assert tuple(int(source.name[-9:-4]) for source in sources) == CYCLES
    signal = sources[0].load()
    assert (signal.fields, signal.vectors["velocity"]["y"]) == (FIELDS, "ydt")
    assert [case.name for case in cases(files[1], files[-1], task=Asteroid())] == ["dt4"]
    assert [case.name for case in cases(*files[:3], task=Asteroid())] == ["dt1", "dt2"]
