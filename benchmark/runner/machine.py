"""The device that jobs run on, as a record names it."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Event, Thread
from typing import Self

import psutil
import torch

from ..errors import UsageError


@dataclass(frozen=True)
class Machine:
    device: str
    hardware: str
    threads: int

    @classmethod
    def find(cls, devices: Sequence[str]) -> Self:
        """The machine for `--device`; by default CUDA, if present. Several share the threads."""
        first, *others = map(cls._one, devices or ["cuda" if torch.cuda.is_available() else "cpu"])
        for other in others:
            if other.hardware != first.hardware:
                raise UsageError(
                    f"{first.device} is {first.hardware} and {other.device} is {other.hardware}, "
                    "whose seconds do not compare; give devices of one kind"
                )
        cards = [torch.device(name).index or 0 for name in devices if name != "cpu"]
        if len(set(cards)) < len(cards):
            raise UsageError("--device names a GPU twice, and its jobs would slow each other")
        if first.device == "cpu" and len(devices) > first.threads:
            raise UsageError(f"--device asks for {len(devices)} workers on {first.threads} threads")
        return replace(first, threads=max(1, first.threads // (1 + len(others))))

    @classmethod
    def _one(cls, name: str) -> Self:
        kind, _, index = name.partition(":")
        if name == "cpu":
            return cls(name, _processor(), torch.get_num_threads())
        if kind != "cuda" or not (name == kind or index.isdecimal()):
            raise UsageError(f"unknown device {name!r}. Choose from: cpu, cuda, cuda:N")
        if int(index or 0) >= (count := torch.cuda.device_count()):
            raise UsageError(f"cannot use {name}: PyTorch finds {count or 'no'} CUDA devices")
        return cls(name, torch.cuda.get_device_name(name), torch.get_num_threads())


@cache
def library_versions() -> dict[str, str]:
    libraries = ("fieldbench", "torch", "numpy", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def _processor() -> str:
    info = Path("/proc/cpuinfo")  # on Linux, `platform.processor` names only the architecture
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    name = next(names, platform.processor() or platform.machine())
    # Virtual machines give several generations one name.
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def peak_memory(device: torch.device) -> Iterator[Peak]:
    """The most that is allocated on a GPU, or else the most that the process is seen to hold."""
    peak = Peak()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        yield peak
        peak.bytes = torch.cuda.max_memory_allocated(device)
        return
    process, done = psutil.Process(), Event()

    def watch() -> None:  # the system's own high-water mark would span all of a worker's jobs
        while True:
            peak.bytes = max(peak.bytes, process.memory_info().rss)
            if done.wait(0.02):
                return

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
