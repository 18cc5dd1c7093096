"""Arrays as files store them, and what their numbers stand for."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError, missing_package
from .memory import require

UNNAMED = "values"  # the name of any array that has none, so that an ensemble's members match

DESCRIPTIVE = "units", "calendar", "standard_name", "long_name", "positive"

# Opens a file as a mapping from keys to arrays that can be sliced without being read whole.
type Opener = Callable[[Path], AbstractContextManager[Any]]


@dataclass(frozen=True, eq=False)
class Variable:
    """The header of one stored array. `dims` holds "" for an axis that the file does not name."""

    path: Path
    opener: Opener
    key: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    dims: tuple[str, ...]
    attrs: Mapping[str, str | NDArray[Any]] = field(default_factory=dict)
    inline: NDArray[Any] | None = None  # the values, where the header itself holds them
    alias: str = ""  # a name to go by other than the key's

    @property
    def name(self) -> str:
        return self.alias or self.key.rpartition("/")[2]

    @property
    def group(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "biuf"

    def text(self, attribute: str) -> str:
        value = self.attrs.get(attribute)
        return value if isinstance(value, str) else ""

    @property
    def description(self) -> dict[str, str]:
        """The attributes that still hold for a copy of the decoded values."""
        return {name: self.text(name) for name in DESCRIPTIVE if self.text(name)}

    def numbers(self, *attributes: str) -> list[Any]:
        values = map(self.attrs.get, attributes)
        return [number for value in values if isinstance(value, np.ndarray) for number in value]

    @property
    def precision(self) -> np.dtype[Any]:
        """float32 where that holds every value, and float64 otherwise."""
        packing = (number.dtype for number in self.numbers("scale_factor", "add_offset"))
        wide = np.result_type(np.float32, self.dtype, *packing).itemsize > 4
        return np.dtype(np.float64 if wide else np.float32)

    def read(self) -> NDArray[Any]:
        """All of a coordinate: float64, with NaN where it is invalid, or else its labels."""
        if self.inline is not None:
            return self.inline.astype(np.float64)
        require(4 * 8 * max(self.shape, default=1), f"the coordinate {self.key!r} of {self.path}")
        with blame(self.path), self.opener(self.path) as arrays:
            stored = np.ravel(arrays[self.key][...])
            if self.numeric:
                return self.decode(stored).astype(np.float64)
            return np.array([text(label) for label in stored])

    def decode(self, stored: NDArray[Any]) -> NDArray[np.floating]:
        """Unpacks stored numbers by the CF conventions. Invalid ones become NaN."""
        unsigned = stored.dtype.kind == "i" and self.text("_Unsigned").lower() == "true"
        if unsigned:
            stored = stored.view(stored.dtype.str.replace("i", "u"))

        def as_stored(number: Any) -> Any:
            rounds = stored.dtype.kind == "f" or (unsigned and number.dtype.kind == "i")
            return number.astype(stored.dtype) if rounds else number

        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(self.precision)
            for scale in self.numbers("scale_factor")[:1]:
                values *= scale
            for offset in self.numbers("add_offset")[:1]:
                values += offset
            for fill in self.numbers("_FillValue", "missing_value"):
                values[stored == as_stored(fill)] = np.nan
            ends = self.numbers("valid_range")
            lows, highs = self.numbers("valid_min"), self.numbers("valid_max")
            for beyond, limits in (np.less, ends[:1] or lows), (np.greater, ends[1:] or highs):
                for limit in limits[:1]:
                    # Limits given as floats for packed integers are in unpacked units.
                    unpacked = limit.dtype.kind == "f" and stored.dtype.kind != "f"
                    values[beyond(values if unpacked else stored, as_stored(limit))] = np.nan
        return values


def text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def plain(attrs: Mapping[str, Any]) -> dict[str, str | NDArray[Any]]:
    """The attributes that are numbers or one string, free of the library that read them."""
    kept: dict[str, str | NDArray[Any]] = {}
    for name in attrs:
        try:
            value = np.ravel(attrs[name])
        except (OSError, TypeError, KeyError):  # a type that the library cannot convert
            continue
        if value.dtype.kind in "iuf":
            kept[name] = value
        elif value.size == 1 and isinstance(value[0], str | bytes):
            kept[name] = text(value[0])
    return kept


@contextmanager
def blame(path: Path | str) -> Iterator[None]:
    """Turns whatever a library raises on a bad file into an error that names the file."""
    try:
        yield
    except UsageError:
        raise
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist") from None
    except PermissionError:
        raise UsageError(f"{path} cannot be read: permission denied") from None
    except ModuleNotFoundError as error:
        raise missing_package(error, f"reading {path}") from error
    except (OSError, RuntimeError, ValueError, LookupError, TypeError, EOFError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        fault = "is truncated" if "truncated" in cause else "is damaged or cannot be read"
        raise UsageError(f"{path} {fault}: {cause}") from error


def check_length(path: Path, declared: int) -> None:
    if (actual := path.stat().st_size) < declared:
        raise UsageError(
            f"{path} is truncated: its header declares {declared:,} bytes, but it has {actual:,}"
        )
