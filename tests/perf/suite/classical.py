"""The methods that have no training loop: the fit, and the sampling of the whole grid."""

import numpy as np

from benchmark import Factors
from benchmark.models import as_state
from benchmark.registry import resolve

from .inputs import signal_of, start
from .work import Timed

SHAPES = {"small": (5, 21, 17, 25), "large": (9, 33, 49, 41)}


def fitting(name, size):
    """The signal, a function that fits it, and one that samples a fitted state."""
    method, factors = resolve("method", name).instance, Factors(4, 2) if name == "analog" else None
    run, signal = start(signal_of(SHAPES[size], 4), 20, factors=factors)
    observed = signal.coarsen(factors) if factors else signal
    prior = method.pretrain([signal], run) if factors else None

    def fit():
        return as_state(method.fit(observed, prior, run).state())

    return signal, fit, lambda state: method.load(state, run).sample(signal.grid)


class _Classical(Timed):
    repeat = 1, 10, 1.0
    param_names = "method", "size"
    params = ("cubic", "trilinear", "analog", "sz3", "sperr", "zfp", "coded-spline"), tuple(SHAPES)

    def check(self, values):
        truth = self.signal.values.numpy(force=True)
        assert (np.asarray(values) - truth).std() < 0.7 * truth.std()


class Fit(_Classical):
    def prepare(self, method, size):
        self.signal, fit, self.sample = fitting(method, size)
        return fit

    def check(self, state):
        super().check(self.sample(state))


class Decode(_Classical):
    def prepare(self, method, size):
        self.signal, fit, sample = fitting(method, size)
        state = fit()
        return lambda: sample(state)
