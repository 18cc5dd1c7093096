"""An ideal, perfectly conducting gas in one cell, and how a cell is laid out in memory.

Everything is float32, constants included: one Python float would promote a whole formula.
Only +, -, *, / and square roots are used, which IEEE 754 rounds alike on every machine.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.jit import kernel

Real = np.float32
type Rows = NDArray[Real]  # flat: variable k of cell i is at k * pitch + i

# None, not False, turns the field off: Numba then compiles the kernels without its branches.
type Magnetic = bool | None

ZERO, HALF, ONE, TWO = Real(0), Real(0.5), Real(1), Real(2)

# The rows of a state. Those from FIELD to CLEANER are there only with a field. Tracers come last.
DENSITY, MOMENTUM, ENERGY, FIELD, CLEANER = 0, 1, 4, 5, 8

# For functions that only kernels call. They must dissolve into the loop for it to be vectorised.
inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


class Gas(NamedTuple):
    """The ratio of specific heats, and the least density and pressure that a cell may have."""

    gamma: Real
    least_density: Real
    least_pressure: Real


class Cell(NamedTuple):
    """Primitive variables. In a sweep, `u` and `bx` lie along the line.

    Conserved variables and fluxes take the same slots, with momentum for velocity and total energy
    for pressure. Magnetic pressure is B^2 / 2. `psi` carries the field's divergence away.
    """

    rho: Real
    u: Real
    v: Real
    w: Real
    p: Real
    bx: Real
    by: Real
    bz: Real
    psi: Real


@inlined
def load(rows: Rows, i: int, pitch: int, magnetic: Magnetic) -> Cell:
    bx = by = bz = psi = ZERO
    if magnetic is not None:
        bx, by, bz = rows[i + 5 * pitch], rows[i + 6 * pitch], rows[i + 7 * pitch]
        psi = rows[i + 8 * pitch]
    u, v, w = rows[i + pitch], rows[i + 2 * pitch], rows[i + 3 * pitch]
    return Cell(rows[i], u, v, w, rows[i + 4 * pitch], bx, by, bz, psi)


@inlined
def store(rows: Rows, i: int, pitch: int, magnetic: Magnetic, q: Cell) -> None:
    rows[i], rows[i + 4 * pitch] = q.rho, q.p
    rows[i + pitch], rows[i + 2 * pitch], rows[i + 3 * pitch] = q.u, q.v, q.w
    if magnetic is not None:
        rows[i + 5 * pitch], rows[i + 6 * pitch], rows[i + 7 * pitch] = q.bx, q.by, q.bz
        rows[i + 8 * pitch] = q.psi


@inlined
def magnetic_pressure(q: Cell) -> Real:
    return HALF * (q.bx * q.bx + q.by * q.by + q.bz * q.bz)


@inlined
def alignment(q: Cell) -> Real:
    """v . B"""
    return q.u * q.bx + q.v * q.by + q.w * q.bz


@inlined
def energy(q: Cell, gas: Gas) -> Real:
    """Thermal, kinetic and magnetic energy per volume."""
    kinetic = HALF * q.rho * (q.u * q.u + q.v * q.v + q.w * q.w)
    return q.p * (ONE / (gas.gamma - ONE)) + kinetic + magnetic_pressure(q)


@inlined
def primitive(conserved: Cell, gas: Gas) -> Cell:
    """Primitive variables, raised to the floors. A cell that has emptied is at rest."""
    rho, mu, mv, mw, total, bx, by, bz, psi = conserved
    volume = ZERO if rho <= gas.least_density else ONE / rho
    u, v, w = mu * volume, mv * volume, mw * volume
    thermal = total - HALF * (mu * u + mv * v + mw * w) - magnetic_pressure(conserved)
    p = (gas.gamma - ONE) * thermal
    # Unlike max(), these let a NaN through, so that the solver notices it.
    rho = gas.least_density if rho < gas.least_density else rho
    p = gas.least_pressure if p < gas.least_pressure else p
    return Cell(rho, u, v, w, p, bx, by, bz, psi)


@inlined
def wave_speed(q: Cell, gas: Gas) -> Real:
    """The fast magnetosonic speed across the field: no wave is faster, in any direction."""
    speed: Real = np.sqrt((gas.gamma * q.p + TWO * magnetic_pressure(q)) / q.rho)
    return speed
