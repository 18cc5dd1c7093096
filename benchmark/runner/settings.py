"""`--set`: checks settings by name and type, and sweeps them."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import product
from numbers import Real
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

from ..errors import UsageError

_WORDS = {"true": True, "false": False, "none": None}
_NOUNS = {int: "a whole number", float: "a number", bool: "true or false", NoneType: "none"}


def names(holder: Any) -> list[str]:
    """The settings that can be changed."""
    if not dataclasses.is_dataclass(holder):
        return []
    return [setting.name for setting in dataclasses.fields(holder) if setting.init]


def values(holder: Any) -> dict[str, Any]:
    """A dataclass's fields, and whatever a hand-written `__init__` has stored."""
    maker = next(cls for cls in type(holder).__mro__ if "__init__" in vars(cls))
    stored = {} if "__dataclass_fields__" in vars(maker) else getattr(holder, "__dict__", {})
    return {name: getattr(holder, name) for name in names(holder)} | dict(stored)


def departures(holder: Any) -> dict[str, Any]:
    """The settings that differ from those of `type(holder)()`; all, if that needs arguments."""
    try:
        usual = spelled(values(type(holder)()))
    except TypeError:
        usual = {}
    given = spelled(values(holder))
    return {name: value for name, value in given.items() if (name, value) not in usual.items()}


def is_plain(value: object) -> bool:
    """Whether JSON holds all of the value."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    return isinstance(value, str | int | NoneType) or (
        isinstance(value, float) and math.isfinite(value)
    )


def spelled(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value if is_plain(value) else repr(value) for name, value in settings.items()}


def sweep(settings: Mapping[str, tuple[object, ...]]) -> Iterator[dict[str, object]]:
    for name, options in settings.items():
        if not options:
            raise UsageError(f"the setting {name} has no value")
    return (dict(zip(settings, chosen, strict=True)) for chosen in product(*settings.values()))


def changed[T](holder: T, chosen: Mapping[str, object]) -> T:
    """A copy of a dataclass, with those of the chosen settings that it has."""
    own = {name: value for name, value in chosen.items() if name in names(holder)}
    if not own:
        return holder
    try:
        hints = get_type_hints(type(holder))
    except NameError:  # an annotation names a type that is imported only for checkers
        hints = {name: type(getattr(holder, name)) for name in own}
    for name, value in own.items():
        try:
            own[name] = _convert(value, hints[name])
        except (TypeError, ValueError):
            raise UsageError(f"{name} must be {_describe(hints[name])}, not {value!r}") from None
    try:
        return dataclasses.replace(holder, **own)  # type: ignore[type-var]
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None


def _convert(value: Any, hint: Any) -> object:
    """Text from the command line, or a value from Python, as the annotated type."""
    origin, parts = get_origin(hint), get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _convert(value, hint.__value__)
    if origin in (Union, UnionType):
        for part in sorted(parts, key=lambda part: part is str):
            try:
                return _convert(value, part)
            except (TypeError, ValueError):
                continue
        raise ValueError(value)
    if origin is Literal:
        return parts[list(map(str, parts)).index(str(value))]
    if origin in (list, tuple):
        items = value.split(":") if isinstance(value, str) else value
        hints = parts[:1] * len(items) if origin is list or parts[-1] is ... else parts
        return origin(_convert(item, part) for item, part in zip(items, hints, strict=True))
    if isinstance(value, str) and hint in _NOUNS:
        value = _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
    if hint in (int, float):
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if is_number and hint(value) == value:
            return hint(value)
    elif hint is Any or isinstance(value, origin or hint):
        return value
    elif isinstance(hint, type) and issubclass(hint, Enum | PurePath):
        return hint(value)
    raise ValueError(value)


def _describe(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(map(str, parts))
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, parts))
    if origin in (list, tuple):
        return f"values joined by ':', each {_describe(parts[0])}"
    return _NOUNS.get(hint, f"a {getattr(hint, '__name__', hint)}")
