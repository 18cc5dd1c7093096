"""FFEINR's protocol, with a split of our own: train on the first frames, and rank on the last."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from benchmark import Case, Factors, Options, Pretraining, Recipe, Signal, Source, UsageError
from benchmark.readers import Member, check_size
from benchmark.records import REFERENCE

from . import folds

USUAL = Factors(4, 2)
# A network's batch is counted in patches. A neural field is fitted as it is to an ensemble.
RECIPES = {
    "smoke": Recipe(steps=4, batch=2, lr=1e-3),
    "small": Recipe(steps=1800, batch=2, lr=3e-3, omega0=1.0),
    "paper": Recipe(steps=7500, batch=16, lr=1e-4),
}


@dataclass(frozen=True)
class Frames:
    """A run that has not been read."""

    name: str
    shape: Mapping[str, int]  # time first
    fields: int
    part: Callable[[range], Source]  # these frames

    @classmethod
    def of(cls, member: Member) -> Self:
        check_size([member])
        shape = {dim.name: len(dim) for dim in member.dims}
        return cls(
            member.name, shape, len(member.fields), lambda frames: member.frames(frames).source
        )


def named(names: Sequence[str]) -> list[Factors]:
    """Those of the names that spell factors."""
    found = list(dict.fromkeys(filter(None, map(Factors.named, names))))
    if Factors(1, 1) in found:
        raise UsageError("s1t1 drops nothing, so there is nothing to upsample")
    return found


def cases(
    run: Frames, data: str, every: Sequence[Factors], options: Options, usual: Factors | None
) -> list[Case]:
    """By default the init is `usual`, or with None the case's own factors."""
    space, time = (math.lcm(*factors) for factors in zip(*every, strict=True))
    asked, recipe = named(options.inits), folds.PROTOCOL[options.scale][0]
    early, late = _split(run, time, options.data == "dev")
    nodes = _nodes(run, space)
    for init in asked or filter(None, [usual]):
        if init.time >= len(early) or init.space >= min(nodes):
            raise UsageError(
                f"{run.name} has {len(early)} training frames of {' x '.join(map(str, nodes))} "
                f"nodes, which is too few to train for {init}"
            )
    train, test, seen = (_source(run, part, nodes) for part in (early, late, early[: len(late)]))

    def case(own: Factors) -> Case:
        offered = asked or [usual or own]
        inits = {str(init): Pretraining((train,), init, RECIPES[options.scale]) for init in offered}
        kept = len(late[:: own.time]) * math.prod((n - 1) // own.space + 1 for n in nodes)
        plain = Case(str(own), test, recipe, None, inits, data=data, scaling=train, seen=seen)
        return replace(plain, factors=own, kept=kept * run.fields)

    reference = Case(REFERENCE, test, recipe, 1, data=data)
    return [*map(case, every)] + [reference] * (REFERENCE in options.cases)


def _split(run: Frames, factor: int, again: bool) -> tuple[range, range]:
    """Each part is cropped to end on a kept frame. For tuning, the first is split again."""

    def parts(count: int) -> tuple[range, range]:
        count = count * 3 // 4 if again else count
        first, second = range(count * 3 // 4), range(count * 3 // 4, count)
        return first[: _whole(len(first), factor)], second[: _whole(len(second), factor)]

    early, late = parts(count := next(iter(run.shape.values())))
    if len(late) < 2:
        least = next(n for n in range(4 * factor, 8 * factor + 16) if len(parts(n)[1]) > 1)
        hint = "; if an axis is time, see --axes" * (count == 1)
        raise UsageError(
            f"{run.name} has {count} frame{'s' * (count > 1)}, but a time factor of {factor} "
            f"needs {least}, so that the last quarter holds two that are kept{hint}"
        )
    return early, late


def _nodes(run: Frames, factor: int) -> tuple[int, ...]:
    _, *space = run.shape.items()
    if not space:
        raise UsageError(f"{run.name} has no axis of space to upsample")
    for name, count in space:
        if count <= factor:
            raise UsageError(
                f"{run.name} has {count} nodes in {name}, but a space factor of {factor} needs "
                f"{factor + 1}; pick another --case, or one node with --select {name}=0"
            )
    return tuple(_whole(count, factor) for _, count in space)


def _whole(count: int, factor: int) -> int:
    return (count - 1) // factor * factor + 1


def _source(run: Frames, frames: range, nodes: tuple[int, ...]) -> Source:
    part = run.part(frames)
    name = f"{run.name}, frames {frames[0]} to {frames[-1]}, {' x '.join(map(str, nodes))} nodes"
    load, shape = partial(_cropped, part.load, nodes), (len(frames), *nodes, run.fields)
    return replace(part, name=name, load=load, size=None, shape=shape)


def _cropped(load: Callable[[], Signal], nodes: tuple[int, ...]) -> Signal:
    signal = load()[:, *map(slice, nodes)]
    return replace(signal, grid=signal.grid.own())
