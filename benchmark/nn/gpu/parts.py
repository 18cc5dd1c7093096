"""What the dense kernels share: float32 products on float16 tensor cores, and the L1 loss.

A forward pass holds each number as the sum of two halves and takes three products, which is good to
about 22 bits. So the loss is that of the float32 network. A backward pass uses the upper halves
alone: its rounding is far below the noise of a batch.
"""

from typing import Any

import torch
import triton
import triton.language as tl


def processors(device: torch.device) -> int:
    """The GPU's multiprocessors; a few for the interpreter."""
    if device.type != "cuda":
        return 2
    return int(torch.cuda.get_device_properties(device).multi_processor_count)


@triton.jit
def halves(values: tl.tensor) -> Any:
    upper = values.to(tl.float16)
    return upper, (values - upper.to(tl.float32)).to(tl.float16)


@triton.jit
def add_product(
    total: tl.tensor, a: tl.tensor, a_rest: tl.tensor, b: tl.tensor, b_rest: tl.tensor
) -> tl.tensor:
    return tl.dot(a, b, tl.dot(a, b_rest, tl.dot(a_rest, b, total)))


@triton.jit
def l1_terms(
    outputs: tl.tensor, targets: tl.tensor, mask: tl.tensor, at: tl.tensor, live: tl.tensor
) -> Any:
    """The absolute errors and their signs, which are 0 where a target is not live or not valid."""
    if mask is not None:
        live &= tl.load(mask + at, live, 0) != 0
    errors = tl.where(live, outputs - tl.load(targets + at, live, 0.0), 0.0)
    signs = tl.where(errors > 0, 1.0, tl.where(errors < 0, -1.0, errors))  # NaN stays NaN
    return tl.abs(errors), signs
