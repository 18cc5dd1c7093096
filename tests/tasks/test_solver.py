"""The solver against exact solutions and conservation laws."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from fieldbench_tasks.simulation.gas import CLEANER, DENSITY, ENERGY, MOMENTUM
from fieldbench_tasks.simulation.shapes import waves
from fieldbench_tasks.simulation.solver import Box, Flow


def cube(size, boundary="periodic", gravity=(0, 0, 0)):
    return Box((size,) * 3, 1 / size, (boundary,) * 3, gravity)


def tube(size, axis=0, boundary="open", width=1):
    return Box(tuple(size if i == axis else width for i in range(3)), 1 / size, (boundary,) * 3)


def mesh(box):
    return np.meshgrid(*map(box.centres, range(3)), indexing="ij")


def totals(flow):
    return flow.state.mean((1, 2, 3), dtype=np.float64)


def stirred(box, field=None):
    def random(label):
        return waves(label, box.shape[0], 3, (1, 2))

    return Flow(
        box,
        density=np.exp(0.3 * random("density")),
        pressure=2,
        velocity=[0.1 + 0.4 * random(label) for label in "uvw"],
        field=field,
        tracers=[random("dye") > 0, 1],
    )


def sod(speed):
    """Exact density, velocity and pressure at x / t = `speed`, for gamma = 7/5."""
    sound = np.sqrt(1.4)

    def behind_fan(p):
        return 5 * sound * (1 - p ** (1 / 7))

    def behind_shock(p):
        return (p - 0.1) / np.sqrt(0.125 * (1.2 * p + 0.2 * 0.1))

    p = brentq(lambda p: behind_fan(p) - behind_shock(p), 0.1, 1)
    u, shocked = behind_fan(p), 0.125 * (6 * p + 0.1) / (p + 0.6)
    fan = np.clip((sound + speed) / 1.2, 0, u)
    cooling = 1 - fan / (5 * sound)
    left = np.array([cooling**5, fan, cooling**7])
    right = np.where(
        speed < u * shocked / (shocked - 0.125), np.c_[[shocked, u, p]], np.c_[[0.125, 0, 0.1]]
    )
    return np.where(speed < u, left, right)


@pytest.mark.parametrize("field", [None, (0, 0, 0)], ids=["no field", "zero field"])
@pytest.mark.parametrize("axis", range(3))
def test_sod_tube_matches_the_exact_solution(axis, field):
    box = tube(200, axis, width=3)
    left = mesh(box)[axis] < 0.5
    density, pressure = np.where(left, 1, 0.125), np.where(left, 1, 0.1)
    flow = Flow(box, density=density, pressure=pressure, field=field, tracers=[left], gamma=1.4)
    flow.advance(0.2)
    found = np.moveaxis([flow.density, flow.velocity[axis], flow.pressure], axis + 1, -1)
    exact = sod((box.centres(axis) - 0.5) / 0.2)
    assert abs(found - exact[:, None, None]).mean((1, 2, 3)).max() < 0.005
    assert flow.tracers.mean() == pytest.approx(0.5 + 0.2 * exact[1].max(), abs=0.002)  # contact


BX = 0.75


@pytest.fixture(scope="module")
def brio_wu():
    """Density, pressure, u, v and By of the four plateaus, and where the slow shock is."""
    box = tube(800)
    left, x = mesh(box)[0] < 0.5, box.centres(0)
    density, pressure = np.where(left, 1, 0.125), np.where(left, 1, 0.1)
    flow = Flow(box, density=density, pressure=pressure, field=(BX, 2.0 * left - 1, 0), gamma=2)
    flow.advance(0.1)
    found = np.squeeze([flow.density, flow.pressure, *flow.velocity[:2], flow.field[1]])
    spans = [(0.43, 0.46), (0.50, 0.54), (0.58, 0.63), (0.66, 0.80)]
    plateaus = [found[:, (a < x) & (x < b)].mean(1, dtype=np.float64) for a, b in spans]
    return plateaus, x[np.diff(found[3]).argmax()] + box.spacing / 2


@pytest.mark.parametrize(
    ("plateau", "start", "direction"), [(0, [1, 1, 0, 0, 1], -1), (3, [0.125, 0.1, 0, 0, -1], 1)]
)
def test_brio_wu_fast_rarefactions_follow_their_integral_curves(brio_wu, plateau, start, direction):
    def slope(rho, q):
        _, p, _, _, by = q
        half = p + (BX**2 + by**2) / 2
        fast = direction * np.sqrt((half + np.sqrt(half**2 - 2 * p * BX**2)) / rho)
        d_by = by / (rho - (BX / fast) ** 2)
        return [1, 2 * p / rho, fast / rho, -BX * d_by / (rho * fast), d_by]

    found = brio_wu[0][plateau]
    exact = solve_ivp(slope, (start[0], found[0]), start, rtol=1e-8).y[:, -1]
    assert abs(found - exact).max() < 1e-4


def test_brio_wu_contact_has_a_jump_in_density_alone(brio_wu):
    _, left, right, _ = brio_wu[0]
    assert left[0] > 2 * right[0]
    assert abs(left - right)[1:].max() < 0.002


def test_brio_wu_slow_shock_obeys_the_jump_conditions(brio_wu):
    (_, _, behind, ahead), position = brio_wu

    def fluxes(rho, p, u, v, by):
        u -= (position - 0.5) / 0.1
        mass, enthalpy = rho * u, 2 * p + rho * (u**2 + v**2) / 2 + by**2
        momentum = [mass * u + p + by**2 / 2, mass * v - BX * by]
        return np.array([mass, *momentum, enthalpy * u - BX * by * v, by * u - BX * v])

    assert abs(fluxes(*behind) - fluxes(*ahead)).max() < 0.005


def test_an_oblique_alfven_wave_converges_at_second_order():
    along, first, second = (
        np.divide(v, np.linalg.norm(v)) for v in [(1, 1, 1), (1, -1, 0), (1, 1, -2)]
    )

    def error(size):
        phase = 2 * np.pi * sum(mesh(cube(size)))[..., None]
        wave = 0.1 * (first * np.cos(phase) + second * np.sin(phase))  # exact at any amplitude
        velocity, field = np.moveaxis(wave, -1, 0), np.moveaxis(along + wave, -1, 0)
        flow = Flow(cube(size), density=1, pressure=0.1, velocity=velocity, field=field)
        flow.advance(1 / np.sqrt(3))  # one period
        return abs(flow.field - field).mean()

    assert np.log2(error(16) / error(32)) > 1.8


def test_the_divergence_of_the_field_is_cleaned_away():
    def divergence(field):
        return sum(np.roll(b, -1, i) - np.roll(b, 1, i) for i, b in enumerate(field)).std()

    field = [0.1 * waves(label, 16, 3, (1, 2)) for label in "xyz"]
    flow = Flow(cube(16), density=1, pressure=1, field=field)
    flow.advance(1)
    assert divergence(flow.field) < 0.05 * divergence(field)


def test_a_blast_has_the_sedov_radius():
    box = cube(40, "wall")  # an octant
    radius = np.linalg.norm(mesh(box), axis=0)
    core = radius < 2.5 * box.spacing
    pressure = np.where(core, 0.4 / (8 * core.mean()), 1e-5)  # energy 1 in all
    flow = Flow(box, density=1, pressure=pressure, gamma=1.4)
    for time in (0.25, 0.5):
        flow.advance(time)
        exact = 1.033 * time**0.4
        behind = (0.4 * exact / time) ** 2 / 1.2  # the pressure, which is 37% of this at the centre
        found = (6 / np.pi * (flow.pressure > 0.3 * behind).mean()) ** (1 / 3)
        assert abs(found - exact) < box.spacing


@pytest.mark.parametrize("field", [None, (0.5, 0.2, 0)])
def test_a_periodic_box_conserves_everything(field):
    flow = stirred(cube(16), field)
    before = totals(flow)
    flow.advance(1)
    drift = totals(flow) - before
    assert abs(drift if field is None else np.delete(drift, CLEANER)).max() < 1e-6
    assert abs(flow.tracers[1] - 1).max() < 1e-5
    assert -1e-5 < flow.tracers[0].min() < flow.tracers[0].max() < 1 + 1e-5


def test_walls_keep_mass_tracers_and_energy_under_gravity():
    box = cube(16, "wall", gravity=(0.3, -0.5, -1))
    potential = -np.tensordot(box.gravity, mesh(box), 1)
    flow = stirred(box)

    def kept():
        energy = totals(flow)[ENERGY] + (flow.density * potential).mean()
        return np.array([energy, *totals(flow)[[DENSITY, -2, -1]]])

    before = kept()
    flow.advance(1)
    assert abs(kept() - before).max() < 1e-6


def test_a_wall_is_a_mirror():
    def collide(size, boundary):
        box = Box((size, 1, 1), 1 / 32, (boundary,) * 3)
        x = np.pi * mesh(box)[0]
        field = (0, 1 + 0.5 * np.cos(x), 0)
        flow = Flow(box, density=1, pressure=1, velocity=(np.sin(x), np.cos(x), 0), field=field)
        flow.advance(0.7)
        return flow.state[:, :32]

    assert abs(collide(32, "wall") - collide(64, "periodic")).max() < 1e-4


def test_sound_leaves_through_open_ends():
    box = tube(100)
    pulse = 0.01 * np.exp(-(((mesh(box)[0] - 0.5) / 0.05) ** 2))
    flow = Flow(box, density=1, pressure=1 + pulse)
    flow.advance(1)
    assert np.ptp(flow.pressure) < 1e-5


def test_gravity_accelerates_a_periodic_gas_freely():
    flow = Flow(cube(4, gravity=(1, 2, -3)), density=2, pressure=1)
    flow.advance(0.5)
    assert totals(flow)[MOMENTUM:ENERGY] == pytest.approx([1, 2, -3], rel=1e-5)
    assert flow.pressure == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("boundary", ["wall", "open"])
@pytest.mark.parametrize("axis", range(3))
def test_layers_in_hydrostatic_balance_stay_at_rest(axis, boundary):
    box = cube(16, boundary, gravity=tuple(-np.eye(3)[axis]))
    height = mesh(box)[axis] - 0.5
    density = np.where(height < 0, 1, 0.001)
    flow = Flow(box, density=density, pressure=0.01 - density * height)
    flow.advance(1)
    assert abs(flow.velocity).max() < 1e-5


def test_a_single_ripple_grows_at_the_rate_of_linear_theory():
    box = Box((64, 1, 128), 1 / 64, ("periodic", "periodic", "wall"), (0, 0, -1))
    x, _, z = mesh(box)
    k, height = 2 * np.pi, z - 1
    density, envelope = np.where(height > 0, 5 / 3, 1), 1e-3 * np.exp(-k * abs(height))
    velocity = (np.sign(height) * envelope * np.sin(k * x), 0, envelope * np.cos(k * x))
    flow = Flow(box, density=density, pressure=20 - density * height, velocity=velocity)

    def amplitude(time):
        flow.advance(time)
        return (flow.velocity[2] * envelope * np.cos(k * x)).sum()

    rate = -np.log(amplitude(1.5) / amplitude(2.5))
    assert rate == pytest.approx(np.sqrt(0.25 * k), rel=0.05)  # sqrt(A g k)


@pytest.mark.parametrize("field", [None, (0.01, 0.02, 0)])
def test_a_hypersonic_impact_stays_positive_and_keeps_its_mass(field):
    box = Box((16,) * 3, 1 / 16, ("periodic", "periodic", "wall"), (0, 0, -0.1))
    x, y, z = mesh(box)
    ball, sea = np.linalg.norm([x - 0.5, y - 0.5, z - 0.7], axis=0) < 0.15, z < 0.4
    density, velocity = np.select([ball, sea], [3, 1], 0.001), (10 * ball, 0, -30 * ball)
    flow = Flow(
        box, density=density, pressure=1e-3, velocity=velocity, field=field, tracers=[ball, sea]
    )
    before = totals(flow)[[DENSITY, -2, -1]]
    flow.advance(0.05)
    assert flow.density.min() > 0
    assert totals(flow)[[DENSITY, -2, -1]] == pytest.approx(before, rel=1e-5)
    assert -1e-3 < flow.tracers.min() < flow.tracers.max() < 1 + 1e-3


def test_gas_that_flies_apart_leaves_a_vacuum():
    box = tube(200)
    velocity = (20 * np.sign(mesh(box)[0] - 0.5), 0, 0)  # five times the speed of escape
    flow = Flow(box, density=1, pressure=1, velocity=velocity)
    flow.advance(0.02)
    assert 0 < flow.density[80:120].min() <= flow.density[80:120].max() < 0.005


def test_a_state_that_is_not_finite_is_an_error():
    flow = Flow(cube(4), density=1, pressure=1)
    flow.state[ENERGY, 1, 2, 3] = np.nan
    with pytest.raises(FloatingPointError, match="no longer finite"):
        flow.advance(1)


def test_impossible_starts_are_refused():
    with pytest.raises(ValueError, match="positive density and pressure"):
        Flow(cube(4), density=1, pressure=0)
    with pytest.raises(ValueError, match="cells a side"):
        tube(5000)
