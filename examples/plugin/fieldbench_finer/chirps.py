"""A task that shows spectral bias: zone plates, whose frequency rises from the centre."""

from functools import partial

import numpy as np

from benchmark import (
    Axis,
    Case,
    Grid,
    Options,
    Pretraining,
    Recipe,
    Signal,
    Source,
    Thresholds,
    UsageError,
)

PROTOCOL = {  # nodes an axis, and the recipe
    "smoke": (48, Recipe(steps=30, batch=512, lr=1e-3)),
    "small": (192, Recipe(steps=1000, batch=4096, lr=1e-3)),
}


def plate(nodes: int, seed: int) -> Signal:
    x = np.linspace(-1, 1, nodes)
    dx, dy = np.random.default_rng(seed).uniform(-0.03, 0.03, 2)
    values = np.cos(nodes / 6 * ((x[:, None] - dx) ** 2 + (x - dy) ** 2))
    grid = Grid((Axis("time", [0]), Axis("x", x), Axis("y", x)))
    return Signal(values[None, :, :, None], grid, ("height",))


class Chirps:
    """Four zone plates with slightly different centres, each held out in turn."""

    version = 1

    def cases(self, options: Options) -> list[Case]:
        if options.paths or options.data == "published" or options.scale not in PROTOCOL:
            raise UsageError("chirps is analytic, and has the scales smoke and small")
        (nodes, recipe), data = PROTOCOL[options.scale], options.data or "builtin"
        seeds = range(4, 8) if data == "dev" else range(4)
        plates = [Source(f"plate {seed}, {nodes}^2", partial(plate, nodes, seed)) for seed in seeds]
        return [
            Case(
                f"fold{i}",
                truth,
                recipe,
                ratio=4,
                inits={"pretrained": Pretraining(tuple(p for p in plates if p is not truth))},
                thresholds=Thresholds(psnr=30, ssim=0.9),
                data=data,
            )
            for i, truth in enumerate(plates)
        ]
