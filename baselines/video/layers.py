"""Small parts of the networks, on feature maps `(batch, channels, *space)`."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark.nn import Conv

LEAK = 0.1  # the slope of every leaky ReLU


@cache
def constant(numbers: tuple[int, ...], device: torch.device) -> Tensor:
    """Kept, since each copy to a GPU would wait for it."""
    with torch.inference_mode(False):  # a later backward pass may need it
        return torch.tensor(numbers, device=device)


def doubled(maps: Tensor, like: Tensor) -> Tensor:
    mode = "bilinear" if maps.ndim == 4 else "trilinear"
    larger = functional.interpolate(maps, scale_factor=2, mode=mode)
    return larger[tuple(map(slice, (None, None, *like.shape[2:])))]


class Residual(nn.Module):
    def __init__(self, dims: int, width: int) -> None:
        super().__init__()
        self.first, self.second = Conv(dims, width, width, slope=0), Conv(dims, width, width)
        for layer in self.first, self.second:  # small, so that a deep stack starts as the identity
            nn.init.normal_(layer.weight, std=0.1 * (2 / layer.weight[0].numel()) ** 0.5)

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(maps))
        return maps + change
