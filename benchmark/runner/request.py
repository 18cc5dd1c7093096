"""All that a `run` command chooses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..backend import BACKENDS
from ..errors import UsageError, unknown
from ..options import SCALES, Options


@dataclass(frozen=True)
class Request:
    tasks: tuple[object, ...]  # names, `all`, `module:Class`, classes or instances
    methods: tuple[object, ...]
    options: Options = field(default_factory=Options)
    cases: tuple[str, ...] = ()  # all by default
    inits: tuple[str, ...] = ()  # all that the method has, by default
    seeds: tuple[int, ...] = (0,)
    steps: int | None = None
    ratios: tuple[float, ...] = ()
    threshold: tuple[float, ...] = ()  # PSNR, then SSIM if given
    settings: Mapping[str, tuple[object, ...]] = field(default_factory=dict)  # values to sweep
    references: tuple[object, ...] = ()  # compressors to set beside super-resolution
    devices: tuple[str, ...] = ()  # a worker for each; by default CUDA, if present
    slurm: Mapping[str, str] | None = None  # sbatch's options, if a cluster is to run the jobs
    backend: str = "auto"
    results: Path = Path("runs")
    force: bool = False
    resume: bool = False  # from the checkpoints, even if forced

    def __post_init__(self) -> None:
        if self.options.scale not in SCALES:
            raise unknown("scale", self.options.scale, SCALES)
        if self.backend not in BACKENDS:
            raise unknown("backend", self.backend, BACKENDS)
        if self.slurm is not None and len(self.devices) > 1:
            raise UsageError("under --slurm each job has one device: give --device cpu or cuda")
        if not (self.tasks and self.methods and self.seeds):
            raise UsageError("give at least one task, one method and one seed")
        if not all(type(seed) is int and 0 <= seed < 2**31 for seed in self.seeds):
            raise UsageError(f"a seed is a whole number from 0 to 2^31 - 1, not {self.seeds}")
        if self.steps is not None and not (type(self.steps) is int and self.steps > 0):
            raise UsageError(f"steps must be a whole number above 0, not {self.steps}")
        if not all(0 < ratio < math.inf for ratio in self.ratios):
            raise UsageError(f"a ratio must be above 0, not {', '.join(map(str, self.ratios))}")
        psnr, ssim = self.threshold[:1], self.threshold[1:]
        if not (all(map(math.isfinite, psnr)) and len(ssim) < 2 and all(0 < s <= 1 for s in ssim)):
            raise UsageError("a threshold is a PSNR, or a PSNR and an SSIM up to 1, as in 30,0.9")
