"""Fitted models: their size, their files, and their values in physical units."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from . import tensorfiles
from .domain import Domain
from .grid import Axis, Grid, Index
from .interfaces import Model, State
from .signals import SLAB, Signal
from .storage import cache_folder

_PROBE = 1024


def as_state(state: State) -> dict[str, Tensor]:
    if not isinstance(state, Mapping):
        raise TypeError(f"a state must map names to tensors, but is a {type(state).__name__}")
    return {name: tensorfiles.as_tensor(values).detach() for name, values in state.items()}


def state_bytes(state: Mapping[str, Tensor]) -> int:
    return sum(tensor.numel() * tensor.itemsize for tensor in state.values())


def model_path(identity: str) -> Path:
    return cache_folder("models") / f"{identity}.safetensors"


def save_model(path: Path, state: State, domain: Domain, settings: Mapping[str, Any]) -> None:
    header = {field.name: getattr(domain, field.name) for field in fields(domain)}
    header["grid"] = [(a.name, a.coords, a.periodic, a.span) for a in domain.grid.axes]
    for key in "vectors", "attrs":
        header[key] = {name: dict(parts) for name, parts in header[key].items()}
    if domain.mask is not None:
        header["mask"] = np.packbits(domain.mask.numpy(force=True))
    tensorfiles.save(path, {"state": dict(state), "domain": header, "settings": dict(settings)})


def load_model(path: Path) -> tuple[dict[str, Tensor], Domain, dict[str, Any]]:
    """The state, the header and the settings that `save_model` wrote."""
    tree = tensorfiles.load(path)
    header = tree["domain"]
    axes = (Axis(name, coords.numpy(), *rest) for name, coords, *rest in header["grid"])
    header["grid"] = grid = Grid(tuple(axes))
    if header["mask"] is not None:
        bits = np.unpackbits(header["mask"].numpy(), count=grid.size * len(header["fields"]))
        header["mask"] = torch.from_numpy(bits.view(bool)).view(*grid.shape, -1)
    return tree["state"], Domain(**header), tree["settings"]


@dataclass(frozen=True)
class Reconstruction:
    """A model's values in the units, precision and place of the truth."""

    model: Model
    domain: Domain
    dtype: torch.dtype
    device: torch.device
    model_device: torch.device | None = None  # if the truth is too large to be there

    @classmethod
    def like(cls, truth: Signal, model: Model, domain: Domain) -> Self:
        return cls(model, domain, truth.values.dtype, truth.values.device, truth.outlet)

    def at(self, index: slice | Index) -> Tensor:
        return self.sample(self.domain.grid[index])

    @torch.no_grad()
    def sample(self, grid: Grid) -> Tensor:
        """The values on a slab of the domain's grid."""
        shape = *grid.shape, len(self.domain.fields)
        values = torch.empty(shape, dtype=self.dtype, device=self.device)
        for index in grid.slabs(4 * SLAB):
            scaled = self._checked("sample", self.model.sample(grid[index]), values[index].shape)
            values[index] = self.domain.unscale(scaled, self.dtype)
        return values

    def probe(self) -> Tensor:
        """A few scaled values from the middle, by which to tell that a model loads as it did."""
        slabs = list(self.domain.grid.slabs(max(_PROBE, self.domain.grid.size // 1000)))
        with torch.no_grad():
            values = self.model.sample(self.domain.grid[slabs[len(slabs) // 2]])
        flat = tensorfiles.as_tensor(values).flatten().float().cpu()
        return flat[:: 1 + len(flat) // _PROBE].clone()

    @property
    def has_query(self) -> bool:
        return hasattr(self.model, "query")

    def query(self, points: Tensor) -> Tensor:
        scaled = self.model.query(points.to(self.model_device))  # type: ignore[attr-defined]
        shape = (len(points), len(self.domain.fields))
        return self.domain.unscale(self._checked("query", scaled, shape))

    def _checked(self, call: str, values: Any, shape: tuple[int, ...]) -> Tensor:
        tensor = tensorfiles.as_tensor(values)
        if tensor.shape != shape:
            raise ValueError(f"{call}() gave shape {tuple(tensor.shape)}, not {tuple(shape)}")
        return tensor.to(self.device)
