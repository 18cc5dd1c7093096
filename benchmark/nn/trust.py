"""Tries each GPU kernel against its twin before its first use."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from ..backend import active_backend
from ..runner.clock import compiling

ROWS = 1500  # of a trial's inputs: several tiles, and a ragged last one


class Comparison(NamedTuple):
    kernel: Tensor
    twin: Tensor
    tolerance: float  # of the difference's norm, relative to the twin's


class Trial(NamedTuple):
    name: str
    key: Hashable  # all but the batch size that shapes the kernel's work
    compare: Callable[[torch.Generator], Iterable[Comparison]]  # on random inputs


_FAULTS: dict[Hashable, str | None] = {}


def trusted(trial: Trial, device: torch.device) -> bool:
    """Whether the kernel may run. If not, the backend gets a note for the record."""
    if (key := (trial.name, trial.key, device)) not in _FAULTS:
        with compiling(), torch.inference_mode(False), torch.enable_grad():
            _FAULTS[key] = _fault(trial, device)
    if fault := _FAULTS[key]:
        active_backend().note(f"plain PyTorch ran for {trial.name}, as the GPU kernel {fault}")
    return not fault


def _fault(trial: Trial, device: torch.device) -> str | None:
    try:
        for kernel, twin, tolerance in trial.compare(torch.Generator(device).manual_seed(0)):
            if not (error := (kernel - twin).norm()) <= tolerance * twin.norm():
                return f"was off by {error / twin.norm():.1e} in a trial"
    except Exception as error:  # no Triton, no C compiler for it, or a GPU that it cannot serve
        return f"failed: {type(error).__name__}: {str(error).strip().rpartition('\n')[2]}"
    return None
