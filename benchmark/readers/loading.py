"""Reads lazy fields into one array, a slab at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import grid
from ..errors import UsageError
from .fields import Field, Piece
from .variables import blame

SLAB = 1 << 21  # values read at once
SHORT = 9  # a last axis this short is read whole: libraries are slow to pick single values

type Floats = NDArray[np.floating]


def precision(fields: Sequence[Field]) -> np.dtype[Any]:
    return np.result_type(*{piece.variable.precision for field in fields for piece in field.pieces})


def read(fields: Sequence[Field], log: Collection[str], *, strict: bool) -> Floats:
    """Values `(time, *space, field)`, NaN where invalid.

    A logarithm that does not exist is an error if `strict`, and otherwise NaN.
    """
    values = np.empty((*map(len, fields[0].dims), len(fields)), precision(fields))
    for _, slab, place in slabs(fields, values, log, strict=strict):
        place[...] = slab
    return values


def slabs(
    fields: Sequence[Field], values: Floats, log: Collection[str], *, strict: bool
) -> Iterator[tuple[int, Floats, Floats]]:
    """Each field's index, with a slab of it and the part of `values` that the slab fills."""
    by_file: dict[Any, Any] = defaultdict(lambda: defaultdict(list))
    for i, field in enumerate(fields):
        start = 0
        for piece in field.pieces:
            stop, variable = start + len(piece.walks[0].nodes), piece.variable
            siblings = by_file[variable.path, variable.opener][variable.key, piece.walks]
            siblings.append((i, piece, values[start:stop, ..., i]))
            start = stop
    for (path, opener), groups in by_file.items():
        with blame(path), opener(path) as arrays:
            for (key, _), siblings in groups.items():
                if (array := _LastRead(arrays[key])).shape != siblings[0][1].variable.shape:
                    raise UsageError(f"{path} has changed since it was opened")
                # The components of one array take turns, so that they share each read.
                for turn in zip(*(_slabs(array, *one[1:]) for one in siblings), strict=True):
                    for (i, *_), (slab, place) in zip(siblings, turn, strict=True):
                        slab[np.isinf(slab)] = np.nan
                        if (name := fields[i].name) in log:
                            slab = _log(slab, values.dtype, f"{name!r} in {path}", strict)
                        yield i, slab, place


def _log(slab: Floats, dtype: np.dtype[Any], what: str, strict: bool) -> Floats:
    if strict and (slab <= 0).any():
        raise UsageError(f"--log needs positive values, but {what} holds {np.nanmin(slab):g}")
    logarithms: Floats = np.log10(np.where(slab > 0, slab, np.nan), dtype=dtype)
    return logarithms


class _LastRead:
    """A stored array that does not read the same slab twice running."""

    def __init__(self, array: Any) -> None:
        self.shape, self._array = array.shape, array
        self._last: tuple[Any, Any] = None, None

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        if index != self._last[0]:
            self._last = index, self._array[index]
        return self._last[1]


def mask_invalid(values: Floats) -> NDArray[np.bool] | None:
    """Sets NaN to 0, in place. Returns where the values were valid, or None if all were."""
    flat, mask = values.reshape(-1), None
    for start in range(0, flat.size, SLAB):
        slab = flat[start : start + SLAB]
        if (invalid := np.isnan(slab)).any():
            mask = np.ones(flat.size, bool) if mask is None else mask
            mask[start : start + SLAB] = ~invalid
            slab[invalid] = 0
    return None if mask is None else mask.reshape(values.shape)


def _slabs(array: Any, piece: Piece, target: Floats) -> Iterator[tuple[Floats, Floats]]:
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
    for cut in grid.slabs(list(map(len, nodes)), SLAB) if nodes else [()]:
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
