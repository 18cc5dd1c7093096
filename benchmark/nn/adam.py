"""Adam, with a kernel of its own on a GPU."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from .trust import ROWS, Comparison, Trial
from .twins import kernel_family

_EXTRAS = ("weight_decay", "amsgrad", "maximize")


class Adam(torch.optim.Adam):
    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        weights = list(parameters)
        # Instant-NGP's and K-Planes' epsilon: the default would drown a table's small gradients.
        super().__init__(weights, lr, eps=1e-15, fused=all(map(Tensor.is_floating_point, weights)))

    def step(self, closure: Any = None) -> Any:
        weights = [weight for group in self.param_groups for weight in group["params"]]
        plain = not any(group[extra] for group in self.param_groups for extra in _EXTRAS)
        usual = plain and closure is None and all(map(Tensor.is_contiguous, weights))
        if usual and kernel_family(weights, Trial("Adam", None, _trial)) == "triton":
            return self._step_on_gpu()
        return super().step(closure)

    def _step_on_gpu(self) -> None:
        from .gpu.adam import update

        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if not (state := self.state[weight]):
                    state["step"] = weight.new_zeros(())
                    state["exp_avg"], state["exp_avg_sq"] = map(torch.zeros_like, [weight] * 2)
                update(weight, state, group["lr"], group["betas"], group["eps"])
                torch.autograd.graph.increment_version(weight)


def _trial(generator: torch.Generator) -> Iterator[Comparison]:
    ours, twin = (torch.zeros(ROWS, device=generator.device) for _ in range(2))
    optimizer, plain = Adam([ours], 0.1), torch.optim.Adam([twin], 0.1, eps=1e-15)
    for _ in range(3):
        ours.grad = twin.grad = torch.empty_like(ours).normal_(0, 1e-6, generator=generator)
        optimizer._step_on_gpu()
        plain.step()
    yield Comparison(ours, twin, 1e-3)
