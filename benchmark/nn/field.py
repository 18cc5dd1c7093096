"""`NeuralField`: a whole method from an encoder and a decoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, cast

import torch
from torch import Tensor, nn

from ..backend import using_backend
from ..errors import Unsupported
from ..grid import Grid
from ..runner.loop import Run
from ..signals import Batch, Signal
from . import direct
from .adam import Adam
from .mlp import MLP, Sines, chained_l1_loss, joint_l1_loss
from .replay import replaying
from .sizing import largest
from .stack import l1_loss
from .tables import Tables

_PART = 1 << 18  # points a pass; a larger batch adds up the gradients of its parts
_CPU_PART = 1 << 16
_CPU_CHUNK = 1 << 14  # for each thread, when sampling on a CPU


class Network(nn.Module):
    """One encoder and a decoder for each signal, whose outputs lie side by side."""

    def __init__(self, encoder: nn.Module, decoders: Iterable[nn.Module]) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoders = nn.ModuleList(decoders)

    def forward(self, points: Tensor) -> Tensor:
        return self.decode(self.encoder(points))

    def decode(self, features: Tensor) -> Tensor:
        return torch.cat([decoder(features) for decoder in self.decoders], dim=-1)

    def l1_loss(self, batch: Batch) -> Tensor:
        """The mean absolute error, through fused kernels where the layers are the toolkit's own."""
        heads = [decoder for decoder in self.decoders if type(decoder) is MLP]
        if len(heads) < len(self.decoders) or len({head.layers for head in heads}) > 1:
            return l1_loss(self(batch.points), batch.values, batch.mask)
        if type(self.encoder) is Sines and all(len(head.layers.widths) == 2 for head in heads):
            return chained_l1_loss(self.encoder, heads, *batch)
        return joint_l1_loss(heads, self.encoder(batch.points), batch.values, batch.mask)


