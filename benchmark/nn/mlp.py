"""Stacks of dense layers, with ReLU or sine activations."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .kernels.dense import LINEAR, RELU, SINE, Layers
from .stack import apply, apply_l1, matrices, weight_count


class MLP(nn.Module):
    """Dense layers of the given widths, input first, with ReLU after all but the last.

    They start as `nn.Linear` does. All weights are one parameter, which `matrices` cuts up.
    With `omega0`, they have SIREN's sines in place of the ReLUs, and start as its later layers do.
    """

    def __init__(self, *widths: int, omega0: float | None = None) -> None:
        super().__init__()
        hidden = (RELU if omega0 is None else SINE,) * (len(widths) - 2)
        self.layers = Layers(widths, (*hidden, LINEAR), omega0 or 1.0)
        self.weights = nn.Parameter(torch.empty(weight_count(self.layers)))
        for matrix in self.matrices():
            bound = 1 / math.sqrt(len(matrix) - 1)
            nn.init.uniform_(matrix, -bound, bound)
            if omega0:
                matrix[:-1] *= math.sqrt(6) / omega0

    def matrices(self) -> list[Tensor]:
        """A detached view of each layer as `(inputs + 1, outputs)`. The last row is the bias."""
        return matrices(self.layers, self.weights.detach())

    def prepare(self, inputs: Tensor) -> Tensor:
        return inputs

    def forward(self, inputs: Tensor) -> Tensor:
        return apply(self.layers, self.weights, self.prepare(inputs))

    def l1_loss(self, inputs: Tensor, targets: Tensor, mask: Tensor | None = None) -> Tensor:
        """`l1_loss(self(inputs), targets, mask)`, with both passes fused."""
        return joint_l1_loss([self], inputs, targets, mask)


class Sines(MLP):
    """SIREN's layers, each `sin(omega0 (Wx + b))`, on points mapped from [0, 1] to [-1, 1]."""

    def __init__(self, *widths: int, omega0: float) -> None:
        super().__init__(*widths)
        self.layers = Layers(widths, (SINE,) * (len(widths) - 1), omega0)
        for i, (matrix, fan_in) in enumerate(zip(self.matrices(), widths, strict=False)):
            bound = math.sqrt(6 / fan_in) / omega0 if i else 1 / fan_in
            nn.init.uniform_(matrix[:-1], -bound, bound)

    def prepare(self, inputs: Tensor) -> Tensor:
        return 2 * inputs - 1


def joint_l1_loss(
    heads: Sequence[MLP], inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """The L1 loss of `heads` of one shape, side by side on the same inputs."""
    weights = torch.stack([head.weights for head in heads])
    return apply_l1(heads[0].layers, weights, heads[0].prepare(inputs), targets, mask)


def chained_l1_loss(
    trunk: MLP, heads: Sequence[MLP], inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """The L1 loss of one-layer `heads`, side by side on `trunk`, fused as a single stack."""
    head = torch.cat([matrices(head.layers, head.weights)[0] for head in heads], dim=1)
    widths, activations, omega = trunk.layers
    layers = Layers((*widths, head.shape[1]), (*activations, LINEAR), omega)
    weights = torch.cat([trunk.weights, head.flatten()])
    return apply_l1(layers, weights[None], trunk.prepare(inputs), targets, mask)
