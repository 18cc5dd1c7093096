"""A whole method. From this folder: fieldbench run --task rt --method fourier:Fourier"""

from dataclasses import dataclass

import torch
from torch import nn

from benchmark.nn import NeuralField


class Features(nn.Module):
    def __init__(self, dims, count, sigma):
        super().__init__()
        self.frequencies = nn.Parameter(sigma * torch.randn(dims, count))
        self.mix = nn.Linear(2 * count, count)

    def forward(self, points):
        phases = 2 * torch.pi * points @ self.frequencies
        return self.mix(torch.cat([phases.sin(), phases.cos()], dim=1)).relu()


@dataclass(frozen=True)
class Fourier(NeuralField):
    """Learned Fourier features and a small ReLU network."""

    sigma: float = 2.0

    def tuned_lr(self, task, budget):
        return 3e-3

    def encoder(self, size, run):
        return Features(run.domain.dims, size, self.sigma)
