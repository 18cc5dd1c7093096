"""Methods of other shapes than the baselines, and methods that misbehave."""

import os
import signal
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.func import functional_call

from benchmark import Unsupported
from benchmark.nn import MLP, NeuralField, Tables
from benchmark.nn.field import Fitted


@dataclass
class Constant:
    values: np.ndarray

    def sample(self, grid):
        return np.broadcast_to(np.asarray(self.values), (*grid.shape, len(self.values)))

    def state(self):
        return {"values": self.values}


@dataclass(frozen=True)
class Mean:
    """Plain NumPy, with no loop and no `query`."""

    def fit(self, observed, prior, run):
        values = observed.values.numpy(force=True)
        return Constant(values.reshape(-1, len(observed.fields)).mean(0))

    def load(self, state, run):
        return Constant(state["values"].numpy(force=True))


@dataclass(frozen=True)
class Dense(NeuralField):
    def encoder(self, size, run):
        return Tables([[4] * run.domain.dims, [size + 1] * run.domain.dims], 2)


@dataclass(frozen=True)
class Smooth(Dense):
    """A loss on the model's own gradient."""

    weight: float = 0.3

    def loss(self, network, batch):
        points = batch.points.requires_grad_()
        (slope,) = torch.autograd.grad(network(points).sum(), points, create_graph=True)
        return network.l1_loss(batch) + self.weight * slope.square().mean()


@dataclass(frozen=True)
class MetaLearned(Dense):
    """MAML: a start from which one gradient step does well."""

    def pretrain(self, related, run):
        network = self.network(run)
        optimizer = self.optimizer(network, run)
        weights = dict(network.named_parameters())
        for step in run.steps(keep=(network, optimizer)):
            points, values, _ = related[step % len(related)].batch(256, run.generator)
            inner = (network(points) - values).square().mean()
            slopes = torch.autograd.grad(inner, list(weights.values()), create_graph=True)
            adapted = {k: w - 0.01 * g for (k, w), g in zip(weights.items(), slopes, strict=True)}
            optimizer.zero_grad()
            (functional_call(network, adapted, points) - values).square().mean().backward()
            optimizer.step()
        return network.encoder.state_dict()


@dataclass(frozen=True)
class Growing(Dense):
    """Trains a coarse grid, freezes it, and adds a finer one."""

    def network(self, run, signals=1):
        dims, fields = run.domain.dims, len(run.domain.fields)
        return Sum(Tables([[nodes] * dims], fields) for nodes in (3, 6))

    def pretrain(self, related, run):
        return {}

    def fit(self, observed, prior, run):
        network = self.network(run)
        for stage in network:
            optimizer = torch.optim.Adam(stage.parameters(), 0.05)
            for _ in run.steps(30, keep=(stage, optimizer), preview=lambda: Fitted(self, network)):
                points, values, _ = observed.batch(256, run.generator)
                optimizer.zero_grad()
                (network(points) - values).abs().mean().backward()
                optimizer.step()
        return Fitted(self, network)


class Sum(nn.ModuleList):
    def forward(self, points):
        return sum(part(points) for part in self)


@dataclass(frozen=True)
class Noisy(NeuralField):
    """Draws on torch's global generator at every step."""

    def encoder(self, size, run):
        return nn.Sequential(MLP(run.domain.dims, size, 8), nn.BatchNorm1d(8), nn.Dropout(0.1))


@dataclass(frozen=True)
class Wandering(Mean):
    """A NumPy loop with its own generator, which uses its last step's value afterwards."""

    def pretrain(self, related, run):
        return {}

    def fit(self, observed, prior, run):
        rng, values = np.random.default_rng(0), np.zeros(2)
        for _ in run.steps(keep=(rng, values)):
            values += (move := rng.normal(size=2) / 100)
        return Constant(values - move)


class Wavelets(nn.Module):
    """Complex weights, weight normalisation, and fixed random frequencies."""

    def __init__(self, dims, size, persistent):
        super().__init__()
        self.register_buffer("rates", 3 * torch.randn(dims, 8), persistent=persistent)
        self.mix = nn.Linear(8, size, dtype=torch.cfloat)
        self.out = nn.utils.parametrizations.weight_norm(nn.Linear(size, 8))

    def forward(self, points):
        return self.out(self.mix(torch.exp(1j * (points @ self.rates))).real)


@dataclass(frozen=True)
class Complex(NeuralField):
    persistent: bool = True

    def encoder(self, size, run):
        return Wavelets(run.domain.dims, size, self.persistent)


@dataclass(frozen=True)
class Misbehaving(Mean):
    how: str = "well"

    def fit(self, observed, prior, run):
        print("chatter from a method")
        match self.how:
            case "raise":
                raise KeyError("the cause")
            case "exit":
                raise SystemExit(0)
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "memory":
                np.empty(1 << 60, np.uint8)
            case "write":
                observed.values.numpy()[...] = 0
            case "refuse":
                raise Unsupported("not on Tuesdays")
            case "nan":
                return Constant(np.full(len(observed.fields), np.nan))
            case "shape":
                return Constant(np.zeros(1))
            case "large":
                model = super().fit(observed, prior, run)
                model.state = lambda: {"values": model.values, "more": np.zeros(run.budget)}
                return model
        return super().fit(observed, prior, run)
