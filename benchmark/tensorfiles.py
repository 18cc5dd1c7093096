"""Nested data with tensors in it, as safetensors. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from .storage import replacing

FORMAT = 1


def as_tensor(values: Any) -> Tensor:
    """A tensor from a tensor or from any NumPy array, reversed and read-only ones too."""
    if isinstance(values, Tensor):
        return values
    return torch.from_numpy(np.require(values, requirements=["C", "W"]))


def save(path: Path, tree: dict[str, Any]) -> None:
    """Writes dicts, lists, tuples, tensors and JSON's scalars, atomically."""
    tensors: dict[str, Tensor] = {}

    def encode(node: Any, name: str) -> Any:
        if isinstance(node, Tensor | np.ndarray):
            name = name if name not in tensors else f"{name}#{len(tensors)}"
            tensors[name] = as_tensor(node).detach().cpu().clone().contiguous()
            return {"tensor": name}
        if isinstance(node, dict):
            return {"dict": [[k, encode(v, f"{name}/{k}".lstrip("/"))] for k, v in node.items()]}
        if isinstance(node, list | tuple):
            kind = "list" if isinstance(node, list) else "tuple"
            return {kind: [encode(item, f"{name}/{i}") for i, item in enumerate(node)]}
        return node.item() if isinstance(node, np.generic) else node

    metadata = {"format": str(FORMAT), "tree": json.dumps(encode(tree, ""))}
    with replacing(path) as scratch:
        save_file(tensors, scratch, metadata)


def load(path: Path) -> dict[str, Any]:
    """What `save` wrote, with arrays as tensors on the CPU."""
    with safe_open(path, "pt") as file:

        def decode(node: Any) -> Any:
            match node:
                case {"tensor": name}:
                    return file.get_tensor(name).clone()
                case {"dict": items}:
                    return {key: decode(value) for key, value in items}
                case {"list": items}:
                    return list(map(decode, items))
                case {"tuple": items}:
                    return tuple(map(decode, items))
            return node

        tree: dict[str, Any] = decode(json.loads(file.metadata()["tree"]))
        return tree


def load_stamped(path: Path, stamp: str) -> dict[str, Any] | None:
    """A cached tree, unless it is absent, damaged, or was made from other code or data."""
    try:
        tree = load(path)
    except (FileNotFoundError, SafetensorError):
        return None
    return tree if tree["stamp"] == stamp else None
