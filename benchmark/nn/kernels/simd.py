# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
"""Short float32 vectors for Numba, whose own vectoriser will not keep sums in registers.

They are LLVM's generic vectors, so any width compiles for any processor. Nothing here checks
bounds, and a vector is always read along the contiguous last axis.
"""

import operator
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

from ...jit import config

intrinsic: Any = extending.intrinsic  # whose stub keeps the typing context as an argument

type Floats = NDArray[np.float32]
type Lanes = tuple[int, ...]  # a width as a tuple's length, which Numba knows when it compiles

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDE = "+avx512f" in _FEATURES  # 32 registers of 16 floats, or else at least 16 of 8
LANES = 16 if WIDE else 8
ROWS = 8  # of the block of a product that is summed in registers


def lanes(width: int) -> Lanes:
    return (0,) * width


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, which NumPy's own do not."""
    array: Floats = torch.zeros(shape, dtype=torch.float32, device="cpu").numpy()
    return array


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector({width})")


def _llvm(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, vector) -> None:
        super().__init__(manager, vector, _llvm(vector.width))


def _address(context, builder, kind, value, index, width=None):
    array = context.make_array(kind)(context, builder, value)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _llvm(width).as_pointer()) if width else pointer


def _repeat(builder, scalar, width):
    single = builder.insert_element(_llvm(width)(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), width)(None))


_FUSED = ("contract",)  # lets a product and a sum become one instruction


@intrinsic
def splat(_, scalar, width):
    """`scalar` in every lane."""

    def generate(context, builder, signature, args):
        return _repeat(builder, args[0], len(width))

    return Vector(len(width))(types.float32, width), generate


@intrinsic
def load(_, matrix, row, column, width):
    """`matrix[row, column : column + len(width)]`."""

    def generate(context, builder, signature, args):
        address = _address(context, builder, matrix, args[0], args[1:3], len(width))
        return builder.load(address, align=4)

    return Vector(len(width))(matrix, types.intp, types.intp, width), generate


@intrinsic
def store(_, matrix, row, column, vector):
    """Writes `vector` from `matrix[row, column]` on."""

    def generate(context, builder, signature, args):
        address = _address(context, builder, matrix, args[0], args[1:3], vector.width)
        builder.store(args[3], address, align=4)

    return types.void(matrix, types.intp, types.intp, vector), generate


def _define(symbol, instruction) -> None:
    @intrinsic
    def apply(_, left, right):
        def generate(context, builder, signature, args):
            return getattr(builder, instruction)(*args, flags=_FUSED)

        return left(left, right), generate

    @overload(symbol)
    def for_vectors(left, right):
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


@intrinsic
def multiply_block(_, out, left, right, start, row, column, depth, width):
    """One block, `ROWS` by `len(width)`, of `out = start + left[:, :depth] @ right[:depth]`.

    `start` is a matrix, or one row for all. The Python loops unroll, at compile time, into one
    register for each sum.
    """

    def generate(context, builder, signature, args):
        def at(which, *index, width=LANES):
            kind = signature.args[which]
            return _address(context, builder, kind, args[which], index[-kind.ndim :], width)

        rows = [builder.add(args[4], args[4].type(i)) for i in range(ROWS)]
        columns = [builder.add(args[5], args[5].type(j)) for j in range(0, len(width), LANES)]
        starts = [[builder.load(at(3, i, j), align=4) for j in columns] for i in rows]
        sums = [[cgutils.alloca_once_value(builder, value) for value in row] for row in starts]
        with cgutils.for_range(builder, args[6]) as loop:
            vectors = [builder.load(at(2, loop.index, j), align=4) for j in columns]
            for i, totals in zip(rows, sums, strict=True):
                factor = _repeat(builder, builder.load(at(1, i, loop.index, width=None)), LANES)
                for vector, total in zip(vectors, totals, strict=True):
                    term = builder.fmul(factor, vector, flags=_FUSED)
                    builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
        for i, totals in zip(rows, sums, strict=True):
            for j, total in zip(columns, totals, strict=True):
                builder.store(builder.load(total), at(0, i, j), align=4)

    index = types.intp
    return types.void(out, left, right, start, index, index, index, width), generate
