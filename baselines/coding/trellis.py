"""Trellis-coded quantisation, with the four states of H.266's dependent quantiser.

An index k stands for 2k steps in states 0 and 1, and for 2k - sign(k) steps in states 2 and 3.
Its parity picks the next state. So each index costs the bits of a grid of two steps, while a
search over whole paths leaves errors nearer to those of one.
"""

import numpy as np
from numpy.typing import NDArray

from benchmark import kernel

NEXT = np.array([[0, 2], [2, 0], [1, 3], [3, 1]])  # by state and parity
_FROM = np.array([[0, 1], [2, 3], [1, 0], [3, 2]])  # the state before, by state and parity
_PRICED = 64  # magnitudes; all larger ones cost alike


@kernel()
def quantised(values: NDArray[np.float32], step: float, price: float) -> NDArray[np.int32]:
    """By Viterbi's algorithm, the indices with the least squared error + price log2(1 + |k|).

    The error is in steps. The price stands for the bits that a larger index will take.
    """
    parities, scale = np.empty(len(values), np.uint8), 1 / step
    prices = price * np.log2(1 + np.arange(_PRICED))
    a, b, c, d = 0.0, np.inf, np.inf, np.inf  # the cost of reaching each state
    for i in range(len(values)):
        _, _, even, odd = _nearest(abs(values[i]) * scale, 0, prices)
        _, _, even_too, odd_too = _nearest(abs(values[i]) * scale, 1, prices)
        by_even = a + even, c + even_too, b + even, d + even_too
        by_odd = b + odd, d + odd_too, a + odd, c + odd_too
        parities[i] = (
            (by_odd[0] < by_even[0])
            | (by_odd[1] < by_even[1]) << 1
            | (by_odd[2] < by_even[2]) << 2
            | (by_odd[3] < by_even[3]) << 3
        )
        a, b = min(by_even[0], by_odd[0]), min(by_even[1], by_odd[1])
        c, d = min(by_even[2], by_odd[2]), min(by_even[3], by_odd[3])
    indices, state = np.empty(len(values), np.int32), np.argmin(np.array([a, b, c, d]))
    for i in range(len(values) - 1, -1, -1):
        parity = parities[i] >> state & 1
        state = _FROM[state, parity]
        k_even, k_odd, _, _ = _nearest(abs(values[i]) * scale, state >> 1, prices)
        indices[i] = (k_odd if parity else k_even) * (-1 if values[i] < 0 else 1)
    return indices


@kernel(inline="always")
def _nearest(
    x: float, quantiser: int, prices: NDArray[np.float64]
) -> tuple[int, int, float, float]:
    """The even and the odd index around a magnitude, and what each costs."""
    below = int((x + quantiser) / 2)
    even, odd = (below + 1) & -2, below | 1
    of_even = (x - max(2 * even - quantiser, 0)) ** 2 + prices[min(even, _PRICED - 1)]
    return even, odd, of_even, (x - 2 * odd + quantiser) ** 2 + prices[min(odd, _PRICED - 1)]


@kernel()
def levels(indices: NDArray[np.int32]) -> NDArray[np.float32]:
    """What they stand for, in steps."""
    found, state = np.empty(len(indices), np.float32), 0
    for i, index in enumerate(indices):
        found[i] = 2 * index - np.sign(index) * (state >> 1)
        state = NEXT[state, index & 1]
    return found
