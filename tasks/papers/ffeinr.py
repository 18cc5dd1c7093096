"""FFEINR: Flow Feature-Enhanced Implicit Neural Representation for Spatio-temporal
Super-Resolution: its Tables 2 to 6."""

from collections.abc import Iterable, Sequence

from benchmark.studies import Cell, Claim, Study, Suite, Table

FLOWS = "cylinder", "heated-cylinder", "pipe-cylinder"
KEYS = "psnr", "ssim", "rmse u", "rmse v"

type Line = Sequence[float]

# By flow, init and case: the figures of FFEINR, and then of trilinear interpolation.
_FROM_S4T2: dict[tuple[str, str, str], Line] = {
    ("cylinder", "s4t2", "s4t2"): [46.68, 0.994, 0.050, 0.069, 35.59, 0.986, 0.194, 0.222],
    ("cylinder", "s4t2", "s2t2"): [40.04, 0.993, 0.152, 0.104, 38.82, 0.992, 0.104, 0.178],
    ("cylinder", "s4t2", "s4t4"): [38.50, 0.984, 0.122, 0.234, 34.08, 0.979, 0.209, 0.286],
    ("cylinder", "s4t2", "s4t8"): [36.79, 0.978, 0.143, 0.282, 34.92, 0.982, 0.200, 0.253],
    ("heated-cylinder", "s4t2", "s4t2"): [39.32, 0.963, 0.155, 0.238, 32.82, 0.955, 0.371, 0.401],
    ("heated-cylinder", "s4t2", "s2t2"): [37.04, 0.962, 0.218, 0.264, 36.19, 0.968, 0.301, 0.229],
    ("heated-cylinder", "s4t2", "s4t4"): [35.64, 0.956, 0.285, 0.302, 33.08, 0.961, 0.372, 0.403],
    ("heated-cylinder", "s4t2", "s4t8"): [34.79, 0.953, 0.326, 0.324, 33.45, 0.963, 0.347, 0.395],
    ("pipe-cylinder", "s4t2", "s4t2"): [40.21, 0.983, 0.523, 0.150, 36.01, 0.972, 0.711, 0.597],
    ("pipe-cylinder", "s4t2", "s2t2"): [38.21, 0.978, 0.638, 0.237, 39.60, 0.987, 0.496, 0.371],
    ("pipe-cylinder", "s4t2", "s4t4"): [38.75, 0.981, 0.563, 0.306, 35.71, 0.970, 0.730, 0.641],
    ("pipe-cylinder", "s4t2", "s4t8"): [38.28, 0.980, 0.581, 0.355, 35.89, 0.971, 0.721, 0.621],
}
_FROM_OTHERS: dict[tuple[str, str, str], Line] = {
    ("cylinder", "s2t2", "s2t2"): [43.11, 0.993, 0.081, 0.097, 38.82, 0.992, 0.104, 0.178],
    ("cylinder", "s2t2", "s4t2"): [35.51, 0.985, 0.255, 0.173, 35.59, 0.986, 0.194, 0.222],
    ("cylinder", "s2t2", "s2t4"): [37.12, 0.983, 0.137, 0.246, 35.86, 0.985, 0.138, 0.266],
    ("cylinder", "s2t2", "s2t8"): [35.86, 0.979, 0.155, 0.290, 37.10, 0.988, 0.123, 0.229],
    ("cylinder", "s4t4", "s4t4"): [41.41, 0.994, 0.128, 0.085, 34.08, 0.979, 0.209, 0.286],
    ("cylinder", "s4t4", "s2t4"): [36.91, 0.992, 0.219, 0.129, 35.43, 0.985, 0.138, 0.266],
    ("cylinder", "s4t4", "s4t2"): [41.50, 0.994, 0.127, 0.083, 35.59, 0.986, 0.194, 0.222],
    ("cylinder", "s4t4", "s4t8"): [41.23, 0.994, 0.129, 0.090, 34.92, 0.982, 0.200, 0.253],
    ("cylinder", "s4t8", "s4t8"): [39.24, 0.993, 0.167, 0.104, 34.92, 0.982, 0.200, 0.253],
    ("cylinder", "s4t8", "s2t8"): [35.54, 0.993, 0.259, 0.145, 37.10, 0.988, 0.123, 0.229],
    ("cylinder", "s4t8", "s4t2"): [39.28, 0.993, 0.167, 0.102, 35.59, 0.986, 0.194, 0.222],
    ("cylinder", "s4t8", "s4t4"): [39.25, 0.993, 0.167, 0.104, 34.08, 0.979, 0.209, 0.286],
}
_LINES = _FROM_S4T2 | _FROM_OTHERS
_TRAINED = [(flow, "s4t2", "s4t2") for flow in FLOWS]


