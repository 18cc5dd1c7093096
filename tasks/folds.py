"""The transfer paper's protocol for ensembles (its 4.2): hold out each member in turn."""

from collections.abc import Sequence

from benchmark import Case, Options, Pretraining, Recipe, Source, Thresholds, UsageError
from benchmark.readers import Member, check_size, match

RATIO = 53
PROTOCOL = {
    "smoke": (Recipe(steps=40, batch=1024, lr=1e-3), Thresholds(18, 0.5)),
    "small": (Recipe(steps=1250, batch=8192, lr=1e-3), Thresholds(27, 0.9)),
    "paper": (Recipe(steps=100_000, batch=200_000, lr=1e-3), Thresholds(30, 0.9)),
}


def folds(members: Sequence[Source], data: str, options: Options) -> list[Case]:
    return [_case(f"fold{i}", members, i, data, options) for i in range(len(members))]


def folds_of_files(members: Sequence[Member], options: Options) -> list[Case]:
    members = match(members)
    check_size(members)
    sources, (first, *more) = [member.source for member in members], options.paths
    data = f"file:{first.name}" + (f" +{len(more)}" if more else "")
    if options.data != "dev":
        return folds(sources, data, options)
    if len(sources) < 2:
        raise UsageError("--data dev splits what pretraining would get, so it needs two members")
    # Each fold tunes without its own held-out member, by holding out the next one.
    rests = [[*sources[i + 1 :], *sources[:i]] for i in range(len(sources))]
    return [_case(f"fold{i}", rest, 0, f"dev {data}", options) for i, rest in enumerate(rests)]


def _case(name: str, members: Sequence[Source], held: int, data: str, options: Options) -> Case:
    recipe, thresholds = PROTOCOL[options.scale]
    others = (*members[:held], *members[held + 1 :])
    inits = {"pretrained": Pretraining(others)} if others else {}
    return Case(name, members[held], recipe, RATIO, inits, thresholds, data)
