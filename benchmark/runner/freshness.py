"""Stamps of the code and the data that a record came from."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from ..storage import digest

_SOURCE_SUFFIXES = (".py", ".json", ".toml", ".yaml", ".yml")
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


class Watch(NamedTuple):
    """What a job's result depends on."""

    code: list[str] | None  # packages and modules; None if some have no source
    data: list[str]  # files and folders
    settings: str  # a digest of what they resolved to


class Stamps:
    """Reads each path once, for the jobs of one command."""

    def __init__(self) -> None:
        self._content, self._status = cache(_content), cache(_status)
        self._once = uuid4().hex

    def of(self, watch: Watch) -> str:
        """Changes with any source, and with the size or time of any data file."""
        if watch.code is None:
            return self._once
        code = sorted(self._content(Path(path)) for path in watch.code)
        return digest(code, [self._status(Path(path)) for path in watch.data], watch.settings)

    def revision(self, code: list[str] | None) -> str:
        """Of a method's source. That of fieldbench's own is told by their versions instead."""
        ours = {*_locations("benchmark"), *_locations("fieldbench_baselines")}
        roots = set(map(Path, code or ())) - ours
        return digest(sorted(map(self._content, roots))) if roots else ""


def code_of(instance: object, origin: str) -> list[str] | None:
    """The whole packages that an object comes from, with the user's own that those import.

    None if there is no source to watch, as for a class from a notebook, a script or a function.
    """
    classes = type(instance).__mro__
    if any(cls.__module__ == "__main__" or "<locals>" in cls.__qualname__ for cls in classes):
        return None
    bases = {cls.__module__.partition(".")[0] for cls in classes} - sys.stdlib_module_names
    pending = [_locations(home) for home in bases | {origin.partition(":")[0].partition(".")[0]}]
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
    names: set[str] = set()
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
