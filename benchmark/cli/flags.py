"""Flags that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..options import Reading
from ..reports.tables import FORMATS

if TYPE_CHECKING:
    from ..selection import Selection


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
    add("--shape", **comma_list(int, "N,..."), help="of raw binary files, slowest axis first")
    add("--dtype", default="", help="of raw binary files, as in float32 or '>f8' (big-endian)")


def reading(arguments: Namespace) -> Reading:
    lists = ("fields", "log", "axes", "vector", "periodic", "shape")
    given = {name: tuple(getattr(arguments, name)) for name in lists}
    return Reading(select=arguments.select, dtype=arguments.dtype, **given)


def indices(metavar: str) -> dict[str, Any]:
    """The options of a flag that takes `x=3,y=4`, as pairs."""

    def parse(text: str) -> list[tuple[str, int]]:
        try:
            pairs = [part.split("=") for part in text.split(",")]
            return [(name.strip(), int(number)) for name, number in pairs]
        except ValueError:
            raise ArgumentTypeError(f"{text!r} is not of the form {metavar}") from None

    return {"type": parse, "action": "extend", "default": [], "metavar": metavar}


def add_selection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("which jobs (default: all in ./runs)").add_argument
    add("--results", type=Path, action="append", metavar="DIR", help="or one record's file")
    for flag in "task", "method", "scale", "case", "init":
        add(f"--{flag}", **comma_list())
    add("--seed", **comma_list(int, "N,..."))
    add("--ratio", **comma_list(float, "R,..."))
    add("--variant", action="append", default=[], help="as the table spells it; '' for none")


def selection(arguments: Namespace) -> "Selection":
    from ..selection import Selection

    results = tuple(path.expanduser() for path in arguments.results or [Path("runs")])
    flags = (field.name for field in fields(Selection)[1:])
    return Selection(results, **{flag: tuple(getattr(arguments, flag)) for flag in flags})
