"""What a command chooses about its data. Plain values, so that no heavy import is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, Self

from .errors import UsageError

type Scale = Literal["smoke", "small", "paper"]
SCALES: tuple[Scale, ...] = ("smoke", "small", "paper")
NAMED_DATA = ("builtin", "dev", "published")


@dataclass(frozen=True)
class Reading:
    """How to read files that do not say it all themselves. Each field is the flag of its name."""

    fields: tuple[str, ...] = ()  # fields or vectors to keep; all by default
    select: str = ""  # index ranges, as in "time=0:100:10,x=0:256"
    log: tuple[str, ...] = ()  # fields to replace by their base-10 logarithm
    axes: tuple[str, ...] = ()  # names for an array's axes, in stored order
    vector: tuple[str, ...] = ()  # the fields that form velocity: its x, y and z components
    periodic: tuple[str, ...] = ()  # axes that wrap around
    shape: tuple[int, ...] = ()  # of raw binary files, slowest axis first
    dtype: str = ""  # of raw binary files, as NumPy spells it: float32, ">f8"


@dataclass(frozen=True)
class Options:
    """What a task is asked for."""

    scale: Scale = "small"
    data: str | None = None  # one of NAMED_DATA, or None for the scale's default or `paths`
    paths: tuple[Path, ...] = ()  # the user's files or folders, in the command's order
    reading: Reading = field(default_factory=Reading)
    # The names given to --case and --init, for a task that makes some only on request.
    cases: tuple[str, ...] = ()
    inits: tuple[str, ...] = ()

    @classmethod
    def of(cls, scale: Scale, data: Sequence[str | PathLike[str]], reading: Reading) -> Self:
        """From `--data`: one of the named sets, or paths, or `dev` and then paths."""
        name = str(data[0]) if data and data[0] in NAMED_DATA else None
        paths = tuple(Path(path).expanduser().absolute() for path in data[bool(name) :])
        if paths and name not in (None, "dev"):
            raise UsageError(f"--data takes {name} or paths, not both")
        return cls(scale, name, paths, reading)

    @property
    def flags(self) -> list[str]:
        """The words of a command that name these paths, and say how to read them."""
        words = ["--data", *filter(None, [self.data]), *map(str, self.paths)] if self.paths else []
        for name, given in vars(self.reading).items():
            if given:
                text = given if isinstance(given, str) else ",".join(map(str, given))
                words += [f"--{name}", text]
        return words
