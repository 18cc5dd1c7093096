"""Runs a kernel under autograd, with its plain twin for whatever the kernel cannot do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from ..backend import active_backend
from .trust import Comparison, Trial, trusted

type Pullback = Callable[[Tensor], Iterable[Tensor | None]]
type Twin = Callable[..., Tensor]
type Kernel = Callable[..., tuple[Tensor, Pullback]]

FAMILIES = {"cpu": "numba", "cuda": "triton"}


class Call(NamedTuple):
    """`twin(*inputs)`, and each family's kernel for it.

    A kernel also returns the function from its output's gradient to those of its inputs.
    """

    kernels: Mapping[str, Kernel]
    twin: Twin
    inputs: tuple[Tensor, ...]
    keeps_output: bool = False  # whether that function reads the kernel's output


def array(tensor: Tensor) -> NDArray[Any]:
    """For use inside a kernel, where autograd is off."""
    return tensor.contiguous().numpy()


def accelerate(call: Call, trial: Trial | None = None) -> Tensor:
    """The call's result, by a kernel where that is the same thing. A GPU's must pass `trial`."""
    family = kernel_family(call.inputs, trial)
    if family not in call.kernels:
        return call.twin(*call.inputs)
    active_backend().used = family
    if not torch.is_grad_enabled():
        return call.kernels[family](*call.inputs)[0]
    output: Tensor = _Accelerated.apply(call, family, *call.inputs)
    return output


def kernel_family(inputs: Sequence[Tensor], trial: Trial | None) -> str:
    """The kernels that may take these inputs, or "torch" for none."""
    device = inputs[0].device
    if torch.compiler.is_compiling() or not active_backend().kernels:
        return "torch"
    for tensor in inputs:
        if tensor.device != device or not _is_ordinary(tensor):
            return "torch"
    family = FAMILIES.get(device.type, "torch")
    if family == "triton" and not (trial and all(map(Tensor.numel, inputs))):
        return "torch"
    return "torch" if family == "triton" and trial and not trusted(trial, device) else family


def compare(call: Call, generator: torch.Generator, tolerance: float) -> Iterator[Comparison]:
    """The Triton kernel's output, and its gradients to this tolerance, beside float64 twins."""
    exact = [
        tensor.detach().double().requires_grad_(tensor.requires_grad) for tensor in call.inputs
    ]
    output = _Accelerated.apply(call, "triton", *call.inputs)
    expected = call.twin(*exact)
    yield Comparison(output.detach(), expected.detach(), 1e-3 if output.dim() == 0 else 1e-5)
    seed = torch.empty_like(output).uniform_(0.5, 1.5, generator=generator)
    ours, twins = (
        torch.autograd.grad(result, [t for t in inputs if t.requires_grad], seed.to(result.dtype))
        for result, inputs in ((output, call.inputs), (expected, exact))
    )
    yield from (Comparison(*pair, tolerance) for pair in zip(ours, twins, strict=True))


def _is_ordinary(tensor: Tensor) -> bool:
    """Float32, and not under `torch.func` or forward-mode differentiation."""
    return tensor.dtype == torch.float32 and (
        type(tensor) is torch.nn.Parameter
        or (
            torch.func.debug_unwrap(tensor) is tensor
            and forward_ad.unpack_dual(tensor).tangent is None
        )
    )


class _Accelerated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Call, family: str, *inputs: Tensor) -> Tensor:
        output, ctx.pullback = call.kernels[family](*inputs)
        ctx.twin = call.twin
        ctx.save_for_backward(*inputs, output if call.keeps_output else None)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, _ = ctx.saved_tensors  # raises if one was changed in place
        if not torch.is_grad_enabled():
            return None, None, *ctx.pullback(gradient)
        # This gradient will be differentiated in turn, which only the twin allows.
        return None, None, *torch.func.vjp(ctx.twin, *inputs)[1](gradient)
