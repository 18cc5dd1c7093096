"""The size limit."""

import psutil

from ..errors import UsageError

OVERHEAD = 10**9  # bytes for the interpreter, the libraries and a model


def require(size: int, what: str) -> None:
    """Refuses signals of `size` bytes unless they fit twice: as read, and scaled for a method."""
    total = psutil.virtual_memory().total
    if size > (limit := max(total - OVERHEAD, 0) // 2):
        raise UsageError(
            f"{what} would take {size / 1e9:,.1f} GB, but this machine's {total / 1e9:,.1f} GB of "
            f"memory allow {limit / 1e9:,.1f} GB; read a part with --select or --fields"
        )
