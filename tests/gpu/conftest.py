"""These tests run on a GPU if there is one, and else in Triton's interpreter."""

import pytest
import torch

from benchmark.nn import adam, stack, tables, trust, twins


@pytest.fixture
def device(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setattr(trust, "_FAULTS", {})
    if torch.cuda.is_available():
        return torch.device("cuda")
    for module in adam, stack, tables:
        monkeypatch.setattr(module, "ROWS", 20)  # whole trials would take most of the time
    monkeypatch.setitem(twins.FAMILIES, "cpu", "triton")
    return torch.device("cpu")
