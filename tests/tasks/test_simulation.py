"""The built-in simulations, their pins and their cache."""

import os
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from benchmark.errors import UsageError
from fieldbench_tasks.simulation import cache, impact, rt, simulated
from fieldbench_tasks.simulation.pins import PINS
from fieldbench_tasks.simulation.shapes import ball, eddies, waves

MEMBERS = {"rt": 6, "mhd": 6, "supernova": 6, "asteroid": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache of data."""
    monkeypatch.setenv("FIELDBENCH_CACHE", str(tmp_path))
    return tmp_path / "data"


@pytest.fixture
def runs(monkeypatch):
    """The size and seed of each simulation so far."""
    calls, simulate = [], rt.simulate
    monkeypatch.setattr(rt, "simulate", lambda *args: calls.append(args) or simulate(*args))
    return calls


def test_a_source_is_named_and_pickled_without_simulating(folder):
    source = pickle.loads(pickle.dumps(simulated("rt", 48, 3)))
    assert source.name == "built-in rt 48^3, seed 3"
    assert not folder.exists()


def test_a_grid_too_coarse_for_the_ripple_is_refused():
    with pytest.raises(UsageError, match="needs 16 cells"):
        simulated("rt", 8, 0)


def test_the_layout_is_the_same_fresh_and_cached(runs):
    fresh, warm = simulated("rt", 16, 100).load(), simulated("rt", 16, 100).load()
    assert runs == [(16, 100)]
    assert warm.sha256() == fresh.sha256()
    for signal in (fresh, warm):
        assert signal.values.shape == (10, 16, 16, 16, 4)
        assert signal.values.numpy().dtype == np.float32
        assert signal.fields == ("density", "velocity_x", "velocity_y", "velocity_z")
        assert signal.vectors == {"velocity": {a: f"velocity_{a}" for a in "xyz"}}
        axes = [(axis.name, axis.periodic) for axis in signal.grid.axes]
        assert axes == [("time", False), ("x", True), ("y", True), ("z", False)]
        assert signal.grid.time.coords == pytest.approx(np.linspace(0, 3.375, 10))
        for axis in signal.grid.space:
            assert axis.coords == pytest.approx(np.linspace(1 / 32, 31 / 32, 16))


def test_every_ranked_member_has_a_pin_of_its_own():
    runs = [(task, seed) for task, count in MEMBERS.items() for seed in range(count)]
    names = [simulated(task, size, seed).name for size in (16, 48) for task, seed in runs]
    assert len({PINS[name] for name in names}) == 38


def test_threads_get_the_pinned_bits_and_simulate_each_member_once(runs):
    sources = [simulated("rt", 16, seed) for seed in range(6) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        hashes = list(pool.map(lambda source: source.load().sha256(), sources))
    assert hashes == [PINS[source.name] for source in sources]
    assert sorted(runs) == [(16, seed) for seed in range(6)]


def test_a_small_member_is_pinned_and_ends_mixed_but_not_overturned():
    source = simulated("rt", 48, 3)
    signal = source.load()
    assert signal.sha256() == PINS[source.name]
    density = signal.values[..., 0].double().numpy()
    assert np.ptp(density.mean((1, 2, 3))) < 1e-6
    heavy = (density.mean((1, 2)) - 1) * 1.5  # (time, z)
    mixed = ((heavy > 0.05) & (heavy < 0.95)).mean(1)
    assert mixed[0] < 0.05 < 0.6 < mixed[-1]
    assert heavy[-1, :8].mean() < 0.2 < 0.8 < heavy[-1, -8:].mean()


@pytest.mark.parametrize("cpu", ["generic", "haswell"])
def test_other_instruction_sets_give_the_same_bits(cpu):
    if cpu == "haswell" and "+avx2" not in get_host_cpu_features():
        pytest.skip(f"this {platform.machine()} processor cannot run Haswell's code")
    code = "from fieldbench_tasks.simulation import simulated\n"
    code += f"for task in {list(MEMBERS)}: print(simulated(task, 16, 0).load().sha256())"
    env = os.environ | {
        "NUMBA_CPU_NAME": cpu,
        "NUMBA_CPU_FEATURES": "",
    }  # else the host's are added
    found = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert found.split() == [PINS[f"built-in {task} 16^3, seed 0"] for task in MEMBERS]


def test_a_missed_pin_is_an_error_and_is_not_cached(folder, monkeypatch):
    monkeypatch.setattr(rt, "RIPPLE", 0.007)
    with pytest.raises(cache.NotReproduced, match=r"rt 16\^3, seed 0 .* not the pinned"):
        simulated("rt", 16, 0).load()
    assert not list(folder.glob("*.safetensors"))


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "a coordinate": lambda data: data.replace(b"0.375", b"0.376"),
    "a key": lambda data: data.replace(b"seal", b"sell"),
    "the type": lambda data: data.replace(b"F32", b"I32"),
}


@pytest.mark.parametrize("seed", [0, 100], ids=["pinned", "unpinned"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_simulated_again_and_mended(folder, runs, damage, seed):
    source = simulated("rt", 16, seed)
    expected = source.load().sha256()
    (path,) = folder.glob("*.safetensors")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [source.load().sha256(), source.load().sha256()] == [expected, expected]
    assert len(runs) == 2


def test_a_file_from_other_code_is_simulated_again(runs, monkeypatch):
    simulated("rt", 16, 100).load()
    monkeypatch.setattr(cache, "_code", lambda: "edited")
    simulated("rt", 16, 100).load()
    assert len(runs) == 2


def test_another_members_file_is_not_taken(folder):
    other = simulated("rt", 16, 100).load()
    (path,) = folder.glob("*.safetensors")
    path.rename(path.with_name(path.name.replace("100", "101")))
    assert simulated("rt", 16, 101).load().sha256() != other.sha256()


def test_random_waves_fill_their_band_with_unit_power():
    values = waves("test", 32, 2, (4, 8))
    power = abs(np.fft.fft2(values, norm="forward")) ** 2
    cycles = np.hypot(*np.meshgrid(*[np.fft.fftfreq(32, 1 / 32)] * 2))
    band = (cycles >= 4) & (cycles <= 8)
    assert power[band].sum() == pytest.approx(1, abs=1e-4)
    assert power[~band].sum() < 1e-8
    assert np.array_equal(waves("test", 64, 2, (4, 8))[::2, ::2], values)


def test_eddies_have_no_divergence_and_about_unit_speed():
    flow = np.array(eddies("test", 48, (1, 3)))
    spectrum, k = np.fft.fftn(flow, axes=(1, 2, 3)), np.indices((48,) * 3) * 2 * np.pi / 48
    assert abs((np.sin(k) * spectrum).sum(0)).max() < 1e-12 * abs(spectrum).max()
    assert np.sqrt((flow**2).sum(0).mean()) == pytest.approx(1, abs=0.1)


def test_a_ball_has_its_volume():
    assert ball(48, (0.4, 0.5, 0.6), 0.25).mean() == pytest.approx(np.pi / 48, rel=0.005)


def fields_of(task):
    signal = simulated(task, 48, 0).load()  # which checks its pin
    return dict(zip(signal.fields, signal.values.double().movedim(-1, 0).numpy(), strict=True))


def test_mhd_keeps_its_mass_and_mean_field_while_the_turbulence_decays():
    fields = fields_of("mhd")
    means = {name: values.mean((1, 2, 3)) for name, values in fields.items()}
    for name, kept in {"density": 1, "magnetic_field_x": 1, "magnetic_field_y": 0}.items():
        assert means[name] == pytest.approx(kept, abs=1e-6)
    squares = (
        fields["density"] * fields[f"velocity_{a}"] ** 2 + fields[f"magnetic_field_{a}"] ** 2
        for a in "xyz"
    )
    assert (np.diff(sum(squares).mean((1, 2, 3))) < 0).all()


def test_the_supernova_keeps_its_energy_and_grows_as_sedov_has_it():
    fields = fields_of("supernova")
    speed = sum(fields[f"velocity_{a}"] ** 2 for a in "xyz")
    energy = (1.5 * fields["pressure"] + fields["density"] * speed / 2).mean((1, 2, 3))
    assert energy[:6] == pytest.approx(energy[0], rel=0.01)
    shocked = (fields["pressure"] > 0.5).mean((1, 2, 3)) ** (1 / 3)
    assert np.log(shocked[7] / shocked[1]) / np.log(8 / 2) == pytest.approx(2 / 5, abs=0.07)


def test_the_asteroid_sinks_and_its_tracers_keep_their_mass():
    fields = fields_of("asteroid")
    assert list(fields) == ["rho", "prs", "tev", "snd", "v02", "v03", "xdt", "ydt", "zdt"]
    rock = fields["rho"] * fields["v03"]
    mass = impact.ROCK * 4 / 3 * np.pi * impact.RADIUS**3
    assert rock.mean((1, 2, 3)) == pytest.approx(rock[0].mean(), rel=0.01)
    assert rock[0].mean() == pytest.approx(mass, rel=0.1)
    heights = rock.sum((1, 3)) @ np.arange(0.5, 48) / 48 / rock.sum((1, 2, 3))
    assert (np.diff(heights) < 0).all()
    assert heights[-1] < impact.SURFACE
