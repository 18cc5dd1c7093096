import h5py
import numpy as np
import pytest
import xarray as xr

import benchmark
from benchmark import Options
from fieldbench_tasks.ensemble import Ensemble
from fieldbench_tasks.well import Magnetohydrodynamics, RayleighTaylor, Supernova


def related(case):
    return [source.name for source in case.inits["pretrained"].related]


@pytest.fixture
def members(tmp_path):
    paths = tuple(tmp_path / f"{name}.nc" for name in "cab")
    for i, path in enumerate(paths):
        values = np.random.default_rng(i).random((3, 8, 9))
        xr.Dataset({"T": (("time", "y", "x"), values)}).to_netcdf(path)
    return paths


def test_rt_holds_out_each_of_six_runs_and_tunes_on_others():
    cases, dev = (RayleighTaylor().cases(Options(data=data)) for data in (None, "dev"))
    names = {case.truth.name for case in cases}
    assert [case.name for case in cases] == [f"fold{i}" for i in range(6)]
    assert all(set(related(case)) == names - {case.truth.name} for case in cases)
    assert len(names | {case.truth.name for case in dev}) == 12


def test_built_in_data_never_passes_for_the_published_set():
    case = RayleighTaylor().cases(Options("paper"))[0]
    assert (case.data, "built-in" in case.truth.name) == ("published", False)
    case = RayleighTaylor().cases(Options("paper", "builtin"))[0]
    assert (case.data, case.ratio, case.thresholds) == ("builtin", 53, (30, 0.9))
    assert vars(case.recipe) == {"steps": 100_000, "batch": 200_000, "lr": 1e-3, "omega0": 30}


@pytest.mark.parametrize(
    ("task", "size", "steps", "thresholds"),
    [(Magnetohydrodynamics, 64, 20_000, (25, 0.85)), (Supernova, 128, 100_000, (45, 0.9))],
)
def test_the_paper_scale_is_its_tables_4_and_5(task, size, steps, thresholds):
    case = task().cases(Options("paper", "builtin"))[0]
    assert (case.recipe.steps, case.thresholds, case.ratio) == (steps, thresholds, 53)
    assert f"{size}^3" in case.truth.name


def test_rt_takes_six_trajectories_and_ten_frames_of_a_well_file(tmp_path):
    with h5py.File(tmp_path / "rt.hdf5", "w") as file:
        file.attrs.update(n_spatial_dims=2, n_trajectories=9, grid_type="cartesian")
        file.create_group("dimensions").attrs["spatial_dims"] = ["x", "y"]
        for name, length in (("time", 19), ("x", 4), ("y", 5)):
            file[f"dimensions/{name}"] = np.arange(float(length))
        file.create_group("t0_fields").attrs["field_names"] = ["density"]
        trajectory, time = np.indices((9, 19, 4, 5))[:2]
        file["t0_fields/density"] = 100.0 * trajectory + time
        varying = {"sample_varying": True, "time_varying": True, "dim_varying": [True, True]}
        file["t0_fields/density"].attrs.update(varying)
    cases = RayleighTaylor().cases(Options(paths=(tmp_path / "rt.hdf5",)))
    assert [case.data for case in cases] == ["file:rt.hdf5"] * 6
    assert cases[5].truth.load().values[:, 0, 0, 0].tolist() == list(range(500, 519, 2))


def test_an_ensemble_keeps_the_commands_order(members):
    cases = Ensemble().cases(Options(paths=members))
    assert [case.truth.name for case in cases] == ["c.nc", "a.nc", "b.nc"]
    assert related(cases[1]) == ["c.nc", "b.nc"]
    assert Ensemble().cases(Options(paths=members[:1]))[0].inits == {}


def test_a_fold_tunes_without_its_held_out_member(members):
    ranked, dev = (Ensemble().cases(Options(data=data, paths=members)) for data in (None, "dev"))
    for case, tuning in zip(ranked, dev, strict=True):
        assert sorted([tuning.truth.name, *related(tuning)]) == sorted(related(case))


def test_pretraining_helps_on_real_climate_runs(real_data, tmp_path):
    files = sorted(real_data.glob("climate/*.nc"))
    table = benchmark.run(
        "ensemble", "siren,kplanes", data=files, case="fold0", steps=100, results=tmp_path
    )
    steps = table.pivot(index="method", columns="init", values="steps_to_psnr")
    assert (steps.pretrained < 0.7 * steps.random).all()
