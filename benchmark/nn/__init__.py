"""The toolkit for methods: `NeuralField`, and fast layers to build one from."""

from .field import Network, NeuralField
from .maps import Conv, DeformConv, sample
from .mlp import MLP, Sines
from .sizing import finest_shape
from .stack import l1_loss
from .tables import Tables

__all__ = [
    "MLP",
    "Conv",
    "DeformConv",
    "Network",
    "NeuralField",
    "Sines",
    "Tables",
    "finest_shape",
    "l1_loss",
    "sample",
]
