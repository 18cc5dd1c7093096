"""FINER (Liu et al., CVPR 2024; arXiv:2312.02434), split for transfer as `siren` is."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from benchmark import Run
from benchmark.nn import NeuralField


def linear(ins: int, outs: int, bound: float) -> nn.Linear:
    layer = nn.Linear(ins, outs)
    nn.init.uniform_(layer.weight, -bound, bound)
    return layer


class VariablePeriodic(nn.Module):
    """Layers sin(omega0 (|z| + 1) z), whose frequency rises with the size of z = Wx + b."""

    def __init__(self, widths: list[int], omega0: float, bias: float) -> None:
        super().__init__()
        self.omega0 = omega0
        self.layers = nn.ModuleList(
            linear(ins, outs, (6 / ins) ** 0.5 / omega0 if i else 1 / ins)
            for i, (ins, outs) in enumerate(pairwise(widths))
        )
        nn.init.uniform_(self.layers[0].bias, -bias, bias)

    def forward(self, points: Tensor) -> Tensor:
        values = 2 * points - 1
        for layer in self.layers:
            z = layer(values)
            # The authors train with |z| held constant, but a query's gradient must be the true one.
            size = z.abs() if points.requires_grad else z.detach().abs()
            values = torch.sin(self.omega0 * (size + 1) * z)
        return values


@dataclass(frozen=True)
class Finer(NeuralField):
    """Sine layers of variable period; the range of the first biases tunes the spectrum."""

    version = 1

    layers: int = 5
    bias: float = 0.5**0.5  # the paper's k

    def tuned_lr(self, task: str, budget: int | None) -> float:
        return 1e-4

    def encoder(self, size: int, run: Run) -> nn.Module:
        widths = [1 + (size - 1 + i) // self.layers for i in range(self.layers)]
        return VariablePeriodic([run.domain.dims, *widths], run.recipe.omega0, self.bias)

    def decoder(self, size: int, features: int, run: Run) -> nn.Module:
        return linear(features, len(run.domain.fields), (6 / features) ** 0.5 / run.recipe.omega0)
