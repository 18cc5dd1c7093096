"""What a benchmark is, in asv's terms."""

from abc import ABC, abstractmethod
from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
OURS = "fieldbench"  # where there are peers, the last parameter is this or a peer's name
# How to compile a plain peer. CUDA graphs are an option of the compiler's.
PEERS = {"eager": {"disable": True}, "compiled": {}}
if DEVICE == "cuda":
    PEERS["compiled-graphs"] = {"mode": "reduce-overhead"}


class Benchmark(ABC):
    timeout = 1800
    params: tuple  # the values of each parameter, the quickest first
    param_names: tuple
    run = None

    @abstractmethod
    def prepare(self, *params):
        """Returns the work, as a function. It raises NotImplementedError to be skipped."""

    @abstractmethod
    def check(self, result):
        """Asserts that the work was done."""

    def setup(self, *params):
        if not self.run:  # asv would prepare again for each repeat
            self.folder = Path(mkdtemp(dir=Path.cwd()))
            self.run = self.prepare(*params)
            self.warm_up()

    def warm_up(self):
        self.check(self.run())


class Timed(Benchmark):
    """Its time, and with `memory` the peak memory of its process."""

    number, warmup_time, repeat, rounds = 1, 0, (2, 30, 2.0), 2

    def __init_subclass__(cls, memory=True):
        def peakmem_work(self, *params):
            self.run()

        cases = product(*cls.params)  # a peer's compiler would be counted
        peakmem_work.skip_params = [case for case in cases if "compiled" in str(case[-1])]
        cls.peakmem_work = peakmem_work if memory else None

    def time_work(self, *params):
        result = self.run()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return result


class Tracked(Benchmark):
    """A figure that the work returns, in `unit`."""

    unit: str

    def warm_up(self):
        pass

    def track_figure(self, *params):
        self.check(figure := self.run())
        return figure
