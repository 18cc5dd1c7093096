"""An HDF5 filter as a method: the best way to cut a signal into blocks, at the budget's size.

Every field gets the same tolerance, in scaled values, since the PSNR weighs their errors alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from benchmark import Domain, Run, Signal, Unsupported

from .blocks import Block, Layout, Shape, layouts, orders
from .gaps import filled
from .nodes import AtNodes
from .streams import package, packed, unpacked
from .tolerance import Attempt, Tuner, coarsest

type Array = np.ndarray[Any, Any]


def plugins() -> Any:
    return package("hdf5plugin")


@dataclass(frozen=True, kw_only=True)
class Codec(ABC):
    ranks: ClassVar[tuple[int, ...]]  # the numbers of axes that a block may have
    shortest: ClassVar[int] = 1  # the least length of an axis

    psnr: float | None = None  # aim at this, in as few bytes as it takes, instead of at the budget

    @abstractmethod
    def filter(self, block: Block | None) -> Any:
        """The filter that leaves errors of about 1 in this block; with None, one to decode."""

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: Run) -> AtNodes:
        if run.factors:
            raise Unsupported("a compressor gives back only the nodes that it was given")
        values, valid = filled(observed), observed.valid.cpu().movedim(-1, 0).numpy()
        attempt = partial(self._attempt, values, valid)
        options, budget = partial(layouts, values.shape, self.ranks, self.shortest), run.budget
        if self.psnr is not None:  # scaled values have a range of 2; constant fields do not count
            varied = (run.domain.low < run.domain.high).tolist()
            error = 4 * 10 ** (-self.psnr / 10) * sum(map(np.sum, compress(valid, varied)))
            budget = coarsest(partial(attempt, options(0)[0]), error).size
        tuner = Tuner(budget, attempt)
        turns = range(len(orders(values.shape)))
        # The order of the axes, then the cut and the rank, then the order again: each affects all.
        best = tuner.best(options(turn)[0] for turn in turns)
        best = tuner.best([*options(best.order), *options(0)])
        best = tuner.best(o for turn in turns for o in options(turn) if o[1:] == best[1:])
        found = tuner.fill() if self.psnr is None else coarsest(partial(attempt, best), error)
        if found.size > run.budget:
            raise Unsupported(f"its smallest output takes {found.size} bytes; lower --ratio")
        return self._model(found.result, run.domain)

    def load(self, state: Mapping[str, Tensor], run: Run) -> AtNodes:
        return self._model({k: part.cpu().numpy() for k, part in state.items()}, run.domain)

    def _model(self, state: Mapping[str, Array], domain: Domain) -> AtNodes:
        def decode() -> Tensor:
            values = np.empty((len(domain.fields), *domain.grid.shape), np.float32)
            for slab, block in self.decoded(state, values):
                slab[...] = block
            return torch.from_numpy(values).movedim(0, -1)

        return AtNodes(state, domain, decode)

    def decoded(self, state: Mapping[str, Array], like: Array) -> Iterator[tuple[Array, Block]]:
        """Each slab of `like`, which is `(field, time, *space)`, with its decoded values."""
        layout = Layout(*map(int, state["layout"]))
        for slab, stream in zip(layout.cut(like), unpacked(state), strict=True):
            # In a new file, since the one that encoded a block would answer from its cache.
            with _dataset(layout.folded(slab.shape, self.shortest), self.filter(None)) as dataset:
                dataset.id.write_direct_chunk((0,) * dataset.ndim, stream.tobytes())
                block = layout.unfold(dataset[...], slab.shape)
            yield slab, block * state["tolerance"]

    def _attempt(
        self, values: Array, valid: Array, layout: Layout, tolerance: float
    ) -> Attempt[dict[str, Array]]:
        unit = np.float32(tolerance)
        blocks = (
            layout.fold(np.divide(s, unit, order="C"), self.shortest) for s in layout.cut(values)
        )
        state: dict[str, Array] = {
            **packed(list(map(self._encode, blocks))),
            "layout": np.array(layout, np.int32),
            "tolerance": np.array([unit]),
        }

        def error() -> float:
            pairs = zip(self.decoded(state, values), layout.cut(valid), strict=True)
            return sum(float(np.square(b - a).sum(dtype=float, where=ok)) for (a, b), ok in pairs)

        return Attempt(tolerance, sum(part.nbytes for part in state.values()), state, error)

    def _encode(self, block: Block) -> bytes:
        with _dataset(block.shape, self.filter(block)) as dataset:
            dataset[...] = block
            skipped, stream = dataset.id.read_direct_chunk((0,) * block.ndim)
        if skipped:  # HDF5 stores the raw values when a filter fails
            raise RuntimeError(f"the filter refused a block of shape {block.shape}")
        return bytes(stream)


@contextmanager
def _dataset(shape: Shape, compression: Any) -> Iterator[Any]:
    import h5py

    with h5py.File.in_memory(rdcc_nbytes=0) as file:
        yield file.create_dataset("block", shape, "<f4", chunks=shape, compression=compression)
