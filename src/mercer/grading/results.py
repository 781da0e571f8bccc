"""What grading finds out. Terminal text, tables and pages are views of these."""

from dataclasses import dataclass

from mercer.grading.salvage.loader import Problem
from mercer.status import Status


@dataclass(frozen=True)
class Example:
    """The smallest failing input, as text."""

    statement: str  # the property that it breaks
    arguments: tuple[tuple[str, str], ...]
    expected: str
    actual: str
    snippet: str


@dataclass(frozen=True)
class Mark:
    """How one function or one claim did."""

    status: Status
    message: str = ""
    hint: str = ""
    example: Example | None = None
    failed_cases: int = 0
    cases: int = 0  # that were run
    edges: tuple[str, ...] = ()  # in words, where it fails only there
    helpers: tuple[str, ...] = ()  # faulty functions that it calls: it was judged with right ones in their place
    source: str = ""  # the student's own definition
    waits_for: tuple[str, ...] = ()  # faulty functions that it calls, for which no right ones were at hand


@dataclass(frozen=True)
class Marking:
    """All that follows from a submission's files alone, and so can be reused while they are unchanged."""

    marks: dict[str, Mark]
    problems: tuple[Problem, ...] = ()
    files: tuple[str, ...] = ()  # those that were loaded


@dataclass(frozen=True)
class Adjustment:
    """The instructor's own change to a score."""

    points: float
    reason: str


@dataclass(frozen=True)
class Row:
    """A student's line in the tables. It is all that stays in memory, so it holds no examples."""

    id: str
    name: str
    system: str
    system_id: str
    late: bool
    score: float | None  # None: could not be graded
    statuses: tuple[Status, ...]  # in the order of the assignment's items
    notes: tuple[str, ...]  # for the instructor
    page: str  # relative to the results folder
    adjustments: tuple[Adjustment, ...] = ()  # `score` includes them


@dataclass(frozen=True)
class Mistake:
    item: str
    description: str
    students: int


@dataclass(frozen=True)
class ClassReport:
    rows: tuple[Row, ...]
    mistakes: tuple[Mistake, ...]  # the commonest first
    protections: dict[str, bool]
    seed: int
    layout: str
    ignored: tuple[str, ...]
    reused: int  # submissions whose earlier marking still stood
    dropped: tuple[str, ...] = ()  # students whom the last run into this folder had, and this one has not
    widespread: tuple[Mistake, ...] = ()  # most of the class fails this function in this one way

    @property
    def scores(self) -> list[float]:
        return [row.score for row in self.rows if row.score is not None]
