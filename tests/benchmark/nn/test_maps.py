"""The layers on feature maps: each kernel against its twin, and against outside truth."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate, map_coordinates

from benchmark.nn import Conv, DeformConv, sample

from .test_layers import assert_twins

spaces = st.lists(st.integers(1, 19), min_size=2, max_size=2) | st.sampled_from(
    [(70, 37), (1, 90), (3, 4, 5), (9, 1, 10), (5, 17, 16)]
)
few = st.integers(1, 3)


def randomised(layer):
    torch.manual_seed(0)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return layer


def random_maps(*shape):
    return torch.randn(shape, requires_grad=True)


@given(st.data(), spaces, few, few, st.integers(1, 11), st.integers(0, 9), st.integers(1, 30))
def test_convolution(data, space, batch, ways, first, second, outs):
    size, slope, stride = (data.draw(st.sampled_from(x)) for x in ([3, 1, 5], [1, 0.1, 0], [1, 2]))
    layer = Conv(len(space), first + second, outs, size, ways, slope=slope, stride=stride)
    maps = [random_maps(batch, ways * n, *space) for n in (first, second) if n]
    assert_twins(lambda: randomised(layer)(*maps), [*layer.parameters(), *maps])


def test_convolution_is_scipys():
    layer, maps = Conv(3, 1, 1, bias=False), torch.randn(1, 1, 4, 6, 5)
    expected = correlate(maps[0, 0], layer.weight.detach()[0, 0], mode="constant")
    assert layer(maps).detach()[0, 0].numpy() == pytest.approx(expected, abs=1e-5)


def test_a_change_to_an_output_that_the_gradient_needs_is_refused():
    output = Conv(2, 1, 1, slope=0.1)(torch.randn(1, 1, 4, 4))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        output.neg_().sum().backward()


@pytest.mark.parametrize(
    "shapes", [[(1, 3, 4, 4)], [(1, 2, 4, 4), (1, 2, 4, 5)], [(1, 4, 2, 2, 2)]]
)
def test_a_wrong_shape_never_reaches_a_kernel(shapes):
    with pytest.raises(RuntimeError):
        Conv(2, 2, 2, ways=2)(*map(torch.randn, shapes))


def test_maps_with_no_batch_never_reach_a_kernel():
    with pytest.raises(RuntimeError):
        DeformConv(2, 8, 1, 1)(*torch.randn(2, 8, 16, 16))


@given(spaces, few, few, few)
def test_deformable_convolution(space, batch, groups, ways):
    layer = randomised(DeformConv(len(space), 4 * groups, groups, ways))
    # In sixteenths, so that no sample lies within rounding of a node, where its slope jumps.
    layer.steer.weight.data.mul_(16).round_().div_(16)
    layer.steer.bias.data.mul_(16).round_().add_(0.5).div_(16)
    maps, guide = (random_maps(batch, ways * 4 * groups, *space) for _ in range(2))
    guide.data.round_()
    assert_twins(lambda: layer(maps, guide), [*layer.parameters(), maps, guide])


@pytest.mark.parametrize("shape", [(5, 4), (1, 3), (3, 2, 4)])
def test_deformable_convolution_is_the_direct_loop(shape):
    dims, width, groups, ways = len(shape), 8, 2, 2
    layer = randomised(DeformConv(dims, width, groups, ways))
    maps, guide = torch.randn(2, 2, ways * width, *shape)
    with torch.no_grad():
        found, steering = layer(maps, guide), layer.steer(guide).numpy()
    steering = steering.reshape(2, ways * groups, dims + 1, 3**dims, *shape)
    weights = layer.mix.weight.detach().numpy().reshape(ways, width, width, 3**dims)
    expected = np.zeros((2, ways, width, *shape))
    taps = list(enumerate(product((-1, 0, 1), repeat=dims)))
    for item, channel, node, (tap, offset) in product(
        range(2), range(ways * width), np.ndindex(shape), taps
    ):
        *shift, gate = steering[item, channel * groups // width, :, tap, *node]
        where = np.add(node, offset) + shift[::-1]
        (value,) = map_coordinates(maps[item, channel], where[:, None], None, 1, "grid-constant")
        way, own = divmod(channel, width)
        expected[item, way, :, *node] += weights[way, :, own, tap] * value / (1 + np.exp(-gate))
    expected = expected.reshape(maps.shape) + layer.mix.bias.detach().numpy().reshape(
        -1, *[1] * dims
    )
    assert found.numpy() == pytest.approx(expected, abs=1e-4)


@given(spaces, few, st.integers(1, 200))
def test_sampling(space, batch, count):
    torch.manual_seed(0)
    maps = random_maps(batch, *space, 4)
    nodes = torch.rand(batch, count, len(space)) * (torch.tensor(space) + 2) - 1.5
    positions = (nodes.floor() + 0.1 + 0.8 * torch.rand(nodes.shape)).requires_grad_()
    assert_twins(lambda: sample(maps, positions), (maps, positions))


@pytest.mark.parametrize("shape", [(6, 4), (3, 5, 4)])
def test_sampling_is_scipys(shape):
    maps, positions = torch.randn(1, *shape, 4), 7 * torch.rand(1, 40, len(shape)) - 1
    expected = map_coordinates(maps[0, ..., 1], positions[0].T, order=1, mode="nearest")
    assert sample(maps, positions)[0, :, 1].numpy() == pytest.approx(expected, abs=1e-5)


def test_wild_positions_stay_inside_the_map():
    maps = random_maps(1, 5, 5, 4)
    found = sample(maps, torch.tensor([[[torch.nan, 1], [torch.inf, -1e30]]]))
    found.sum().backward()
    assert found[0, 0].isnan().all()
    assert torch.equal(found[0, 1], maps[0, 4, 0])
    layer = DeformConv(2, 4, 1, 1)
    layer.steer.bias.data[:18] = torch.tensor([1e30, -torch.inf]).repeat(9)
    assert not layer(maps.movedim(-1, 1), maps.movedim(-1, 1)).any()
