"""The super-resolution networks at `small`: a training step and inference, beside two peers.

The plain peer is in `plain_video`. The twin is our own network on PyTorch's layers.
"""

from functools import partial

import torch

from benchmark import Factors, Recipe
from benchmark.backend import using_backend
from benchmark.registry import resolve
from fieldbench_baselines.video.encoder import Align
from fieldbench_baselines.video.patches import draw
from fieldbench_baselines.video.upsampler import Upsampled, loss

from .inputs import signal_of, start
from .plain_video import Pcd, plain_video
from .work import OURS, Timed

METHODS = ("ffeinr", "tmnet")  # `videoinr` has the network of `ffeinr`
IMPLEMENTATIONS = OURS, "eager", "compiled", "twin-eager", "twin-compiled"
FACTORS = Factors(4, 2)
_BLOCKS = "encoder.front", "encoder.back", "comparison", "upsample"


def network_of(method, run, implementation):
    """And the backend to run it on."""
    network = resolve("method", method).instance.network(run, FACTORS).to(run.device)
    if implementation in ("eager", "compiled"):
        network = plain_video(network)
    if "compiled" in implementation:
        # By parts, as PyTorch advises for repeated blocks: the whole takes many minutes.
        torch.compiler.reset()
        for name, part in network.named_modules():
            if isinstance(part, Pcd | Align) or name.endswith(_BLOCKS):
                part.forward = torch.compile(part.forward, dynamic=False)
        network.decode = torch.compile(network.decode, dynamic=False)
    return network, "auto" if implementation == OURS else "torch"


class UpsamplerStep(Timed):
    """Patches, their loss and its gradients, and Adam's update."""

    param_names = "method", "batch", "implementation"
    params = METHODS, (2,), IMPLEMENTATIONS

    def prepare(self, method, batch, implementation):
        recipe = Recipe(1, batch, 1e-4, omega0=1)
        run, signal = start(signal_of((9, 161, 81), 2), recipe=recipe, factors=FACTORS)
        network, backend = network_of(method, run, implementation)
        optimizer = torch.optim.Adam(network.parameters(), recipe.lr, fused=True)
        self.weights = next(network.parameters())
        self.before = self.weights.detach().clone()

        @using_backend(backend)
        def step():
            optimizer.zero_grad()
            patches = draw(signal, FACTORS, run, 1024 if method == "ffeinr" else None)
            (found := loss(network, patches)).backward()
            optimizer.step()
            return found

        return step

    def check(self, found):
        assert found.isfinite()
        assert not torch.equal(self.weights, self.before)


class Inference(Timed):
    """Five fine frames from three coarse ones. The grid is that of `cylinder`."""

    param_names = "method", "grid", "implementation"
    params = METHODS, ("637x77",), IMPLEMENTATIONS

    def prepare(self, method, grid, implementation):
        self.shape = 5, *map(int, grid.split("x"))
        recipe = Recipe(1, 1, 1e-4, omega0=1)
        run, signal = start(signal_of(self.shape, 2), recipe=recipe, factors=FACTORS)
        network, backend = network_of(method, run, implementation)
        state = {"frames": signal.coarsen(FACTORS).values}
        model = Upsampled(network.eval(), state, signal.grid, FACTORS)
        return using_backend(backend)(lambda: model.sample(signal.grid))

    def check(self, values):
        assert values.shape == (*self.shape, 2)
        assert values.std() > 0


class Upsampling(Timed):
    """A whole method: a training with a tenth of the steps of `small`, or 17 fine frames."""

    repeat = 1, 5, 2.0
    param_names = "method", "work"
    params = ("gated-stencil", "ffeinr"), ("inference", "training")

    def prepare(self, method, work):
        method = resolve("method", method).instance
        recipe = Recipe(180 if work == "training" else 2, 2, 3e-3, omega0=1)
        begin = partial(start, signal_of((17, 321, 77), 2), recipe=recipe, factors=FACTORS)
        run, signal = begin()
        if work == "training":
            return lambda: max(method.pretrain([signal], begin()[0]).values(), key=torch.numel)
        state = method.fit(signal.coarsen(FACTORS), method.pretrain([signal], run), run).state()
        if "shares" in state:  # it would skip a network that has learned nothing
            state["shares"] = torch.tensor([1.0, 0.0])
        return lambda: method.load(state, run).sample(signal.grid)

    def check(self, values):
        assert values.isfinite().all()
        assert values.std() > 0
