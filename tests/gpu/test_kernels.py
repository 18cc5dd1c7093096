"""Each Triton kernel against its twin, and what happens to one that is wrong."""

from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from benchmark import Batch
from benchmark.backend import using_backend
from benchmark.nn import MLP, Network, Sines, Tables
from benchmark.nn.adam import Adam

# At least two blocks, the last one ragged. The interpreter is slow, so it gets fewer.
SAMPLES = 333 if torch.cuda.is_available() else 140

PLANES = [[n if axis in (i, j) else 1 for axis, n in enumerate((3, 9, 7, 5))]
          for i in range(4) for j in range(i)]  # fmt: skip
TABLES = {  # shapes, features, tables in a group, most rows
    "line": ([[7], [1]], 1, 1, None),
    "dense": ([[90, 70], [9, 7], [2, 2]], 2, 1, None),
    "hashed": ([[3, 4, 2], [40, 50, 1], [300, 200, 100]], 2, 1, 1013),
    "planes": (PLANES * 2, 16, 6, None),
    "odd": ([[4, 5, 1], [1, 5, 6]], 3, 2, None),
    "five": ([[3, 4, 5, 4, 3]], 2, 1, 101),
}
NETWORKS = {  # an encoder, and the widths of each decoder
    "decoder": (lambda: Tables([[9, 8]] * 12, 2), [(24, 64, 64, 1)]),
    "decoders": (lambda: Tables([[9, 8]] * 3, 16), [(48, 64, 64, 4)] * 3),
    "narrow": (lambda: Tables([[9, 8]], 3), [(3, 8, 8, 9)]),
    "wide": (lambda: Tables([[9, 8]], 32), [(32, 100, 33)] * 2),
    "siren": (lambda: Sines(2, 175, 176, omega0=10), [(176, 1)]),
    "sirens": (lambda: Sines(2, 31, 64, 127, omega0=30), [(127, 9)] * 5),
}


def on_both(compute, inputs):
    """The values of `compute()` and its gradients, by the kernels and by the twins."""
    results = []
    for name, family in (("auto", "triton"), ("torch", "torch")):
        with using_backend(name) as backend:
            output = compute()
            weights = torch.rand(output.shape, generator=torch.Generator().manual_seed(1))
            gradients = torch.autograd.grad(output, inputs, weights.to(output.device))
        assert (backend.used, backend.notes) == (family, [])
        results.append((output.detach(), *gradients))
    return list(zip(*results, strict=True))


def tables_of(name, device):
    torch.manual_seed(0)
    tables = Tables(*TABLES[name]).to(device)
    tables.values.data.uniform_(-1, 1)
    points = torch.rand(SAMPLES, len(TABLES[name][0][0]))
    return tables, torch.cat([points, 0 * points[:1], points[:1] ** 0, 3 * points[:1] - 1]).to(
        device
    )


def network_of(name, device, masked=False):
    torch.manual_seed(0)
    encoder, decoders = NETWORKS[name]
    network = Network(encoder(), [MLP(*widths) for widths in decoders]).to(device)
    if isinstance(network.encoder, Tables):
        network.encoder.values.data.uniform_(-1, 1)
    values = torch.randn(SAMPLES, sum(widths[-1] for widths in decoders), device=device)
    points = torch.rand(SAMPLES, 2, device=device)
    return network, Batch(points, values, values < 1 if masked else None)


@pytest.mark.parametrize("name", TABLES)
def test_lookup(name, device):
    tables, points = tables_of(name, device)
    for ours, twin in on_both(lambda: tables(points), tables.values):
        assert_close(ours, twin, rtol=0, atol=1e-4 * float(twin.abs().max()))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter is NumPy
def test_wild_points_stay_inside_the_table(device):
    tables, _ = tables_of("dense", device)
    points = torch.tensor([[torch.nan, 0.5], [torch.inf, -1e30], [1, 1]], device=device)
    features = tables(points)
    features.sum().backward()
    assert not features[:2].isfinite().any()
    assert torch.equal(features[2], torch.cat([table[-1] for table in tables.tables()]))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_loss(name, masked, device):
    network, batch = network_of(name, device, masked)
    loss, *gradients = on_both(lambda: network.l1_loss(batch), list(network.parameters()))
    assert_close(*loss, rtol=2e-6, atol=0)
    for ours, twin in gradients:
        assert (ours - twin).norm() < 3e-3 * twin.norm()


@pytest.mark.parametrize("name", ["decoder", "siren"])
def test_the_forward_pass_has_the_precision_of_float32(name, device):
    network, (points, _, _) = network_of(name, device)
    with using_backend("torch"):
        outputs = network(points).detach()
    assert network.l1_loss(Batch(points, outputs, None)) < 1e-5 * outputs.std()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["decoder", "wide"])
def test_an_overflow_is_never_a_finite_number(name, device):
    network, batch = network_of(name, device)
    network.encoder.values.data *= 1e6
    (loss := network.l1_loss(batch)).backward()
    assert loss.isnan()
    assert network.decoders[0].weights.grad.isnan().any()


def test_adam_is_pytorchs_and_shares_its_state(device):
    torch.manual_seed(0)
    ours, twin = (torch.ones(70, 33, device=device, requires_grad=True) for _ in range(2))
    optimizer, plain = Adam([ours], 1e-2), torch.optim.Adam([twin], 1e-2, eps=1e-15, fused=True)
    for step in range(30):
        ours.grad = twin.grad = torch.randn_like(ours) * torch.rand_like(ours).round() * 1e-8
        optimizer.step()
        plain.step()
        if step == 10:
            (optimizer := Adam([ours], 1e-2)).load_state_dict(deepcopy(plain.state_dict()))
    assert_close(ours, twin, rtol=0, atol=1e-5)


def test_a_kernel_that_is_wrong_gives_way_to_its_twin(device, monkeypatch):
    from benchmark.nn.gpu import lookup

    right = lookup.backward
    monkeypatch.setattr(lookup, "backward", lambda *given: 1.001 * right(*given))
    tables, points = tables_of("dense", device)
    with using_backend("auto") as backend:
        tables(points).sum().backward()
    assert backend.used == "torch"
    assert backend.notes == [
        "plain PyTorch ran for the lookup, as the GPU kernel was off by 1.0e-03 in a trial"
    ]
    assert tables.values.grad.sum().item() == pytest.approx(6 * len(points), rel=1e-5)


def test_a_kernel_that_cannot_be_built_gives_way_to_its_twin(device, monkeypatch):
    from benchmark.nn.gpu import dense

    def refuse(*given):
        raise RuntimeError("out of shared memory")

    monkeypatch.setattr(dense, "l1", refuse)
    network, batch = network_of("siren", device)
    with using_backend("auto") as backend:
        assert_close(network.l1_loss(batch), (network(batch.points) - batch.values).abs().mean())
    assert "RuntimeError: out of shared memory" in backend.notes[0]
