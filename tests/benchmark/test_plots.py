"""What the figures show, read back from matplotlib's objects."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pytest
import torch
from matplotlib.image import imread

import benchmark
from benchmark import Axis, Grid, Signal, UsageError
from benchmark.cli import main
from benchmark.plots.lines import curves, rate_distortion
from benchmark.plots.planes import Plane
from benchmark.plots.slices import slices
from benchmark.selection import Selection
from benchmark.view import View
from fieldbench_baselines.splines import Cubic
from tests.support import Waves, records_of, waves


@dataclass(frozen=True)
class Dear(Cubic):
    name = r"_$\frac$"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, choices = tmp_path_factory.mktemp("runs"), {"ratios": (2.0, 8.0), "steps": 30}
    for method in "hash", "zfp", Dear():
        records_of(Waves(), method, folder, cases=("fold0", "fold1"), **choices)
    return folder


def test_rate_has_means_over_cases_and_leaves_out_what_failed(runs):
    records = Selection((runs,), method=("zfp",)).records()
    (line,) = rate_distortion(records).axes[0].lines
    for ratio, point in zip((2, 8), line.get_xydata(), strict=True):
        rows = [r.row for r in records if r.row.target_ratio == ratio]
        assert point == pytest.approx([fmean(r.ratio for r in rows), fmean(r.psnr for r in rows)])
    records[0].row.status = "failed"
    assert len(rate_distortion(records).axes[0].lines[0].get_xydata()) == 1


def test_curves_have_a_line_for_each_init_that_ends_at_its_score(runs):
    records = Selection((runs,), method=("hash",), case=("fold0",), ratio=(2,)).records()
    figure = curves(records)
    for record, steps, seconds in zip(records, *(p.lines for p in figure.axes), strict=False):
        assert steps.get_xydata()[-1] == pytest.approx([30, record.row.psnr], abs=0.01)
        assert seconds.get_xdata()[-1] == pytest.approx(record.row.fit_seconds, abs=1e-3)
    assert [t.get_text() for t in figure.legends[0].texts] == ["hash, random", "hash, pretrained"]


def test_slices_are_truth_reconstruction_and_their_difference(runs):
    selection = Selection((runs,), method=("zfp",), case=("fold1",), ratio=(8,))
    _, figure = slices(selection.records(), selection, View(of="f1", at={"t": 2}))
    truth, guess, error = (panel.collections[0].get_array().data for panel in figure.axes[:3])
    assert np.array_equal(truth, waves(member=1).values[2, ..., 1].T)  # x across, y up
    assert np.array_equal(error, guess - truth)
    assert 0 < abs(error).max() <= selection.one().scores["fields"]["f1"]["max_error"] * 1.001


def test_derivatives_of_a_rigid_rotation_on_a_plane_of_an_uneven_grid():
    coords = {"z": [5, 4, 2, 1, -2], "y": np.arange(7) ** 1.5, "x": np.arange(6) / 3}
    grid = Grid((Axis("time", [0]), *(Axis(*item) for item in coords.items())))
    z, y, x = np.meshgrid(*coords.values(), indexing="ij")
    values = torch.tensor(np.stack([x * x + 4 * z, -1.5 * y, 1.5 * x], axis=-1))[None]
    truth = Signal(values, grid, ("rho", "u", "v"), {"velocity": {"x": "u", "y": "v"}})
    curl = Plane(truth, View("vorticity", at={"z": 0})).components(values[0])
    assert curl == pytest.approx(np.full((1, 7, 6), 3.0))
    slopes = Plane(truth, View("gradient", at={"y": -1})).components(values[0])
    assert slopes == pytest.approx(np.stack([4 + 0 * x, 0 * x, 2 * x])[:, :, -1])
    mask = torch.ones_like(values, dtype=torch.bool)
    mask[0, 2, 3, 1] = False
    masked = Plane(replace(truth, mask=mask), View(at={"z": 2})).components(values[0])
    assert np.argwhere(np.isnan(masked)).tolist() == [[0, 3, 1]]


def test_plot_draws_all_three_with_no_flags_and_any_name(runs, tmp_path, capsys):
    assert main(["plot", "--results", str(runs), "--output", str(tmp_path)]) == 0
    paths = capsys.readouterr().out.split()
    kinds = [path.rpartition("/")[2].partition("-")[0] for path in paths]
    assert kinds == ["rate", "curves", "slices", "curves", "slices"]
    assert all(imread(path).std() > 0.05 for path in paths)


def test_one_figure_goes_to_the_file_named_and_a_line_is_a_slice_too(runs, tmp_path):
    flags = {"results": runs, "ratio": 2, "slice": {"x": 3}, "quantity": "gradient"}
    assert benchmark.plot("slices", tmp_path / "a.pdf", **flags) == [tmp_path / "a.pdf"]
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"figures": "pie"}, "unknown figure 'pie'"),
        ({"field": "g"}, "unknown field 'g'"),
        ({"quantity": "vorticity"}, "needs a vector"),
        ({"slice": {"x": 24}}, "indices 0 to 23"),
        ({"slice": {"x": 0, "y": 0}}, "no axis of space"),
        ({"ratio": 3}, "unknown ratio among these runs '3'"),
        ({"output": "a.gif"}, "--output takes"),
    ],
)
def test_mistakes(runs, tmp_path, flags, message):
    with pytest.raises(UsageError, match=message):
        benchmark.plot(**{"output": tmp_path, "results": runs} | flags)
    assert not list(tmp_path.iterdir())
