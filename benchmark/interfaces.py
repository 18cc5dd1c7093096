"""What tasks and methods provide to the harness."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from numpy.typing import NDArray
from torch import Tensor

from .grid import Factors, Grid
from .options import Options
from .signals import Signal, Source

if TYPE_CHECKING:
    from .runner.loop import Run

type State = Mapping[str, Tensor | NDArray[Any]]

RANDOM = "random"  # the init that uses no prior


def require_positive(settings: Any) -> None:
    """Raises ValueError unless every number in this dataclass is finite and above 0."""
    for name in (setting.name for setting in fields(settings)):
        value = getattr(settings, name)
        if type(value) in (int, float) and not 0 < value < math.inf:
            raise ValueError(f"{name} must be above 0, not {value}")


@dataclass(frozen=True)
class Recipe:
    """How a task trains a network. `--set` changes any of these."""

    steps: int
    batch: int
    lr: float
    omega0: float = 30.0

    def __post_init__(self) -> None:
        require_positive(self)


class Thresholds(NamedTuple):
    psnr: float | None = None
    ssim: float | None = None


@dataclass(frozen=True)
class Pretraining:
    """What one init learns from. Cases that give the same one share the prior."""

    related: tuple[Source, ...]
    factors: Factors | None = None  # the subsampling to train for
    recipe: Recipe | None = None  # in place of the case's


@dataclass(frozen=True)
class Case:
    """One problem of a task. It holds no values, only how to get them."""

    name: str
    truth: Source
    recipe: Recipe
    ratio: float | None  # the budget is the truth's float32 size over this; None for no limit
    inits: Mapping[str, Pretraining] = field(default_factory=dict)  # besides `random`
    thresholds: Thresholds = field(default_factory=Thresholds)
    data: str = "builtin"  # what the tables call the data
    factors: Factors | None = None  # if set, the method observes only this subsample
    kept: int | None = None  # how many values that subsample holds
    scaling: Source | None = None  # whose extremes scale all values; by default each signal's own
    seen: Source | None = None  # frames that pretraining got, on a grid like the truth's
    gradient: Callable[[Tensor], Tensor] | None = None  # analytic, at physical positions


class Task(Protocol):
    """A family of cases.

    Optional class attributes: `version`, raised when its numbers change meaning; `rank_by`, the
    row key that orders its leaderboard; `rank_case`, the case that does, if not the mean of all;
    `repeats`, which is "seeds" if its cases are not repeats of one problem, as folds are.
    """

    def cases(self, options: Options) -> Sequence[Case]:
        """Cheap: reads headers at most."""


class Model(Protocol):
    """A fitted signal, in scaled values.

    It may also have `query(points)`, from `(n, dims)` in the unit cube to `(n, fields)`,
    differentiable. That makes quality checks cheaper and gives `exact_gradient_rmse`.
    """

    def sample(self, grid: Grid) -> Tensor | NDArray[Any]:
        """Values `(*grid.shape, fields)` on a slab of `run.domain.grid`."""

    def state(self) -> State:
        """All that decoding needs. Its bytes are the model's size."""


class Method(Protocol):
    """A frozen dataclass of its settings. It raises `Unsupported` for what it cannot take.

    It may also have `pretrain(related, run)`, from a sequence of signals to a prior `State`;
    `tuned_lr(task, budget)`, its learning rate below `paper` scale, given the task's name and the
    budget in bytes, if that is known; and the class attributes `version`, `name` and `upsamples`,
    which is False if `pretrain` has nothing to learn for super-resolution.
    """

    def fit(self, observed: Signal, prior: Mapping[str, Tensor] | None, run: "Run") -> Model: ...

    def load(self, state: Mapping[str, Tensor], run: "Run") -> Model: ...
