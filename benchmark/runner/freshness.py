"""Stamps of the code and the data that a record came from."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ..storage import digest

_SOURCE_SUFFIXES = (".py", ".toml", ".yaml", ".yml")
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


class Stamps:
    """Reads each path once, for the jobs of one command."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, bool], str] = {}

    def of(self, code: list[str], data: list[str]) -> str:
        """Changes with any source under `code`, and with the size or time of any of `data`."""
        for path, is_code in [(path, True) for path in code] + [(path, False) for path in data]:
            if (path, is_code) not in self._seen:
                self._seen[path, is_code] = (_content if is_code else _status)(Path(path))
        return digest(
            sorted(self._seen[p, True] for p in code), [self._seen[p, False] for p in data]
        )


def code_of(instance: object) -> list[str] | None:
    """The whole packages that define an object, with the user's own that those import.

    None if there is no source to watch, as for a class from a notebook, a script or a function.
    """
    classes = type(instance).__mro__
    if any(cls.__module__ == "__main__" or "<locals>" in cls.__qualname__ for cls in classes):
        return None
    homes = {cls.__module__.partition(".")[0] for cls in classes} - sys.stdlib_module_names
    pending = [_locations(home) for home in homes | {type(instance).__module__.partition(".")[0]}]
    if not all(pending):
        return None
    found = set(_locations("benchmark"))
    while pending:
        for root in set(pending.pop()) - found:
            found.add(root)
            if not _is_library(root):
                imported = (_locations(name) for name in _imports(root))
                pending += [roots for roots in imported if not any(map(_is_library, roots))]
    return sorted(map(str, found))


def _locations(module: str) -> list[Path]:
    try:
        spec = find_spec(module)
    except ValueError:  # a module that was made at run time
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin and spec.has_location else []


def _is_library(path: Path) -> bool:
    return "site-packages" in path.parts or any(map(path.is_relative_to, _LIBRARIES))


def _imports(root: Path) -> set[str]:
    names = set()
    for path in _files(root):
        try:
            nodes = ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ()
        except SyntaxError:
            continue  # never imported, or the method would not have loaded
        for node in nodes:
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _files(root: Path) -> Iterator[Path]:
    return (path for path in (root, *sorted(root.rglob("*"))) if path.is_file())


def _content(root: Path) -> str:
    return digest(
        {
            path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in _files(root)
            if path.suffix in _SOURCE_SUFFIXES or path == root
        }
    )


def _status(root: Path) -> str:
    return digest([(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in _files(root)])
