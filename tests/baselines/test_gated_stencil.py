from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmark import Domain, Factors, Signal, Unsupported
from benchmark.models import as_state
from fieldbench_baselines.gated_stencil import GatedStencil
from fieldbench_baselines.splines import Cubic
from fieldbench_baselines.stencil.cells import Cells
from tests.support import grid_of, run_for, waves

USUAL = Factors(4, 2)


def upsampled(signal, factors=USUAL, trained=USUAL, steps=2, frames=13):
    """The last frames by our method and by `cubic`, and their truth."""
    early, late = (replace(s, grid=s.grid.own()) for s in (signal[:-frames], signal[-frames:]))
    run, early = run_for(early, steps=steps, batch=2, lr=3e-3)
    prior = GatedStencil().pretrain([early], replace(run, factors=trained))
    domain = Domain.of(late, (run.domain.low, run.domain.high))
    run, late = replace(run, domain=domain, factors=factors, budget=1 << 30), domain.scale(late)

    def values(method):
        state = as_state(method.fit(late.coarsen(factors), prior, run).state())
        return torch.as_tensor(method.load(state, run).sample(late.grid)).float()

    return values(GatedStencil()), values(Cubic()), late.values


def gain(ours, cubic, truth):
    return 20 * torch.log10((cubic - truth).norm() / (ours - truth).norm())


def signal_of(function, shape=(60, 49, 37)):
    return Signal(function(*np.indices(shape))[..., None], grid_of(*shape), ("u",))


def obstacle(t, x, y):
    return (2 + np.sin(x / 9 - t / 5)) * (np.hypot(x - 20, y - 17) > 6)


def test_a_cell_holds_its_fine_nodes_and_sees_the_coarse_ones_around():
    cells, maps = Cells(grid_of(2, 13, 10), 3), torch.arange(260.0).view(2, 13, 10, 1)
    rows, second = cells.split(maps), torch.tensor([20 + 4 + 1])
    assert torch.equal(cells.join(rows), maps)
    assert rows[second].flatten().tolist() == maps[1, 3:6, 3:6].flatten().tolist()
    stencil = maps[1, ::3, ::3].flatten()[cells.around(second - 20)]
    assert stencil.flatten().tolist() == maps[1, :10:3, :10:3].flatten().tolist()


def test_it_learns_a_moving_front_that_splines_blur():
    def fronts(t, x, y):
        return np.tanh(4 * np.sin((x + 0.4 * y) / 7 - t / 9))

    assert gain(*upsampled(signal_of(fronts, (130, 49, 37)), steps=300)) > 6


@pytest.mark.parametrize("factors", ["s4t2", "s2t4", "s3t1", "s6t3", "s1t2"])
def test_at_any_factors_it_keeps_the_observed_values_and_the_solid(factors):
    factors = Factors.named(factors)
    ours, cubic, truth = upsampled(signal_of(obstacle), factors)
    kept = factors.kept(grid_of(*truth.shape[:-1]))
    torch.testing.assert_close(ours[kept], truth[kept], atol=1e-5, rtol=0)
    assert ours[truth == -1].eq(-1).all()
    assert gain(ours, cubic, truth) > (5 if factors.space > 1 else -0.1)


def test_gaps_and_a_missing_frame_cost_little():
    whole, mask = signal_of(obstacle), torch.ones(60, 49, 37, 1, dtype=torch.bool)
    mask[:, 40:, 30:] = mask[46] = False
    ours, cubic, truth = upsampled(replace(whole, mask=mask))
    assert gain(*(values[mask[-13:]] for values in (ours, cubic, truth))) > 5


def test_a_place_that_was_only_quiet_is_not_taken_for_a_solid():
    def arriving(t, x, y):
        return np.maximum(t - 10 - x, 0) ** 3.0

    ours, _, truth = upsampled(signal_of(arriving))
    assert (ours - truth).abs().max() < 0.01 * truth.abs().max()


def test_what_it_memorises_of_noise_is_not_trusted():
    def noise(t, x, y):
        return np.random.default_rng(0).normal(size=t.shape).cumsum(1).cumsum(2)

    assert gain(*upsampled(signal_of(noise, (25, 17, 13)), steps=200, frames=9)) > -0.3


@pytest.mark.parametrize("shape", [(16, 31), (16, 7, 11, 13)])
def test_it_takes_any_axes_and_three_training_frames(shape):
    ours, cubic, truth = upsampled(waves(shape), Factors(2, 2))
    assert (ours - truth).norm() < 1.5 * (cubic - truth).norm()


def test_what_it_cannot_take_is_refused():
    run, signal = run_for(waves())
    with pytest.raises(Unsupported, match="does not fit a signal to a budget"):
        GatedStencil().pretrain([signal], run)
    with pytest.raises(Unsupported, match="needs the training frames"):
        GatedStencil().fit(signal, None, replace(run, factors=USUAL))
    with pytest.raises(Unsupported, match="4096 at most"):
        GatedStencil().pretrain([signal], replace(run, factors=Factors(50, 1)))
