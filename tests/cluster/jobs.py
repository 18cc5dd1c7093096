"""A method for sweeps that are interrupted."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from benchmark.runner import loop
from tests.methods import Dense


@dataclass(frozen=True)
class Slow(Dense):
    """It saves often, notes each step in the folder `trail`, and waits at one while asked to."""

    def train(self, network, signal, run):
        loop.CHECKPOINT_SECONDS = 0.01
        step = self.stepper(network, optimizer := self.optimizer(network, run), signal, run)
        kind, trail = "pretrain" if len(network.decoders) > 1 else "fit", Path(os.environ["TRAIL"])
        for i in run.steps(keep=(network, optimizer), preview=lambda: self._preview(network, run)):
            with (trail / "steps").open("a") as file:
                print(kind, i, file=file)
            while i == 20 and (trail / f"hold-{kind}").exists():
                time.sleep(0.05)
            time.sleep(0.002)
            step()


class NoPrior(Dense):
    def pretrain(self, related, run):
        raise ValueError("no prior today")
