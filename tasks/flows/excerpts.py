"""The built-in flows: the last frames of our own Gerris runs, in a window, to about 100 dB."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from benchmark import Signal, UsageError

from .gerris import velocity
from .setups import Setup

PINS = {
    "cylinder": "054498bf814b39d485ed439dfabd7c1ead5e524bef66fbb54916ca249cd56aba",
    "heated-cylinder": "cf4df589a41ef8fc822f45d8b4e66a4c5aabaeacb0283cfc9c0bb3f382e3ff21",
    "pipe-cylinder": "9eb961ed1d1063a44072cb924572ae9cfdb6616c6278bfc6a1ebde87ddd3547a",
}
_LEVELS = 1 << 15  # in a field's range. They are whole multiples of a step, so zeros stay zeros.
_DIFFERENCES = 0, 0, 1, 2  # the axes that they are taken along; smooth data leaves small numbers


def path_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.npz")


def save(path: Path, signal: Signal) -> None:
    low, high = signal.bounds
    steps = ((high - low) / _LEVELS).float().numpy()
    counts = np.rint(signal.values.numpy() / steps).astype(np.int32)
    for axis in _DIFFERENCES:
        counts = np.diff(counts, axis=axis, prepend=np.int32(0))
    unsigned = ((counts << 1) ^ (counts >> 31)).astype("<u4")
    planes = unsigned.view(np.uint8).transpose(3, 0, 1, 2)  # bytes of like weight deflate together
    np.savez_compressed(path, planes=np.ascontiguousarray(planes), steps=steps)


def load(path: Path, setup: Setup) -> Signal:
    with np.load(path) as file:
        planes, steps = file["planes"], file["steps"]
    unsigned = np.ascontiguousarray(planes.transpose(1, 2, 3, 0)).view("<i4")
    counts = (unsigned >> 1) ^ -(unsigned & 1)
    for axis in _DIFFERENCES:
        counts.cumsum(axis, out=counts)
    return velocity(counts.astype(np.float32) * steps, setup.excerpt_grid())


@lru_cache(1)  # a job reads three parts of it
def excerpt(setup: Setup) -> Signal:
    signal = load(path := path_of(setup.name), setup)
    if signal.sha256() != PINS[setup.name]:
        raise UsageError(f"{path} is not the data that the board was measured on; install again")
    return signal
