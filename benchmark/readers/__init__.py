"""Scientists' own files as signals.

    formats -> describe -> gather -> selection -> members -> loading

A format lists a file's `Variable`s, `describe` makes them lazy `Field`s on named axes, `gather`
puts the chosen ones on one grid, and nothing but coordinates is read before `Member.load`.
"""

from .ensembles import match
from .members import Member, NoValues, check_size
from .opening import open_members, open_series
from .pairs import read_pair
from .summary import summarise

__all__ = [
    "Member",
    "NoValues",
    "check_size",
    "match",
    "open_members",
    "open_series",
    "read_pair",
    "summarise",
]
