import numpy as np
import pytest
import torch

from benchmark import Options
from benchmark.registry import resolve
from fieldbench_tasks.schwefel import Gaussian, Rotation, Warp, Wave, schwefel
from tests.support import records_of

TASKS = [f"schwefel-{name}" for name in ("rotation", "warp", "gaussian", "wave")]


def at(task, x, y, t):
    return task.value(*torch.tensor([x, y], dtype=torch.float64), t).item()


def test_known_values():
    best, origin = 420.9687, 2 * 418.9829
    assert schwefel(*torch.tensor([best, best], dtype=torch.float64)) == pytest.approx(0, abs=1e-4)
    turned = best * np.exp(-1j * np.radians(30)) * (1 + 1j)
    assert at(Rotation(), turned.real, turned.imag, 5) == pytest.approx(0, abs=1e-4)
    assert at(Warp(), 0, 50 * np.pi, 5) == pytest.approx(at(Warp(), 40, 50 * np.pi, 0))
    assert at(Gaussian(), 250, 0, 5) - at(Warp(), 250, 0, 0) == pytest.approx(400)
    assert at(Wave(), 0, 0, 5) == pytest.approx(origin + 100 * np.sin(5 * np.pi / 3))


@pytest.mark.parametrize("name", TASKS)
def test_the_gradient_is_the_limit_of_differences(name):
    task = resolve("task", name).instance
    positions = torch.from_numpy(np.random.default_rng(0).uniform(-500, 500, (100, 2)))
    steps = 1e-4 * torch.eye(2, dtype=torch.float64)
    slopes = [task.value(*(positions + h).T, 5) - task.value(*(positions - h).T, 5) for h in steps]
    gradient = task.cases(Options())[0].gradient(positions)
    np.testing.assert_allclose(gradient, torch.stack(slopes, dim=1) / 2e-4, atol=1e-5)


def test_the_paper_scale_is_its_table_7():
    (case,) = Warp().cases(Options("paper"))
    assert (case.name, case.ratio, case.thresholds) == ("t5", 2, (50, 0.9))
    assert vars(case.recipe) == {"steps": 4000, "batch": 65536, "lr": 1e-4, "omega0": 10}
    assert case.truth.load().values.shape == (1, 500, 500, 1)
    assert {name: len(init.related) for name, init in case.inits.items()} == {"t0": 1, "t0-4": 5}


def test_dev_data_never_holds_the_ranked_frame():
    (case,) = Warp().cases(Options(data="dev"))
    sources = [case.truth, *(source for init in case.inits.values() for source in init.related)]
    assert max(source.load().grid.time.coords[0] for source in sources) == 4


def test_a_spline_has_nearly_the_exact_gradient(tmp_path):
    (record,) = records_of("schwefel-warp", "cubic", tmp_path, scale="paper")
    assert record.row.psnr > 100
    assert record.row.exact_gradient_rmse < 0.02
