"""Lays one field out like another, by the names and coordinates of their axes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..errors import UsageError
from .fields import Dim, Field, spell

BACKWARDS = slice(None, None, -1)


class Mismatch(Exception):
    """A difference between two fields, with the model's side first."""


@contextmanager
def comparing(model: object, other: object) -> Iterator[None]:
    try:
        yield
    except Mismatch as difference:
        raise UsageError(f"{model} and {other} differ in {difference}") from None


def other_shape(field: Field, model: Field) -> Mismatch:
    return Mismatch(f"shape: {_stored_shape(model)} against {_stored_shape(field)}")


def align_space(field: Field, model: Field, *, trusting: bool = False) -> Field:
    """`field` on the model's axes of space. If `trusting`, missing coordinates match any."""
    partners = _partners(field, model)
    for i, j in partners.items():
        own, theirs = field.dims[j], model.dims[i]
        if len(own) != len(theirs):
            raise other_shape(field, model)
        unknown = own.coords is None, theirs.coords is None
        if all(unknown) or (trusting and any(unknown)) or coincide(own, theirs):
            continue
        if not coincide(own.take(BACKWARDS), theirs):
            raise other_coordinates(own, theirs)
        field = field.take(j, BACKWARDS)
    order = [0, *map(partners.get, range(1, len(model.dims)))]
    return field.arrange(order, [field.time, *model.dims[1:]])


def align(field: Field, model: Field, *, trusting: bool = False) -> Field:
    """`field` on the model's axes of space, with as many frames, running the same way."""
    if len(field.time) != len(model.time):
        count = f"frames: {len(model.time)} against {len(field.time)}"
        raise Mismatch(f"{count}, and so in {other_shape(field, model)}")
    own, theirs = field.time.coords, model.time.coords
    if own is not None and theirs is not None and (own[-1] - own[0]) * (theirs[-1] - theirs[0]) < 0:
        field = field.take(0, BACKWARDS)
    return align_space(field, model, trusting=trusting)


def coincide(a: Dim, b: Dim) -> bool:
    """Whether coordinates agree to a thousandth of a cell, or to the rounding of float32."""
    cell = abs(np.diff(b.positions)).min(initial=np.inf)
    rounding = min(2.0**-22 * abs(b.positions).max(), cell / 4)
    slack = max(rounding, cell / 1000) if len(b) > 1 else rounding
    return np.allclose(a.positions, b.positions, rtol=0, atol=np.nan_to_num(slack), equal_nan=True)


def out_of_step(a: Dim, b: Dim) -> bool:
    """Whether two clocks of one length and unit show different times."""
    known = a.coords is not None and b.coords is not None
    return known and a.units == b.units and not coincide(a, b)


def other_coordinates(own: Dim, theirs: Dim) -> Mismatch:
    i = int(abs(own.positions - theirs.positions).argmax())
    values = ("none" if dim.coords is None else f"{dim.coords[i]:.9g}" for dim in (theirs, own))
    return Mismatch(f"the coordinates of {theirs.name!r}: {' against '.join(values)} at index {i}")


def _stored_shape(field: Field) -> str:
    axes = zip(field.dims, field.pieces[0].walks, strict=True)
    real = [(walk.stored, dim) for dim, walk in axes if walk.stored is not None or len(dim) > 1]
    real.sort(key=lambda axis: -1 if axis[0] is None else axis[0])
    return spell([dim for _, dim in real])


def _partners(field: Field, model: Field) -> dict[int, int]:
    """For each long axis of the model's space, the field's: by name, by role, or else in order."""
    if len(field.space) != len(model.space):
        raise other_shape(field, model)
    tests: list[Callable[[Dim, Dim], bool]] = [
        lambda a, b: a.named and a.name.lower() == b.name.lower(),
        lambda a, b: bool(a.role) and a.role == b.role,
        lambda a, b: not (a.named and b.named),
    ]
    partners: dict[int, int] = {}
    for test in tests:
        for i in (i for i in model.space if i not in partners):
            free = (j for j in field.space if j not in partners.values())
            if (j := next((j for j in free if test(field.dims[j], model.dims[i])), 0)) > 0:
                partners[i] = j
    if len(partners) < len(model.space):
        raise Mismatch(f"axes, and so in {other_shape(field, model)}")
    return partners
