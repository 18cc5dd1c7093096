"""Fast Amortized Fitting of Scientific Signals Across Time and Ensembles via Transferable Neural
Fields: its Tables 1 to 6."""

from collections.abc import Sequence
from itertools import product

from benchmark.studies import Cell, Claim, Study, Suite, Table

FIELDS = "siren", "fhash", "kplanes"
SCHWEFEL = "schwefel-warp", "schwefel-gaussian", "schwefel-rotation", "schwefel-wave"
WELL = "rt", "mhd", "supernova"
FRAMES = "dt1", "dt2", "dt3", "dt4"

# Each has a line for each method, from random weights and then from each pretraining.
_GRADIENTS = [  # on warp, Gaussian, rotation and wave
    *([0.23, 0.21, 0.23, 0.22], [0.12, 0.13, 0.17, 0.14], [0.10, 0.08, 0.11, 0.09]),
    *([0.30, 0.28, 0.35, 0.29], [0.32, 0.27, 0.49, 0.27], [0.29, 0.26, 0.42, 0.25]),
    *([0.70, 0.81, 0.57, 0.83], [0.73, 0.80, 0.55, 0.82], [0.67, 0.75, 0.54, 0.68]),
]
_STEPS = [  # to the PSNR and the SSIM, on warp, Gaussian and rotation
    *([1836, 73, 1514, 78, 2236, 74], [157, 61, 76, 70, 636, 58], [67, 36, 43, 38, 156, 43]),
    *(
        [873, 398, 1032, 476, 472, 236],
        [950, 156, 233, 79, 1038, 315],
        [397, 73, 214, 70, 644, 157],
    ),
    *([956, 476, 956, 476, 798, 467], [876, 156, 156, 76, 2154, 556], [316, 76, 156, 76, 956, 231]),
]
_RT = [
    *([2940, 4039, 1.02, 0.73], [208, 587, 0.86, 0.62]),
    *([418, 1143, 1.29, 0.90], [945, 3193, 1.35, 0.94]),
    *([22155, 38325, 2.72, 1.69], [1364, 2170, 2.49, 1.59]),
]
_MHD = [
    *([1498, 1867, 0.70, 1.23], [210, 339, 0.68, 1.16]),
    *([476, 489, 0.86, 1.52], [182, 299, 0.85, 1.51]),
    *([5054, 1326, 1.72, 2.89], [532, 677, 1.55, 2.61]),
]
_SUPERNOVA = [
    *([10500, 7889, 0.15, 0.12], [1034, 873, 0.13, 0.11]),
    *([420, 304, 0.20, 0.14], [1043, 779, 0.21, 0.15]),
    *([61530, 48764, 0.49, 0.30], [8112, 6237, 0.48, 0.41]),
]
_ASTEROID = [
    *([51.32, 52.63, 50.84, 51.19], [54.23, 54.11, 51.95, 51.07]),
    *([54.25, 55.48, 55.03, 52.54], [58.89, 57.17, 56.90, 53.01]),
    *([46.43, 48.94, 47.69, 46.24], [51.37, 52.53, 49.94, 46.99]),
]


