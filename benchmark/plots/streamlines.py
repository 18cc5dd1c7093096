"""Streamlines over a slice. Every panel starts them from the same seeds, so that they compare."""

from typing import Any

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.stats import qmc
from torch import Tensor

from .planes import Plane

SEEDS = 20


def draw_streamlines(panel: Any, plane: Plane, frame: Tensor) -> None:
    """Of the velocity within the plane, if values `(*space, field)` have both its components."""
    axes = [plane.truth.grid.space[i] for i in plane.axes]
    along = plane.truth.vectors.get("velocity", {})
    if len(axes) != 2 or not all(axis.name in along for axis in axes):
        return
    across, up = (np.linspace(a.coords.min(), a.coords.max(), len(a)) for a in axes)
    nodes, even = (axes[1].coords, axes[0].coords), tuple(np.meshgrid(up, across, indexing="ij"))
    fields = (plane.field(along[axis.name]).components(frame)[0] for axis in axes)
    u, v = (RegularGridInterpolator(nodes, values)(even) for values in fields)
    corners = (across[0], up[0]), (across[-1], up[-1])
    seeds = qmc.scale(qmc.Halton(2, rng=0).random(SEEDS), *corners)
    style = {"color": "black", "linewidth": 0.5, "arrowsize": 0.5, "broken_streamlines": False}
    panel.streamplot(across, up, u, v, start_points=seeds, maxlength=2, **style)
