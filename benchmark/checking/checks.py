"""The checks. Each is given one example, and raises `Fault` with what to mend."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple
from uuid import uuid4

import torch
from torch import Tensor

from .. import tensorfiles
from ..errors import Unsupported
from ..interfaces import Model
from ..models import as_state, state_bytes
from ..registry import Plugin
from ..runner.checkpoints import Checkpoints
from ..runner.machine import Machine
from .examples import EXAMPLES, Tensors, Trial

_CLOSE = 2e-3  # the root mean square of a difference that counts as none, on values up to 1


class Finding(NamedTuple):
    result: Literal["ok", "mend", "skipped"]
    advice: str = ""


class Fault(Exception):
    pass


class Skipped(Exception):
    pass


type Check = Callable[[Trial], str | None]  # returns a remark that is no fault


def attempt(check: Check, method: Plugin, machine: Machine, report: object) -> Finding:
    """A job: the check on every example that the method takes."""
    passed, remarks, skipped, refused = 0, list[str](), [], defaultdict(list)
    for example in EXAMPLES:
        try:
            remarks += filter(None, [check(Trial(method, machine, example))])
            passed += 1
        except Unsupported as reason:
            refused[str(reason)].append(example.name)
        except Skipped as reason:
            skipped.append(str(reason))
        except Fault as fault:
            return Finding("mend", f"on {example.name}, {fault}")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}{_place(error, method)}"
            return Finding("mend", f"on {example.name}, {cause}")
    refusals = [f"it does not take {', '.join(names)}: {why}" for why, names in refused.items()]
    if not passed:
        return Finding("skipped", skipped[0]) if skipped else Finding("mend", refusals[0])
    return Finding("ok", "; ".join(dict.fromkeys(remarks + refusals * (check is shapes))))


def shapes(trial: Trial) -> None:
    fitted, grid = trial.view(trial.fit(_prior(trial))), trial.truth.grid
    whole = fitted.at(slice(None))
    if not whole[trial.truth.valid].isfinite().all():
        raise Fault("sample() gives NaN or infinity at a valid point")
    middle = grid.shape[0] // 2
    for slab in (slice(middle, middle + 1),), (slice(middle, middle + 1), slice(5, 11)):
        if _gap(fitted.at(slab), whole[slab], trial.truth.valid[slab]) > _CLOSE:
            raise Fault(
                "a slab's values are not those of the whole grid there: place it by its axes' "
                "`unit` coordinates or by grid.points(), and not by its shape"
            )
    if fitted.has_query:
        points = grid.points(device=whole.device).requires_grad_()
        values = fitted.query(points)
        if _gap(values.view_as(whole), whole, trial.truth.valid) > _CLOSE:
            raise Fault("query() at grid.points() differs from sample(): both take the unit cube")
        if values.requires_grad:
            values.sum().backward(inputs=[points])
        if points.grad is None:
            raise Fault("query() has no gradient in its points: do not detach them, or remove it")
        if not points.grad[trial.truth.valid.all(-1).flatten()].isfinite().all():
            raise Fault("the gradient of query() is NaN or infinite at a valid point")


def budget(trial: Trial) -> str | None:
    size = state_bytes(as_state(trial.fit(_prior(trial)).state()))
    if trial.example.ratio is None:
        raise Skipped("super-resolution has no limit")
    if size > trial.budget:
        raise Fault(
            f"state() takes {size} bytes, and run.budget is {trial.budget}: count every tensor, "
            "buffers too, or raise Unsupported if nothing fits"
        )
    return "it leaves over half of its budget unused" if 2 * size < trial.budget else None


def reload(trial: Trial) -> None:
    model = trial.fit(prior := _prior(trial))
    values, state = _values(trial, model), as_state(model.state())
    rounded = any(tensor.itemsize < 4 for tensor in state.values())
    with TemporaryDirectory() as folder:
        tensorfiles.save(path := Path(folder, "model"), {"state": state})
        trial.fit(prior, member=3)  # overwrites whatever the method keeps on the side
        loaded = _values(trial, trial.load(tensorfiles.load(path)["state"]))
    valid = trial.truth.valid  # storing fewer bits may cost a little of the fit's own error
    allowed = _CLOSE + 0.02 * _gap(values, trial.truth.values, valid) if rounded else _CLOSE / 100
    if _gap(loaded, values, valid) > allowed:
        raise Fault(
            "load(state()) gives other values than the fitted model: put all that decoding needs "
            "in state(), what it takes from a prior too"
        )


def repeatability(trial: Trial) -> None:
    if not _same(*(_values(trial, trial.fit(_prior(trial))) for _ in range(2))):
        raise Fault(
            "one seed gives two results: draw from run.generator, or from the global generators "
            "of torch, NumPy or random, and keep nothing from one call to the next"
        )


def resume(trial: Trial) -> None:
    def pretrain(checkpoints: Checkpoints | None) -> Tensor:
        parts = trial.pretrain(1, 2, checkpoints=checkpoints).values()
        return torch.cat([torch.zeros(1, device=trial.truth.device), *map(Tensor.flatten, parts)])

    def fit(checkpoints: Checkpoints | None) -> Tensor:
        return _values(trial, trial.fit(prior, checkpoints=checkpoints))

    prior = _prior(trial)
    if not [call for call in (*[pretrain] * trial.learns, fit) if _resumes(call)]:
        raise Skipped("it has no run.steps(keep=...), so an interrupted job starts again")


class _First(Checkpoints):
    """Keeps each stage's first checkpoint, so that most of its loop is run again."""

    def save(self, stage: int, progress: dict[str, Any], keep: Sequence[Any]) -> None:
        if len(self.files) <= stage:
            super().save(stage, progress, keep)


