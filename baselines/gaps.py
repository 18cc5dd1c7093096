"""Fills a signal's invalid points smoothly, for methods that cannot leave them out."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from benchmark import Signal


def without_gaps(signal: Signal) -> Signal:
    """The mask is kept."""
    if signal.mask is None:
        return signal
    return replace(
        signal, values=torch.from_numpy(filled(signal)).movedim(0, -1).to(signal.mask.device)
    )


def filled(signal: Signal) -> NDArray[np.float32]:
    """Values `(field, time, *space)`, with gaps filled smoothly."""
    values = signal.values.cpu().movedim(-1, 0).numpy()
    if signal.mask is None:
        return values
    result = np.empty(values.shape, np.float32)
    for out, field, valid in zip(result, values, signal.mask.cpu().movedim(-1, 0), strict=True):
        out[...] = _fill(field, valid.numpy())
    return result


def _fill(values: NDArray[np.float32], valid: NDArray[np.bool]) -> NDArray[np.float32]:
    """Takes the gaps from a filled copy of half the size, and relaxes them to their neighbours."""
    if valid.all() or not valid.any():
        return values
    sums, counts = np.where(valid, values, np.float32(0)), valid.astype(np.float32)
    for axis, length in enumerate(values.shape):
        sums, counts = (np.add.reduceat(a, range(0, length, 2), axis) for a in (sums, counts))
    coarse = _fill((sums / counts.clip(1)).astype(np.float32), counts > 0)
    guess = np.where(valid, values, coarse[np.ix_(*(np.arange(n) // 2 for n in values.shape))])
    for _ in range(4):
        np.copyto(guess, ndimage.uniform_filter(guess, 3, mode="nearest"), where=~valid)
    return guess
