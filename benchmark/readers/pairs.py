"""A truth and a prediction of it, made by any program."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..options import Reading
from ..signals import Signal
from . import loading
from .align import Mismatch, align, comparing, other_shape, out_of_step
from .conventions import portable
from .fields import Field, monotonic
from .gather import default_fields, join, leader
from .members import check_size
from .opening import Contents, absolute, only

log = logging.getLogger("fieldbench")


def read_pair(truth: Path, prediction: Path, reading: Reading) -> tuple[Signal, Tensor]:
    """The truth, and the prediction's values in the same layout, with NaN where they are invalid.

    The prediction may cover the whole truth, or only the part that `reading` selects.
    """
    known = only(absolute(truth), reading)
    fields = known.chosen(reading, noting=True)
    names = tuple(field.name for field in fields)
    guessed = only(absolute(prediction), replace(reading, fields=names))
    with comparing(known.path, guessed.path):
        fields = _described(fields, guessed)
        try:
            whole = _laid_out(_counterparts(fields, known, guessed), fields)
            arrays = [known.cut(guess, reading) for guess in whole]
        except Mismatch:
            if not reading.select:
                raise
            part = [known.cut(field, reading) for field in fields]
            arrays = _laid_out(_counterparts(part, known, guessed), part)
    member = known.member(known.path.name, fields, reading)
    check_size([member, replace(member, arrays=tuple(arrays))])
    return member.load(), torch.from_numpy(loading.read(arrays, member.log, strict=False))


def _described(fields: list[Field], guessed: Contents) -> list[Field]:
    """A bare truth takes its axes from a prediction that names them."""
    if not leader(fields).bare:
        return fields
    models = [join(guessed.parts[name]) for name in default_fields(guessed.offered, guessed.path)]
    if (model := leader(models)).bare:
        return fields
    try:
        return [_by_position(field, model) for field in _unstacked(fields, models)]
    except Mismatch:
        raise other_shape(model, leader(fields)) from None


def _counterparts(fields: Sequence[Field], known: Contents, guessed: Contents) -> list[Field]:
    """The prediction of each field: by name, or in order where names say nothing."""
    axes = [dim.name for dim in fields[0].dims]
    for names in [f.name for f in fields], [portable(f.name, axes) for f in fields]:
        if all(name in guessed.parts for name in names):
            return [join(guessed.parts[name]) for name in names]
    names = default_fields(guessed.offered, guessed.path)
    guesses = _unstacked([join(guessed.parts[name]) for name in names], fields)
    stacked = any(
        len({one.variable for one in side}) == 1 and _numbered(side) for side in (fields, guesses)
    )
    foreign = not any(name in known.parts for name in names)
    if len(guesses) == len(fields) and foreign and (len(fields) == 1 or stacked):
        return guesses
    if len(guesses) == 1 and guesses[0].bare:
        shapes = other_shape(guesses[0], leader(fields))
        raise Mismatch(f"{shapes}; the prediction needs a last axis for the {len(fields)} fields")
    own = ", ".join(field.name for field in fields)
    raise Mismatch(f"fields: {own} against {', '.join(names)}; choose with --fields")


def _numbered(fields: Sequence[Field]) -> bool:
    """Whether these are slices of an array that had no names for them."""
    return all(field.whole and not any(field.variable.dims) for field in fields)


def _unstacked(fields: list[Field], models: Sequence[Field]) -> list[Field]:
    """One bare array with a last axis for the models' fields, as those fields."""
    if len(fields) == 1 < len(models) and (field := fields[0]).bare:
        order = field.stored_order
        if len(order) > len(leader(models).stored_order) and len(field.dims[-1]) == len(models):
            return field.split(len(field.dims) - 1, [model.name for model in models])
    return fields


def _laid_out(guesses: Sequence[Field], fields: Sequence[Field]) -> list[Field]:
    lead, arrays = leader(fields), []
    for guess, field in zip(guesses, fields, strict=True):
        once = field.steady and guess.steady and len(guess.space) == len(field.space)
        model = lead.take(0, slice(1)) if once else lead
        guess = guess.take(0, slice(1)) if guess.steady else guess
        if guess.bare or (len(guess.time) < len(model.time) and model.bare):
            guess = _by_position(guess, model)
        else:
            guess = align(guess, model, trusting=True)
            if guess.time.coords is not None and not monotonic(guess.time.coords):
                raise Mismatch("their times, which in the prediction are not monotonic")
            if field is lead and not once and out_of_step(guess.time, model.time):
                log.warning(
                    "%s has other times than the truth; frames pair up in order", guess.path
                )
        guess = guess.arrange([None if once else 0, *range(1, len(lead.dims))], lead.dims)
        arrays.append(replace(guess, name=field.name))
    return arrays


def _by_position(field: Field, model: Field) -> Field:
    """`field` on the model's axes, taken in the order that the two files store them."""
    own, theirs = field.stored_order, model.stored_order
    if 0 in own:  # its time axis is known, as in a folder of frames
        own, theirs = (sorted(order, key=bool) for order in (own, theirs))
    lengths = [len(field.dims[i]) for i in own], [len(model.dims[i]) for i in theirs]
    if lengths[0] != lengths[1] or (0 in own and 0 not in theirs):
        raise other_shape(field, model)
    partners = dict(zip(theirs, own, strict=True))
    arranged = field.arrange([partners.get(i) for i in range(len(model.dims))], model.dims)
    return replace(arranged, unplaced=())
