"""`check` passes sound methods, and blames each planted fault on the check that names it."""

import json
import os
import signal
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from benchmark.checking import checks
from benchmark.checking.examples import EXAMPLES, Trial
from benchmark.cli import main
from benchmark.registry import resolve
from benchmark.runner.machine import Machine
from tests.methods import Constant, Dense, Mean, Misbehaving, Noisy

ASIDE = {}


class Ramp(Constant):
    def sample(self, grid):
        return np.linspace(0, 1, grid.size * len(self.values)).reshape(*grid.shape, -1)


class Elsewhere(Constant):
    def query(self, points):
        return points[:, :1].expand(-1, len(self.values))


class Detached(Constant):
    def query(self, points):
        return torch.from_numpy(self.values).expand(len(points), -1)


@dataclass(frozen=True)
class Wrapped(Mean):
    model: type = Constant

    def fit(self, observed, prior, run):
        return self.model(super().fit(observed, prior, run).values)

    def load(self, state, run):
        return self.model(state["values"].numpy())


class Hiding(Mean):
    def fit(self, observed, prior, run):
        ASIDE["model"] = model = super().fit(observed, prior, run)
        return model

    def load(self, state, run):
        return ASIDE["model"]


class Unseeded(Mean):
    def fit(self, observed, prior, run):
        return Constant(np.random.default_rng().random(len(observed.fields)))


class Forgetful(Mean):
    def fit(self, observed, prior, run):
        values, speed = np.zeros((2, len(observed.fields)))
        for _ in run.steps(keep=(values,)):
            speed += 0.01
            values += speed
        return Constant(values)


class Scheduled(Mean):
    def fit(self, observed, prior, run):
        values = torch.zeros(len(observed.fields), requires_grad=True)
        optimizer = torch.optim.SGD([values], 0.1)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 / (1 + step))
        for _ in run.steps(keep=(values, optimizer)):
            values.grad = values.detach() - 1
            optimizer.step()
            schedule.step()
        return Constant(values.detach().numpy())


class Undefined(Constant):
    def query(self, points):
        return points[:, :2] * torch.nan


class Deaf(Dense):
    def fit(self, observed, prior, run):
        return super().fit(observed, None, run)


class Flat(Mean):
    def fit(self, observed, prior, run):
        _, _, _, _ = observed.values.shape
        return super().fit(observed, prior, run)


def faults(method):
    given = resolve("method", method), Machine.find(["cpu"]), None
    found = {name: checks.attempt(check, *given) for name, check in checks.CHECKS.items()}
    return {name: advice for name, (result, advice) in found.items() if result == "mend"}


@pytest.mark.parametrize(
    "method",
    [
        "fhash",
        "cubic",
        "analog",
        "ffeinr",
        "tmnet",
        "coded-spline",
        "gated-stencil",
        Noisy(),
        Dense(storage="float16"),
    ],
    ids=str,
)
def test_sound_methods_pass(method, monkeypatch):
    monkeypatch.setattr(checks, "EXAMPLES", EXAMPLES if isinstance(method, str) else EXAMPLES[:1])
    assert faults(method) == {}


@pytest.mark.parametrize(
    ("method", "check", "advice"),
    [
        (Wrapped(Ramp), "shapes", "a slab's values"),
        (Wrapped(Elsewhere), "shapes", "differs from sample()"),
        (Wrapped(Detached), "shapes", "no gradient"),
        (Misbehaving("large"), "budget", "run.budget is 23040"),
        (Hiding(), "reload", "state()"),
        (Unseeded(), "repeatability", "run.generator"),
        (Forgetful(), "resume", "keep="),
        (Scheduled(), "resume", "any schedule"),
        (Wrapped(Undefined), "shapes", "differs from sample()"),
        (Deaf(), "transfer", "use `prior`"),
    ],
)
def test_a_fault_fails_its_own_check_alone(method, check, advice, monkeypatch):
    monkeypatch.setattr(checks, "EXAMPLES", EXAMPLES[:1])
    ((found, text),) = faults(method).items()
    assert (found, advice in text) == (check, True), text


@pytest.mark.parametrize(
    ("method", "advice"),
    [
        (Flat(), "on frames in 3D, ValueError: too many values to unpack (expected 4"),
        (Flat(), "(test_checking.py, line "),
        (Misbehaving("shape"), "(6, 40, 48, 1), not (6, 40, 48, 2)"),
        (Misbehaving("nan"), "NaN"),
        (Misbehaving("write"), "work on a copy"),
        (Misbehaving("refuse"), "Tuesdays"),
    ],
)
def test_an_error_is_told_with_its_example_and_its_line(method, advice):
    assert advice in faults(method)["shapes"]


@dataclass(frozen=True)
class Crashing(Mean):
    def load(self, state, run):
        os.kill(os.getpid(), signal.SIGKILL)


def test_the_command_survives_a_crash_and_gives_status_1(capsys):
    assert main(["check", f"{__name__}:Crashing", "--format", "json"]) == 1
    rows = json.loads(capsys.readouterr().out)
    assert [row["result"] for row in rows] == ["ok", "ok", "mend", "ok", "skipped", "skipped"]
    assert "SIGKILL" in rows[2]["advice"]
    assert main(["check", "nowhere"]) == 2


def test_an_upsamplers_gradient_is_that_of_its_values():
    example = EXAMPLES[-1]._replace(awkward=True)
    trial = Trial(resolve("method", "ffeinr"), Machine.find(["cpu"]), example)
    model = trial.fit(trial.pretrain(1))
    points = torch.rand(400, 3, generator=torch.Generator().manual_seed(0)).requires_grad_()
    (slopes,) = torch.autograd.grad(model.query(points)[:, 0].sum(), points)
    for axis, step in enumerate(1e-4 * torch.eye(3)):
        ends = [model.query(points.detach() + shift)[:, 0] for shift in (step, -step)]
        errors = (ends[0] - ends[1]) / 2e-4 - slopes[:, axis]
        assert errors.abs().median() < 0.05 * slopes[:, axis].abs().median()
