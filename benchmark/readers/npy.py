"""NumPy's npy files: one array each, with no names."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..errors import UsageError
from .conventions import NUMERAL
from .variables import UNNAMED, Variable, blame, check_length

NUMBER = rf"[-_. ]*{NUMERAL}"


@dataclass(frozen=True)
class AnyKey:
    """A file of one array."""

    array: Any

    def __getitem__(self, key: str) -> Any:
        return self.array


@contextmanager
def opened(path: Path) -> Iterator[AnyKey]:
    yield AnyKey(np.load(path, mmap_mode="r"))


def variable(path: Path, name: str = UNNAMED) -> Variable:
    with blame(path), path.open("rb") as file:
        first = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        try:
            shape, _, dtype = read(file)
        except (SyntaxError, TokenError):
            raise UsageError(f"{path} is damaged: its header cannot be parsed") from None
        if not dtype.hasobject:  # pickles have no fixed size, and are never read
            check_length(path, file.tell() + math.prod(shape) * dtype.itemsize)
    return Variable(path, opened, name, shape, dtype, ("",) * len(shape))


def field_names(paths: Sequence[Path], asked: Sequence[str]) -> list[str]:
    """The field that each file of a folder holds: its name, less a frame's number."""
    stems, suffixes = [path.stem for path in paths], [path.suffix[1:] for path in paths]
    if len(set(stems)) < len({path.name for path in paths}) and not any(map(str.isdigit, suffixes)):
        alike = len(set(map(_unnumbered, stems))) == 1  # as in flow_1.u and flow_1.v
        return [
            b if alike else f"{_unnumbered(a)}_{b}" for a, b in zip(stems, suffixes, strict=True)
        ]
    if len({re.sub(NUMBER, "", stem) for stem in stems}) == 1 and not set(asked) & set(stems):
        last = Counter(_unnumbered(stem) for stem in stems)
        if len(last) in (1, len(stems)):
            return [UNNAMED] * len(stems)
    names = [stem if stem in asked else _unnumbered(stem) or UNNAMED for stem in stems]
    frames = Counter(names)
    if min(frames.values(), default=0) == 1 < max(frames.values()) and not asked:
        raise UsageError(
            f"{paths[0].parent} mixes numbered and single files, so the numbers could tell "
            f"frames or fields apart; name the fields to read with --fields"
        )
    return [name if frames[name] > 1 else stem for name, stem in zip(names, stems, strict=True)]


def _unnumbered(stem: str) -> str:
    return re.sub(rf"{NUMBER}(?=\D*$)", "", stem, count=1).strip("-_. ")
