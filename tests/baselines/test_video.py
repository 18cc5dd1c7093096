"""The super-resolution networks, against the papers' sizes and closed forms."""

from dataclasses import replace

import pytest
import torch

from benchmark import Factors, Unsupported
from benchmark.backend import using_backend
from benchmark.nn import sample
from fieldbench_baselines.ffeinr import Ffeinr, VideoInr
from fieldbench_baselines.tmnet import TMNet
from fieldbench_baselines.video.encoder import Align, Size
from fieldbench_baselines.video.patches import draw
from tests.perf.suite.plain_video import plain_video
from tests.support import run_for, waves


def upsampling(signal, factors, scale="smoke", **recipe):
    run, scaled = run_for(signal, **{"steps": 3, "batch": 2, "lr": 1e-3} | recipe)
    return replace(run, factors=Factors(*factors), scale=scale), scaled


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("method", "parameters"),
    [(Ffeinr(), 10_977_270), (VideoInr(), 10_977_270), (TMNet(), 12_262_370)],
    ids=str,
)
def test_the_papers_networks_have_their_sizes_and_take_a_step(method, parameters):
    run, scaled = upsampling(waves((5, 17, 13)), (4, 4), "paper", steps=1, batch=1, lr=1e-4)
    before = method.network(run, run.factors)
    assert (count(before.encoder), count(before)) == (10_768_112, parameters)
    torch.manual_seed(0)
    after = method.pretrain([scaled], run)
    moved = [not torch.equal(after[name], old) for name, old in before.state_dict().items()]
    assert sum(moved) > len(moved) / 2


@pytest.mark.parametrize("method", [Ffeinr(width=8, groups=2), TMNet()], ids=str)
def test_a_network_is_the_papers_equations(method):
    run, scaled = upsampling(waves((5, 41, 29)), (4, 2))
    run = replace(run, recipe=replace(run.recipe, omega0=2))
    network, patches = method.network(run, run.factors), draw(scaled, run.factors, run, 200)
    for name, parameter in network.named_parameters():
        if "steer" in name or "bias" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    ours = network.decode(network.encode(patches.pairs, 2), patches.points)
    with using_backend("torch"):
        peer = plain_video(network)
        theirs = peer.decode(peer.encode(patches.pairs, 2), patches.points)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3 * theirs.std().item())


def test_the_ways_of_an_alignment_do_not_mix():
    align, (first, second) = Align(2, Size(4, 2, 1, 1), ways=2), torch.randn(2, 1, 8, 7, 9)
    for parameter in align.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    other = torch.cat([second[:, :4], torch.randn(1, 4, 7, 9)], 1)
    before, after = align(first, second), align(first, other)
    assert torch.equal(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 4:], after[:, 4:])


@pytest.mark.parametrize(
    ("shape", "factors", "most", "stride"),
    [((9, 81, 21), (4, 2), None, 1), ((9, 14, 11, 40), (3, 4), 50, 2), ((3, 9, 9), (1, 2), 9, 1)],
)
def test_a_patchs_targets_lie_where_its_frames_say(shape, factors, most, stride):
    signal = waves(shape, len(shape))
    signal = replace(signal, values=signal.grid.points().view(signal.values.shape))
    run, _ = upsampling(signal, factors, batch=20)
    patches = draw(signal, run.factors, run, most, stride)
    first, last = (sample(maps, patches.points[..., 1:]) for maps in patches.pairs.movedim(2, -1))
    linear = first.lerp(last, patches.points[..., :1])
    torch.testing.assert_close(linear, patches.values)
    assert len(patches.points[..., 0].unique()) == patches.time_factor + 1
    nodes = patches.pairs[0, :, 1] * (shape[1] - 1) / factors[0]
    torch.testing.assert_close(nodes, nodes.round())


@pytest.mark.parametrize(
    ("method", "shape", "factors"),
    [
        (Ffeinr(), (13, 29, 25), (4, 2)),  # float32 holds few of these coordinates exactly
        (VideoInr(), (4, 7, 9, 5), (2, 3)),
        (TMNet(), (7, 13, 19), (6, 3)),
        (TMNet(), (3, 6, 5), (1, 1)),
    ],
)
def test_a_model_is_the_same_in_slabs_by_points_and_after_loading(method, shape, factors):
    run, scaled = upsampling(waves(shape), factors)
    model = method.fit(scaled.coarsen(run.factors), method.pretrain([scaled], run), run)
    whole = model.sample(scaled.grid)
    again = method.load({name: part.clone() for name, part in model.state().items()}, run)
    torch.testing.assert_close(again.sample(scaled.grid[2:3, 1:4]), whole[2:3, 1:4])
    assert torch.equal(again.query(scaled.grid.points()).view_as(whole), whole)


@pytest.mark.parametrize("method", [Ffeinr(width=8, hidden=16), TMNet(width=8)], ids=str)
def test_a_network_learns(method):
    run, scaled = upsampling(waves((9, 17, 17)), (4, 2), steps=60, lr=3e-3)
    model = method.fit(scaled.coarsen(run.factors), method.pretrain([scaled], run), run)
    assert (model.sample(scaled.grid) - scaled.values).std() < 0.5 * scaled.values.std()


def test_tmnets_second_stage_trains_only_the_modulation():
    run, scaled = upsampling(waves((9, 9, 9)), (4, 4), steps=1)
    stages, steps = [], run.steps

    def watched(count, keep):
        before = {name: part.clone() for name, part in keep[0].state_dict().items()}
        yield from steps(count, keep)
        after = keep[0].state_dict()
        stages.append({n.split(".")[0] for n in after if not torch.equal(before[n], after[n])})

    run.steps = watched
    TMNet().pretrain([scaled], run)
    assert stages == [{"encoder", "comparison", "upsample"}, {"modulation"}]


def test_what_a_network_cannot_do_is_unsupported():
    run, scaled = upsampling(waves((5, 17, 13)), (4, 2))
    prior, other = TMNet().pretrain([scaled], run), replace(run, factors=Factors(2, 2))
    with pytest.raises(Unsupported, match="by 4 only; give --init s2t2"):
        TMNet().fit(scaled.coarsen(other.factors), prior, other)
    with pytest.raises(Unsupported, match="no other times between two frames; give --init s4t4"):
        TMNet().fit(scaled.coarsen(Factors(4, 4)), prior, replace(run, factors=Factors(4, 4)))
    with pytest.raises(Unsupported, match="needs the training frames"):
        Ffeinr().fit(scaled, None, run)
    with pytest.raises(Unsupported, match="does not fit a signal"):
        Ffeinr().pretrain([scaled], replace(run, factors=None))
    run, scaled = upsampling(waves((3, 5, 5, 5)), (4, 2))
    with pytest.raises(Unsupported, match="takes 2 axes of space, and this data has 3"):
        TMNet().pretrain([scaled], run)
