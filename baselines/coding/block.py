"""One block's coefficients to bytes, and its bytes to values."""

import zlib

import numpy as np

from . import contexts, entropy, trellis
from .transform import Array, Basis, Transform

_RANGE = 2.0**30  # the most steps in a coefficient, so that its index has 32 bits


def encode(
    coefficients: Array, transform: Transform, step: float, price: float, with_contexts: bool
) -> bytes:
    """A deflated header (step, bases, weights and counts), and then the range coder's words."""
    flat = coefficients.ravel()
    step = float(np.float32(max(step, float(abs(flat).max()) / _RANGE)))
    indices = trellis.quantised(flat, step, price)
    offsets = contexts.neighbours(transform.coded, transform.periods)
    weights = contexts.learned(indices, offsets) * with_contexts
    groups = contexts.groups_of(indices, offsets, weights)
    counts = entropy.counted(indices, groups)
    planes = counts.astype("<u4").view(np.uint8).reshape(-1, 4).T  # like bytes deflate better
    header = np.array(step, "<f4").tobytes() + bytes(transform.bases) + weights.tobytes()
    words = entropy.encode(indices, groups, counts).astype("<u4")
    return zlib.compress(header + planes.tobytes(), 9) + words.tobytes()


def decode(stream: bytes, shape: tuple[int, ...]) -> Array:
    inflater = zlib.decompressobj()
    header = np.frombuffer(inflater.decompress(stream), np.uint8)
    cells = contexts.GROUPS * entropy.SYMBOLS
    step, bases, weights, planes = np.split(header, [4, 4 + len(shape), len(header) - 4 * cells])
    transform = Transform(shape, tuple(map(Basis, bases.tolist())))
    counts = planes.reshape(4, -1).T.copy().view("<u4").reshape(contexts.GROUPS, -1).astype(int)
    queue = entropy.decode(np.frombuffer(inflater.unused_data, "<u4"), counts)
    offsets = contexts.neighbours(transform.coded, transform.periods)
    coefficients = trellis.levels(contexts.unsorted(queue, counts.sum(1), offsets, weights))
    coefficients *= step.view("<f4")
    return transform.inverse(coefficients.reshape(transform.coded))
