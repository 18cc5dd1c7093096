"""Compressible flow in a box of cubic cells, with gravity, tracers and a magnetic field."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .gas import CLEANER, DENSITY, ENERGY, FIELD, MOMENTUM, Gas, Real
from .sweep import GHOSTS, TILE, Lines, Step, signal_speeds, sweep

type Boundary = Literal["periodic", "wall", "open"]

COURANT = 0.8
FLOOR = 1e-6  # of the least density and the least pressure at the start


@dataclass(frozen=True)
class Box:
    """The domain, with a corner at the origin. Nothing varies or falls along an axis of one cell.

    Walls are free-slip and perfectly conducting: no field may thread them.
    """

    shape: tuple[int, int, int]
    spacing: float
    boundaries: tuple[Boundary, Boundary, Boundary]
    gravity: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        if not all(1 <= cells <= TILE - 2 * GHOSTS for cells in self.shape):
            raise ValueError(f"a box has 1 to {TILE - 2 * GHOSTS} cells a side, not {self.shape}")

    def centres(self, axis: int) -> NDArray[np.float64]:
        return (np.arange(self.shape[axis], dtype=np.float64) + 0.5) * self.spacing


class Flow:
    """A gas in a box, from time 0 on. Initial values broadcast to the box's shape.

    Tracers are mass fractions. `state` is `(variable, x, y, z)` and holds conserved variables, in
    the rows that `gas` names. The properties are copies, with components first.
    """

    def __init__(
        self,
        box: Box,
        *,
        density: ArrayLike,
        pressure: ArrayLike,
        velocity: Sequence[ArrayLike] = (0.0, 0.0, 0.0),
        field: Sequence[ArrayLike] | None = None,
        tracers: Sequence[ArrayLike] = (),
        gamma: float = 5 / 3,
    ) -> None:
        self.box, self.time, self.steps = box, 0.0, 0
        self._magnetic = None if field is None else True
        self._first_tracer = FIELD if field is None else CLEANER + 1
        given = [density, *velocity, pressure, *([] if field is None else [*field, 0.0]), *tracers]
        self.state = np.empty((len(given), *box.shape), Real)
        for row, values in zip(self.state, given, strict=True):
            row[...] = values

        least = self.state[DENSITY].min(), self.state[ENERGY].min()
        if not (np.isfinite(self.state).all() and min(least) > 0):
            raise ValueError("the initial state must be finite, with positive density and pressure")
        self._gas = Gas(Real(gamma), *(Real(FLOOR) * value for value in least))
        self.state[MOMENTUM:ENERGY] *= self.state[DENSITY]
        self.state[self._first_tracer :] *= self.state[DENSITY]
        self.state[ENERGY] = self.state[ENERGY] / (self._gas.gamma - 1) + self._ordered_energy()

    @property
    def density(self) -> NDArray[Real]:
        return np.array(self.state[DENSITY], Real)

    @property
    def velocity(self) -> NDArray[Real]:
        return self.state[MOMENTUM:ENERGY] / self.density

    @property
    def pressure(self) -> NDArray[Real]:
        thermal = self.state[ENERGY] - self._ordered_energy()
        return np.array((self._gas.gamma - 1) * thermal, Real).clip(self._gas.least_pressure)

    @property
    def field(self) -> NDArray[Real]:
        if self._magnetic is None:
            return np.zeros((3, *self.box.shape), Real)
        return self.state[FIELD:CLEANER].copy()

    @property
    def tracers(self) -> NDArray[Real]:
        return self.state[self._first_tracer :] / self.density

    def advance(self, until: float) -> None:
        """Steps to exactly this time. The order of the sweeps alternates, for second order."""
        state, spacing = self.state.reshape(-1), self.box.spacing
        lines = [self._lines(axis) for axis in range(3) if self.box.shape[axis] > 1]
        scratch = np.zeros((6, len(self.state) * TILE), Real)
        speeds = np.empty(math.prod(self.box.shape), Real)
        while True:
            signal_speeds(state, self._gas, self._magnetic, speeds)
            fastest = float(speeds.max())
            if not math.isfinite(fastest):
                raise FloatingPointError(f"the flow is no longer finite at time {self.time:g}")
            if self.time >= until:
                return
            remaining = math.ceil((until - self.time) * fastest / (COURANT * spacing))
            duration = (until - self.time) / remaining
            step = Step(self._gas, Real(duration / spacing), Real(fastest))
            for along in reversed(lines) if self.steps % 2 else lines:
                sweep(state, along, step, self._magnetic, scratch)
            self.time = until if remaining == 1 else self.time + duration
            self.steps += 1

    def _ordered_energy(self) -> NDArray[Real]:
        """Kinetic and magnetic energy per volume."""
        x, y, z = self.state[MOMENTUM:ENERGY] * self.velocity + self.field * self.field
        return np.array((x + y + z) / 2, Real)

    def _lines(self, axis: int) -> Lines:
        box, boundary = self.box, self.box.boundaries[axis]
        flat = np.arange(math.prod(box.shape), dtype=np.uint64)
        offsets = np.moveaxis(flat.reshape(box.shape), axis, 0).reshape(box.shape[axis], -1)
        ghosts = np.pad(np.zeros(box.shape[axis], bool), GHOSTS, constant_values=True)

        rows = np.arange(len(self.state), dtype=np.uint64)
        signs = np.ones((len(rows), len(ghosts)), Real)
        for vector in (MOMENTUM, FIELD) if self._magnetic else (MOMENTUM,):
            rows[vector : vector + 3] = np.roll(rows[vector : vector + 3], -axis)
            signs[vector, ghosts] = -1 if boundary == "wall" else 1

        # Beyond an end, gravity is mirrored too, so that a gas at rest there stays at rest.
        drops = np.full(len(ghosts), box.gravity[axis] * box.spacing, Real)
        drops[ghosts] *= 1 if boundary == "periodic" else -1
        cells = np.pad(offsets[:, 0], GHOSTS, _GHOST_CELLS[boundary])
        return Lines(rows * np.uint64(offsets.size), offsets[0].copy(), cells, signs, drops)


_GHOST_CELLS: dict[Boundary, Literal["wrap", "symmetric", "edge"]] = {
    "periodic": "wrap",
    "wall": "symmetric",
    "open": "edge",
}
