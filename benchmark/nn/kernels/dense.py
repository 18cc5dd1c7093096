"""A stack of dense layers, forward and backward, in tiles of points that stay in cache.

Weights arrive as one flat array: for each layer a matrix `(inputs + 1, outputs)` whose last row
is the bias. Here they are padded with zeros to whole vectors.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...jit import kernel, prange
from .simd import (
    FULL,
    LANES,
    Floats,
    aligned_zeros,
    inline,
    inner,
    is_positive,
    load,
    multiply,
    relu,
    splat,
    store,
)

LINEAR, RELU, SINE = range(3)

_TILE = 64
_FORWARD, _BACKWARD, _L1, _L1_ADDING = range(4)
_NO_MASK = np.empty((0, 0), np.bool_)
_NOTHING = np.empty((0, 0), np.float32)

_PI = tuple(map(np.float32, (201 / 64, 2029 / 2**21, math.pi - 201 / 64 - 2029 / 2**21)))  # summed
_SIN = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COS = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


class Layers(NamedTuple):
    widths: tuple[int, ...]  # of the input, then of each layer
    activations: tuple[int, ...]
    omega: float


class _Network(NamedTuple):
    widths: NDArray[np.int64]
    activations: NDArray[np.int64]
    omega: np.float32
    weights: Floats  # (layers, size, size): inputs and bias by outputs
    transposed: Floats


def forward(layers: Layers, weights: Floats, inputs: Floats) -> Floats:
    outputs = np.empty((len(inputs), layers.widths[-1]), np.float32)
    _launch(_FORWARD, layers, weights, inputs, outputs, _NO_MASK, _NOTHING)
    return outputs


def backward(
    layers: Layers, weights: Floats, inputs: Floats, d_outputs: Floats, d_inputs: Floats | None
) -> Floats:
    """Returns the gradient of the weights, and fills `d_inputs` if it is given."""
    return _launch(_BACKWARD, layers, weights, inputs, d_outputs, _NO_MASK, d_inputs)[1]


def l1(
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    targets: Floats,
    mask: NDArray[np.bool_] | None,
    d_inputs: Floats | None,
    adding: bool = False,
) -> tuple[float, Floats]:
    """The mean absolute error and its gradients, as `backward` gives them, in one pass.

    With `adding`, the gradient of the inputs is added to what `d_inputs` holds.
    """
    mask = _NO_MASK if mask is None else mask
    return _launch(_L1_ADDING if adding else _L1, layers, weights, inputs, targets, mask, d_inputs)


def _launch(
    mode: int,
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    outputs: Floats,
    mask: NDArray[np.bool_],
    d_inputs: Floats | None,
) -> tuple[float, Floats]:
    depth = len(layers.activations)
    size = (max(layers.widths) // 16 + 1) * 16 | 16  # odd in cache lines, so rows do not collide
    parts = max(1, min(torch.get_num_threads(), len(inputs) // _TILE))
    matrices = aligned_zeros(2 + (mode != _FORWARD) * parts, depth, size, size)
    tiles = aligned_zeros(parts, 2 * depth + 3, _TILE, size)
    widths, activations = np.array(layers.widths), np.array(layers.activations)
    network = _Network(widths, activations, np.float32(layers.omega), matrices[0], matrices[1])
    _pack(network, weights)
    losses, sums = np.zeros(parts), matrices[-parts:] if mode != _FORWARD else tiles
    d_inputs = _NOTHING if d_inputs is None else d_inputs
    _run(mode, network, inputs, outputs, mask, d_inputs, tiles, sums, losses)
    d_weights = np.zeros_like(weights)
    if mode != _FORWARD:
        _unpack(widths, sums, d_weights)
    return float(losses.sum()) / max(outputs.size, 1), d_weights


@kernel()
def _pack(network: _Network, flat: Floats) -> None:
    at = 0
    for layer in range(len(network.activations)):
        for i in range(network.widths[layer] + 1):
            for j in range(network.widths[layer + 1]):
                network.weights[layer, i, j] = flat[at]
                if i < network.widths[layer]:
                    network.transposed[layer, j, i] = flat[at]
                at += 1


@kernel()
def _unpack(widths: NDArray[np.int64], sums: Floats, flat: Floats) -> None:
    for part in range(len(sums)):
        at = 0
        for layer in range(len(widths) - 1):
            for i in range(widths[layer] + 1):
                row = sums[part, layer, i if i < widths[layer] else sums.shape[2] - 1]
                for j in range(widths[layer + 1]):
                    flat[at] += row[j]
                    at += 1


@kernel(parallel=True)
def _run(
    mode: int,
    network: _Network,
    inputs: Floats,
    outputs: Floats,
    mask: NDArray[np.bool_],
    d_inputs: Floats,
    tiles: Floats,
    sums: Floats,
    losses: NDArray[np.float64],
) -> None:
    # Each thread has fixed points and its own sums, so the result does not depend on timing.
    widths, activations, omega, weights, transposed = network
    for part in prange(len(tiles)):
        first, end = part * len(inputs) // len(tiles), (part + 1) * len(inputs) // len(tiles)
        own = _Network(widths, activations, omega, weights, transposed)
        losses[part] = _run_points(
            mode, own, inputs, outputs, mask, d_inputs, tiles[part], sums[part], first, end
        )


@inner
def _run_points(
    mode: int,
    network: _Network,
    inputs: Floats,
    outputs: Floats,  # written going forward; else their gradient, or the targets of the loss
    mask: NDArray[np.bool_],
    d_inputs: Floats,
    tiles: Floats,
    sums: Floats,
    first: int,
    end: int,
) -> float:
    depth = len(network.activations)
    values, slopes, deltas = tiles[: depth + 1], tiles[depth + 1 : -2], tiles[-2:]
    result, delta = values[depth], deltas[depth % 2]
    loss, share = 0.0, np.float32(1 / max(outputs.size, 1))
    for start in range(first, end, _TILE):
        count = min(_TILE, end - start)
        _copy(inputs[start : start + count], values[0], count, inputs.shape[1], False)
        _forward_tile(network, values, slopes, mode != _FORWARD)
        given = outputs[start : start + count]
        if mode == _FORWARD:
            _copy(result, given, count, given.shape[1], False)
            continue
        if mode == _BACKWARD:
            _copy(given, delta, count, given.shape[1], False)
        else:
            for i in range(count):
                for j in range(given.shape[1]):
                    valid = len(mask) == 0 or mask[start + i, j]
                    error = result[i, j] - given[i, j] if valid else np.float32(0)
                    delta[i, j] = (np.float32(error > 0) - np.float32(error < 0)) * share
                    loss += float(abs(error))
        for i in range(count, _TILE):
            for j in range(given.shape[1]):
                delta[i, j] = 0
        _backward_tile(network, values, slopes, deltas, sums, len(d_inputs) > 0)
        if len(d_inputs):
            target = d_inputs[start : start + count]
            _copy(deltas[0], target, count, inputs.shape[1], mode == _L1_ADDING)
    return loss


@inner
def _forward_tile(network: _Network, values: Floats, slopes: Floats, learning: bool) -> None:
    for layer, activation in enumerate(network.activations):
        inputs, outputs = network.widths[layer], network.widths[layer + 1]
        weights, out = network.weights[layer], values[layer + 1]
        multiply(out, values[layer], weights, weights[inputs], len(out), outputs, inputs)
        if activation == RELU:
            for j in range(0, outputs, LANES):
                for i in range(_TILE):
                    store(out, i, j, relu(load(out, i, j, FULL)))
        elif activation == SINE:
            _sine(out, slopes[layer, : _TILE * learning], outputs, network.omega)


@inner
def _backward_tile(
    network: _Network, values: Floats, slopes: Floats, deltas: Floats, sums: Floats, whole: bool
) -> None:
    for layer in range(len(network.activations) - 1, -1, -1):
        inputs, outputs = network.widths[layer], network.widths[layer + 1]
        delta, total = deltas[(layer + 1) % 2], sums[layer]
        activation, value, slope = network.activations[layer], values[layer + 1], slopes[layer]
        bias_row = len(total) - 1
        for j in range(0, outputs, LANES):
            bias = load(total, bias_row, j, FULL)
            for i in range(_TILE):
                before = load(delta, i, j, FULL)
                if activation == RELU:
                    before = before * is_positive(load(value, i, j, FULL))
                elif activation == SINE:
                    before = before * load(slope, i, j, FULL)
                store(delta, i, j, before)
                bias = bias + before
            store(total, bias_row, j, bias)
        multiply(total, values[layer].T, delta, total, inputs, outputs, len(delta))
        if layer or whole:
            back = network.transposed[layer]
            multiply(deltas[layer % 2], delta, back, back[outputs], len(delta), inputs, outputs)


@inner
def _sine(values: Floats, slopes: Floats, columns: int, omega: np.float32) -> None:
    """`sin(omega x)` in place, and its derivative if `slopes` has rows.

    With x = k pi + r, sin x = (-1)^k sin r.
    """
    for i in range(_TILE):
        for j in range(0, columns, LANES):
            angle = _all(omega) * load(values, i, j, FULL)
            turns = _nearest(angle * _all(1 / math.pi))
            rest = angle + turns * _all(-_PI[0]) + turns * _all(-_PI[1]) + turns * _all(-_PI[2])
            odd = turns + _all(-2) * _nearest(turns * _all(0.5))
            sign, square = _all(1) + _all(-2) * odd * odd, rest * rest
            store(values, i, j, sign * rest * _polynomial(_SIN, square))
            if len(slopes):
                store(slopes, i, j, sign * _all(omega) * _polynomial(_COS, square))


@inline
def _all(value: float | np.float32) -> Any:
    return splat(np.float32(value), FULL)


@inline
def _nearest(values: Any) -> Any:
    """Whole numbers, since a float32 of this size has no fraction."""
    return values + _all(3 << 22) + _all(-3 << 22)


@inline
def _polynomial(coefficients: tuple[np.float32, ...], values: Any) -> Any:
    found = _all(coefficients[0])
    for n in range(1, len(coefficients)):
        found = found * values + _all(coefficients[n])
    return found


@inner
def _copy(source: Floats, target: Floats, rows: int, columns: int, adding: bool) -> None:
    whole = columns - columns % LANES
    for i in range(rows):
        for j in range(0, whole, LANES):
            value = load(source, i, j, FULL)
            store(target, i, j, value + load(target, i, j, FULL) if adding else value)
        for j in range(whole, columns):
            target[i, j] = source[i, j] + target[i, j] if adding else source[i, j]
