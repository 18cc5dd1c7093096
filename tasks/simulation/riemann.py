"""The flux between two states: HLLD (Miyoshi and Kusano 2005), which is HLLC with no field.

The field's divergence is cleaned by the waves of Dedner et al. (2002), with `psi` in units of B.
"""

from typing import NamedTuple

import numpy as np

from .gas import (
    HALF,
    ONE,
    ZERO,
    Cell,
    Gas,
    Magnetic,
    Real,
    alignment,
    energy,
    inlined,
    magnetic_pressure,
    wave_speed,
)

DEGENERATE = Real(1e-4)  # a fast and an Alfven wave this close, relatively, are one wave


class Region(NamedTuple):
    """The gas between two waves of the fan. Its `p` includes the magnetic pressure."""

    q: Cell
    energy: Real


@inlined
def flux(left: Cell, right: Cell, gas: Gas, cleaning_speed: Real, magnetic: Magnetic) -> Cell:
    """What crosses the face between two primitive states."""
    bx = HALF * ((left.bx + right.bx) - (right.psi - left.psi))
    psi = HALF * ((left.psi + right.psi) - (right.bx - left.bx))
    q, total = _at_face(_with_normal(left, bx), _with_normal(right, bx), gas, magnetic)
    mass = q.rho * q.u
    return Cell(
        mass,
        mass * q.u + q.p - bx * bx,
        mass * q.v - bx * q.by,
        mass * q.w - bx * q.bz,
        (total + q.p) * q.u - bx * alignment(q),
        cleaning_speed * psi,
        q.by * q.u - bx * q.v,
        q.bz * q.u - bx * q.w,
        cleaning_speed * bx,
    )


@inlined
def _with_normal(q: Cell, bx: Real) -> Cell:
    return Cell(q.rho, q.u, q.v, q.w, q.p, bx, q.by, q.bz, ZERO)


@inlined
def _at_face(left: Cell, right: Cell, gas: Gas, magnetic: Magnetic) -> Region:
    """The region of the fan that covers the face."""
    reach = max(wave_speed(left, gas), wave_speed(right, gas))
    first, last = min(left.u, right.u) - reach, max(left.u, right.u) + reach
    far_left, far_right = _undisturbed(left, gas), _undisturbed(right, gas)

    # The contact's speed, and the total pressure on both sides of it.
    swept_left, swept_right = left.rho * (first - left.u), right.rho * (last - right.u)
    push = far_left.q.p - far_right.q.p
    contact = (swept_right * right.u - swept_left * left.u + push) / (swept_right - swept_left)
    ram = swept_left * (contact - left.u) + swept_right * (contact - right.u)
    pressure = HALF * (far_left.q.p + far_right.q.p + ram)

    far, wave = (far_left, first) if contact >= ZERO else (far_right, last)
    region = _behind_fast_wave(far, wave, contact, pressure, magnetic)
    if magnetic is not None:
        other, wave = (far_right, last) if contact >= ZERO else (far_left, first)
        beyond = _behind_fast_wave(other, wave, contact, pressure, magnetic)
        inner = _behind_alfven_wave(region, beyond.q)
        region = inner if region.q.rho * contact * contact < left.bx * left.bx else region
    return far if (first >= ZERO) | (last <= ZERO) else region


@inlined
def _undisturbed(q: Cell, gas: Gas) -> Region:
    pressure = q.p + magnetic_pressure(q)
    return Region(Cell(q.rho, q.u, q.v, q.w, pressure, q.bx, q.by, q.bz, ZERO), energy(q, gas))


@inlined
def _behind_fast_wave(
    far: Region, wave: Real, contact: Real, pressure: Real, magnetic: Magnetic
) -> Region:
    """The jump conditions across a wave of speed `wave` that runs into `far`."""
    q = far.q
    ahead, behind = wave - q.u, wave - contact
    swept, per_behind = q.rho * ahead, ONE / behind
    work = pressure * contact - q.p * q.u
    star = Cell(swept * per_behind, contact, q.v, q.w, pressure, q.bx, q.by, q.bz, ZERO)
    if magnetic is not None:
        tension = q.bx * q.bx
        gap = swept * behind - tension
        distinct = abs(gap) > DEGENERATE * tension
        drag = q.bx * (contact - q.u) / gap if distinct else ZERO
        gain = (swept * ahead - tension) / gap if distinct else ONE
        v, w = q.v - drag * q.by, q.w - drag * q.bz
        star = Cell(star.rho, contact, v, w, pressure, q.bx, gain * q.by, gain * q.bz, ZERO)
        work += q.bx * (alignment(q) - alignment(star))
    return Region(star, (ahead * far.energy + work) * per_behind)


@inlined
def _behind_alfven_wave(near: Region, b: Cell) -> Region:
    """The region between the contact and the Alfven wave that runs upwind, into `near`.

    `b` is the gas that the other Alfven wave runs into.
    """
    a = near.q
    sign = ONE if (a.bx >= ZERO) == (a.u >= ZERO) else -ONE
    root_a, root_b = np.sqrt(a.rho), np.sqrt(b.rho)
    mean, both = ONE / (root_a + root_b), sign * root_a * root_b
    v = mean * (root_a * a.v + root_b * b.v + sign * (b.by - a.by))
    w = mean * (root_a * a.w + root_b * b.w + sign * (b.bz - a.bz))
    by = mean * (root_a * b.by + root_b * a.by + both * (b.v - a.v))
    bz = mean * (root_a * b.bz + root_b * a.bz + both * (b.w - a.w))
    q = Cell(a.rho, a.u, v, w, a.p, a.bx, by, bz, ZERO)
    return Region(q, near.energy - sign * root_a * (alignment(a) - alignment(q)))
