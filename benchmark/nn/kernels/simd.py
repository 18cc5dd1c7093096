# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
"""Short float32 vectors for Numba, whose own vectoriser will not keep sums in registers.

They are LLVM's generic vectors, so any width compiles for any processor. Nothing here checks
bounds, and a vector is always read along the contiguous last axis.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

from ...jit import config, kernel

intrinsic: Any = extending.intrinsic  # whose stub keeps the typing context as an argument

type Floats = NDArray[np.float32]
type Lanes = tuple[int, ...]  # a width as a tuple's length, which Numba knows when it compiles

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDE = "+avx512f" in _FEATURES  # 32 registers of 16 floats, or else at least 16 of 8
LANES = 16 if WIDE else 8
ROWS = 8  # a product takes its rows in multiples of this

inner = kernel(_nrt=False, fastmath={"contract"}, no_cpython_wrapper=True)  # allocates nothing
inline = kernel(_nrt=False, fastmath={"contract"}, no_cpython_wrapper=True, forceinline=True)


class Shifted(NamedTuple):
    """A matrix whose rows start anywhere in one array, and may overlap."""

    flat: Floats
    starts: NDArray[np.int64]


def lanes(width: int) -> Lanes:
    return (0,) * width


FULL, _TWO, _THREE = (lanes(n * LANES) for n in (1, 2, 3))  # in whole registers
_EIGHT, _FOUR = lanes(8), lanes(4)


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
    if getattr(kind, "instance_class", None) is Shifted:
        value, starts = cgutils.unpack_tuple(builder, value)
        kind, of_starts = kind
        start = builder.load(_address(context, builder, of_starts, starts, index[:1]))
        index = [builder.add(start, index[1])]
    array = context.make_array(kind)(context, builder, value)
    index = index[-kind.ndim :]  # one row stands for all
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


@intrinsic
def total(_, vector):
    """The sum of the lanes."""

    def generate(context, builder, signature, args):
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _llvm(vector.width)])
        name = f"llvm.vector.reduce.fadd.v{vector.width}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [ir.FloatType()(-0.0), args[0]], fastmath=("reassoc",))

    return types.float32(vector), generate


@intrinsic
def relu(_, vector):
    """(x + |x|) / 2. A choice in place would compile to a masked store, which is slow on AMD."""

    def generate(context, builder, signature, args):
        kind, name = _llvm(vector.width), f"llvm.fabs.v{vector.width}f32"
        fabs = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        half = builder.fmul(args[0], kind([0.5] * vector.width))
        return builder.fadd(half, builder.call(fabs, [half]))

    return vector(vector), generate


@intrinsic
def is_positive(_, vector):
    """1 or 0 in each lane."""

    def generate(context, builder, signature, args):
        kind = _llvm(vector.width)
        return builder.uitofp(builder.fcmp_ordered(">", args[0], kind(None)), kind)

    return vector(vector), generate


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


@inner
def rounded(count: int, unit: int) -> int:
    return -(-count // unit) * unit


@inline
def copy(source: Floats, i: int, j: int, target: Floats, k: int, m: int, count: int) -> None:
    """`target[k, m : m + count] = source[i, j : j + count]`, for rows too short for a loop."""
    if count >= 8:
        for at in range(0, count - 8, 8):
            store(target, k, m + at, load(source, i, j + at, _EIGHT))
        store(target, k, m + count - 8, load(source, i, j + count - 8, _EIGHT))
    elif count >= 4:
        store(target, k, m, load(source, i, j, _FOUR))
        store(target, k, m + count - 4, load(source, i, j + count - 4, _FOUR))
    else:
        for at in range(count):
            target[k, m + at] = source[i, j + at]


@inner
def multiply(
    out: Floats,
    left: Floats | Shifted,
    right: Floats | Shifted,
    start: Floats,
    rows: int,
    columns: int,
    depth: int,
) -> None:
    """`out = start + left @ right`, in the widest blocks that the registers hold.

    `start` is a matrix, or one row for all. It runs on to whole `ROWS` and whole vectors.
    """
    column = 0
    while column < columns:
        vectors = -((column - columns) // LANES)
        vectors = 2 if vectors == 4 else min(vectors, 3)
        for row in range(0, rows, ROWS if WIDE or vectors == 1 else ROWS // 2):
            if vectors == 3:
                _block(out, left, right, start, row, column, depth, _THREE)
            elif vectors == 2:
                _block(out, left, right, start, row, column, depth, _TWO)
            else:
                _block(out, left, right, start, row, column, depth, FULL)
        column += vectors * LANES


@intrinsic
def _block(_, out, left, right, start, row, column, depth, width):
    """The Python loops unroll, at compile time, into one register for each sum."""
    height = ROWS if WIDE or len(width) == LANES else ROWS // 2

    def generate(context, builder, signature, args):
        def at(which, *index, width=LANES):
            return _address(context, builder, signature.args[which], args[which], index, width)

        rows = [builder.add(args[4], args[4].type(i)) for i in range(height)]
        columns = [builder.add(args[5], args[5].type(j)) for j in range(0, len(width), LANES)]
        starts = [[builder.load(at(3, i, j), align=4) for j in columns] for i in rows]
        sums = [[cgutils.alloca_once_value(builder, value) for value in row] for row in starts]
        with cgutils.for_range(builder, args[6]) as loop:
            vectors = [builder.load(at(2, loop.index, j), align=4) for j in columns]
            for i, cells in zip(rows, sums, strict=True):
                factor = _repeat(builder, builder.load(at(1, i, loop.index, width=None)), LANES)
                for vector, cell in zip(vectors, cells, strict=True):
                    term = builder.fmul(factor, vector, flags=_FUSED)
                    builder.store(builder.fadd(builder.load(cell), term, flags=_FUSED), cell)
        for i, cells in zip(rows, sums, strict=True):
            for j, cell in zip(columns, cells, strict=True):
                builder.store(builder.load(cell), at(0, i, j), align=4)

    index = types.intp
    return types.void(out, left, right, start, index, index, index, width), generate
