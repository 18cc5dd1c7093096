"""Adam's update. PyTorch's gives a multiprocessor 65,536 weights, which leaves most idle."""

import math

import triton
import triton.language as tl
from torch import Tensor

_BLOCK = 1024


def update(
    weights: Tensor, state: dict[str, Tensor], lr: float, betas: tuple[float, float], eps: float
) -> None:
    assert weights.grad is not None
    state["step"] += 1
    _update[(triton.cdiv(weights.numel(), _BLOCK),)](
        *(weights, weights.grad.contiguous(), state["exp_avg"], state["exp_avg_sq"], state["step"]),
        *(weights.numel(), float(lr), *(1 - beta for beta in betas), *map(math.log, betas), eps),
        BLOCK=_BLOCK,
    )


@triton.jit(do_not_specialize=["count"], do_not_specialize_on_alignment=["gradients", "steps"])
def _update(
    weights: tl.tensor,
    gradients: tl.tensor,
    means: tl.tensor,
    squares: tl.tensor,
    steps: tl.tensor,
    count: tl.tensor,
    lr: tl.tensor,
    rate1: tl.tensor,
    rate2: tl.tensor,
    log_beta1: tl.tensor,
    log_beta2: tl.tensor,
    eps: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live, step = at < count, tl.load(steps)
    gradient = tl.load(gradients + at, live)
    mean, square = tl.load(means + at, live), tl.load(squares + at, live)
    mean += rate1 * (gradient - mean)
    square += rate2 * (gradient * gradient - square)
    tl.store(means + at, mean, live)
    tl.store(squares + at, square, live)
    spread = tl.sqrt(square / (1 - tl.exp(step * log_beta2))) + eps
    change = lr / (1 - tl.exp(step * log_beta1)) * mean / spread
    tl.store(weights + at, tl.load(weights + at, live) - change, live)
