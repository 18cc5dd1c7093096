"""The neural fields: a training step and the sampling of a grid, beside plain PyTorch."""

import math

import torch

from benchmark import Recipe
from benchmark.backend import active_backend
from benchmark.registry import resolve

from .inputs import signal_of, start
from .plain import plain
from .tiny import tiny
from .work import DEVICE, OURS, PEERS, Timed

METHODS = ("kplanes", "hash", "fhash", "siren")
WORK = {  # shape, fields, ratio, batch
    "4d-8192": ((10, 48, 48, 48), 4, 53, 8192),  # `rt` at small scale
    "2d-65536": ((1, 500, 500), 1, 2, 65536),  # Schwefel at paper scale
}
if DEVICE == "cuda":
    WORK["4d-200000"] = (10, 128, 128, 128), 4, 53, 200_000  # `rt` at paper scale
else:
    WORK["3d-4096"] = (1, 97, 61, 83), 9, 30, 4096
    WORK["5d-30011"] = (5, 13, 21, 9, 35), 3, 20, 30011
    WORK["2d-2000000"] = (1, 301, 199), 2, 3, 2_000_000
GRIDS = {"4d": "4d-8192", "2d": "2d-65536"} | {k[:2]: k for k in WORK if k[:2] in ("3d", "5d")}
TINY = ("tiny-cuda-nn", "tiny-cuda-nn-jit") if DEVICE == "cuda" else ()
STEPS = {"cpu": 1, "cuda": 20}[DEVICE]  # that are timed together: a GPU is waited for only once
_CHUNK = {"cpu": torch.get_num_threads() << 13, "cuda": 1 << 20}[DEVICE]  # of a peer's points


class Training:
    """The same weights, batches, loss and optimizer, on one implementation or another."""

    def __init__(self, method, truth, ratio, batch, implementation, lr=1e-5):
        self.run, self.signal = start(truth, ratio, Recipe(1, batch, lr))
        self.field = resolve("method", method).instance
        self.network = self.field.network(self.run)
        if implementation == OURS:
            optimizer = self.field.optimizer(self.network, self.run)
            self.step = self.field.stepper(self.network, optimizer, self.signal, self.run)
            return
        if implementation in TINY:
            self.network, self.loss = tiny(method, self.network, implementation), self.plain_loss
        else:
            self.network = plain(self.network)
            torch.compiler.reset()
            self.loss = torch.compile(self.plain_loss, **PEERS[implementation])
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr, eps=1e-15, fused=True)
        # A CPU takes a large batch in parts, which is quicker than one that leaves its cache.
        self.parts = -(-batch // 65536) if DEVICE == "cpu" else 1
        self.step = self.plain_step

    def plain_loss(self, batch):
        return torch.nn.functional.l1_loss(self.network(batch.points).float(), batch.values)

    def plain_step(self):
        self.optimizer.zero_grad()
        for _ in range(self.parts):
            batch = self.signal.batch(self.run.recipe.batch // self.parts, self.run.generator)
            self.loss(batch).backward()
        self.optimizer.step()

    def steps(self, count=STEPS):
        for _ in range(count):
            self.step()

    @torch.no_grad()
    def error(self, nodes=slice(None)):
        """The mean squared error, of fields that span a unit."""
        truth = self.signal[nodes]
        points, values = truth.grid.points(device=DEVICE), truth.values.flatten(0, -2)
        found = torch.cat([self.network(chunk) for chunk in points.split(_CHUNK)])
        return float((found - values).square().mean()) / 4


class Step(Timed):
    """A batch, its L1 loss and gradients, and Adam's update."""

    param_names = "method", "work", "implementation"
    params = METHODS, tuple(WORK), (OURS, *PEERS, *TINY)

    def prepare(self, method, work, implementation):
        shape, fields, ratio, batch = WORK[work]
        self.training = Training(method, signal_of(shape, fields), ratio, batch, implementation)
        self.some = (slice(None, None, 3),) * len(shape)
        self.before = self.training.error(self.some)
        return self.training.steps

    def check(self, result):
        assert not active_backend().notes
        assert self.training.error(self.some) < self.before


class Sampling(Timed):
    """A network's values at all the nodes of its grid. A peer takes them point by point."""

    param_names = "method", "grid", "implementation"
    params = METHODS, tuple(GRIDS), (OURS, *PEERS)

    def prepare(self, method, grid, implementation):
        shape, fields, ratio, batch = WORK[GRIDS[grid]]
        ours = Training(method, signal_of(shape, fields), ratio, batch, OURS)
        grid, peer = ours.signal.grid, plain(ours.network)
        with torch.no_grad():
            self.expected = peer(grid[-1:].points(device=DEVICE)[::97])
        if implementation == OURS:
            return torch.no_grad()(lambda: ours.field.sample(ours.network, grid))
        torch.compiler.reset()
        peer = torch.compile(peer, dynamic=False, **PEERS[implementation])

        @torch.no_grad()
        def sample():  # in chunks of one size, so that one shape is compiled
            points = grid.points(device=DEVICE)
            values = points.new_empty(len(points), fields)
            chunk = math.ceil(len(points) / math.ceil(len(points) / _CHUNK))
            for first in (*range(0, len(points) - chunk, chunk), len(points) - chunk):
                values[first : first + chunk] = peer(points[first : first + chunk])
            return values.view(*grid.shape, -1)

        return sample

    def check(self, values):
        found = values[-1].flatten(0, -2)[::97]
        torch.testing.assert_close(found, self.expected, rtol=0, atol=1e-4)
