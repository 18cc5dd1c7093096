"""The transfer paper's protocol for ensembles (its 4.2): hold out each member in turn."""

from collections.abc import Sequence

from benchmark import Case, Options, Pretraining, Recipe, Source, Thresholds, UsageError
from benchmark.readers import Member, check_size, match

from .choice import label_of_files

type Protocol = dict[str, tuple[Recipe, Thresholds]]  # by scale

RATIO = 53
SMOKE = Recipe(steps=40, batch=1024, lr=1e-3)
SMALL = Recipe(steps=1250, batch=8192, lr=1e-3)
PAPER = Recipe(steps=100_000, batch=200_000, lr=1e-3)
PROTOCOL: Protocol = {
    "smoke": (SMOKE, Thresholds(18, 0.5)),
    "small": (SMALL, Thresholds(27, 0.9)),
    "paper": (PAPER, Thresholds(30, 0.9)),
}


def of_sources(
    members: Sequence[Source], data: str, protocol: Protocol, options: Options
) -> list[Case]:
    terms = protocol[options.scale]
    return [_case(f"fold{i}", members, i, data, *terms) for i in range(len(members))]


def of_files(members: Sequence[Member], protocol: Protocol, options: Options) -> list[Case]:
    members = match(members)
    check_size(members)
    sources, data = [member.source for member in members], label_of_files(options)
    if options.data != "dev":
        return of_sources(sources, data, protocol, options)
    if len(sources) < 2:
        raise UsageError("--data dev splits what pretraining would get, so it needs two members")
    # Each fold tunes without its own held-out member, by holding out the next one.
    rests = [[*sources[i + 1 :], *sources[:i]] for i in range(len(sources))]
    terms = protocol[options.scale]
    return [_case(f"fold{i}", rest, 0, data, *terms) for i, rest in enumerate(rests)]


def _case(
    name: str, members: Sequence[Source], held: int, data: str, recipe: Recipe, goal: Thresholds
) -> Case:
    others = (*members[:held], *members[held + 1 :])
    inits = {"pretrained": Pretraining(others)} if others else {}
    return Case(name, members[held], recipe, RATIO, inits, goal, data)
