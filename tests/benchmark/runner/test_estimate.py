"""A dry run's estimates, on a clock that only the method moves."""

import time
from dataclasses import dataclass, replace

import pytest

from benchmark import Options, Unsupported
from benchmark.registry import entries, resolve
from benchmark.runner.estimate import Probe
from benchmark.runner.preview import Preview
from benchmark.runner.request import Request
from tests.methods import Mean
from tests.support import Waves, jobs_of, quietly

NOW = [0.0]


class Looping(Mean):
    """A step takes 1 ms, and 1 us for each point of each signal."""

    def pretrain(self, related, run):
        for count in run.recipe.steps, 500:
            for _ in run.steps(count):
                NOW[0] += 1e-3 + 1e-6 * run.recipe.batch * len(related)
        return {}


@dataclass(frozen=True)
class Direct(Mean):
    """It takes 2 s, and 1 us a value."""

    refuses: bool = False

    def fit(self, observed, prior, run):
        if self.refuses:
            raise Unsupported("no")
        NOW[0] += 2 + 1e-6 * observed.values.numel()
        return super().fit(observed, prior, run)


class Choosy(Looping):
    def pretrain(self, related, run):
        if run.budget < 1e6:
            raise Unsupported("too small a budget")
        return super().pretrain(related, run)


class Endless(Mean):
    def fit(self, observed, prior, run):
        while True:
            time.sleep(1)


def estimate(method, shape, related, folder):
    terms = jobs_of(Waves(), method, folder)[0].terms
    terms = replace(terms, recipe=replace(terms.recipe, steps=10_000, batch=2_000_000))
    return Probe(terms, shape, None, related)(quietly)


def test_estimates_are_exact_for_work_that_is_linear(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmark.runner.clock.perf_counter", lambda: NOW[0])
    assert estimate(Looping(), (3, 40, 50, 2), 5, tmp_path) == pytest.approx(10_500 * 10.001)
    assert estimate(Choosy(), (9, 300, 200, 1), 1, tmp_path) == pytest.approx(10_500 * 2.001)
    assert estimate(Direct(), (10, 500, 400, 300, 5), 0, tmp_path) == pytest.approx(3002)
    assert estimate(Direct(refuses=True), (1, 9, 9, 1), 0, tmp_path) == 0


def test_no_time_is_made_up_for_data_of_unknown_shape(tmp_path):
    lines = list(Preview(Request((Waves(),), (Mean(),), results=tmp_path)).costs())
    assert "no estimate, as the shape of waves 0 is not known" in lines[0]
    assert "to run: over 0 s" in lines[1]


def test_a_loop_that_cannot_be_cut_short_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmark.runner.preview.PATIENCE", 1)
    lines = Preview(Request(("schwefel-warp",), (Endless(),), results=tmp_path)).costs()
    assert "no estimate, as a trial failed: it took over 1 s" in next(lines)


@pytest.mark.parametrize(
    "task", [e.name for e in entries("task") if e.name not in ("ensemble", "series", "superres")]
)
def test_a_built_in_source_has_the_shape_that_it_states(task):
    case = resolve("task", task).instance.cases(Options("smoke"))[0]
    for source in case.truth, next(iter(case.inits.values())).related[0]:
        assert source.load().values.shape == source.shape
