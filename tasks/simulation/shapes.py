"""Random waves and shapes for initial states, which are the same bits on every machine."""

import hashlib
import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray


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


def eddies(label: str, size: int, band: tuple[int, int]) -> list[NDArray[np.float64]]:
    """A periodic flow in the unit cube with no divergence: the curl of random waves.

    Its root-mean-square speed is close to 1.
    """
    potential = [waves(f"{label} {axis}", size, 3, band) for axis in "xyz"]
    # The mean of k^2 over the shell of wave vectors; a curl has twice the power of one gradient.
    low, high = band
    scale = size / (4 * math.pi * math.sqrt(1.2 * (high**5 - low**5) / (high**3 - low**3)))

    def slope(component: int, axis: int) -> NDArray[np.float64]:
        values = potential[component % 3]
        return np.roll(values, -1, axis % 3) - np.roll(values, 1, axis % 3)

    return [scale * (slope(i + 2, i + 1) - slope(i + 1, i + 2)) for i in range(3)]


def ball(size: int, centre: tuple[float, ...], radius: ArrayLike) -> NDArray[np.float64]:
    """About the part of each cell of the unit cube that lies in a ball."""
    nodes = np.indices((size,) * 3, sparse=True)
    x, y, z = ((node + 0.5) / size - c for node, c in zip(nodes, centre, strict=True))
    inside: NDArray[np.float64] = (np.asarray(radius) - np.sqrt(x * x + y * y + z * z)) * size + 0.5
    return inside.clip(0, 1)
