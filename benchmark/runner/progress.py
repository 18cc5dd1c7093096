"""Progress on standard error: bars in a terminal, a line for each job in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


class Bars(Progress):
    def __init__(self, jobs: int, shown: bool) -> None:
        console = Console(stderr=True, quiet=not shown)
        super().__init__(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not (shown and (console.is_terminal or console.is_jupyter)),
        )
        self._jobs, self._begun, self._total = self.add_task("jobs", total=jobs), count(1), jobs

    @contextmanager
    def job(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Yields the function to tell of the job's progress."""
        if self.disable:
            self.console.out(f"[{next(self._begun)}/{self._total}] {label}", highlight=False)
        bar = self.add_task(label, total=None)
        try:
            yield lambda done, total: self.update(bar, completed=done, total=total)
        finally:
            self.remove_task(bar)
            self.advance(self._jobs)
