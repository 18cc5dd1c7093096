"""Carries out downloads: states their size first, then shows their progress."""

import logging
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from ..errors import UsageError

log = logging.getLogger("fieldbench")

type Advance = Callable[[int], None]  # is told of each further number of bytes


class Download(Protocol):
    """One file for the cache. It appears at `path` only once it is whole and sound."""

    @property
    def path(self) -> Path: ...

    def check(self) -> None:
        """Raises `UsageError` unless the file at `path` is still sound. Reads headers only."""

    def remaining(self) -> int:
        """The bytes still to fetch, after those of earlier attempts. It asks the host."""

    def fetch(self, advance: Advance) -> None: ...


def fetch_all(downloads: Iterable[Download], progress: bool = True) -> None:
    """Asks no host about what is already in the cache."""
    if not (pending := missing(downloads)):
        return
    from filelock import FileLock
    from rich import filesize
    from rich import progress as bars
    from rich.console import Console

    sizes, folder = [download.remaining() for download in pending], pending[0].path.parent
    total, free = sum(sizes), shutil.disk_usage(folder).free
    log.info("downloading %s to %s", filesize.decimal(total), folder)
    if total + max(sizes) > free:  # a file's parts are kept until it is whole
        raise UsageError(
            f"the download needs {filesize.decimal(total + max(sizes))} of disk, but {folder} has "
            f"{filesize.decimal(free)} free; set FIELDBENCH_CACHE to a folder with room"
        )
    console = Console(stderr=True, quiet=not progress)
    columns = bars.BarColumn(), bars.DownloadColumn(), bars.TransferSpeedColumn()
    with bars.Progress(*columns, bars.TimeRemainingColumn(), console=console) as bar:
        task = bar.add_task("", total=total)
        for i, download in enumerate(pending, 1):
            console.out(f"[{i}/{len(pending)}] {download.path.name}", highlight=False)
            with FileLock(download.path.with_name(f".{download.path.name}.lock")):
                if not _is_cached(download, log.warning):  # by another command, meanwhile
                    download.fetch(lambda count: bar.advance(task, count))


def download_size(downloads: Iterable[Download]) -> str:
    """What `fetch_all` would fetch, in words. It asks the hosts for headers only."""
    from rich import filesize

    total, unknown = 0, dict[str, str]()
    for download in missing(downloads):
        if (name := download.path.parent.name) not in unknown:  # a silent host is asked once
            try:
                total += download.remaining()
            except UsageError as error:
                unknown[name] = f"\nthe size of {name} is not known: {error}"
    return f"{'over ' * bool(unknown)}{filesize.decimal(total)} to download" + "".join(
        unknown.values()
    )


def missing(downloads: Iterable[Download]) -> list[Download]:
    """Those that the cache lacks, each once."""
    return [one for one in {d.path: d for d in downloads}.values() if not _is_cached(one)]


def _is_cached(download: Download, tell: Callable[..., None] = log.debug) -> bool:
    if not download.path.exists():
        return False
    try:
        download.check()
    except UsageError as error:
        # A file is fetched again over the old one, which a missing reader must not cost.
        if isinstance(error.__cause__, ModuleNotFoundError):
            raise
        tell("%s; fetching it again", error)
        return False
    return True
