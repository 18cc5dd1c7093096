"""A `Download` of one whole file. It grows under a name that holds the remote's version."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from benchmark import UsageError
from benchmark.downloads import Advance
from benchmark.errors import missing_package

if TYPE_CHECKING:
    from benchmark.downloads.remote import Remote


class WholeFile(ABC):
    reader: ClassVar[str]  # the module that reading it takes

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @property
    @abstractmethod
    def urls(self) -> list[str]: ...

    @abstractmethod
    def accept(self, arrived: Path) -> None:
        """Puts the file at `path`, or raises `UsageError` if it is not sound."""

    def remaining(self) -> int:
        try:
            import_module(self.reader)  # now, and not after gigabytes
        except ModuleNotFoundError as error:
            raise missing_package(error, f"reading {self.path.name}") from error
        remote, part = self._remote()
        return remote.size - (part.stat().st_size if part.exists() else 0)

    def fetch(self, advance: Advance) -> None:
        remote, part = self._remote()
        with part.open("ab") as file:
            for chunk in remote.stream(file.tell(), remote.size):
                file.write(chunk)
                advance(len(chunk))
        try:
            self.accept(part)
        except UsageError as error:
            part.unlink()
            cause = str(error).replace(str(part), remote.url)
            raise UsageError(f"the download was discarded: {cause}") from error
        for stale in self.path.parent.glob(f".{self.path.name}.*.part"):
            stale.unlink()

    def _remote(self) -> tuple["Remote", Path]:
        from benchmark.downloads.remote import Remote

        remote = Remote(self.urls)
        return remote, self.path.with_name(f".{self.path.name}.{remote.version}.part")
