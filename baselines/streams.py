"""What the methods that code blocks share: an optional library, and the streams in a state."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark import Unsupported


def package(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise Unsupported(f"it needs the package {name}") from None


def packed(streams: Sequence[bytes]) -> dict[str, NDArray[Any]]:
    return {
        "streams": np.frombuffer(b"".join(streams), np.uint8),
        "lengths": np.array(list(map(len, streams)), np.int32),
    }


def unpacked(state: Mapping[str, NDArray[Any]]) -> list[NDArray[np.uint8]]:
    return np.split(state["streams"], np.cumsum(state["lengths"])[:-1])
