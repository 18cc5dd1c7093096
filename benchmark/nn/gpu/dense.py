"""The L1 loss of a stack of dense layers of any widths, and its gradients, a layer at a time."""

import math
from itertools import pairwise

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..kernels.dense import Layers
from . import products
from .parts import halves, l1_terms, processors

_ROWS = 128
_NARROW = 32  # the narrowest tile
_FORWARD = {"DEPTH": 32, "num_stages": 3}
_BACKWARD = {"num_stages": 3}
_SUMS = {"DEPTH": 64, "num_stages": 3}
_WAVES = 2


def l1(
    layers: Layers, weights: Tensor, inputs: Tensor, targets: Tensor, mask: Tensor | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The sum of the stacks' mean losses, and its gradients. `weights` has a row for each."""
    heads, scale = len(weights), 1 / (len(inputs) * layers.widths[-1])
    rows = triton.cdiv(len(inputs), _ROWS) * _ROWS
    first = _padded(inputs, rows, _tiled(layers.widths[0]), ones=layers.widths[0])
    masks = [None] * heads if mask is None else mask.chunk(heads, dim=1)
    losses, d_weights = weights.new_empty(heads, rows // _ROWS), weights.new_empty(weights.shape)
    d_inputs = torch.zeros_like(inputs) if inputs.requires_grad else None
    for i, (own, valid) in enumerate(zip(targets.chunk(heads, dim=1), masks, strict=True)):
        _passes(layers, weights[i], first, own, valid, losses[i], d_weights[i], d_inputs)
    return losses.sum() * scale, d_weights * scale, None if d_inputs is None else d_inputs * scale


def _passes(
    layers: Layers,
    weights: Tensor,
    first: Tensor,
    targets: Tensor,
    mask: Tensor | None,
    losses: Tensor,
    d_weights: Tensor,
    d_inputs: Tensor | None,
) -> None:
    shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(layers.widths)]
    sizes = list(map(math.prod, shapes))
    values, matrices = [first], []
    slopes: list[Tensor | None] = [None]
    for piece, shape, activation in zip(
        weights.split(sizes), shapes, layers.activations, strict=True
    ):
        matrices.append(_padded(piece.view(shape), values[-1].shape[2], _tiled(shape[1])))
        found = _forward(values[-1], matrices[-1], shape[1], activation, layers.omega)
        values.append(found[:2])
        slopes.append(found[2])

    delta = torch.empty_like(found[0])
    valid = None if mask is None else mask.contiguous()
    _loss[(len(losses),)](
        *found, targets.contiguous(), valid, losses, delta, *targets.shape, delta.shape[1], _ROWS
    )
    for i, piece in reversed(list(enumerate(d_weights.split(sizes)))):
        _sum_weights(values[i][0], delta, piece.view(shapes[i]))
        if i or d_inputs is not None:
            delta = _backward(delta, matrices[i][0], slopes[i])
    if d_inputs is not None:
        d_inputs += delta[: len(d_inputs), : layers.widths[0]]


def _tiled(width: int) -> int:
    """A width with its column of ones, padded to whole tiles."""
    return _NARROW if width < _NARROW else (width // 64 + 1) * 64


def _columns(width: int) -> int:
    return math.gcd(width, 128)


def _warps(rows: int, columns: int) -> int:
    return 8 if rows * columns > 128 * 64 else 4


def _padded(matrix: Tensor, rows: int, width: int, ones: int = -1) -> Tensor:
    """The matrix as two halves `(2, rows, width)`, with zeros around it, but for column `ones`."""
    both = matrix.new_empty((2, rows, width), dtype=torch.float16)
    grid = (rows * width // _NARROW**2,)
    _pad[grid](matrix.contiguous(), *both, *matrix.shape, ones, width, _NARROW)
    return both


def _forward(inputs: Tensor, matrix: Tensor, used: int, activation: int, omega: float) -> Tensor:
    """The two halves of the layer's outputs, and the slopes of its activation."""
    rows, (fan_in, fan_out) = inputs.shape[1], matrix.shape[1:]
    found, columns = inputs.new_empty(3, rows, fan_out), _columns(fan_out)
    products.forward[(rows // _ROWS * fan_out // columns,)](
        *(*inputs, *matrix, *found, fan_in, fan_out, used, float(omega), activation),
        ROWS=_ROWS,
        COLUMNS=columns,
        num_warps=_warps(_ROWS, columns),
        **_FORWARD,
    )
    return found


def _backward(delta: Tensor, matrix: Tensor, slopes: Tensor | None) -> Tensor:
    fan_in, fan_out = matrix.shape
    before, columns = delta.new_empty(len(delta), fan_in), _columns(fan_in)
    products.backward[(len(delta) // _ROWS * fan_in // columns,)](
        *(delta, matrix, slopes, before, fan_in, fan_out),
        ROWS=_ROWS,
        COLUMNS=columns,
        DEPTH=math.gcd(fan_out, 64),
        num_warps=_warps(_ROWS, columns),
        **_BACKWARD,
    )
    return before


def _sum_weights(inputs: Tensor, delta: Tensor, d_matrix: Tensor) -> None:
    fan_in, fan_out = inputs.shape[1], delta.shape[1]
    rows, columns = _columns(fan_in), _columns(fan_out)
    tiles = fan_in // rows * fan_out // columns
    parts = max(_WAVES * processors(delta.device) // tiles, 1)
    sums = d_matrix.new_empty(parts, fan_in, fan_out)
    products.weight_sums[tiles, parts](
        *(inputs, delta, sums, len(delta), fan_in, fan_out),
        ROWS=rows,
        COLUMNS=columns,
        num_warps=_warps(rows, columns),
        **_SUMS,
    )
    torch.sum(sums[:, : len(d_matrix), : d_matrix.shape[1]], 0, out=d_matrix)


@triton.jit(
    do_not_specialize=["rows", "columns", "ones"], do_not_specialize_on_alignment=["matrix"]
)
def _pad(
    matrix: tl.tensor,
    uppers: tl.tensor,
    rests: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    ones: tl.tensor,
    width: tl.tensor,
    SIDE: tl.constexpr,
) -> None:
    row, column = products.tile(width, SIDE, SIDE)
    values = tl.load(matrix + row * columns + column, (row < rows) & (column < columns), 0.0)
    upper, rest = halves(tl.where(column == ones, 1.0, values))
    tl.store(uppers + row * width + column, upper)
    tl.store(rests + row * width + column, rest)


@triton.jit(do_not_specialize=["count", "fields"], do_not_specialize_on_alignment=["losses"])
def _loss(
    outputs: tl.tensor,
    outputs_rest: tl.tensor,
    slopes: tl.tensor,
    targets: tl.tensor,
    mask: tl.tensor,
    losses: tl.tensor,
    delta: tl.tensor,
    count: tl.tensor,
    fields: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
) -> None:
    """Each program's summed loss, and its gradient before the last activation."""
    row = (tl.program_id(0) * ROWS + tl.arange(0, ROWS)).to(tl.int64)[:, None]
    total = 0.0
    for start in range(0, width, 32):
        column = start + tl.arange(0, 32)[None, :]
        at, live = row * width + column, (row < count) & (column < fields)
        values = tl.load(outputs + at).to(tl.float32) + tl.load(outputs_rest + at).to(tl.float32)
        errors, signs = l1_terms(values, targets, mask, row * fields + column, live)
        total += tl.sum(errors)
        tl.store(delta + at, (signs * tl.load(slopes + at)).to(tl.float16))
    tl.store(losses + tl.program_id(0), total)
