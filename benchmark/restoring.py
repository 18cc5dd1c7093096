"""A finished job's model and truth, loaded again from what its model file notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from .domain import Domain
from .downloads import fetch_all
from .errors import UsageError
from .grid import Factors
from .interfaces import Case, Recipe
from .models import Reconstruction, load_model, model_path
from .options import Options, Reading
from .records import Record
from .registry import Kind, resolve
from .runner import settings
from .runner.loop import Run
from .selection import Selection
from .signals import Signal

_AGAIN = "run the job again, with --force"


@dataclass(frozen=True)
class Restored:
    record: Record
    selection: Selection

    @cached_property
    def reconstruction(self) -> Reconstruction:
        """On the CPU. It is checked to give the values that were scored."""
        state, domain, noted = self._file
        recipe, scale = Recipe(**noted["recipe"]), self.options.scale
        run = Run(domain, recipe, noted["budget"], factors=self.factors, scale=scale)
        method, dtype = self._plugin("method"), torch.float64 if noted["double"] else torch.float32
        try:
            fitted = Reconstruction(method.load(state, run), domain, dtype, run.device)
            torch.testing.assert_close(
                fitted.probe(), noted["probe"], atol=2e-3, rtol=0, equal_nan=True
            )
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            changed = f"{self.record.row.method} no longer loads its model as it was scored"
            raise UsageError(f"{changed} ({cause}); {_AGAIN}") from error
        return fitted

    @property
    def options(self) -> Options:
        noted = self._file[2]["options"]
        paths, reading = tuple(map(Path, noted["paths"])), Reading(**noted["reading"])
        return Options(noted["scale"], noted["data"], paths, reading, tuple(noted["cases"]))

    @property
    def factors(self) -> Factors | None:
        noted = self._file[2]["factors"]
        return Factors(*noted) if noted else None

    def truth(self) -> Signal:
        cases: Sequence[Case] = self._plugin("task").cases(self.options)
        for source in (case.truth for case in cases if case.name == self.record.row.case):
            fetch_all(filter(None, [source.download]))
            if (signal := source.load()).sha256() == self.record.sha256:
                return signal
        raise UsageError(f"{self.record.source} has changed since it was fitted; {_AGAIN}")

    @cached_property
    def _file(self) -> tuple[dict[str, torch.Tensor], Domain, dict[str, Any]]:
        row, path = self.record.row, model_path(self.record.identity)
        try:
            state, domain, noted = load_model(path)
        except (OSError, SafetensorError):
            noted = {}
        if noted.get("psnr", "") != row.psnr:  # a rerun into other results replaces the model
            job = f"{row.task} {row.case} {row.method} {row.init}"
            raise UsageError(f"the model of {job} is not in {path.parent}; {_AGAIN}")
        return state, domain, noted

    def _plugin(self, kind: Kind) -> Any:
        """The task or the method, with the settings that it ran with."""
        noted, given = self._file[2], self.selection.given(kind, self.record)
        if given is None and noted["addresses"][kind].startswith("__main__:"):
            name = getattr(self.record.row, kind)
            raise UsageError(f"{name} was defined in a script; pass it from Python as {kind}=")
        instance = resolve(kind, given or noted["addresses"][kind]).instance
        now = settings.spelled(settings.values(instance))
        others = {name: value for name, value in noted[kind].items() if now.get(name) != value}
        return settings.changed(instance, {k: v for k, v in others.items() if settings.is_plain(v)})
