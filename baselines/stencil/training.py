"""Trains the network on a pool of examples, with a rate that falls to zero."""

import numpy as np
import torch

from benchmark import Factors, Run, Signal

from .background import Background
from .examples import Examples, draw
from .network import Network

_PATCH = 64  # cells for each patch of the recipe's batch
_CLIPS = 56  # that the examples come from
_POOL = 1 << 25  # numbers in all examples, at most
_WARM_UP = 30


def train(
    network: Network, signal: Signal, background: Background, factors: Factors, run: Run
) -> None:
    steps, batch = run.recipe.steps, run.recipe.batch * _PATCH
    rng = np.random.default_rng(run.generator.initial_seed())
    size = len(network.whitening) + 2 * len(network.place_mean)
    wanted = min(steps * batch // 2, _POOL // size)
    clips = min(-(-wanted // _PATCH), _CLIPS)
    each = -(-wanted // clips)
    drawn = Examples.joined(draw(signal, background, factors, each, rng) for _ in range(clips))
    pool = Examples(*(part.to(run.device) for part in drawn))
    network.calibrate(pool)
    inputs = *network.read_stencils(pool.stencils), network.read_places(pool.places)
    parts = *inputs, pool.misses / network.scale, pool.weights / (pool.weights.mean() + 1e-12)
    del drawn, pool

    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    for step in run.steps(keep=(network, optimizer)):
        share = min(1, (step + 1) / _WARM_UP) * (1 - step / steps)
        optimizer.param_groups[0]["lr"] = run.recipe.lr * share
        rows = torch.randint(clips * each, (batch,), generator=run.generator, device=run.device)
        values, seen, places, misses, weights = (part.index_select(0, rows) for part in parts)
        optimizer.zero_grad()
        errors = network(values, seen, network.place(places)) - misses
        (errors.square() * weights).mean().backward()
        optimizer.step()
