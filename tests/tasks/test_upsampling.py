"""The super-resolution protocol, through `superres` on files that the tests write."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import xarray
from scipy.interpolate import RegularGridInterpolator, make_interp_spline

import benchmark
from benchmark import Options
from benchmark.cli import main
from benchmark.plots.lines import frames
from benchmark.plots.slices import slices
from benchmark.reports.boards import boards
from benchmark.reports.leaderboard import Leaderboard
from benchmark.runner.plan import plan
from benchmark.runner.request import Request
from benchmark.selection import Selection
from benchmark.view import View
from fieldbench_baselines.splines import Trilinear
from tests.support import quietly

TIME, Y, X = np.arange(40) * 0.5, np.geomspace(9, 1, 19), np.linspace(0, 3, 43)
TEST = np.s_[30:39, :17, :41]  # the last quarter, cropped for s4t2
PERIOD = 7  # frames


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    t, y, x = np.meshgrid(np.arange(40) * 2 * np.pi / PERIOD, Y, X, indexing="ij")
    fields = {"u": np.sin(2 * x - t) * y + 12, "v": np.cos(x + y - t) * x + 0.1}
    for values in fields.values():
        values[:, 7:10, 10:13] = 0
    data = {name: (("time", "y", "x"), values.astype("f4")) for name, values in fields.items()}
    path = tmp_path_factory.mktemp("flow") / "flow.nc"
    xarray.Dataset(data, {"time": TIME, "y": Y, "x": X}).to_netcdf(path)
    return path


def values_of(path):
    return xarray.load_dataset(path).to_dataarray().transpose(..., "variable").values.astype(float)


def jobs(paths, method, results, data=None, **choices):
    options = Options("smoke", data, tuple(paths))
    request = Request(
        ("superres",), (method,), options, results=results, devices=("cpu",), **choices
    )
    return [job for job, _ in plan(request)]


def records(*arguments, **choices):
    return [job(quietly) for job in jobs(*arguments, **choices)]


def decibels(errors, truth):
    ranges = np.ptp(truth, axis=(0, 1, 2))
    return -10 * np.log10(np.mean((errors / ranges) ** 2))


def linear(truth, time):
    nodes = time, Y[:17], X[:41]
    coarse = RegularGridInterpolator((time[::2], Y[:17:4], X[:41:4]), truth[::2, ::4, ::4])
    return coarse(tuple(np.meshgrid(*nodes, indexing="ij")))


def test_trilinear_is_scipys_and_so_is_each_psnr(flow, tmp_path):
    (record,) = records([flow], "trilinear", tmp_path)
    truth, seen = values_of(flow)[TEST], values_of(flow)[:9, :17, :41]
    errors, fluid = linear(truth, TIME[30:39]) - truth, np.ones((17, 41), bool)
    fluid[3:14, 6:17] = False
    row = record.row
    assert (row.case, row.init, row.bytes) == ("s4t2", "random", 5 * 5 * 11 * 2 * 4)
    assert [row.psnr, row.psnr_between, row.psnr_fluid, row.psnr_seen] == pytest.approx(
        [
            *(decibels(part, truth) for part in (errors, errors[1::2], errors[:, fluid])),
            decibels(linear(seen, TIME[:9]) - seen, seen),
        ],
        abs=1e-3,
    )
    by_frame = [decibels(frame, truth) for frame in errors]
    assert record.scores["psnr_frames"] == pytest.approx(by_frame, abs=0.01)
    assert record.scores["psnr_between_frames"][:2] == [None, pytest.approx(by_frame[1], abs=0.01)]
    pooled = (
        np.mean(record.scores["ssim_frames"]),
        np.hypot.reduce(record.scores["vorticity_rmse_frames"]) / 3,
    )
    assert pooled == pytest.approx((row.ssim, row.vorticity_rmse), rel=1e-3)
    assert record.scores["fields"]["v"]["rmse"] == pytest.approx(
        np.sqrt(np.mean(errors[..., 1] ** 2)), rel=1e-4
    )
    assert frames([record]).axes[0].lines[0].get_ydata().tolist() == record.scores["psnr_frames"]


def test_cubic_is_scipys(flow, tmp_path):
    (record,) = records([flow], "cubic", tmp_path)
    truth = values_of(flow)[TEST]
    guess = truth[::2, ::4, ::4]
    for axis, (nodes, step) in enumerate([(TIME[30:39], 2), (-Y[:17], 4), (X[:41], 4)]):
        guess = make_interp_spline(nodes[::step], guess, axis=axis)(nodes)
    assert record.row.psnr == pytest.approx(decibels(guess - truth, truth), abs=1e-3)


def test_analog_all_but_knows_a_periodic_flow(flow, tmp_path):
    cubic, analog = (records([flow], name, tmp_path)[0] for name in ("cubic", "analog"))
    assert analog.row.init == "s4t2"
    assert analog.row.psnr > cubic.row.psnr + 10
    assert min(analog.scores["psnr_frames"][::2]) > 110  # where only space is interpolated


@pytest.mark.parametrize(("data", "early", "late"), [(None, 29, 30), ("dev", 21, 22)])
def test_pretrain_gets_no_test_frame_and_fit_only_the_kept_points(
    flow, tmp_path, data, early, late
):
    calls.clear()
    records([flow], Spy(), tmp_path, data)
    (related, training), (observed, run), (seen, _) = calls
    whole, count = torch.tensor(values_of(flow)[:, :17, :41]), 7 if data else 9
    assert related.grid.time.coords.tolist() == TIME[:early].tolist()
    torch.testing.assert_close(
        training.domain.unscale(related.values), whole[:early], atol=1e-5, rtol=0
    )
    assert torch.equal(run.domain.high, whole[:early].amax((0, 1, 2)))
    for given, start in (observed, late), (seen, 0):
        kept = whole[start : start + count : 2, ::4, ::4]
        torch.testing.assert_close(run.domain.unscale(given.values), kept, atol=1e-5, rtol=0)
        assert given.values.untyped_storage().nbytes() == 4 * kept.numel()


calls = []


@dataclass(frozen=True)
class Spy(Trilinear):
    def pretrain(self, related, run):
        calls.append((*related, run))
        return {}

    def fit(self, observed, prior, run):
        calls.append((observed, run))
        return super().fit(observed, prior, run)


def test_cases_share_their_points_and_a_method_has_the_inits_that_it_can_use(flow, tmp_path):
    def planned(method, **choices):
        found = jobs([flow], method, tmp_path, cases=("s2t3", "s3t1"), **choices)
        assert {job.case.truth.load().grid.shape for job in found} == {(10, 19, 43)}
        return [job.record.row.init for job in found]

    assert planned("ffeinr") == ["s2t3", "s3t1"]
    assert planned("ffeinr", inits=("s4t8",)) == ["s4t8", "s4t8"]
    assert planned("kplanes") == planned("cubic") == ["random", "random"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--case s4t10", "has 40 frames, but a time factor of 10 needs 41"),
        ("--case s19t2", "has 19 nodes in y, but a space factor of 19 needs 20"),
        (
            "--init s4t29",
            "29 training frames of 17 x 41 nodes, which is too few to train for s4t29",
        ),
        ("--select time=0", "has 1 frame, "),
        ("--case s1t1", "nothing to upsample"),
        ("--case s0t2", "unknown case 's0t2'"),
        ("--reference cubic", "cubic is no reference"),
    ],
)
def test_mistakes(flow, flags, message, capsys):
    assert (
        main(["run", "--task=superres", "--method=ffeinr", "--data", str(flow), *flags.split()])
        == 2
    )
    assert message in capsys.readouterr().err


def test_references_match_the_bytes_and_the_psnr_and_are_not_ranked(flow, tmp_path):
    flags = {"data": flow, "scale": "smoke", "results": tmp_path, "case": "s2t2,s4t2"}
    table = benchmark.run("superres", [Spy(), "cubic"], reference="sz3", **flags)
    (learner,) = table.query("init == 's4t2'").itertuples()
    by_bytes, by_psnr = table[table.case == "reference"].itertuples()
    assert 0.9 * learner.bytes < by_bytes.bytes <= learner.bytes
    assert learner.psnr - 0.01 < by_psnr.psnr < learner.psnr + 1
    tables = Leaderboard(Selection((tmp_path,)).records()).tables("markdown")
    ranking, beside = tables.split("For ref")
    assert (ranking.count("sz3"), beside.count("sz3")) == (0, 2)
    heading, _, *rows = (line.split("|") for line in ranking.splitlines() if line[:1] == "|")
    _, second, last = (
        dict(zip(map(str.strip, heading), map(str.strip, row), strict=True)) for row in rows
    )
    cubic = [f"{psnr:.2f}" for psnr in table[table.method == "cubic"].psnr]
    assert [second[key].strip("*").split()[0] for key in ("rank", "PSNR s2t2", "PSNR")] == [
        "2",
        *cubic,
    ]
    assert (last["init"], last["note"]) == ("s2t2", "no s4t2")


def test_a_board_holds_one_crop_whatever_commands_made_it(flow, tmp_path):
    for method, *cases in [
        ("cubic", "s4t4"),
        ("trilinear", "s4t2", "s4t4"),  # the same crop
        ("cubic", "s4t2", "s3t2"),
    ]:
        for job in jobs([flow], method, tmp_path, cases=tuple(cases)):
            job(quietly)
    found = boards(Selection((tmp_path,)).records())
    scored = [{r.source for s in board.standings for r in s.records} for board in found]
    assert [len(sources) for sources in scored] == [1] * len(found)
    assert sorted((b.case, len(b.standings)) for b in found) == [
        ("s4t2", 1),
        ("s4t2", 2),
    ]


def test_a_reference_leaves_the_board_with_the_training_that_it_matched(flow, tmp_path):
    flags = {"data": flow, "scale": "smoke", "results": tmp_path, "case": "s2t4"}
    benchmark.run("superres", "analog", reference="sz3", **flags)
    found = Selection((tmp_path,)).records()
    (board,) = boards(found)
    assert [(r.matched.row.method, r.equal) for r in board.references] == [
        ("analog", "bytes"),
        ("analog", "psnr"),
    ]
    next(record for record in found if record.related).row.psnr -= 1
    assert [reference.equal for reference in boards(found)[0].references] == ["bytes"]


def test_slices_show_the_coarse_input_and_streamlines(flow, tmp_path):
    found = records([flow], "trilinear", tmp_path)
    _, figure = slices(found, Selection((tmp_path,)), View())
    truth = values_of(flow)[TEST]
    whole, coarse, result, error = (panel.collections[0].get_array() for panel in figure.axes[:4])
    assert np.array_equal(whole, truth[7, ..., 0])
    assert np.array_equal(coarse, truth[6, ::4, ::4, 0])
    assert result.data == pytest.approx(linear(truth, TIME[30:39])[7, ..., 0], abs=1e-4)
    assert error.data == pytest.approx((result - whole).data)
    assert [len(panel.collections) for panel in figure.axes[:4]] == [2, 2, 2, 1]
    names = [path.stem.split("-")[0] for path in benchmark.plot(output=tmp_path, results=tmp_path)]
    assert names == ["frames", "slices", "slices"]


@pytest.mark.parametrize("method", ["ffeinr", "analog"])
def test_export_at_any_factor_has_the_scored_values_at_the_scored_nodes(flow, tmp_path, method):
    (record,) = records([flow], method, tmp_path)
    path = benchmark.export(tmp_path / "fine.nc", factor="s8t6", results=tmp_path)
    fine, truth = values_of(path), values_of(flow)[TEST]
    assert fine.shape == (25, 33, 81, 2)
    assert xarray.load_dataset(path).y.values[::2] == pytest.approx(Y[:17])
    assert decibels(fine[::3, ::2, ::2] - truth, truth) == pytest.approx(record.row.psnr, abs=0.01)


@pytest.mark.parametrize(
    "files",
    [("Ustorm.cdf", "Vstorm.cdf"), ("uas_rectilinear_grid_2D.nc", "vas_rectilinear_grid_2D.nc")],
)
def test_real_winds(real_data, files, tmp_path, capsys):
    paths = [str(real_data / "netcdf" / name) for name in files]
    methods = "trilinear,cubic,analog,kplanes,ffeinr,tmnet"
    flags = f"run --task superres --scale smoke --method {methods} --format json --results"
    assert main([*flags.split(), str(tmp_path), "--data", *paths]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["status"] for row in rows] == ["ok"] * 6
    assert all(row["vorticity_rmse"] and row["psnr_seen"] for row in rows)
    assert min(row["psnr"] for row in rows[:3]) > 20
