"""One MUSCL-Hancock step along one axis.

Lines of cells are copied side by side into a tile, `lanes` at a time, with their ghost cells and
with vectors turned so that the first component lies along the line. Cell `i` of a tile then has
the neighbours `i - lanes` and `i + lanes` whatever the axis or boundary, and each stage is a flat
loop that the compiler vectorises.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.jit import kernel

from .gas import (
    CLEANER,
    ENERGY,
    FIELD,
    HALF,
    MOMENTUM,
    ONE,
    TWO,
    ZERO,
    Cell,
    Gas,
    Magnetic,
    Real,
    Rows,
    alignment,
    energy,
    inlined,
    load,
    primitive,
    store,
    wave_speed,
)
from .riemann import flux

GHOSTS = 2
TILE = 1264  # cells. A constant, so that the compiler can tell that a tile's rows never overlap.
DAMPING = Real(0.1)  # the part of psi that is lost while a cleaning wave crosses a cell

stage = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


class Lines(NamedTuple):
    """Where the lines along one axis lie in a flat state. Positions include the ghost cells."""

    rows: NDArray[np.uint64]  # (variable,): the offset of the row that a tile's row comes from
    starts: NDArray[np.uint64]  # (line,): the offset of its first cell
    cells: NDArray[np.uint64]  # (position,): the offset of the cell that a position shows
    signs: NDArray[Real]  # (variable, position): -1 where a wall mirrors the variable
    drops: NDArray[Real]  # (position,): gravity times the cell's width


class Step(NamedTuple):
    """What is the same for every cell of a sweep."""

    gas: Gas
    ratio: Real  # the time step over the cell's width
    cleaning_speed: Real


@kernel(no_cfunc_wrapper=True, _nrt=False)
def sweep(state: Rows, lines: Lines, step: Step, magnetic: Magnetic, scratch: Rows) -> None:
    """Advances `state` in place. `scratch` is `(6, variables * TILE)`."""
    tile, centres, slopes = scratch[0], scratch[1], scratch[2]
    lows, highs, drops = scratch[3], scratch[4], scratch[5]
    fluxes = slopes  # which are spent by then
    most = TILE // len(lines.cells)
    for first in range(0, len(lines.starts), most):
        starts = lines.starts[first : first + most]
        lanes = len(starts)
        count = len(lines.cells) * lanes
        # Each stage leaves results for fewer positions: all but 1 at each end, then faces, then 2.
        _gather(state, lines, starts, tile, drops)
        _primitives(tile, count, step.gas, magnetic, centres)
        _slopes(centres, drops, lanes, count - 2 * lanes, slopes)
        _faces(
            centres[lanes:], slopes, drops[lanes:], count - 2 * lanes, step, magnetic, lows, highs
        )
        _fluxes(highs, lows[lanes:], count - 3 * lanes, step, magnetic, fluxes)
        inside = tile[GHOSTS * lanes :]
        _update(inside, fluxes, lanes, count - 4 * lanes, lines.drops[GHOSTS], step, magnetic)
        _scatter(tile, lines, starts, state)


@kernel(no_cfunc_wrapper=True, _nrt=False)
def signal_speeds(state: Rows, gas: Gas, magnetic: Magnetic, speeds: Rows) -> None:
    """Fills `speeds` with each cell's fastest signal along any axis."""
    for i in range(len(speeds)):
        q = primitive(load(state, i, len(speeds), magnetic), gas)
        speeds[i] = max(abs(q.u), abs(q.v), abs(q.w)) + wave_speed(q, gas)


@inlined
def _tracers(rows: Rows, magnetic: Magnetic) -> range:
    """The offsets of the tracers' rows in a tile, or in a view that starts within its first row."""
    return range((FIELD if magnetic is None else CLEANER + 1) * TILE, len(rows), TILE)


