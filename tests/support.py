"""Small signals, tasks and runs that the tests share."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from benchmark import (
    Axis,
    Case,
    Domain,
    Grid,
    Options,
    Pretraining,
    Recipe,
    Run,
    Signal,
    Source,
    Thresholds,
)
from benchmark.runner.plan import plan
from benchmark.runner.request import Request


def grid_of(*shape):
    return Grid(tuple(Axis(name, np.arange(n)) for name, n in zip("txyzw", shape, strict=False)))


def waves(shape=(4, 24, 20), fields=2, member=0):
    """Smooth fields with no symmetry. Members are alike, but not equal."""
    grid = grid_of(*shape)
    points = grid.points().double()
    rates = torch.arange(2.0, 2 + points.shape[1], dtype=torch.float64)
    columns = [(points @ rates + i + 0.2 * member).sin() * (i + 1) + 5 * i for i in range(fields)]
    values = torch.stack(columns, dim=1).float().view(*shape, fields)
    return Signal(values, grid, tuple(f"f{i}" for i in range(fields)))


def run_for(signal, ratio=4, steps=50, batch=512, lr=1e-2, device="cpu"):
    """A `Run` outside any job, and the scaled signal that goes with it."""
    torch.manual_seed(0)
    domain, budget = Domain.of(signal), int(4 * signal.values.numel() / ratio)
    generator = torch.Generator(device).manual_seed(0)
    run = Run(domain, Recipe(steps, batch, lr), budget, torch.device(device), generator)
    return run, domain.scale(signal).to(run.device)


@dataclass(frozen=True)
class Waves:
    """Three members, each held out in turn."""

    def cases(self, options):
        members = [Source(f"waves {i}", partial(waves, member=i)) for i in range(3)]
        return [
            Case(
                f"fold{i}",
                truth,
                Recipe(steps=100, batch=256, lr=1e-2, omega0=5),
                ratio=2,
                inits={"pretrained": Pretraining(tuple(m for m in members if m is not truth))},
                thresholds=Thresholds(25, 0.8),
            )
            for i, truth in enumerate(members)
        ]


def jobs_of(task, method, results, scale="smoke", device="cpu", **choices):
    """The fits of a request, to run in this process."""
    choices = {"devices": (device,), "force": True} | choices
    request = Request((task,), (method,), Options(scale), results=results, **choices)
    return [job for job, _ in plan(request)]


def quietly(done, total):
    pass


def records_of(task, method, results, **choices):
    return [job(quietly) for job in jobs_of(task, method, results, **choices)]
