"""A stack of dense layers as a function of its flat weights: its twin, and the calls to kernels."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from .kernels import dense
from .kernels.dense import RELU, SINE, Layers
from .trust import ROWS, Comparison, Trial
from .twins import Call, Pullback, accelerate, array, compare

type Passes = tuple[Tensor, Tensor, Tensor | None]  # a loss; its gradients for weights and inputs


def l1_loss(outputs: Tensor, targets: Tensor, mask: Tensor | None = None) -> Tensor:
    """The mean absolute error, in which invalid entries count as 0."""
    errors = outputs - targets
    return (errors if mask is None else errors.where(mask, 0)).abs().mean()


def weight_count(layers: Layers) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(layers.widths))


def matrices(layers: Layers, weights: Tensor) -> list[Tensor]:
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(layers.widths)]
    pieces = weights.split([math.prod(shape) for shape in shapes])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def apply(layers: Layers, weights: Tensor, inputs: Tensor) -> Tensor:
    def kernel(weights: Tensor, inputs: Tensor) -> tuple[Tensor, Pullback]:
        given = layers, array(weights), array(inputs)

        def pullback(gradient: Tensor) -> tuple[Tensor, Tensor | None]:
            d_inputs = inputs.new_empty(inputs.shape) if inputs.requires_grad else None
            target = None if d_inputs is None else d_inputs.numpy()
            return torch.from_numpy(dense.backward(*given, array(gradient), target)), d_inputs

        return torch.from_numpy(dense.forward(*given)), pullback

    if not _fits_kernel(layers, weights, inputs):
        return _plain(layers, weights, inputs)
    return accelerate(Call({"numba": kernel}, partial(_plain, layers), (weights, inputs)))


def apply_l1(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Tensor:
    """`weights` has a row for each stack of layers. Their targets lie side by side."""
    call = _l1_call(layers, weights, inputs, targets, mask)
    shape = (len(inputs), len(weights) * layers.widths[-1])
    usual = targets.shape == shape and (
        mask is None or (mask.shape, mask.dtype, mask.device) == (shape, torch.bool, inputs.device)
    )
    if targets.requires_grad or not (usual and _fits_kernel(layers, weights[0], inputs)):
        return call.twin(*call.inputs)
    key = layers, len(weights), inputs.requires_grad, mask is not None
    return accelerate(call, Trial("the dense layers", key, partial(_l1_trial, *key)))


def _plain(layers: Layers, weights: Tensor, values: Tensor) -> Tensor:
    for matrix, activation in zip(matrices(layers, weights), layers.activations, strict=True):
        values = nn.functional.linear(values, matrix[:-1].T, matrix[-1])
        if activation == RELU:
            values = values.relu()
        elif activation == SINE:
            values = (layers.omega * values).sin()
    return values


def _side_by_side(layers: Layers, weights: Tensor, inputs: Tensor) -> Tensor:
    return torch.cat([_plain(layers, row, inputs) for row in weights], dim=-1)


def _fits_kernel(layers: Layers, weights: Tensor, inputs: Tensor) -> bool:
    """The kernels check no bounds, so the twin takes, and rejects, any other shape."""
    return inputs.shape[1:] == layers.widths[:1] and weights.shape == (weight_count(layers),)


def _l1_call(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Call:
    count = len(weights)

    def twin(weights: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
        return l1_loss(_side_by_side(layers, weights, inputs), targets, mask)

    def kernel(passes: Callable[..., Passes], *given: Tensor) -> tuple[Tensor, Pullback]:
        loss, d_weights, d_inputs = passes(layers, *given, mask)

        def pullback(gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
            share = gradient / count if count > 1 else gradient
            if d_inputs is None or (share.is_cpu and share == 1):  # asking a GPU would stall it
                return d_weights * share, d_inputs, None
            return d_weights * share, d_inputs * share, None

        return loss / count if count > 1 else loss, pullback

    kernels = {"numba": partial(kernel, cpu_passes), "triton": partial(kernel, _gpu_passes)}
    return Call(kernels, twin, (weights, inputs, targets))


def cpu_passes(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Passes:
    d_inputs = inputs.new_empty(inputs.shape) if inputs.requires_grad else None
    count, given, loss = len(weights), array(inputs), 0.0
    into, d_weights = None if d_inputs is None else d_inputs.numpy(), torch.empty_like(weights)
    masks = [None] * count if mask is None else map(array, mask.chunk(count, dim=1))
    for i, (own, valid) in enumerate(zip(targets.chunk(count, dim=1), masks, strict=True)):
        found = dense.l1(layers, array(weights[i]), given, array(own), valid, into, i > 0)
        loss, d_weights.numpy()[i] = loss + found[0], found[1]
    return torch.tensor(loss, dtype=torch.float32), d_weights, d_inputs


def _gpu_passes(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> Passes:
    from .gpu import decoder, dense

    passes = decoder.l1 if decoder.fits(layers) else dense.l1
    return passes(layers, weights, inputs, targets, mask)


def _l1_trial(
    layers: Layers, count: int, for_inputs: bool, masked: bool, generator: torch.Generator
) -> Iterator[Comparison]:
    def draw(*shape: int) -> Tensor:
        return 2 * torch.rand(shape, generator=generator, device=generator.device) - 1

    weights, inputs = draw(count, weight_count(layers)), draw(ROWS, layers.widths[0])
    for row in weights:
        for matrix, activation in zip(matrices(layers, row), layers.activations, strict=True):
            matrix *= math.sqrt(6 / len(matrix)) / (layers.omega if activation == SINE else 1)
    # Targets this near make the gradients, which follow the errors' signs, a test of the outputs.
    outputs = _side_by_side(layers, weights.double(), inputs.double())
    targets = (outputs + 1e-3 * draw(*outputs.shape).sign()).float()
    mask = draw(*targets.shape) < 0.5 if masked else None
    call = _l1_call(
        layers, weights.requires_grad_(), inputs.requires_grad_(for_inputs), targets, mask
    )
    return compare(call, generator, tolerance=1e-2)
