"""The saved progress of a job: one file for each stage of its loop."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import tensorfiles
from ..storage import cache_folder


@dataclass(frozen=True)
class Checkpoints:
    identity: str
    stamp: str

    def save(self, stage: int, progress: dict[str, Any], keep: Sequence[Any]) -> None:
        tree: dict[str, Any] = {
            "stamp": self.stamp,
            "progress": progress,
            "kept": list(map(_state_of, keep)),
        }
        numpy_state: Any = np.random.get_state()
        tree["random"] = (torch.get_rng_state(), numpy_state, random.getstate())
        tree["cuda"] = list(map(torch.cuda.get_rng_state, cuda_in_use()))
        tensorfiles.save(self._path(stage), tree)

    def restore(self, stage: int, keep: Sequence[Any]) -> dict[str, Any] | None:
        """Puts back the kept objects and the global generators, and returns the progress."""
        for kept in keep:
            _state_of(kept)  # fails now, and not at the first save, for what cannot be kept
        if not (tree := tensorfiles.load_stamped(self._path(stage), self.stamp)):
            return None
        for kept, state in zip(keep, tree["kept"], strict=True):
            _put_back(kept, state)
        torch_state, (name, keys, *rest), python_state = tree["random"]
        torch.set_rng_state(torch_state)
        for state, device in zip(tree["cuda"], cuda_in_use(), strict=False):
            torch.cuda.set_rng_state(state, device)
        np.random.set_state((name, keys.numpy(), *rest))
        random.setstate(python_state)
        progress: dict[str, Any] = tree["progress"]
        return progress

    @property
    def files(self) -> list[Path]:
        return list(cache_folder("checkpoints").glob(f"{self.identity}-*"))

    def discard(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)

    def _path(self, stage: int) -> Path:
        return cache_folder("checkpoints") / f"{self.identity}-{stage}.safetensors"


def cuda_in_use() -> list[int]:
    return [torch.cuda.current_device()] if torch.cuda.is_initialized() else []


def _state_of(kept: Any) -> Any:
    if isinstance(kept, Tensor | np.ndarray):
        return kept
    if isinstance(kept, np.random.Generator):
        return kept.bit_generator.state
    return kept.get_state() if isinstance(kept, torch.Generator) else kept.state_dict()


@torch.no_grad()
def _put_back(kept: Any, state: Any) -> None:
    if isinstance(kept, Tensor):
        kept.copy_(state)
    elif isinstance(kept, np.ndarray):
        kept[...] = state.numpy()
    elif isinstance(kept, np.random.Generator):
        kept.bit_generator.state = state
    elif isinstance(kept, torch.Generator):
        kept.set_state(state)
    else:
        kept.load_state_dict(state)
