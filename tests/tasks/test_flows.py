"""The built-in flows, Gerris itself, and the published files' layouts."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmark import Options, UsageError
from benchmark.metrics.parts import fluid
from fieldbench_tasks.flows import Cylinder, HeatedCylinder, PipeCylinder, excerpts, gerris
from tests.benchmark.readers.files import noise, vti

every_flow = pytest.mark.parametrize("task", [Cylinder(), HeatedCylinder(), PipeCylinder()])


@every_flow
def test_an_excerpt_has_solids_where_the_geometry_does_and_keeps_its_volume(task):
    signal = excerpts.excerpt(task.setup)
    assert excerpts.path_of(task.setup.name).stat().st_size < 8e6
    y, x = np.meshgrid(*(axis.coords for axis in signal.grid.space), indexing="ij")
    assert np.array_equal((signal.values == 0).all(-1).all(0), task.setup.solid(x, y))
    u, v = signal.values[-1].numpy().transpose(2, 0, 1)
    dudx, dvdy = np.gradient(u, x[0], axis=1), np.gradient(v, y[:, 0], axis=0)
    away = fluid(signal).numpy()
    assert (dudx + dvdy)[away].std() < 0.15 * dudx[away].std()


def test_the_cylinder_sheds_at_a_strouhal_number_near_a_fifth():
    signal = excerpts.excerpt(Cylinder.setup)
    time, v = signal.grid.time.coords, signal.values[:, 40, 80, 1].numpy()
    rises = np.flatnonzero((v[:-1] < 0) & (v[1:] >= 0))
    period = np.diff(time[rises]).mean()
    assert 0.125 / period == pytest.approx(0.2, abs=0.015)
    assert 2 * period < 1.45  # the training frames


def test_all_that_enters_the_pipe_passes_both_corners():
    signal = excerpts.excerpt(PipeCylinder.setup)
    flux = np.trapezoid(signal.values[..., 0], signal.grid.space[0].coords, axis=1)
    assert flux == pytest.approx(1, abs=0.05)


def test_an_excerpt_is_stored_to_100_db(tmp_path):
    grid = Cylinder.setup.excerpt_grid()
    signal = gerris.velocity(noise(*grid.shape[:1], 1, grid.shape[2], 2).repeat(80, 1), grid)
    excerpts.save(tmp_path / "flow.npz", signal)
    low, high = signal.bounds
    errors = (excerpts.load(tmp_path / "flow.npz", Cylinder.setup).values - signal.values) / (
        high - low
    )
    assert -10 * errors.square().mean().log10() == pytest.approx(101.1, abs=0.1)


@every_flow
@pytest.mark.parametrize("scale", ["smoke", "small"])
def test_every_case_scores_the_same_points_and_keeps_both_ends(task, scale):
    cases = task.cases(Options(scale))
    assert [case.name for case in cases] == ["s4t2", "s2t2", "s4t4", "s4t8", "s2t4", "s2t8"]
    (truth,) = {case.truth for case in cases}
    grid = truth.load().grid
    for case in cases:
        assert case.kept == 2 * grid[case.factors.kept(grid)].size
        assert all(
            axis.unit[[0, -1]].tolist() == [0, 1] for axis in grid[case.factors.kept(grid)].axes
        )
    tuning = task.cases(Options(scale, "dev"))[0].truth.load()
    assert tuning.grid.time.coords[-1] < grid.time.coords[0]


def test_the_paper_scale_has_the_published_grid_and_recipe():
    case = Cylinder().cases(Options("paper"))[0]
    assert case.truth.name == "cylinder2d.nc, frames 1125 to 1493, 77 x 637 nodes"
    recipe = case.inits["s4t2"].recipe
    assert (case.data, recipe.steps, recipe.batch) == ("published", 7500, 16)


def test_a_vti_file_has_time_as_its_third_axis(tmp_path):
    shape = 40, 9, 13
    path = vti(tmp_path / "flow.vti", shape, {"u": noise(*shape), "v": noise(*shape, seed=1)})
    truth = Cylinder().cases(Options("smoke", None, (path,)))[0].truth.load()
    assert torch.equal(truth.values[..., 0], torch.from_numpy(noise(*shape))[30:39])
    assert truth.vectors == {"velocity": {"x": "u", "y": "v"}}


@pytest.mark.skipif(not shutil.which("gerris2D"), reason="Gerris is not installed")
def test_generate_runs_gerris_into_a_file_that_the_task_takes(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDBENCH_CACHE", str(tmp_path))
    path = PipeCylinder().generate("smoke")
    truth = PipeCylinder().cases(Options("smoke", None, (path,)))[0].truth.load()
    assert truth.grid.shape == (9, 149, 449)
    flux = np.trapezoid(truth.values[..., 0], truth.grid.space[0].coords, axis=1)
    assert np.median(flux) == pytest.approx(1, abs=0.02)


def test_without_gerris_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="apt-get install"):
        gerris.simulate(setup := replace(Cylinder.setup, end=0.1), setup.grid())
