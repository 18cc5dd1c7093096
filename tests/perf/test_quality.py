"""A ratio counts only at equal quality: whole fits, beside plain PyTorch's."""

import pytest

from benchmark import Options, metrics
from benchmark.registry import resolve
from tests.support import jobs_of

from .suite.fields import METHODS, Training


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_has_the_quality_of_plain(benchmark, method, tmp_path):
    recipe = jobs_of("rt", method, tmp_path, "small")[0].terms.recipe
    case = resolve("task", "rt").instance.cases(Options("small", "dev"))[0]
    ours, theirs = (
        Training(method, case.truth.load(), case.ratio, recipe.batch, implementation, recipe.lr)
        for implementation in ("fieldbench", "eager")
    )
    benchmark.group = f"Fit rt {method}"
    benchmark.pedantic(ours.steps, (recipe.steps,))
    theirs.steps(recipe.steps)
    psnr, plain = (metrics.psnr(training.error()) for training in (ours, theirs))
    benchmark.extra_info["figure"] = f"{psnr:.2f} dB, plain {plain:.2f}"
    assert psnr == pytest.approx(plain, abs=0.2)
