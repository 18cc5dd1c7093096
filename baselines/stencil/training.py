"""Trains the network on most of the frames, and asks the last ones how far to trust it."""

import numpy as np
import torch

from benchmark import Factors, Run, Signal

from .background import Background
from .examples import Examples, draw
from .network import Network

_PATCH = 64  # cells for each patch of the recipe's batch
_DRAW = 2048  # examples from one clip
_POOL = 1 << 25  # numbers in all examples, at most
_WARM_UP = 30


def train(
    network: Network, signal: Signal, background: Background, factors: Factors, run: Run
) -> None:
    steps, batch = run.recipe.steps, run.recipe.batch * _PATCH
    rng = np.random.default_rng(run.generator.initial_seed())
    size = len(network.whitening) + 2 * len(network.place_mean)

    def examples(frames: slice, count: int) -> Examples:
        clips, part = -(-count // _DRAW), signal[frames]
        drawn = (draw(part, background, factors, -(-count // clips), rng) for _ in range(clips))
        return Examples(*(part.to(run.device) for part in Examples.joined(drawn)))

    count, least = min(-(-steps * batch // 2), _POOL // size), factors.time + 1
    held = max(least, len(signal.values) // 8)
    pool = examples(slice(max(least, len(signal.values) - held + 1)), count)
    network.calibrate(pool)
    inputs = *network.read_stencils(pool.stencils), network.read_places(pool.places)
    parts = *inputs, pool.misses / network.scale, pool.weights / (pool.weights.mean() + 1e-12)
    del pool

    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    for step in run.steps(keep=(network, optimizer)):
        share = min(1, (step + 1) / _WARM_UP) * (1 - step / steps)
        optimizer.param_groups[0]["lr"] = run.recipe.lr * share
        rows = torch.randint(count, (batch,), generator=run.generator, device=run.device)
        values, seen, places, misses, weights = (part.index_select(0, rows) for part in parts)
        optimizer.zero_grad()
        errors = network(values, seen, network.place(places)) - misses
        (errors.square() * weights).mean().backward()
        optimizer.step()
    network.scale *= _trust(network, examples(slice(-held, None), -(-count // 8)))


@torch.no_grad()
def _trust(network: Network, unseen: Examples) -> torch.Tensor:
    """The share of its corrections, from none to all, that leaves the least error."""
    placed = network.place(network.read_places(unseen.places))
    found = network(*network.read_stencils(unseen.stencils), placed) * network.scale
    best = (found * unseen.misses * unseen.weights).sum() / (found.square() * unseen.weights).sum()
    return torch.nan_to_num(best).clamp(0, 1)
