"""SIREN (Sitzmann et al., 2020), split for transfer as in Strainer (Vyas et al., 2024)."""

from dataclasses import dataclass

from torch import nn

from benchmark import Run
from benchmark.interfaces import require_positive
from benchmark.nn import MLP, NeuralField, Sines


@dataclass(frozen=True)
class Siren(NeuralField):
    """Sine layers and a linear decoder; the width fills the budget."""

    version = 1

    layers: int = 5

    def __post_init__(self) -> None:
        require_positive(self)

    def tuned_lr(self, task: str, budget: int | None) -> float:
        if budget:  # data of any size: a wider network needs a lower rate
            return float(f"{min(0.2 / budget**0.5, 1e-3):.0e}")
        return 3e-4 if task.startswith(("schwefel", "supernova", "asteroid")) else 1e-4

    def encoder(self, size: int, run: Run) -> nn.Module:
        # The layers widen one at a time, so that the steps in size are fine.
        widths = [1 + (size - 1 + i) // self.layers for i in range(self.layers)]
        return Sines(run.domain.dims, *widths, omega0=run.recipe.omega0)

    def decoder(self, size: int, features: int, run: Run) -> nn.Module:
        decoder = MLP(features, len(run.domain.fields))
        bound = (6 / features) ** 0.5 / run.recipe.omega0
        decoder.matrices()[0][:-1].uniform_(-bound, bound)
        return decoder
