"""The kernels of one dense layer of any width, with its activation fused in.

Matrices are float16 and padded to whole tiles, so nothing here needs a mask. A layer's inputs have
a column of ones after their last, which meets the bias row of its weights.
"""

from typing import Any

import triton
import triton.language as tl

from ..kernels import dense
from .parts import add_product, halves

_RELU, _SINE = tl.constexpr(dense.RELU), tl.constexpr(dense.SINE)


@triton.jit
def tile(width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> Any:
    """This program's rows and columns. Programs that read the same rows run side by side."""
    across = width // COLUMNS
    row = (tl.program_id(0) // across * ROWS + tl.arange(0, ROWS)).to(tl.int64)
    return row[:, None], (tl.program_id(0) % across * COLUMNS + tl.arange(0, COLUMNS))[None, :]


@triton.jit(do_not_specialize=["used"])
def forward(
    inputs: tl.tensor,
    inputs_rest: tl.tensor,
    matrix: tl.tensor,
    matrix_rest: tl.tensor,
    outputs: tl.tensor,
    outputs_rest: tl.tensor,
    slopes: tl.tensor,
    fan_in: tl.tensor,
    fan_out: tl.tensor,
    used: tl.tensor,  # the columns that are not padding
    omega: tl.tensor,
    ACTIVATION: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    row, column = tile(fan_out, ROWS, COLUMNS)
    a = row * fan_in + tl.arange(0, DEPTH)[None, :]
    b = tl.arange(0, DEPTH)[:, None] * fan_out + column
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(0, fan_in, DEPTH):
        x, x_rest = tl.load(inputs + a), tl.load(inputs_rest + a)
        total = add_product(total, x, x_rest, tl.load(matrix + b), tl.load(matrix_rest + b))
        a += DEPTH
        b += DEPTH * fan_out
    if ACTIVATION == _SINE:
        total, slope = _sine_and_cosine(omega * total)
        slope *= omega
    elif ACTIVATION == _RELU:
        total, slope = tl.where(total < 0, 0.0, total), tl.where(total > 0, 1.0, 0.0)
    else:
        slope = tl.full((ROWS, COLUMNS), 1, tl.float32)
    upper, rest = halves(tl.where(column == used, 1.0, total))
    at = row * fan_out + column
    tl.store(outputs + at, upper)
    tl.store(outputs_rest + at, rest)
    tl.store(slopes + at, tl.where(column < used, slope, 0.0).to(tl.float16))


@triton.jit
def _sine_and_cosine(angle: tl.tensor) -> Any:
    """Taylor series about the nearest multiple of pi. The cosine is good only to a float16."""
    turns = tl.floor(angle * 0.3183098861837907 + 0.5)
    x = angle - turns * 3.140625 - turns * 9.676535897932e-4  # pi in two parts, the first exact
    sign, s = 1.0 - 2.0 * (turns.to(tl.int32) & 1), x * x
    odd = 1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800)))
    even = 1 / 24 + s * (-1 / 720 + s * (1 / 40320))
    return sign * x * (1 + s * (-1 / 6 + s * odd)), sign * (1 + s * (-1 / 2 + s * even))


@triton.jit
def backward(
    d_outputs: tl.tensor,
    matrix: tl.tensor,
    slopes: tl.tensor,  # of the layer before, if there is one
    d_inputs: tl.tensor,
    fan_in: tl.tensor,
    fan_out: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    row, column = tile(fan_in, ROWS, COLUMNS)
    a = d_outputs + row * fan_out + tl.arange(0, DEPTH)[None, :]
    b = matrix + column * fan_out + tl.arange(0, DEPTH)[:, None]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, fan_out, DEPTH):
        total = tl.dot(tl.load(a + start), tl.load(b + start), total)
    if slopes is not None:
        total *= tl.load(slopes + row * fan_in + column)
    tl.store(d_inputs + row * fan_in + column, total.to(tl.float16))


@triton.jit(do_not_specialize=["count"])
def weight_sums(
    inputs: tl.tensor,
    d_outputs: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    fan_in: tl.tensor,
    fan_out: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """The weights' gradient, as a partial sum for each program along the second axis."""
    row, column = tile(fan_out, ROWS, COLUMNS)
    part, point = tl.program_id(1), tl.arange(0, DEPTH).to(tl.int64)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(part * DEPTH, count, tl.num_programs(1) * DEPTH):
        a = tl.load(inputs + (start + point)[None, :] * fan_in + row)
        total = tl.dot(a, tl.load(d_outputs + (start + point)[:, None] * fan_out + column), total)
    tl.store(sums + (part * fan_in + row) * fan_out + column, total)
