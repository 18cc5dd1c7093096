"""The transfer paper's protocol for ensembles (its 4.2): hold out each member in turn."""

from collections.abc import Sequence
from pathlib import Path

from benchmark import Case, Options, Pretraining, Recipe, Source, Thresholds
from benchmark.readers import Member, check_size, match

RATIO = 53
PROTOCOL = {
    "smoke": (Recipe(steps=40, batch=1024, lr=1e-3), Thresholds(18, 0.3)),
    "small": (Recipe(steps=1000, batch=16384, lr=1e-3), Thresholds(27, 0.7)),
    "paper": (Recipe(steps=100_000, batch=200_000, lr=1e-3), Thresholds(30, 0.9)),
}


def folds(members: Sequence[Source], data: str, options: Options) -> list[Case]:
    recipe, thresholds = PROTOCOL[options.scale]
    cases = []
    for i, truth in enumerate(members):
        others = (*members[:i], *members[i + 1 :])
        inits = {"pretrained": Pretraining(others)} if others else {}
        cases.append(Case(f"fold{i}", truth, recipe, RATIO, inits, thresholds, data))
    return cases


def folds_of_files(members: Sequence[Member], options: Options) -> list[Case]:
    members = match(members)
    check_size(members)
    return folds([member.source for member in members], _label(options.paths), options)


def _label(paths: Sequence[Path]) -> str:
    """What the tables call the user's data. The prefix keeps it apart from `builtin`."""
    return f"file:{paths[0].name}" + (f" +{len(paths) - 1}" if len(paths) > 1 else "")
