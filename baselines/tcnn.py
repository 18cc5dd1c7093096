"""The hash grid on its authors' own library, tiny-cuda-nn (Müller, 2021)."""

from dataclasses import dataclass
from types import ModuleType

import torch
from torch import Tensor, nn

from benchmark import Batch, Run, Unsupported
from benchmark.nn import Network

from .hash import Hash

_INSTALL = (
    "pip install --no-build-isolation "
    "git+https://github.com/NVlabs/tiny-cuda-nn/#subdirectory=bindings/torch"
)
_LOSS_SCALE = 128  # keeps float16 gradients from vanishing; Adam's steps do not depend on it


@dataclass(frozen=True)
class HashTcnn(Hash):
    """`hash` on tiny-cuda-nn, in float16; its tables come in powers of two. It needs a GPU."""

    version = 1

    def encoder(self, size: int, run: Run) -> nn.Module:
        if not 2 <= run.domain.dims <= 4:
            raise Unsupported("tiny-cuda-nn takes two to four axes")
        finest = max(map(len, run.domain.grid.dims))
        coarsest = max(round(finest / self.coarsest), 2)
        levels = min(self.levels, self.hidden_width(run))
        config = {
            "otype": "HashGrid",
            "n_levels": levels,
            "n_features_per_level": self.features,
            "log2_hashmap_size": size.bit_length() - 1,
            "base_resolution": coarsest,
            "per_level_scale": (finest / coarsest) ** (1 / max(levels - 1, 1)),
        }
        encoding: nn.Module = _library(run).Encoding(run.domain.dims, config, _seed())
        return encoding

    def decoder(self, size: int, features: int, run: Run) -> nn.Module:
        config = {
            "otype": "FullyFusedMLP",
            "activation": "ReLU",
            "output_activation": "None",
            "n_neurons": max(self.hidden_width(run), 16),
            "n_hidden_layers": 2,
        }
        layers = _library(run).Network(features, len(run.domain.fields), config, _seed())
        layers.register_forward_hook(lambda module, inputs, outputs: outputs.float())
        decoder: nn.Module = layers
        return decoder

    def loss(self, network: Network, batch: Batch) -> Tensor:
        return _LOSS_SCALE * network.l1_loss(batch)


def _library(run: Run) -> ModuleType:
    if run.device.type != "cuda":
        raise Unsupported(f"it needs a CUDA device, and tinycudann: {_INSTALL}")
    try:
        import tinycudann
    except (ImportError, OSError) as error:  # the second, if it was built for another GPU
        raise Unsupported(f"tinycudann does not load ({error}); {_INSTALL}") from None
    library: ModuleType = tinycudann
    return library


def _seed() -> int:
    """The library draws its weights from a seed of its own, which is otherwise always the same."""
    return int(torch.randint(1 << 31, ()))
