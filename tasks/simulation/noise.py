"""Random waves that are the same bits on every machine and NumPy version."""

import hashlib
import math
from itertools import product

import numpy as np
from numpy.typing import NDArray


def waves(label: str, size: int, dims: int, band: tuple[int, int]) -> NDArray[np.float64]:
    """A periodic sum of waves on `size ** dims` nodes, with mean 0 and mean square 1.

    It has every wave vector with a length in `band`, in cycles a side. Amplitudes come from the
    hash of `label` and the wave vector, so every size that resolves the band samples one function.
    """
    # Whole numbers hide the last digit of the maths library's cosine, and add up exactly.
    angles = 2 * np.pi * np.arange(size) / size
    cos, sin = np.rint(2**14 * np.array([np.cos(angles), np.sin(angles)])).astype(np.int64)
    nodes = np.indices((size,) * dims, sparse=True)
    total, power = np.zeros((size,) * dims, np.int64), 0
    low, high = band
    for vector in product(range(-high, high + 1), repeat=dims):
        if vector > (0,) * dims and low**2 <= sum(k * k for k in vector) <= high**2:
            a, b = (
                2 * byte - 255 for byte in hashlib.sha256(f"{label} {vector}".encode()).digest()[:2]
            )
            phase = sum(k * node for k, node in zip(vector, nodes, strict=True)) % size
            total += a * cos[phase] + b * sin[phase]
            power += a * a + b * b
    return total / (2**14 * math.sqrt(power / 2))
