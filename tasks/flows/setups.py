"""The three flows of FFEINR's Table 1: their geometry, and the grids that they are sampled on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from benchmark import Axis, Grid

INTERVAL = 0.01  # between frames
EXCERPT_FRAMES = 200


class Span(NamedTuple):
    low: float
    high: float
    nodes: int

    def axis(self, name: str, refine: int) -> Axis:
        return Axis(name, np.linspace(self.low, self.high, (self.nodes - 1) * refine + 1))


@dataclass(frozen=True)
class Setup:
    name: str  # of the task, the simulation file and the excerpt
    archive: str  # of the published run
    x: Span
    y: Span
    end: float
    level: int  # Gerris has 2^level cells along a unit box
    cylinders: tuple[tuple[float, float, float], ...]  # x, y, radius
    window: tuple[slice, slice]  # the excerpt's nodes, in y and x
    detail: tuple[slice, slice]  # those of the excerpt's that `smoke` takes
    walls: tuple[tuple[float, float, float, float], ...] = ()  # from x, to x, from y, to y

    @property
    def script(self) -> str:
        """The simulation file, with `$end`, `$level` and `$output` to fill in."""
        return Path(__file__).with_name(f"{self.name}.gfs").read_text("utf-8")

    def grid(self, refine: int = 1) -> Grid:
        """The published grid, with each cell of space cut in `refine`."""
        times = np.arange(round(self.end / INTERVAL) + 1, dtype=np.float64) * INTERVAL
        return Grid((Axis("time", times), self.y.axis("y", refine), self.x.axis("x", refine)))

    def excerpt_grid(self, refine: int = 1) -> Grid:
        window = (slice(part.start * refine, (part.stop - 1) * refine + 1) for part in self.window)
        return self.grid(refine)[-EXCERPT_FRAMES:, *window].own()

    def trial(self) -> Self:
        """A coarse, short run, which shows only that Gerris works."""
        return replace(self, level=self.level - 2, end=0.5)

    def solid(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.bool]:
        inside = [np.hypot(x - a, y - b) < radius for a, b, radius in self.cylinders]
        inside += [(a <= x) & (x <= b) & (c <= y) & (y <= d) for a, b, c, d in self.walls]
        return np.asarray(np.any(inside, axis=0))


CYLINDER = Setup(
    name="cylinder",
    archive="cylinder2d",
    x=Span(-0.5, 7.5, 640),
    y=Span(-0.5, 0.5, 80),
    end=15,
    level=6,
    cylinders=((0, 0, 0.0625),),
    window=np.s_[0:80, 0:321],
    detail=np.s_[24:57, 24:73],
)
HEATED = Setup(
    name="heated-cylinder",
    archive="boussinesq2d",
    x=Span(-0.5, 0.5, 150),
    y=Span(-0.5, 2.5, 450),
    end=20,
    level=7,
    cylinders=((0, -0.15, 0.07),),
    window=np.s_[24:225, 0:150],
    detail=np.s_[8:57, 56:89],
)
PIPE = Setup(
    name="pipe-cylinder",
    archive="pipedcylinder2d",
    x=Span(-0.5, 5.5, 450),
    y=Span(-0.5, 1.5, 150),
    end=15,
    level=6,
    cylinders=((0, 0, 0.0625), (3, 1, 0.0625)),
    window=np.s_[0:150, 16:337],
    detail=np.s_[20:53, 8:57],
    walls=((2.5, 5.5, -0.5, 0.5), (-0.5, 1.5, 0.5, 1.5)),
)