@stage
def _gather(state: Rows, lines: Lines, starts: NDArray[np.uint64], tile: Rows, drops: Rows) -> None:
    lanes = len(starts)
    for k in range(len(lines.rows)):
        for j in range(len(lines.cells)):
            offset, sign = lines.rows[k] + lines.cells[j], lines.signs[k, j]
            row = tile[k * TILE + j * lanes :]
            for lane in range(lanes):
                row[lane] = sign * state[offset + starts[lane]]
    for j in range(len(lines.cells)):
        row, drop = drops[j * lanes :], lines.drops[j]
        for lane in range(lanes):
            row[lane] = drop


@stage
def _scatter(tile: Rows, lines: Lines, starts: NDArray[np.uint64], state: Rows) -> None:
    lanes = len(starts)
    for k in range(len(lines.rows)):
        for j in range(GHOSTS, len(lines.cells) - GHOSTS):
            offset, row = lines.rows[k] + lines.cells[j], tile[k * TILE + j * lanes :]
            for lane in range(lanes):
                state[offset + starts[lane]] = row[lane]


@stage
def _primitives(tile: Rows, count: int, gas: Gas, magnetic: Magnetic, centres: Rows) -> None:
    for i in range(count):
        store(centres, i, TILE, magnetic, primitive(load(tile, i, TILE, magnetic), gas))
    for k in _tracers(tile, magnetic):
        masses, fractions = tile[k:], centres[k:]
        for i in range(count):
            fractions[i] = masses[i] / centres[i]


@inlined
def _limited(before: Real, after: Real) -> Real:
    """The monotonised central slope."""
    central = HALF * (before + after)
    rising, falling = min(TWO * min(before, after), central), max(TWO * max(before, after), central)
    return max(rising, ZERO) + min(falling, ZERO)


@stage
def _slopes(centres: Rows, drops: Rows, lanes: int, count: int, slopes: Rows) -> None:
    """Limited slopes. That of pressure is its excess over the weight of the gas."""
    for k in range(0, len(centres), TILE):
        a, b, c, out = centres[k:], centres[k + lanes :], centres[k + 2 * lanes :], slopes[k:]
        if k != ENERGY * TILE:
            for i in range(count):
                out[i] = _limited(b[i] - a[i], c[i] - b[i])
            continue
        rho_b, rho_c = centres[lanes:], centres[2 * lanes :]
        drop_b, drop_c = drops[lanes:], drops[2 * lanes :]
        for i in range(count):
            weight = rho_b[i] * drop_b[i]
            before = b[i] - a[i] - HALF * (centres[i] * drops[i] + weight)
            after = c[i] - b[i] - HALF * (rho_c[i] * drop_c[i] + weight)
            out[i] = _limited(before, after)


@inlined
def _moved(q: Cell, by: Real, d: Cell) -> Cell:
    """q + by * d"""
    rho, p, psi = q.rho + by * d.rho, q.p + by * d.p, q.psi + by * d.psi
    u, v, w = q.u + by * d.u, q.v + by * d.v, q.w + by * d.w
    return Cell(rho, u, v, w, p, q.bx + by * d.bx, q.by + by * d.by, q.bz + by * d.bz, psi)


@inlined
def _decline(q: Cell, d: Cell, weight: Real, step: Step, magnetic: Magnetic) -> Cell:
    """-dq/dt times the cell's width, from the equations in primitive form, given the slopes `d`."""
    gamma, volume = step.gas.gamma, ONE / q.rho
    rho, p = q.u * d.rho + q.rho * d.u, q.u * d.p + gamma * q.p * d.u
    u, v, w = q.u * d.u + (d.p - weight) * volume, q.u * d.v, q.u * d.w
    bx = by = bz = psi = ZERO
    if magnetic is not None:
        u += (q.by * d.by + q.bz * d.bz - q.bx * d.bx) * volume
        v -= (q.bx * d.by + q.by * d.bx) * volume
        w -= (q.bx * d.bz + q.bz * d.bx) * volume
        bx, psi = step.cleaning_speed * d.psi, step.cleaning_speed * d.bx
        by = q.u * d.by + q.by * d.u - q.bx * d.v - q.v * d.bx
        bz = q.u * d.bz + q.bz * d.u - q.bx * d.w - q.w * d.bx
        p += (gamma - ONE) * (alignment(q) * d.bx - q.bx * bx)
    return Cell(rho, u, v, w, p, bx, by, bz, psi)


