"""The `fieldbench` command. Each command imports what it needs only when it runs."""

import logging
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from ..errors import UsageError
from . import check, data, export, leaderboard, listing, plot, run, score

_COMMANDS = {
    "run": run,
    "list": listing,
    "check": check,
    "score": score,
    "plot": plot,
    "export": export,
    "data": data,
    "leaderboard": leaderboard,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if a job or a check did not end well, or 2 for a mistake in the command."""
    parser = ArgumentParser(
        "fieldbench", description="Benchmarks neural fields on scientific data."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        about = command.__doc__
        command.add_arguments(commands.add_parser(name, help=about, description=about))
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fieldbench").setLevel(logging.INFO)
    try:
        status: int = _COMMANDS[arguments.command].main(arguments)
    except (UsageError, OSError) as error:
        print(f"fieldbench: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. To go on, run the same command (without --force).", file=sys.stderr)
        return 130
    return status
