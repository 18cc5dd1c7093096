"""Answers a repeated command from its records, without importing torch, tasks or methods.

After planning, a memo notes which records the command means and which paths each depends on.
"""

import json
import os
import platform
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..records import Record, fresh_record
from ..registry import KINDS, entries
from ..storage import cache_folder, digest, replacing
from .freshness import Stamps, Watch
from .request import Request

_ENVIRONMENT = ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


class Shortcut:
    def __init__(self, request: Request) -> None:
        self._request = request
        named = all(isinstance(item, str) for item in (*request.tasks, *request.methods))
        # `all` may gain a member when a broken plugin is mended, which no memo would notice.
        self._applies = named and "all" not in (*request.tasks, *request.methods)
        machine = platform.node(), os.cpu_count(), [os.environ.get(name) for name in _ENVIRONMENT]
        code = Path.cwd(), sys.path, [entries(kind) for kind in KINDS]
        name = digest(repr(replace(request, force=False)), machine, code)
        self._path = cache_folder("plans") / f"{name}.json"

    def records(self) -> list[Record] | None:
        """The command's records, if it has been planned before and all of them are fresh."""
        if self._request.force or not self._applies or not self._path.exists():
            return None
        stamps, found = Stamps(), []
        for path, watch in json.loads(self._path.read_bytes()):
            if not (record := fresh_record(Path(path), stamps.of(Watch(*watch)))):
                return None
            found.append(record)
        return found

    def remember(self, planned: Sequence[tuple[Record, Watch]]) -> None:
        if self._applies:
            memo = [(str(self._request.results / record.path), watch) for record, watch in planned]
            with replacing(self._path) as scratch:
                scratch.write_text(json.dumps(memo))
