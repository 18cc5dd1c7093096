"""The whole leaderboard as sections. The same records give the same bytes."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ..records import Record
from ..studies import studies
from .boards import Board, boards
from .latex import floats
from .overall import overall_sections
from .papers import Runs, paper_sections, tally
from .ranking import legend, ranking_section, reference_section
from .sections import Section, written
from .transfer import transfer_section
from .verdicts import winners

_OPENING = (
    "What wins, on the records at hand. Built-in data stands in for a published set and is not "
    "that set. PSNR is in dB, ± gives a 95% interval, and = joins entries that a paired test "
    "cannot tell apart. On the flows, the intervals are over frames, for one training."
)
KEY = (
    "An entry is a method with an init. In a rank, = marks the leader and the entries that tie "
    "with it, and ~ the same within the closed division: neural fields on the stock loop, with the "
    "task's steps and batch. Only there do steps compare. A leader with ? has too few repeats to "
    "be tested. Seconds to the threshold leave out "
    "pretraining. A figure with no ± was measured once, or is the same in every repeat."
)


class Leaderboard:
    def __init__(self, records: Iterable[Record]) -> None:
        self.boards, self._studies = boards(records), studies()
        self._runs = Runs(self.boards)
        self.winners = winners(self.boards)

    @property
    def opening(self) -> Section:
        notes = [legend(self.winners.machines)] if self.winners.machines else []
        notes += [tally(self._studies, self._runs)] if self._studies else []
        return Section("Leaderboard", _OPENING, self.winners.rows, notes, 1)

    @cached_property
    def overall(self) -> list[Section]:
        suites = [suite for study in self._studies for suite in study.suites]
        found = list(overall_sections(suites, self.boards))
        return [Section("Overall"), *found] if found else []

    @property
    def papers(self) -> list[Section]:
        return list(paper_sections(self._studies, self._runs)) if self._studies else []

    def page(self, style: str) -> str:
        tasks = [Section("Tasks", KEY), *self._tasks()]
        return _text([self.opening, *self.overall, *tasks, *self.papers], style)

    def tables(self, style: str) -> str:
        """The tasks' own tables alone."""
        return _text(self._tasks(), style)

    def _tasks(self) -> Iterator[Section]:
        return (section for board in self.boards for section in board_sections(board))


def board_sections(board: Board) -> list[Section]:
    """The ranking comes first."""
    return [ranking_section(board), transfer_section(board), reference_section(board)]


def _text(sections: Iterable[Section], style: str) -> str:
    return floats(sections) if style == "latex" else written(sections, style)
