"""Simulated signals, kept on disk and checked against their pinned hashes."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from benchmark.grid import Axis, Grid
from benchmark.signals import Signal
from benchmark.storage import cache_folder, digest, replacing

from .pins import PINS


class NotReproduced(RuntimeError):
    """A simulation gave other bits than those that the leaderboard was measured on."""


def cached(name: str, simulate: Callable[[], Signal]) -> Signal:
    """The signal of this name. Of the threads and processes that want it, one simulates it."""
    path = cache_folder("data") / (re.sub(r"\W+", "-", name) + ".safetensors")
    with FileLock(path.with_suffix(".lock")):
        if (signal := _read(path, name)) is not None:
            return signal
        signal = simulate()
        found = signal.sha256()
        if found != PINS.get(name, found):
            raise NotReproduced(
                f"{name} came out with SHA-256 {found}, not the pinned {PINS[name]}, so results on"
                " it would not compare with others. Either the simulation's code was edited, or"
                " this machine's float32 arithmetic departs from IEEE 754."
            )
        axes = [(axis.name, axis.coords.tolist(), axis.periodic) for axis in signal.grid.axes]
        layout = json.dumps([axes, signal.fields, signal.vectors])
        metadata = {"layout": layout, "seal": _seal(name, layout, found)}
        with replacing(path) as scratch:
            scratch.write_bytes(save({"values": signal.values.numpy()}, metadata))
        return signal


def _read(path: Path, name: str) -> Signal | None:
    """The signal in a file, unless it is missing, damaged, or was made by other code."""
    try:
        with safe_open(path, "numpy") as file:
            metadata, values = file.metadata() or {}, file.get_tensor("values")
        axes, fields, vectors = json.loads(metadata["layout"])
        grid = Grid(tuple(Axis(*axis) for axis in axes))
        signal = Signal(torch.from_numpy(values), grid, tuple(fields), vectors)
        intact = metadata["seal"] == _seal(name, metadata["layout"], signal.sha256())
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None
    return signal if intact else None


def _seal(name: str, layout: str, sha256: str) -> str:
    """Ties a file's contents to its name, its pin and the code that simulated it."""
    return digest(name, layout, sha256, PINS.get(name), _code())


@cache
def _code() -> str:
    return digest([path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py"))])