def _schwefel(lines: Sequence[Sequence[float]], width: int) -> dict[Cell, Sequence[float]]:
    entries = list(zip(product(FIELDS, ("random", "t0", "t0-4")), lines, strict=True))
    return {
        Cell(task, *entry): line[width * i : width * (i + 1)]
        for i, task in enumerate(SCHWEFEL[: len(lines[0]) // width])
        for entry, line in entries
    }


def _lines(task: str, lines: Sequence[Sequence[float]]) -> dict[Cell, Sequence[float]]:
    cells = (Cell(task, *entry) for entry in product(FIELDS, ("random", "pretrained")))
    return dict(zip(cells, lines, strict=True))


def _well(title: str, task: str, lines: Sequence[Sequence[float]], thresholds: str) -> Table:
    keys = "steps_to_psnr", "steps_to_ssim", "gradient_rmse", "vorticity_rmse"
    note = f"The paper's thresholds: {thresholds}. Errors are in each data set's own units."
    return Table(title, keys, _lines(task, lines), note)


def _transfer(
    tasks: Sequence[str], methods: Sequence[str] = FIELDS, cases: Sequence[str | None] = (None,)
) -> list[tuple[Cell, Cell]]:
    """The fullest pretraining against random weights."""
    return [
        (
            Cell(task, method, "t0-4" if task in SCHWEFEL else "pretrained", case),
            Cell(task, method, "random", case),
        )
        for task, method, case in product(tasks, methods, cases)
    ]


def _siren_first(tasks: Sequence[str]) -> list[tuple[Cell, Cell]]:
    return [(Cell(task, "siren"), Cell(task, grid)) for task, grid in product(tasks, FIELDS[1:])]


STUDY = Study(
    "Transferable neural fields",
    "Fast Amortized Fitting of Scientific Signals Across Time and Ensembles via Transferable "
    'Neural Fields. Its "Hash" is fhash. Its Tables 7 to 9 are settings: those of the paper scale.',
    [
        Suite("Volumes", (*WELL, "asteroid"), "trilinear"),
        Suite(
            "Schwefel",
            SCHWEFEL,
            "trilinear",
            "This is the final PSNR, which the tasks' own boards do not rank by. A ratio of 2 is "
            "easy: a compressor is exact, and stops at the 144.49 dB of float32's rounding.",
        ),
    ],
    [
        Claim(
            "Pretraining cuts the steps to a target quality by up to an order of magnitude",
            "steps_to_psnr",
            _transfer([*SCHWEFEL[:3], *WELL]),
            share="any",
            by=10,
        ),
        Claim(
            "Joint pretraining speeds up SIREN on every Schwefel transform",
            "steps_to_psnr",
            _transfer(SCHWEFEL[:3], ["siren"]),
        ),
        Claim(
            "It speeds up the grid methods there too, if less consistently",
            "steps_to_psnr",
            _transfer(SCHWEFEL[:3], FIELDS[1:]),
            share="most",
        ),
        Claim(
            "Pretraining speeds up SIREN and K-Planes on each set of the Well",
            "steps_to_psnr",
            _transfer(WELL, ["siren", "kplanes"]),
        ),
        Claim(
            "Early in the fit of a simulation, it gains over 10 dB in some cases",
            "psnr_early",
            _transfer([*WELL, "asteroid"]),
            share="any",
            by=10,
        ),
        Claim(
            "It lowers the gradient error on Schwefel",
            "exact_gradient_rmse",
            _transfer(SCHWEFEL),
            share="most",
        ),
        Claim("It lowers the gradient error on the Well", "gradient_rmse", _transfer(WELL), "most"),
        Claim("It lowers the vorticity error there", "vorticity_rmse", _transfer(WELL), "most"),
        Claim(
            "SIREN has the best gradients on Schwefel",
            "exact_gradient_rmse",
            _siren_first(SCHWEFEL),
        ),
        Claim("SIREN has the best gradients on the Well", "gradient_rmse", _siren_first(WELL)),
        Claim(
            "Pretraining on an earlier snapshot raises the final PSNR of the asteroid",
            "psnr_mean",
            _transfer(["asteroid"], cases=FRAMES),
            share="most",
        ),
    ],
    [
        Table(
            "Table 1: gradient error on Schwefel",
            ["exact_gradient_rmse"],
            _schwefel(_GRADIENTS, 1),
            "The paper gives no constants for the transforms, so the signals are ours.",
        ),
        Table(
            "Table 2: steps to the thresholds on Schwefel",
            ["steps_to_psnr", "steps_to_ssim"],
            _schwefel(_STEPS, 2),
            "The paper's thresholds: 50 and 0.9.",
        ),
        _well("Table 3: Rayleigh-Taylor instability", "rt", _RT, "30 and 0.9"),
        _well("Table 4: magnetohydrodynamics", "mhd", _MHD, "25 and 0.85"),
        _well("Table 5: supernova", "supernova", _SUPERNOVA, "45 and 0.9"),
        Table(
            "Table 6: Deep Water Asteroid Impact",
            ["psnr_mean"],
            {
                cell._replace(case=case): [psnr]
                for cell, line in _lines("asteroid", _ASTEROID).items()
                for case, psnr in zip(FRAMES, line, strict=True)
            },
        ),
    ],
)
