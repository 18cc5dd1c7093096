"""The L1 loss of small decoders with two hidden ReLU layers, and its gradients, in one kernel.

A program keeps one decoder's weights and their gradients on the chip, and streams rows past them.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..kernels.dense import LINEAR, RELU, Layers
from .parts import add_product, halves, l1_terms, processors

_WIDEST = 64
_ROWS = 64
_WARPS = 4
_PER_PROCESSOR = 2


def fits(layers: Layers) -> bool:
    return layers.activations == (RELU, RELU, LINEAR) and max(layers.widths) <= _WIDEST


def l1(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The sum of the decoders' mean losses, and its gradients. `weights` has a row for each."""
    heads, size = weights.shape
    programs = max(_PER_PROCESSOR * processors(inputs.device) // heads, 1)
    sums = weights.new_empty(programs, heads, size + 1)  # the last entry is the loss
    d_inputs = inputs.new_empty(heads, *inputs.shape) if inputs.requires_grad else None
    _l1[programs, heads](
        weights.contiguous(),
        inputs.contiguous(),
        targets.contiguous(),
        None if mask is None else mask.contiguous(),
        sums,
        d_inputs,
        len(inputs),
        1 / (len(inputs) * layers.widths[-1]),
        *layers.widths,
        *(max(triton.next_power_of_2(width), 16) for width in layers.widths),
        ROWS=_ROWS,
        num_warps=_WARPS,
        num_stages=1,
    )
    total = sums.sum(0)
    if d_inputs is not None:
        d_inputs = d_inputs.sum(0) if heads > 1 else d_inputs[0]
    return total[:, -1].sum(), total[:, :-1], d_inputs


@triton.jit(do_not_specialize=["count"])
def _l1(
    weights: tl.tensor,
    inputs: tl.tensor,
    targets: tl.tensor,
    mask: tl.tensor,
    sums: tl.tensor,
    d_inputs: tl.tensor,
    count: tl.tensor,
    scale: tl.tensor,
    N0: tl.constexpr,  # the widths, input first
    N1: tl.constexpr,
    N2: tl.constexpr,
    N3: tl.constexpr,
    P0: tl.constexpr,  # and the same, padded
    P1: tl.constexpr,
    P2: tl.constexpr,
    P3: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    head, heads = tl.program_id(1), tl.num_programs(1)
    second: tl.constexpr = (N0 + 1) * N1
    third: tl.constexpr = second + (N1 + 1) * N2
    size: tl.constexpr = third + (N2 + 1) * N3
    weights += head * size
    w1, w1_rest, b1 = _load_layer(weights, N0, N1, P0, P1)
    w2, w2_rest, b2 = _load_layer(weights + second, N1, N2, P1, P2)
    w3, w3_rest, b3 = _load_layer(weights + third, N2, N3, P2, P3)
    d_w1, d_b1 = tl.zeros((P0, P1), tl.float32), tl.zeros((P1,), tl.float32)
    d_w2, d_b2 = tl.zeros((P1, P2), tl.float32), tl.zeros((P2,), tl.float32)
    d_w3, d_b3 = tl.zeros((P2, P3), tl.float32), tl.zeros((ROWS, P3), tl.float32)
    loss = tl.zeros((ROWS, P3), tl.float32)
    feature, field = tl.arange(0, P0)[None, :], tl.arange(0, P3)[None, :]

    for first in range(tl.program_id(0) * ROWS, count, tl.num_programs(0) * ROWS):
        row = (first + tl.arange(0, ROWS)).to(tl.int64)[:, None]
        given = (row < count) & (feature < N0)
        x, rest = halves(tl.load(inputs + row * N0 + feature, given, 0.0))
        z1 = add_product(tl.zeros((ROWS, P1), tl.float32), x, rest, w1, w1_rest) + b1
        h1, rest1 = halves(tl.where(z1 < 0, 0.0, z1))
        z2 = add_product(tl.zeros((ROWS, P2), tl.float32), h1, rest1, w2, w2_rest) + b2
        h2, rest2 = halves(tl.where(z2 < 0, 0.0, z2))
        z3 = add_product(tl.zeros((ROWS, P3), tl.float32), h2, rest2, w3, w3_rest) + b3
        at = (row * heads + head) * N3 + field
        errors, signs = l1_terms(z3, targets, mask, at, (row < count) & (field < N3))
        loss += errors

        d_z3 = signs.to(tl.float16)
        d_w3 = tl.dot(tl.trans(h2), d_z3, d_w3)
        d_b3 += signs
        d_h2 = tl.where(h2 > 0, tl.dot(d_z3, tl.trans(w3)), 0.0)
        d_z2 = d_h2.to(tl.float16)
        d_w2 = tl.dot(tl.trans(h1), d_z2, d_w2)
        d_b2 += tl.sum(d_h2, 0)
        d_h1 = tl.where(h1 > 0, tl.dot(d_z2, tl.trans(w2)), 0.0)
        d_z1 = d_h1.to(tl.float16)
        d_w1 = tl.dot(tl.trans(x), d_z1, d_w1)
        d_b1 += tl.sum(d_h1, 0)
        if d_inputs is not None:
            own = d_inputs + (head.to(tl.int64) * count + row) * N0 + feature
            tl.store(own, tl.dot(d_z1, tl.trans(w1)) * scale, given)

    sums += (tl.program_id(0) * heads + head) * (size + 1)
    _store_layer(sums, d_w1 * scale, d_b1 * scale, N0, N1)
    _store_layer(sums + second, d_w2 * scale, d_b2 * scale, N1, N2)
    _store_layer(sums + third, d_w3 * scale, tl.sum(d_b3, 0) * scale, N2, N3)
    tl.store(sums + size, tl.sum(loss) * scale)


@triton.jit
def _load_layer(
    layer: tl.tensor, INS: tl.constexpr, OUTS: tl.constexpr, ROWS: tl.constexpr, COLS: tl.constexpr
) -> Any:
    row, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLS)[None, :]
    upper, rest = halves(tl.load(layer + row * OUTS + column, (row < INS) & (column < OUTS), 0.0))
    return upper, rest, tl.load(layer + INS * OUTS + column, column < OUTS, 0.0)


@triton.jit
def _store_layer(
    layer: tl.tensor, matrix: tl.tensor, bias: tl.tensor, INS: tl.constexpr, OUTS: tl.constexpr
) -> None:
    row, column = tl.arange(0, matrix.shape[0])[:, None], tl.arange(0, matrix.shape[1])
    tl.store(layer + row * OUTS + column[None, :], matrix, (row < INS) & (column[None, :] < OUTS))
    tl.store(layer + INS * OUTS + column, bias, column < OUTS)