def _resumes(call: Callable[[Checkpoints | None], Tensor]) -> bool:
    checkpoints = _First(uuid4().hex, "")
    try:
        whole = call(checkpoints)
        if not checkpoints.files:
            return False
        if _same(whole, call(checkpoints)):
            return True
    finally:
        checkpoints.discard()
    if not _same(whole, call(None)):
        raise Skipped("it is not repeatable")
    raise Fault(
        f"{call.__name__}() ends differently if it goes on from a checkpoint: give "
        "run.steps(keep=...) all that the loop changes, with the optimizer and any schedule"
    )


def transfer(trial: Trial) -> None:
    if not trial.learns:
        raise Skipped("it has no pretrain(), so it has the one init `random`")
    priors = trial.pretrain(1, 2), trial.pretrain(5)
    if not all(tensor.isfinite().all() for prior in priors for tensor in prior.values()):
        raise Fault("pretrain() gives NaN or infinity")
    if not trial.example.factors:
        trial.fit(None)
    first, other = (_values(trial, trial.fit(prior)) for prior in priors)
    again = _values(trial, trial.fit(priors[0])) if first.is_cuda else first  # a GPU's own noise
    if (first - other).norm() <= 3 * (first - again).norm():
        raise Fault(
            "the fit is the same whatever pretrain() saw: return what was learned, and use "
            "`prior` in fit()"
        )


CHECKS: dict[str, Check] = {
    check.__name__: check for check in (shapes, budget, reload, repeatability, resume, transfer)
}


def _prior(trial: Trial) -> Tensors | None:
    return trial.pretrain(1, 2) if trial.learns else None


def _values(trial: Trial, model: Model) -> Tensor:
    return trial.view(model).at(slice(None)).where(trial.truth.valid, 0)


def _gap(first: Tensor, second: Tensor, valid: Tensor) -> float:
    gap = (first.detach() - second)[valid].square().mean().sqrt()
    return float(gap.nan_to_num(torch.inf))


def _same(first: Tensor, second: Tensor) -> bool:
    """Exactly, except on a GPU, which adds in no fixed order."""
    return bool((first - second).abs().square().mean().sqrt() <= _CLOSE * first.is_cuda)


def _place(error: Exception, method: Plugin) -> str:
    """The last line of the method's own package that the error passed through."""
    package = method.origin.partition(":")[0].partition(".")[0]
    own = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return "".join(own[-1:])
