"""The errors that end a command or a job without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A mistake in a command or its files. The message names the cause; the exit status is 2."""


class Unsupported(Exception):
    """Raised by a method, with the reason, for a case or an init that it cannot take."""


class Diverged(ArithmeticError):
    """A prediction holds NaN or infinity at a valid point."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not one of `known`."""
    names = list(dict.fromkeys(known))
    guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, names, 1))
    return UsageError(f"unknown {kind} {name!r}.{guess} Choose from: {', '.join(names) or 'none'}")


def missing_package(error: ModuleNotFoundError, purpose: str) -> UsageError:
    package = str(error.name).partition(".")[0].replace("vtkmodules", "vtk")
    return UsageError(f"{purpose} needs the package {package}: pip install {package}")