@dataclass(frozen=True, kw_only=True)
class NeuralField(ABC):
    """Sizes a network to the budget, pretrains its encoder on related signals, and fits it.

    A subclass gives `encoder`. `decoder`, `loss`, `optimizer` and `sample` are there to override.
    """

    upsamples = False  # in super-resolution it is fitted to the coarse frames alone

    storage: Literal["float32", "float16"] = "float32"

    @abstractmethod
    def encoder(self, size: int, run: Run) -> nn.Module:
        """From points `(n, run.domain.dims)` in the unit cube to features. It is transferred.

        `size` is any knob, from 1 up, that makes the network larger.
        """

    def decoder(self, size: int, features: int, run: Run) -> nn.Module:
        """From features to the scaled fields. Each signal gets a new one."""
        width = self.hidden_width(run)
        return MLP(features, width, width, len(run.domain.fields))

    def loss(self, network: Network, batch: Batch) -> Tensor:
        return network.l1_loss(batch)

    def optimizer(self, network: Network, run: Run) -> torch.optim.Optimizer:
        return Adam(network.parameters(), run.recipe.lr)

    def replayable(self, network: Network) -> bool:
        """Whether a GPU may repeat a recording of one step, in which no Python runs again."""
        own = (Network, nn.ModuleList, nn.Sequential, Tables, MLP, Sines)
        plain = all(type(module) in own for module in network.modules())
        return plain and not _hooked(network) and self._inherits("loss", "optimizer")

    def sample(self, network: Network, grid: Grid) -> Tensor:
        """The network's values `(*grid.shape, fields)`."""
        on_cpu = next(network.parameters()).is_cpu
        slabs = grid.slabs(_CPU_CHUNK * torch.get_num_threads() if on_cpu else _PART)
        return torch.cat([_on_grid(network, grid[index]) for index in slabs]).view(*grid.shape, -1)

    def capacity(self, run: Run) -> int:
        """How many parameters the budget holds."""
        return run.budget // self._dtype.itemsize

    def hidden_width(self, run: Run) -> int:
        """64, halved until a decoder that wide leaves most of the budget to the encoder."""
        return next((w for w in (64, 32, 16, 8, 4) if 5 * w * w <= self.capacity(run)), 2)

    @property
    def stock(self) -> bool:
        """Whether it trains on the stock loop, which puts it in the closed division."""
        return self._inherits("pretrain", "fit", "train", "optimizer")

    def network(self, run: Run, signals: int = 1) -> Network:
        """A new network, as large as fits the budget with one decoder."""

        def build(size: int, signals: int = 1) -> Network:
            encoder = self.encoder(size, run).to(run.device).eval()
            features = _width(encoder, run)
            return Network(encoder, (self.decoder(size, features, run) for _ in range(signals)))

        def cost(size: int) -> int:
            return sum(tensor.nbytes for tensor in self._stored(build(size)).values())

        with using_backend("torch"):  # no kernel is built for a size that is not kept
            size = largest(cost, run.budget)
        if not size:
            raise Unsupported(f"its smallest network takes {cost(1)} bytes; lower --ratio")
        return build(size, signals).to(run.device).train()

    def train(self, network: Network, signal: Signal, run: Run) -> None:
        step = self.stepper(network, optimizer := self.optimizer(network, run), signal, run)
        for _ in run.steps(keep=(network, optimizer), preview=lambda: self._preview(network, run)):
            step()

    def stepper(
        self, network: Network, optimizer: torch.optim.Optimizer, signal: Signal, run: Run
    ) -> Callable[[], None]:
        """The function that takes one training step."""
        # Small parts stay in a CPU's cache, but each also writes a gradient of all the weights.
        cached = max(_CPU_PART, sum(weight.numel() for weight in network.parameters()))
        parts = -(-run.recipe.batch // (min(_PART, cached) if run.device.type == "cpu" else _PART))
        sizes = [(run.recipe.batch + i) // parts for i in range(parts)]

        def step() -> None:
            if not network.training:
                network.train()
            optimizer.zero_grad()
            for size in sizes:
                loss = self.loss(network, signal.batch(size, run.generator))
                (loss if parts == 1 else loss * (size / sum(sizes))).backward()
            optimizer.step()

        def direct_step() -> None:
            direct.set_gradients(encoder, heads, signal.batch(sizes[0], run.generator))
            optimizer.step()

        if parts == 1 and NeuralField.replayable(self, network):  # nothing else looks on
            encoder, heads = cast("Any", (network.encoder, list(network.decoders)))
            if direct.applies(encoder, heads, signal):
                return direct_step
        replay = signal.values.is_cuda and self.replayable(network)
        return partial(next, replaying(step, run.generator)) if replay else step

    def pretrain(self, related: Sequence[Signal], run: Run) -> Mapping[str, Tensor]:
        network = self.network(run, len(related))
        _require_whole_state(network.encoder, self.network(run).encoder, run)
        self.train(network, Signal.stack(related), run)
        return network.encoder.state_dict()

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> "Fitted":
        network = self.network(run)
        if prior is not None:
            network.encoder.load_state_dict(prior)
        self.train(network, observed, run)
        return Fitted(self, network.eval())

    def load(self, state: Mapping[str, Tensor], run: Run) -> "Fitted":
        network = self.network(run)
        network.load_state_dict(state)
        return Fitted(self, network.eval())

    def _inherits(self, *calls: str) -> bool:
        return all(getattr(type(self), call) is getattr(NeuralField, call) for call in calls)

    def _preview(self, network: Network, run: Run) -> "Fitted":
        """The model as it would be stored now."""
        if self.storage == "float32":
            return Fitted(self, network.eval())
        return self.load(self._stored(network), run)

    def _stored(self, network: Network) -> dict[str, Tensor]:
        state = network.state_dict().items()
        return {name: t.to(self._dtype) if t.is_floating_point() else t for name, t in state}

    @property
    def _dtype(self) -> torch.dtype:
        return torch.float16 if self.storage == "float16" else torch.float32


@dataclass(frozen=True)
class Fitted:
    method: NeuralField
    network: Network

    def sample(self, grid: Grid) -> Tensor:
        return self.method.sample(self.network, grid)

    def query(self, points: Tensor) -> Tensor:
        values: Tensor = self.network(points)
        return values

    def state(self) -> dict[str, Tensor]:
        return self.method._stored(self.network)


def _on_grid(network: Network, grid: Grid) -> Tensor:
    if type(network) is Network and type(network.encoder) is Tables and not _hooked(network):
        return network.decode(network.encoder.on_grid(grid))
    values: Tensor = network(grid.points(device=next(network.parameters()).device))
    return values


@torch.no_grad()
def _width(encoder: nn.Module, run: Run) -> int:
    if type(encoder) is Tables:  # whose twin would take most of the search for a size
        return encoder.width
    return int(encoder(torch.zeros(1, run.domain.dims, device=run.device)).shape[-1])


def _hooked(network: Network) -> bool:
    return any(m._forward_hooks or m._forward_pre_hooks for m in network.modules()) or any(
        parameter._backward_hooks for parameter in network.parameters()
    )


@torch.no_grad()
def _require_whole_state(encoder: nn.Module, another: nn.Module, run: Run) -> None:
    """Random features outside the state would be drawn anew, and transfer would quietly fail."""
    another.load_state_dict(encoder.state_dict())
    points = torch.rand(16, run.domain.dims, device=run.device)
    if not torch.allclose(encoder.eval()(points), another.eval()(points), atol=1e-5):
        raise ValueError("the encoder has a random part outside state_dict(); use register_buffer")
    encoder.train()
