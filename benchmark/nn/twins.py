"""Runs a kernel under autograd, with its plain twin for whatever the kernel cannot do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from ..backend import active_backend

type Pullback = Callable[[Tensor], Sequence[Tensor | None]]
type Twin = Callable[..., Tensor]
type Kernel = Callable[..., tuple[Tensor, Pullback]]


def array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().contiguous().numpy()


def accelerate(kernel: Kernel, twin: Twin, *inputs: Tensor) -> Tensor:
    """`twin(*inputs)`, computed by `kernel(*inputs)` where that is the same thing.

    The kernel also returns the function from its output's gradient to those of its inputs.
    """
    backend = active_backend()
    if not (backend.kernels and all(map(_is_ordinary, inputs))) or torch.compiler.is_compiling():
        return twin(*inputs)
    backend.used = "numba"
    output: Tensor = _Accelerated.apply(kernel, twin, *inputs)
    return output


def _is_ordinary(tensor: Tensor) -> bool:
    """Float32 on the CPU, and not under `torch.func` or forward-mode differentiation."""
    return (
        tensor.is_cpu
        and tensor.dtype == torch.float32
        and torch.func.debug_unwrap(tensor) is tensor
        and forward_ad.unpack_dual(tensor).tangent is None
    )


class _Accelerated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: Kernel, twin: Twin, *inputs: Tensor) -> Tensor:
        output, ctx.pullback = kernel(*inputs)
        ctx.twin = twin
        ctx.save_for_backward(*inputs)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors  # raises if one was changed in place
        if not torch.is_grad_enabled():
            return None, None, *ctx.pullback(gradient)
        # This gradient will be differentiated in turn, which only the twin allows.
        return None, None, *torch.func.vjp(ctx.twin, *inputs)[1](gradient)
