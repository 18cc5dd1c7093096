"""Flags that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from ..options import Reading
from ..reports.tables import FORMATS


def comma_list(convert: Callable[[str], object] = str, metavar: str = "NAME,...") -> dict[str, Any]:
    """The options of a flag that takes `a,b`, and may be repeated."""

    def parse(text: str) -> list[object]:
        try:
            return [convert(part.strip()) for part in text.split(",")]
        except ValueError:
            kind = "a whole number" if convert is int else "a number"
            raise ArgumentTypeError(f"{text!r} is not {kind}, or a list of them") from None

    return {"type": parse, "action": "extend", "default": [], "metavar": metavar}


def add_format(parser: ArgumentParser, default: str | None = "table") -> None:
    parser.add_argument("--format", choices=FORMATS, default=default, help="how to print the table")


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--fields", **comma_list(), help="fields or vectors to keep (default: all)")
    add("--select", default="", metavar="RANGES", help="index ranges, as in time=0:100:10,x=0:256")
    add("--log", **comma_list(), help="fields to replace by their base-10 logarithm")
    add("--axes", **comma_list(), help="names for an array's axes, in stored order")
    add("--vector", **comma_list(), help="the fields that form velocity, in x, y, z order")
    add("--periodic", **comma_list(), help="axes that wrap around")


def reading(arguments: Namespace) -> Reading:
    lists = ("fields", "log", "axes", "vector", "periodic")
    return Reading(select=arguments.select, **{k: tuple(getattr(arguments, k)) for k in lists})