@stage
def _faces(
    centres: Rows,
    slopes: Rows,
    drops: Rows,
    count: int,
    step: Step,
    magnetic: Magnetic,
    lows: Rows,
    highs: Rows,
) -> None:
    """Each cell's values at its two faces, half a step on; or its mean, if one is not positive."""
    for i in range(count):
        q, d = load(centres, i, TILE, magnetic), load(slopes, i, TILE, magnetic)
        weight = q.rho * drops[i]
        d = Cell(d.rho, d.u, d.v, d.w, d.p + weight, d.bx, d.by, d.bz, d.psi)
        middle = _moved(q, -HALF * step.ratio, _decline(q, d, weight, step, magnetic))
        positive = (middle.rho > HALF * abs(d.rho)) & (middle.p > HALF * abs(d.p))
        middle, reach = (middle, HALF) if positive else (q, ZERO)
        store(lows, i, TILE, magnetic, _moved(middle, -reach, d))
        store(highs, i, TILE, magnetic, _moved(middle, reach, d))
    for k in _tracers(centres, magnetic):
        mean, slope, low, high = centres[k:], slopes[k:], lows[k:], highs[k:]
        for i in range(count):
            courant = step.ratio * centres[MOMENTUM * TILE + i]
            low[i] = mean[i] - HALF * min(ONE + courant, ONE) * slope[i]
            high[i] = mean[i] + HALF * min(ONE - courant, ONE) * slope[i]


@stage
def _fluxes(
    lefts: Rows, rights: Rows, count: int, step: Step, magnetic: Magnetic, fluxes: Rows
) -> None:
    for i in range(count):
        left, right = load(lefts, i, TILE, magnetic), load(rights, i, TILE, magnetic)
        store(fluxes, i, TILE, magnetic, flux(left, right, step.gas, step.cleaning_speed, magnetic))
    for k in _tracers(lefts, magnetic):
        before, after, out = lefts[k:], rights[k:], fluxes[k:]
        for i in range(count):
            out[i] = max(fluxes[i], ZERO) * before[i] + min(fluxes[i], ZERO) * after[i]


@stage
def _update(
    tile: Rows, fluxes: Rows, lanes: int, count: int, drop: Real, step: Step, magnetic: Magnetic
) -> None:
    """Applies the fluxes, gravity, the damping of psi and the floors."""
    gas, ratio, beyond = step.gas, step.ratio, fluxes[lanes:]
    for k in range(0, len(tile), TILE):
        row, entering, leaving = tile[k:], fluxes[k:], beyond[k:]
        for i in range(count):
            row[i] += ratio * (entering[i] - leaving[i])
    for i in range(count):
        rho, mu, mv, mw, total, bx, by, bz, psi = load(tile, i, TILE, magnetic)
        mu += ratio * drop * (rho - HALF * ratio * (fluxes[i] - beyond[i]))
        # Gravity works on the mass that crossed the faces, so potential energy balances exactly.
        total += ratio * drop * HALF * (fluxes[i] + beyond[i])
        psi *= ONE - DAMPING * ratio * step.cleaning_speed
        q = primitive(Cell(rho, mu, mv, mw, total, bx, by, bz, psi), gas)
        if rho <= gas.least_density:
            mu = mv = mw = ZERO
        total = energy(q, gas) if q.p <= gas.least_pressure else total
        store(tile, i, TILE, magnetic, Cell(q.rho, mu, mv, mw, total, bx, by, bz, psi))
