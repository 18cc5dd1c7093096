"""Stacks of dense layers, with ReLU or sine activations."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from .kernels import dense
from .kernels.dense import LINEAR, RELU, SINE, Layers
from .twins import Pullback, accelerate, array


class MLP(nn.Module):
    """Dense layers of the given widths, input first, with ReLU after all but the last.

    They start as `nn.Linear` does. All weights are one parameter, which `matrices` cuts up.
    """

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = Layers(widths, (RELU,) * (len(widths) - 2) + (LINEAR,), 1.0)
        self.weights = nn.Parameter(torch.empty(sum((i + 1) * o for i, o in pairwise(widths))))
        for matrix in self.matrices():
            bound = 1 / math.sqrt(len(matrix) - 1)
            nn.init.uniform_(matrix, -bound, bound)

    def matrices(self) -> list[Tensor]:
        """A detached view of each layer as `(inputs + 1, outputs)`. The last row is the bias."""
        return _matrices(self.layers, self.weights.detach())

    def prepare(self, inputs: Tensor) -> Tensor:
        return inputs

    def forward(self, inputs: Tensor) -> Tensor:
        return _apply(self.layers, self.weights, self.prepare(inputs))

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


def l1_loss(outputs: Tensor, targets: Tensor, mask: Tensor | None = None) -> Tensor:
    """The mean absolute error, in which invalid entries count as 0."""
    errors = outputs - targets
    return (errors if mask is None else errors.where(mask, 0)).abs().mean()


def joint_l1_loss(
    heads: Sequence[MLP], inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """The L1 loss of `heads` of one shape, side by side on the same inputs."""
    weights = torch.stack([head.weights for head in heads])
    return _apply_l1(heads[0].layers, weights, heads[0].prepare(inputs), targets, mask)


def chained_l1_loss(
    trunk: MLP, heads: Sequence[MLP], inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """The L1 loss of one-layer `heads`, side by side on `trunk`, fused as a single stack."""
    head = torch.cat([_matrices(head.layers, head.weights)[0] for head in heads], dim=1)
    widths, activations, omega = trunk.layers
    layers = Layers((*widths, head.shape[1]), (*activations, LINEAR), omega)
    weights = torch.cat([trunk.weights, head.flatten()])
    return _apply_l1(layers, weights[None], trunk.prepare(inputs), targets, mask)


def _matrices(layers: Layers, weights: Tensor) -> list[Tensor]:
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(layers.widths)]
    pieces = weights.split([math.prod(shape) for shape in shapes])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _plain(layers: Layers, weights: Tensor, values: Tensor) -> Tensor:
    for matrix, activation in zip(_matrices(layers, weights), layers.activations, strict=True):
        values = nn.functional.linear(values, matrix[:-1].T, matrix[-1])
        if activation == RELU:
            values = values.relu()
        elif activation == SINE:
            values = (layers.omega * values).sin()
    return values


def _fits_kernel(layers: Layers, weights: Tensor, inputs: Tensor) -> bool:
    """The kernel checks no bounds, so the twin takes, and rejects, any other shape."""
    count = sum((i + 1) * o for i, o in pairwise(layers.widths))
    return inputs.shape[1:] == layers.widths[:1] and weights.shape == (count,)


def _apply(layers: Layers, weights: Tensor, inputs: Tensor) -> Tensor:
    def kernel(weights: Tensor, inputs: Tensor) -> tuple[Tensor, Pullback]:
        given = layers, array(weights), array(inputs)

        def pullback(gradient: Tensor) -> tuple[Tensor, Tensor | None]:
            d_inputs = inputs.new_empty(inputs.shape) if inputs.requires_grad else None
            target = None if d_inputs is None else d_inputs.numpy()
            return torch.from_numpy(dense.backward(*given, array(gradient), target)), d_inputs

        return torch.from_numpy(dense.forward(*given)), pullback

    if not _fits_kernel(layers, weights, inputs):
        return _plain(layers, weights, inputs)
    return accelerate(kernel, partial(_plain, layers), weights, inputs)


def _apply_l1(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """`weights` has a row for each stack of layers. Their targets lie side by side."""
    count = len(weights)

    def twin(weights: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
        outputs = [_plain(layers, row, inputs) for row in weights]
        return l1_loss(torch.cat(outputs, dim=-1), targets, mask)

    def kernel(weights: Tensor, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Pullback]:
        d_inputs = inputs.new_empty(inputs.shape) if inputs.requires_grad else None
        given, loss = array(inputs), 0.0
        into, d_weights = None if d_inputs is None else d_inputs.numpy(), torch.empty_like(weights)
        masks = [None] * count if mask is None else map(array, mask.chunk(count, dim=1))
        for i, (own, valid) in enumerate(zip(targets.chunk(count, dim=1), masks, strict=True)):
            found = dense.l1(layers, array(weights[i]), given, array(own), valid, into, i > 0)
            loss, d_weights.numpy()[i] = loss + found[0], found[1]

        def pullback(gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
            share = gradient / count
            scaled = d_inputs if d_inputs is None or share == 1 else d_inputs * share
            return d_weights * share, scaled, None

        return torch.tensor(loss / count, dtype=torch.float32), pullback

    shape = (len(inputs), count * layers.widths[-1])
    usual = targets.shape == shape and (mask is None or mask.shape == shape)
    if targets.requires_grad or not (usual and _fits_kernel(layers, weights[0], inputs)):
        return twin(weights, inputs, targets)
    return accelerate(kernel, twin, weights, inputs, targets)
