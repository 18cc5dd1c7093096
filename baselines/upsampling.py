"""What every method that upsamples asks of a run."""

from collections.abc import Mapping

from torch import Tensor

from benchmark import Factors, Run, Unsupported


def factors_of(run: Run) -> Factors:
    if not run.factors:
        raise Unsupported("it upsamples coarse frames, and does not fit a signal to a budget")
    return run.factors


def learned(prior: Mapping[str, Tensor] | None, run: Run) -> Mapping[str, Tensor]:
    factors_of(run)
    if prior is None:
        raise Unsupported("it needs the training frames: give an init such as s4t2")
    return prior
