"""Intervals and tests against SciPy's, and the figures that are derived from them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark.reports.boards import boards
from benchmark.reports.estimates import Estimate, difference
from benchmark.reports.figures import by_block
from benchmark.reports.overall import overall_sections
from benchmark.reports.ranking import ranking_section
from benchmark.reports.transfer import transfer_section
from benchmark.reports.verdicts import comparisons
from benchmark.studies import Suite

SEEDS = st.integers(0, 10_000)


def ends(estimate):
    return estimate.mean - estimate.margin, estimate.mean + estimate.margin


def column(section, key):
    return [getattr(row[key], "text", row[key]) for row in section.rows]


@given(SEEDS, st.integers(2, 8))
def test_paired_and_unpaired_tests_are_scipys(seed, count):
    a, b = np.random.default_rng(seed).normal([[0], [1]], [[1], [0.5]], (2, count))
    assert ends(Estimate.of([*a])) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    for first, expected in (0, stats.ttest_rel(a, b)), (99, stats.ttest_ind(a, b, equal_var=False)):
        found = difference(dict(enumerate(a)), dict(enumerate(b, first)))
        assert ends(found) == pytest.approx(expected.confidence_interval())
        assert found.differs == (expected.pvalue < 0.05)


def test_one_repeat_has_no_interval_and_equal_ones_have_no_width():
    assert (Estimate.of([3.0]).margin, Estimate.of([3.0]).differs) == (None, None)
    assert (Estimate.of([0.1] * 3).margin, Estimate.of([0.0] * 3).differs) == (0, False)


@pytest.mark.parametrize("key", ["psnr", "vorticity_rmse", "ssim"])
def test_blocks_of_correlated_frames_cover_the_true_figure(key):
    def figure(squares):
        return {"psnr": -10 * np.log10(squares), "ssim": squares}.get(key, np.sqrt(squares))

    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        squares = 1e-3 * (1 + 0.3 * np.convolve(rng.normal(size=50), [1 / 3] * 3, "valid"))
        estimate = Estimate.of(by_block(overall := figure(squares.mean()), figure(squares), key))
        assert estimate.mean == pytest.approx(overall)
        covered += abs(overall - figure(1e-3)) < estimate.margin
    assert 0.9 < covered / 400 < 0.98


def test_a_small_steady_lead_is_no_tie_and_a_large_unsteady_one_is(entry):
    scores = {"a": [20, 30, 40], "steady": [19.9, 29.89, 39.91], "wild": [25, 20, 36]}
    records = [record for name, psnr in scores.items() for record in entry(name, psnr)]
    records += entry("field", [9, 19, 29], division="closed")
    (board,) = boards(records)
    section = ranking_section(board)
    assert column(section, "rank") == ["1 =", "2", "3 =", "4 ~"]
    assert column(section, "psnr")[0] == f"30.00 ± {stats.t.ppf(0.975, 2) * 10 / 3**0.5:.2f}"
    (line,) = comparisons([board], {records[3].identity: 1})
    assert "random\n  is 2 of 4 by PSNR\n    against a random: -0.10 ± 0.02 dB, worse" in line


def test_cases_that_are_no_repeats_take_their_interval_over_whole_seeds(entry):
    seeds = [entry("a", [10 + i, 20 + i, 60 + i], {"seed": i}, repeats="seeds") for i in range(4)]
    ((standing,),) = (b.standings for b in boards([*sum(seeds[:3], []), seeds[3][2]]))  # noqa: RUF017
    assert standing.estimate("psnr") == pytest.approx(Estimate.of([30, 31, 32]))


def test_transfer_gains_and_pays_back(entry):
    def times(seconds, **row):
        return {"seconds_to_psnr": seconds, "steps_to_psnr": [round(s * 10) for s in seconds]} | row

    records = entry("a", [30, 31, 32], times([4.0, 8.0, 16.0]))
    for init, seconds in ("good", [1.0, 2.0, 4.0]), ("bad", [8.0, 16.0, 32.0]):
        row = times(seconds, init=init, pretrain_seconds=30.0)
        records += entry("a", [32, 33, 34], row, related=["others"])
    section = transfer_section(*boards(records))
    assert column(section, "psnr gain") == ["+2.00"] * 2
    assert [row["steps_to_psnr cut"].value for row in section.rows] == pytest.approx([0.5, 4])
    most = stats.ttest_1samp([3, 6, 12], 0).confidence_interval().high
    assert column(section, "fits to pay back")[1] == f"5 ({math.ceil(30 / most)} to never)"
    assert column(section, "fits to pay back")[0].startswith("never")


@pytest.mark.parametrize(("steps", "fits"), [(90, "never"), (89, "300"), (30, "5")])
def test_a_closed_field_pays_back_by_its_steps_whatever_the_clock_says(entry, steps, fits):
    random = {"steps": 100, "fit_seconds": 15.0, "steps_to_psnr": 90, "seconds_to_psnr": 13.5}
    row = random | {"fit_seconds": 10.0, "steps_to_psnr": steps, "seconds_to_psnr": steps / 10}
    row |= {"pretrain_seconds": 37.4, "init": "p"}  # a step takes 0.125 s on average
    records = entry("a", [1] * 3, random, division="closed")
    records += entry("a", [1] * 3, row, related=["x"], division="closed")
    assert column(transfer_section(*boards(records)), "fits to pay back") == [fits]


def test_the_overall_standing_takes_only_entries_that_have_every_task(entry):
    gains = {"one": {"base": 0, "a": 1, "part": 9}, "two": {"base": 0, "a": 4}, "new": {"b": 1}}
    records = [
        replace(record, row=replace(record.row, task=task))
        for task, found in gains.items()
        for name, gain in found.items()
        for record in entry(name, [10 + gain, 20 + gain, 50 + gain])
    ]
    (section,) = overall_sections([Suite("Both", ["one", "two"], "base")], boards(records))
    assert (column(section, "method"), column(section, "mean gain")) == (
        ["a", "base"],
        ["+2.50", "+0.00"],
    )


def test_a_threshold_that_random_weights_miss_gives_bounds(entry):
    missed = {"steps": 100, "fit_seconds": 10.0}
    row = missed | {"steps_to_psnr": 20, "seconds_to_psnr": 2.0, "pretrain_seconds": 30.0}
    records = entry("a", [1] * 3, missed) + entry("a", [9] * 3, row | {"init": "p"}, related=["x"])
    section = transfer_section(*boards(records))
    assert column(section, "steps_to_psnr cut") == ["at least 5.00x"]
    assert column(section, "fits to pay back") == ["at most 4"]


def test_a_leader_with_one_seed_is_marked_as_untested(entry):
    records = entry("once", [31] * 3, repeats="seeds")
    for seed in range(3):
        records += entry("thrice", [30 + seed / 10] * 3, {"seed": seed}, repeats="seeds")
    assert column(ranking_section(*boards(records)), "rank") == ["1 ?", "2"]
    (overall,) = overall_sections([Suite("One", ["Waves"], "thrice")], boards(records))
    assert column(overall, "rank") == ["1 ?", "2"]


def test_the_interval_of_a_cost_does_not_go_below_zero(entry):
    records = entry("a", [1, 2, 9], {"fit_seconds": [1.0, 2.0, 9.0]})
    section, interval = ranking_section(*boards(records)), stats.ttest_1samp([1, 2, 9], 0)
    assert column(section, "fit_seconds") == [
        f"4.00 (0 to {interval.confidence_interval()[1]:.2f})"
    ]


def test_a_method_with_no_loop_that_misses_a_threshold_is_marked(entry):
    records = entry("near", [24, 26, 26], {"seconds_to_psnr": [None, 1.0, 1.0], "ssim": 0.9})
    assert column(ranking_section(*boards(records)), "note") == ["misses PSNR"]


def test_a_higher_ratio_is_better(entry):
    records = [r for n in (2, 9) for r in entry(f"m{n}", [1] * 3, {"ratio": n}, rank_by="ratio")]
    assert column(ranking_section(*boards(records)), "method") == ["m9", "m2"]
