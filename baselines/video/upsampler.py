"""A network that upsamples pairs of frames, as a method: its training, and its fitted model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from benchmark import Axis, Factors, Grid, Run, Signal, Unsupported
from benchmark.interfaces import require_positive

from ..gaps import without_gaps
from ..upsampling import factors_of, learned
from .encoder import Size
from .patches import Patches

SIZES = {"smoke": Size(4, 1, 1, 1), "small": Size(8, 1, 2, 4), "paper": Size(64, 8, 5, 40)}
_CHUNK = 1 << 14  # points that are decoded at once


class Network(nn.Module, ABC):
    @abstractmethod
    def encode(self, pairs: Tensor, time_factor: int) -> Tensor:
        """Maps, from frames `(2, batch, fields, *space)`."""

    @abstractmethod
    def decode(self, maps: Tensor, points: Tensor) -> Tensor:
        """Values `(batch, n, fields)` at points as `Patches` has them."""


@dataclass(frozen=True, kw_only=True)
class Upsampler(ABC):
    """Sizes that are None follow `--scale`."""

    dims: ClassVar[tuple[int, ...]]  # of space
    sizes: ClassVar[Mapping[str, Size]] = SIZES

    width: int | None = None
    groups: int | None = None
    front: int | None = None
    back: int | None = None

    def __post_init__(self) -> None:
        require_positive(self)

    @abstractmethod
    def network(self, run: Run, trained: Factors) -> Network:
        """For a run at its own factors, after training at these."""

    @abstractmethod
    def train(self, network: Network, signal: Signal, factors: Factors, run: Run) -> None: ...

    def size(self, run: Run) -> Size:
        chosen = {name: value for name in Size._fields if (value := getattr(self, name))}
        if (size := self.sizes[run.scale]._replace(**chosen)).width % size.groups:
            raise Unsupported(f"a width of {size.width} does not part into {size.groups} groups")
        return size

    def pretrain(self, related: Sequence[Signal], run: Run) -> dict[str, Tensor]:
        network = self.network(run, factors := self._factors(run)).to(run.device)
        self.train(network, without_gaps(related[0]), factors, run)
        return {**network.state_dict(), "trained": torch.tensor(factors)}

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> "Upsampled":
        self._factors(run)
        frames = without_gaps(observed).values.to(run.device)
        return self.load({**learned(prior, run), "frames": frames}, run)

    def load(self, state: Mapping[str, Tensor], run: Run) -> "Upsampled":
        weights = {name: part for name, part in state.items() if name not in ("trained", "frames")}
        network = self.network(run, Factors(*state["trained"].tolist())).to(run.device)
        network.load_state_dict(weights)
        return Upsampled(network.eval(), state, run.domain.grid, self._factors(run))

    def _factors(self, run: Run) -> Factors:
        factors = factors_of(run)
        if (dims := len(run.domain.grid.space)) not in self.dims:
            takes = " or ".join(map(str, self.dims))
            raise Unsupported(f"it takes {takes} axes of space, and this data has {dims}")
        return factors


def stage(
    network: Network,
    parameters: Iterable[Tensor],
    steps: int,
    examples: Callable[[], Patches],
    run: Run,
) -> None:
    """FFEINR's recipe: Adam(0.9, 0.99) on the Charbonnier loss. The cosine decay is ours."""
    optimizer = torch.optim.Adam(parameters, run.recipe.lr, (0.9, 0.99), fused=True)
    done = torch.zeros((), dtype=torch.int64)
    for _ in run.steps(steps, keep=(network, optimizer, done)):
        optimizer.param_groups[0]["lr"] = run.recipe.lr * math.cos(done / steps * math.pi / 2) ** 2
        optimizer.zero_grad()
        loss(network, examples()).backward()
        optimizer.step()
        done += 1


def loss(network: Network, patches: Patches) -> Tensor:
    pairs, points, values, mask, time_factor = patches
    errors = network.decode(network.encode(pairs, time_factor), points) - values
    losses = (errors.square() + 1e-6).sqrt()
    return (losses if mask is None else losses * mask).mean()


class Upsampled:
    """The network and the coarse frames. A point comes from the pair of frames around it."""

    def __init__(
        self, network: Network, state: Mapping[str, Tensor], domain: Grid, factors: Factors
    ) -> None:
        self._network, self._state, self._domain = network, state, domain
        self._frames = state["frames"].movedim(-1, 1)
        self._steps = np.array([factors.time, *[factors.space] * len(domain.space)])
        self._maps = lru_cache(1)(self._encode)

    def state(self) -> Mapping[str, Tensor]:
        return self._state

    @torch.no_grad()
    def sample(self, grid: Grid) -> Tensor:
        axes = zip(self._domain.axes, grid.axes, self._steps, strict=True)
        times, *along = (torch.from_numpy(own.positions(a.unit) / step) for own, a, step in axes)
        mesh = torch.meshgrid(*(nodes.to(self._frames) for nodes in along), indexing="ij")
        points = torch.stack([mesh[0], *mesh], -1).flatten(0, -2)
        values = self._frames.new_empty(len(times), len(points), self._frames.shape[1])
        for frame, time, pair in zip(values, times, self._pairs(times), strict=True):
            points[:, 0] = float(time - pair)
            frame[:] = self._decode(int(pair), points)
        return values.view(*grid.shape, -1)

    def query(self, points: Tensor) -> Tensor:
        columns = zip(self._domain.axes, points.numpy(force=True).T, strict=True)
        found = np.stack([_located(axis, unit) for axis, unit in columns], -1)
        nodes, slopes = torch.from_numpy(found / self._steps).to(self._frames.device)
        pairs = self._pairs(nodes[:, 0])
        nodes[:, 0] -= pairs
        nodes = (nodes + slopes * (points - points.detach())).float()
        values = self._frames.new_empty(len(nodes), self._frames.shape[1])
        with torch.set_grad_enabled(nodes.requires_grad):
            for pair in pairs.unique().tolist():
                within = pairs == pair
                values[within] = self._decode(int(pair), nodes[within])
        return values

    def _pairs(self, times: Tensor) -> Tensor:
        return times.floor().clamp(max=len(self._frames) - 2)

    @torch.no_grad()
    def _encode(self, pair: int) -> Tensor:
        frames = self._frames[pair : pair + 2, None].contiguous()
        return self._network.encode(frames, int(self._steps[0]))

    def _decode(self, pair: int, points: Tensor) -> Tensor:
        maps = self._maps(pair)
        return torch.cat(
            [self._network.decode(maps, some[None])[0] for some in points.split(_CHUNK)]
        )


def _located(axis: Axis, unit: NDArray[np.floating]) -> NDArray[np.float64]:
    """Positions in nodes, and their slopes in the unit coordinate."""
    nodes = axis.positions(unit)
    return np.stack([nodes, 1 / np.diff(axis.unit)[nodes.astype(int).clip(max=len(axis) - 2)]])