def _pairs(
    runs: Iterable[tuple[str, str, str]], rival: str = "trilinear"
) -> list[tuple[Cell, Cell]]:
    return [
        (
            Cell(flow, "ffeinr", init, case),
            Cell(flow, rival, "random" if rival == "trilinear" else init, case),
        )
        for flow, init, case in runs
    ]


def _rows(runs: Sequence[tuple[str, str, str]]) -> dict[Cell, Line]:
    """Each line of trilinear interpolation is given once."""
    rows: dict[Cell, Line] = {}
    for run, (network, linear) in zip(runs, _pairs(runs), strict=True):
        rows[network] = _LINES[run][:4]
        rows.setdefault(linear, _LINES[run][4:])
    return rows


_ONCE = "Our intervals are over frames, and leave out the luck of training."
_TMNET = _pairs([("pipe-cylinder", "s4t8", case) for case in ("s4t8", "s4t4")], "tmnet")

STUDY = Study(
    "FFEINR",
    "FFEINR: Flow Feature-Enhanced Implicit Neural Representation for Spatio-temporal "
    "Super-Resolution. It has no test split, and may score rendered pictures, where we score the "
    "values of later frames: compare its margins, not its levels. Its Table 1 lists the data. "
    + _ONCE,
    [Suite("Super-resolution", FLOWS, "trilinear", _ONCE)],
    [
        Claim("FFEINR is ahead of trilinear interpolation on each flow", "psnr", _pairs(_TRAINED)),
        Claim(
            "It leads by more than 4 dB on the two gentle flows",
            "psnr",
            _pairs(_TRAINED[::2]),
            by=4,
        ),
        Claim(
            "It is ahead at most of the factors that it was not trained for",
            "psnr",
            _pairs(run for run in _LINES if run[1] != run[2]),
            share="most",
        ),
        Claim("It has a higher PSNR than TMNet, at both factors", "psnr", _TMNET),
        Claim("It is smaller than TMNet", "prior_bytes", _TMNET[:1]),
        Claim("It infers faster than TMNet", "inference_seconds", _TMNET[:1]),
        Claim(
            "One stage of training beats VideoINR's two", "psnr", _pairs(_TRAINED[:1], "videoinr")
        ),
    ],
    [
        Table("Table 2: the three flows", KEYS, _rows(_TRAINED)),
        Table("Table 3: other factors than those of training", KEYS, _rows(list(_FROM_S4T2))),
        Table(
            "Table 4: against TMNet",
            ("psnr", "prior_bytes", "pretrain_seconds", "inference_seconds"),
            {
                Cell("pipe-cylinder", "ffeinr", "s4t8", "s4t8"): [50.93, 43.2e6, 6912, 0.2793],
                Cell("pipe-cylinder", "ffeinr", "s4t8", "s4t4"): [51.10, None, None, None],
                Cell("pipe-cylinder", "tmnet", "s4t8", "s4t8"): [48.18, 46.9e6, 4248, 0.3385],
                Cell("pipe-cylinder", "tmnet", "s4t8", "s4t4"): [48.99, None, None, None],
                Cell("pipe-cylinder", "trilinear", case="s4t8"): [35.89, None, None, 0.0017],
                Cell("pipe-cylinder", "trilinear", case="s4t4"): [35.71, None, None, None],
            },
            "The paper's megabytes and hours are converted. Its seconds are on a Tesla T4, and it "
            "does not say how many frames it infers; ours are for all the test frames.",
        ),
        Table(
            "Table 5: one stage of training against two",
            KEYS,
            {Cell("cylinder", "videoinr", "s4t2", "s4t2"): [42.30, 0.991, 0.101, 0.099]}
            | _rows(_TRAINED[:1]),
        ),
        Table(
            "Table 6: other factors of training",
            KEYS,
            _rows([run for run in _LINES if run[0] == "cylinder"]),
            "The paper prints two PSNRs for trilinear at s2t4: 35.86 and 35.43.",
        ),
    ],
)
