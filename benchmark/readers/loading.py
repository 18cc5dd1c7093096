"""Reads lazy fields into one array, a slab at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from ..grid import Axis, Grid
from .fields import Field, Piece
from .variables import blame

SLAB = 1 << 21  # values read at once
SHORT = 9  # a last axis this short is read whole: libraries are slow to pick single values


def precision(fields: Sequence[Field]) -> np.dtype[Any]:
    return np.result_type(*{piece.variable.precision for field in fields for piece in field.pieces})


def read(fields: Sequence[Field], log: Collection[str], *, strict: bool) -> NDArray[np.floating]:
    """Values `(time, *space, field)`, NaN where invalid.

    A logarithm that does not exist is an error if `strict`, and otherwise NaN.
    """
    values = np.empty((*map(len, fields[0].dims), len(fields)), precision(fields))
    by_file = defaultdict(list)
    for i, field in enumerate(fields):
        start = 0
        for piece in field.pieces:
            stop = start + len(piece.walks[0].nodes)
            target = values[start:stop, ..., i]
            by_file[piece.variable.path, piece.variable.opener].append((field.name, piece, target))
            start = stop
    for (path, opener), pieces in by_file.items():
        with blame(path), opener(path) as arrays:
            for name, piece, target in pieces:
                if (array := arrays[piece.variable.key]).shape != piece.variable.shape:
                    raise UsageError(f"{path} has changed since it was opened")
                for slab, place in _slabs(array, piece, target):
                    slab[np.isinf(slab)] = np.nan
                    if name in log:
                        if strict and (slab <= 0).any():
                            raise UsageError(
                                f"--log needs positive values, but {name!r} in {path} holds "
                                f"{np.nanmin(slab):g}"
                            )
                        slab = np.log10(np.where(slab > 0, slab, np.nan), dtype=values.dtype)
                    place[...] = slab
    return values


def mask_invalid(values: NDArray[np.floating]) -> NDArray[np.bool] | None:
    """Sets NaN to 0, in place. Returns where the values were valid, or None if all were."""
    flat, mask = values.reshape(-1), None
    for start in range(0, flat.size, SLAB):
        slab = flat[start : start + SLAB]
        if (invalid := np.isnan(slab)).any():
            mask = np.ones(flat.size, bool) if mask is None else mask
            mask[start : start + SLAB] = ~invalid
            slab[invalid] = 0
    return None if mask is None else mask.reshape(values.shape)


def _slabs(
    array: Any, piece: Piece, target: NDArray[np.floating]
) -> Iterator[tuple[NDArray[np.floating], NDArray[np.floating]]]:
    """Decoded slabs, in the file's own order and direction, each with its place in `target`."""
    walked = sorted(
        (walk.stored, i) for i, walk in enumerate(piece.walks) if walk.stored is not None
    )
    repeated = [i for i, walk in enumerate(piece.walks) if walk.stored is None]
    target = target.transpose(*repeated, *(i for _, i in walked))
    nodes = [piece.walks[i].nodes for _, i in walked]
    ways = [slice(None, None, 1 if along.step > 0 else -1) for along in nodes]
    every = [slice(None)] * len(repeated)
    target = target[(*every, *ways)]
    nodes = [along[way] for along, way in zip(nodes, ways, strict=True)]
    grid = Grid(tuple(Axis("", np.arange(len(along), dtype=float)) for along in nodes))
    for cut in grid.slabs(SLAB) if nodes else [()]:
        cut = (*cut, *[slice(None)] * (len(nodes) - len(cut)))
        index = [slice(i, i + 1) for i in piece.origin]
        for (stored, _), along, part in zip(walked, nodes, cut, strict=True):
            index[stored] = slice(along[part][0], along[part][-1] + 1, along.step)
        if array.shape[-1] <= SHORT:
            slab = array[*index[:-1], :][..., index[-1]]
        else:
            slab = array[tuple(index)]
        place = target[(*every, *cut)]
        yield piece.variable.decode(np.asarray(slab)).reshape(place.shape[len(repeated) :]), place
