"""Puts the members of an ensemble on one grid."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations

from ..errors import UsageError
from .align import Mismatch, align, comparing
from .fields import Field
from .members import Member
from .variables import blame


def match(members: Sequence[Member]) -> list[Member]:
    """The members with fields, axes and directions as in the first. Each keeps its own clock."""
    matched = [_like(member, members[0]) for member in members]
    origins = [(member, list(map(_origins, member.arrays))) for member in matched]
    for (a, ours), (b, theirs) in combinations(origins, 2):
        if all(map(set.intersection, ours, theirs)):
            raise UsageError(
                f"{a.name} and {b.name} are the same data, given twice: a held-out member would "
                f"leak into pretraining"
            )
    return matched


def _like(member: Member, first: Member) -> Member:
    arrays = {array.name: array for array in member.arrays}
    with comparing(first.name, member.name):
        if set(member.fields) != set(first.fields):
            apart = set(member.fields).isdisjoint(first.fields)
            hint = "; if they are one run, put them in a folder and give that" * apart
            ours, theirs = ", ".join(first.fields), ", ".join(member.fields)
            raise Mismatch(f"fields: {ours} against {theirs}{hint}")
        aligned = [align(arrays[model.name], model) for model in first.arrays]
    time = replace(aligned[0].time, name=first.dims[0].name)
    timed = tuple(array.with_dim(0, time) for array in aligned)
    return replace(member, arrays=timed, vectors=first.vectors)


def _origins(field: Field) -> set[Hashable]:
    """Where the values lie on disk, however the paths are spelled or linked."""
    origins: set[Hashable] = set()
    for piece in field.pieces:
        with blame(piece.variable.path):
            status = piece.variable.path.stat()
        file = status.st_dev, status.st_ino or piece.variable.path.resolve()
        origins.add((file, piece.variable.key, piece.origin, piece.walks[0]))
    return origins
