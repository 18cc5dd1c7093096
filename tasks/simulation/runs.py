"""What the simulations share: their names, and how a flow becomes a signal."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from benchmark.errors import UsageError
from benchmark.grid import Axis, Grid
from benchmark.signals import Signal, Source

from .cache import cached
from .gas import Real
from .solver import Flow

LEAST = 16  # cells a side that hold every simulation's initial waves

type Fields = Mapping[str, NDArray[Real]]


def source(task: str, simulate: Callable[[int, int], Signal], size: int, seed: int) -> Source:
    """The run with this seed, on `size` cells a side. It is simulated on first use."""
    if size < LEAST:
        raise UsageError(f"built-in {task} needs {LEAST} cells a side, not {size}")
    name = f"built-in {task} {size}^3, seed {seed}"
    load = partial(cached, name, partial(simulate, size, seed))
    return Source(name, load, prepare=load)


def components(vector: str) -> dict[str, str]:
    return {axis: f"{vector}_{axis}" for axis in "xyz"}


def record(
    flow: Flow,
    times: NDArray[np.float64],
    observe: Callable[[Flow], Fields],
    vectors: Mapping[str, Mapping[str, str]],
) -> Signal:
    """Advances the flow through `times`. The fields are as `observe` orders them."""
    box, names = flow.box, tuple(observe(flow))
    values = np.empty((len(times), *box.shape, len(names)), Real)
    for frame, time in zip(values, times, strict=True):
        flow.advance(time)
        frame[...] = np.stack(list(observe(flow).values()), axis=-1)
    values += 0.0  # turns -0 into 0: which of them min and max return depends on the processor
    space = (Axis(a, box.centres(i), box.boundaries[i] == "periodic") for i, a in enumerate("xyz"))
    return Signal(torch.from_numpy(values), Grid((Axis("time", times), *space)), names, vectors)


def named(vector: Mapping[str, str], values: NDArray[Real]) -> dict[str, NDArray[Real]]:
    return dict(zip(vector.values(), values, strict=True))
