"""Names for axes: the file's own, those of --axes, or those of coordinates of the same length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..errors import UsageError
from .conventions import MOMENTS, fits, role
from .fields import Dim, Field, spell
from .variables import Variable

TIMES = f"({MOMENTS})s?"
MOST_COMPONENTS = 4  # an unnamed axis this short may hold components rather than nodes


@dataclass(frozen=True)
class Naming:
    """The axes of a file's main array lend their names to its other arrays."""

    main: Variable
    renamed: Mapping[str, str]
    unplaced: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, main: Variable, variables: Sequence[Variable], axes: Sequence[str], frame: bool
    ) -> Self:
        stored = cls(main, {}).stored(main)
        dims = [Dim(name, range(n)) for name, n in zip(stored, main.shape, strict=True)]
        if axes:
            return cls(main, _given(main, dims, axes, frame))
        unnamed = [dim for dim in dims if not dim.named and len(dim) > 1]
        loose = [v for v in variables if is_coordinate(v) and v.dims == ("",)]
        renamed, unplaced = {}, []
        for dim in unnamed:
            fitting = [v for v in loose if v.shape == (len(dim),) and v.name not in stored]
            alone = sum(len(other) == len(dim) for other in unnamed) == 1
            if alone and len({role(v.name, v) for v in fitting}) == 1:
                names = (v.name for v in fitting)  # beside "time", "T" is a temperature
                renamed[dim.name] = min(names, key=lambda name: (name.isupper(), len(name)))
            else:
                unplaced += [v.name for v in fitting]
        return cls(main, renamed, tuple(dict.fromkeys(unplaced)))

    def stored(self, variable: Variable) -> list[str]:
        """The names of a variable's axes before renaming; dim_0 and so on where it has none."""
        names = [name or f"dim_{i}" for i, name in enumerate(self.main.dims)]
        shape, lengths, rank = variable.shape, self.main.shape, len(variable.shape)
        if shape == lengths[-rank:]:
            lent = names[-rank:]
        elif shape == lengths[:rank]:
            lent = names[:rank]
        else:
            once = {
                n: name for n, name in zip(lengths, names, strict=True) if lengths.count(n) == 1
            }
            lent = [once.pop(n, f"dim_{i}_{n}") for i, n in enumerate(shape)]
        return [own or name for own, name in zip(variable.dims, lent, strict=True)]


def is_coordinate(variable: Variable) -> bool:
    if len(variable.shape) != 1:
        return False
    (dim,) = variable.dims
    return dim == variable.name or (not dim and bool(role(variable.name, variable)))


def per_frame(shared: Sequence[Variable], count: int) -> list[list[Variable]]:
    """What each of `count` frames has of the shared variables: of a list of times, its own."""
    for clock in shared:
        if clock.shape == (count,) and count > 1 and clock.numeric and fits(TIMES, clock.name):
            rest = [variable for variable in shared if variable is not clock]
            moment = replace(clock, shape=(), dims=(), alias="time")
            return [[*rest, replace(moment, inline=time)] for time in clock.read()[:, None]]
    return [list(shared)] * count


def check_named(field: Field, path: object) -> None:
    """Refuses unnamed axes that could be time or components as well as space."""
    if not field.bare:
        return
    space = [field.dims[i] for i in field.space]
    timed = len(field.pieces) > 1 or field.pieces[0].walks[0].stored is not None
    short = any(not dim.named and len(dim) <= MOST_COMPONENTS for dim in space)
    if field.unplaced:
        doubt = f"lengths alone cannot place {' and '.join(field.unplaced)}"
    elif len(space) > 2 and (short or not timed or len(space) > 3):
        doubt = "any could be time, space or components"
    else:
        return
    rank = len(field.variable.shape)
    examples = {2: "y,x", 3: "time,y,x or z,y,x or y,x,field", 4: "time,z,y,x or time,y,x,field"}
    raise UsageError(
        f"{path} does not name the axes of {field.name!r} {field.variable.shape}, and {doubt}; "
        f"name them in stored order, as in --axes {examples.get(rank, 'time,z,y,x,field')}"
    )


def _given(main: Variable, dims: list[Dim], axes: Sequence[str], frame: bool) -> dict[str, str]:
    if len(set(axes)) < len(axes) or not all(axes):
        raise UsageError(f"--axes needs a different name for each axis, not {','.join(axes)}")
    if all(dim.name in axes for dim in dims if len(dim) > 1):
        return {}  # the file already has these names, and knows their order best
    if frame and len(axes) == len(dims) + 1:
        axes = [name for name in axes if role(name) != "t"]
    if len(axes) != len(dims):
        raise UsageError(
            f"--axes gives {len(axes)} names, but {main.name!r} in {main.path} has "
            f"{len(dims)} axes, {spell(dims)}"
        )
    return {dim.name: name for dim, name in zip(dims, axes, strict=True)}
