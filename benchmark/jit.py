"""Numba, with its compiled code cached under `FIELDBENCH_CACHE`."""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from .storage import cache_folder, digest

prange = numba.prange
config: Any = numba.config  # its settings are made at run time


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`numba.njit(**options)`, cached on disk, with no GIL and no check for division by zero."""

    def compile_lazily(function: F) -> F:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        usual = config.CACHE_DIR
        config.CACHE_DIR = _cache_for(Path(inspect.getfile(function)).parent)
        try:
            compiled.enable_caching()
        finally:
            config.CACHE_DIR = usual
        return cast("F", compiled)

    return compile_lazily


@cache
def _cache_for(folder: Path) -> str:
    # Numba notices an edit to a kernel's own file, but not to the neighbours that it calls.
    sources = [path.read_text("utf-8") for path in sorted(folder.glob("*.py"))]
    return str(cache_folder("kernels", digest(sources)))
