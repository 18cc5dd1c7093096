"""What `plot` can draw. Plain values, so that the command starts without matplotlib."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .errors import unknown

FIGURES = "rate", "curves", "frames", "slices"
QUANTITIES = "value", "gradient", "vorticity"


@dataclass(frozen=True)
class View:
    """What the slices show."""

    quantity: str = "value"
    of: str | None = None  # a field, or for vorticity a vector
    at: Mapping[str, int] = field(default_factory=dict)  # the index on each axis that is cut
    streamlines: bool = False  # over values in super-resolution, they are always drawn

    def __post_init__(self) -> None:
        if self.quantity not in QUANTITIES:
            raise unknown("quantity", self.quantity, QUANTITIES)
