"""A training step as a CUDA graph, which the GPU repeats with no Python in between."""

from collections.abc import Callable, Iterator

import torch

from ..backend import active_backend


def replaying(step: Callable[[], None], generator: torch.Generator) -> Iterator[None]:
    """Takes a step at each `next`. The first compiles the kernels, and the second is recorded."""
    step()
    yield
    backend = active_backend()
    if backend.used != "triton" or backend.notes:
        repeat = step
    else:
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(generator)
        with torch.cuda.graph(graph):
            step()
        repeat = graph.replay
    while True:
        repeat()
        yield
