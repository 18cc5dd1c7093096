"""fieldbench's public API. Names load on first use, so that the command starts without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import check, export, plot, run
    from .domain import Domain
    from .errors import Unsupported, UsageError
    from .grid import Axis, Factors, Grid
    from .interfaces import Case, Method, Model, Pretraining, Recipe, State, Task, Thresholds
    from .jit import kernel
    from .options import Options, Reading
    from .runner.loop import Run
    from .signals import Batch, Signal, Source

__all__ = [
    "Axis",
    "Batch",
    "Case",
    "Domain",
    "Factors",
    "Grid",
    "Method",
    "Model",
    "Options",
    "Pretraining",
    "Reading",
    "Recipe",
    "Run",
    "Signal",
    "Source",
    "State",
    "Task",
    "Thresholds",
    "Unsupported",
    "UsageError",
    "check",
    "export",
    "kernel",
    "plot",
    "run",
]

_LIGHTEST_FIRST = (
    "errors",
    "options",
    "api",
    "grid",
    "signals",
    "interfaces",
    "jit",
    "runner.loop",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _LIGHTEST_FIRST:
            if hasattr(module := import_module(f".{home}", __name__), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
