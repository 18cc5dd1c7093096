import pickle

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

from benchmark.errors import UsageError
from benchmark.options import Reading
from benchmark.readers import match, open_members

from .files import SHAPE, TIME, load, member, noise, well

DENSITY, VELOCITY = noise(3, *SHAPE), noise(3, *SHAPE, 2, seed=1)


@pytest.fixture
def path(tmp_path):
    fields = {"t0_fields/density": (DENSITY, {}), "t1_fields/velocity": (VELOCITY, {})}
    return well(tmp_path / "w.hdf5", fields, [("x", "WALL"), ("y", "periodic")])


def test_each_trajectory_is_a_member(path):
    members = match(open_members([path], Reading()))
    assert [one.name for one in members] == [f"w.hdf5 trajectory {i}" for i in range(3)]
    source = pickle.loads(pickle.dumps(members[2].source))
    signal = source.load()
    assert source.files == (path,)
    assert signal.fields == ("density", "velocity_x", "velocity_y")
    assert signal.vectors == {"velocity": {"x": "velocity_x", "y": "velocity_y"}}
    assert [axis.periodic for axis in signal.grid.axes] == [False, False, True]
    same(signal.values[..., 0], DENSITY[2])
    same(signal.values[..., 1:], VELOCITY[2])


def test_frames_compose_with_a_selection(path):
    one = member(path, select="trajectory=1,time=1:,y=::-2", fields=("velocity",))
    signal = one.frames([0, 1, 3]).frames([0, -1]).load()
    same(signal.values, VELOCITY[1, [1, 4], :, ::-2])
    same(signal.grid.time.unit, [0, 1])
    for indices in [], [4], [1, 1], [0, 2, 1]:
        with pytest.raises(UsageError, match="has 4 frames"):
            one.frames(indices)


@pytest.mark.parametrize(
    ("shape", "attrs", "index"),
    [
        ((5, 6, 7), {"sample_varying": False}, np.s_[:]),
        ((3, 6, 7), {"time_varying": False}, np.s_[1]),
        ((3, 5, 6), {"dim_varying": [True, False]}, np.s_[1, ..., None]),
        ((3, 5, 1, 7), {"dim_varying": [False, True]}, np.s_[1]),
        ((3,), {"time_varying": False, "dim_varying": [False, False]}, np.s_[1]),
    ],
)
def test_absent_axes_repeat(tmp_path, shape, attrs, index):
    array = noise(*shape, seed=2)
    path = well(tmp_path / "w", {"t0_fields/a": (array, attrs), "t0_fields/b": (DENSITY, {})})
    signal = load(path, select="trajectory=1")
    same(signal.values[..., 0], np.broadcast_to(array[index], SHAPE))


@pytest.mark.parametrize("tail", [(2, 2), (4,)])
def test_tensors_are_split_by_rows(tmp_path, tail):
    array = noise(1, *SHAPE, *tail)
    signal = load(well(tmp_path / "w", {"t2_fields/D": (array, {})}), fields=("D",))
    assert (signal.fields, signal.vectors) == (("D_xx", "D_xy", "D_yx", "D_yy"), {})
    same(signal.values, array.reshape(*SHAPE, 4))


def test_trajectories_may_keep_their_own_times(path):
    with h5py.File(path, "r+") as file:
        del file["dimensions/time"]
        file["dimensions/time"] = TIME * [[1], [2], [3]]
    same(match(open_members([path], Reading()))[2].grid.time.coords, 3 * TIME)


def test_an_array_that_contradicts_the_dimensions_is_refused(tmp_path):
    path = well(tmp_path / "w", {"t0_fields/a": (noise(3, 5, 7, 6), {})})
    with pytest.raises(UsageError, match=r"\(3, 5, 7, 6\).*\(3, 5, 6, 7\)"):
        open_members([path], Reading())
