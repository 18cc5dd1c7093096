"""The built-in simulations, past their cache."""

from fieldbench_tasks.simulation import impact, mhd, rt, supernova

from .work import Timed

SIMULATIONS = {"rt": rt, "mhd": mhd, "supernova": supernova, "asteroid": impact}


class Simulate(Timed):
    param_names = "task", "side"
    params = tuple(SIMULATIONS), (16, 48)
    repeat = 1, 5, 3.0

    def prepare(self, task, side):
        self.smallest = lambda: SIMULATIONS[task].simulate(16, 0)
        return lambda: SIMULATIONS[task].simulate(side, 0)

    def warm_up(self):
        self.check(self.smallest())

    def check(self, signal):
        assert signal.values.isfinite().all()
        assert not signal.values[0].equal(signal.values[-1])
