"""Finds tasks and methods. Nothing is imported until it is asked for."""

import ast
import sys
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from importlib.util import find_spec, resolve_name
from pathlib import Path
from pkgutil import resolve_name as import_object
from typing import Any, Literal

from .errors import UsageError, unknown

type Kind = Literal["task", "method"]
KINDS: tuple[Kind, ...] = ("task", "method")
_REQUIRED = {"task": ("cases",), "method": ("fit", "load")}


@dataclass(frozen=True)
class Entry:
    """A registered name."""

    kind: Kind
    name: str
    origin: str  # module:Class
    package: str

    @property
    def summary(self) -> str:
        """The first line of the class's docstring."""
        definition = _definition(*self.origin.split(":", 1)) if ":" in self.origin else None
        return ((definition and ast.get_docstring(definition)) or "").partition("\n")[0]

    @property
    def version(self) -> int | None:
        """The `version` in the class's body; None if it takes an import to know."""
        definition = _definition(*self.origin.split(":", 1)) if ":" in self.origin else None
        for statement in definition.body if definition else ():
            match statement:
                case (
                    ast.Assign(targets=[ast.Name("version")], value=value)
                    | ast.AnnAssign(target=ast.Name("version"), value=value)
                ):
                    literal = value.value if isinstance(value, ast.Constant) else None
                    return literal if isinstance(literal, int) else None
        return 1 if definition else None


@dataclass(frozen=True)
class Plugin:
    """A task or method, ready to use."""

    name: str
    origin: str
    instance: Any

    @property
    def version(self) -> int:
        return int(vars(type(self.instance)).get("version", 1))

    @property
    def summary(self) -> str:
        """The first line of the class's docstring, unless `dataclass` made that up."""
        cls = type(self.instance)
        line = (cls.__doc__ or "").strip().partition("\n")[0]
        return "" if line.startswith(f"{cls.__name__}(") else line

    def learns(self, factors: object) -> bool:
        """Whether the method pretrains: for upsampling if there are factors, else for fitting."""
        upsamples = getattr(self.instance, "upsamples", True)
        return hasattr(self.instance, "pretrain") and bool(upsamples or not factors)

    @property
    def address(self) -> str:
        """What `resolve` finds its class by, from any folder."""
        module, _, name = self.origin.partition(":")
        file = getattr(sys.modules.get(module), "__file__", None)
        alone = file and Path(file).name == f"{module}.py"
        return f"{Path(str(file)).absolute()}:{name}" if alone else self.origin


def entries(kind: Kind) -> list[Entry]:
    found = {
        Entry(kind, point.name, point.value, point.dist.name if point.dist else "")
        for point in entry_points(group=f"fieldbench.{kind}s")
    }
    return sorted(found, key=lambda entry: (entry.name, entry.origin))


def resolve(kind: Kind, wanted: object) -> Plugin:
    """The task or method for a name, a `module:Class`, a class or an instance."""
    registered = entries(kind)
    if isinstance(wanted, str):
        origin = _origin(kind, wanted, registered)
        instance = _instantiate(kind, wanted, origin)
    else:
        cls = wanted if isinstance(wanted, type) else type(wanted)
        origin = f"{cls.__module__}:{cls.__qualname__}"
        instance = _instantiate(kind, origin, wanted)
    names = [entry.name for entry in registered if entry.origin == origin]
    own_name = str(vars(type(instance)).get("name", type(instance).__name__))
    return Plugin(str(wanted) if wanted in names else [*names, own_name][0], origin, instance)


def _origin(kind: Kind, name: str, registered: list[Entry]) -> str:
    origins = list(dict.fromkeys(entry.origin for entry in registered if entry.name == name))
    if len(origins) > 1:
        raise UsageError(
            f"two packages register the {kind} {name!r}; ask for {' or '.join(origins)}"
        )
    if origins:
        return origins[0]
    if ":" not in name:
        raise unknown(kind, name, (entry.name for entry in registered))
    module, _, cls = name.rpartition(":")
    folder = Path.cwd()
    file = Path(module).expanduser().absolute() if module.endswith(".py") else None
    if file:
        folder, module = file.parent, file.stem
        if not file.is_file():
            raise UsageError(f"cannot load the {kind} {name!r}: there is no file {file}")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    spec = find_spec(module) if file and module.isidentifier() else None
    if file and spec and Path(spec.origin or "").resolve() != file.resolve():
        raise UsageError(f"rename {file}: the module {module!r} is already {spec.origin}")
    return f"{module}:{cls}"


def _instantiate(kind: Kind, label: str, given: object) -> Any:
    try:
        found = import_object(given) if isinstance(given, str) else given
        instance = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"cannot load the {kind} {label!r}: {type(error).__name__}: {error}"
        ) from error
    if missing := [call for call in _REQUIRED[kind] if not hasattr(instance, call)]:
        raise UsageError(f"{label!r} is not a {kind}: it has no {' and no '.join(missing)}")
    return instance


@cache
def _definition(module: str, name: str, hops: int = 3) -> ast.ClassDef | None:
    """Reads a class's source, through the imports that re-export it."""
    top, *rest = module.split(".")
    try:
        spec = find_spec(top)
        for part in rest:
            spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        if not (spec and spec.origin and hops):
            return None
        statements = ast.parse(Path(spec.origin).read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return None  # `list --check` shows the cause
    package = module if spec.submodule_search_locations else module.rpartition(".")[0]
    for statement in statements:
        if isinstance(statement, ast.ClassDef) and statement.name == name:
            return statement
        if isinstance(statement, ast.ImportFrom) and (package or not statement.level):
            for alias in statement.names:
                if (alias.asname or alias.name) == name:
                    home = resolve_name("." * statement.level + (statement.module or ""), package)
                    return _definition(home, alias.name, hops - 1)
    return None
