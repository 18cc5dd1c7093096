"""A linear stencil from the coarse nodes around a cell to its fine ones, with gated weights."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from .examples import Examples

_SOME = 1 << 14  # examples that set the scales


class Network(nn.Module):
    """The gate sees a stencil's pattern, its level and its place, but not its amplitude.

    So the result scales with the detail that is there, and weak eddies teach as strong ones do.
    """

    whitening: Tensor
    level_scale: Tensor
    place_mean: Tensor
    place_whitening: Tensor
    scale: Tensor  # of the result

    def __init__(self, nodes: int, cell: int, fields: int, width: int) -> None:
        super().__init__()
        ins, outs = 2 * nodes * fields, cell * fields
        self.register_buffer("whitening", torch.zeros(ins, ins))
        self.register_buffer("level_scale", torch.zeros(2 * fields))
        self.register_buffer("place_mean", torch.zeros(2 * outs))
        self.register_buffer("place_whitening", torch.zeros(2 * outs, 2 * outs))
        self.register_buffer("scale", torch.zeros(()))
        self.pattern = nn.Linear(ins + 2 * fields, width, bias=False)
        self.place = nn.Linear(2 * outs, width)
        self.hidden, self.gate = nn.Linear(width, width), nn.Linear(width, width)
        self.modes = nn.Linear(ins, width, bias=False)
        self.gated, self.plain = (nn.Linear(n, outs, bias=False) for n in (width, ins))
        nn.init.zeros_(self.gated.weight)
        nn.init.zeros_(self.plain.weight)

    def calibrate(self, examples: Examples) -> None:
        stencils, places, misses, _ = (part[:: 1 + len(part) // _SOME] for part in examples)
        self.whitening = _whitening(stencils.flatten(1), 1e-4)
        self.level_scale[:] = 3 / (stencils.mean(1).square().mean().sqrt() + 1e-12)
        self.place_mean = places.mean(0)
        self.place_whitening = _whitening(places - self.place_mean, 1e-2)
        self.scale = misses.square().mean().sqrt() + 1e-12

    def read_stencils(self, stencils: Tensor) -> tuple[Tensor, Tensor]:
        """What the weights multiply, and what the gate sees. Neither depends on a parameter."""
        values = stencils.flatten(1) @ self.whitening
        amplitude = values.norm(dim=1, keepdim=True) * values.shape[1] ** -0.5 + 1e-3
        level = (stencils.mean(1) * self.level_scale).asinh()
        return values, torch.cat([values / amplitude, level], 1)

    def read_places(self, places: Tensor) -> Tensor:
        return ((places - self.place_mean) @ self.place_whitening).asinh() / 2

    def forward(self, values: Tensor, seen: Tensor, placed: Tensor) -> Tensor:
        """In units of `scale`. `placed` has passed `read_places` and `place`."""
        hidden = silu(self.pattern(seen) + placed)
        gate = self.gate(hidden + silu(self.hidden(hidden)))
        result: Tensor = self.gated(gate * self.modes(values)) + self.plain(values)
        return result


def _whitening(rows: Tensor, floor: float) -> Tensor:
    """Evens out all directions but those with under `floor` times the mean variance."""
    variances, axes = torch.linalg.eigh(rows.double().T @ rows.double() / len(rows))
    matrix: Tensor = axes / (variances + floor * variances.mean() + 1e-18).sqrt() @ axes.T
    return matrix.float()
