"""What earns points, and what grading finds out. Terminal text, tables and pages are views of these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from mercer.grading.added.reading import Added
from mercer.grading.salvage.loader import Problem
from mercer.properties.domain import Signature
from mercer.properties.forms import Form
from mercer.properties.model import Property
from mercer.status import Status

Blemish = Literal["precision", "shape", "in_place"]  # each has its key in [marking], such as forgive_shape

BLEMISHES: Mapping[Blemish, str] = {
    "precision": "it keeps only about five digits",
    "shape": "its result has an axis of length 1 too many or too few",
    "in_place": "it changes an argument",
}


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Item:
    """It earns its points when all of its properties hold."""

    name: str  # as the students know it, or "claim 6"
    title: str
    points: float
    properties: tuple[Property, ...]
    edge_share: float
    needs: tuple[str, ...]  # the functions and classes that it calls
    defines: tuple[str, ...] = ()  # those among them that it is the mark for
    tests: tuple[str, ...] = ()  # of a claim: the items whose functions it calls
    tools: tuple[str, ...] = ()  # those of them that follow-through may replace in the claim's own calls
    signature: Signature | None = None  # a claim has none
    form: Form | None = None  # of a function from the lecture
    added: Added | None = None  # of one that the course adds
    forbidden: tuple[str, ...] = ()  # what it may not call, such as "numpy.linalg.svd"

    @property
    def heading(self) -> str:
        """For students. A table that is named after what they write, as GP_predict is, shows under that name."""
        stems = [name for name in self.needs if self.name.startswith(f"{name}_")]
        if self.name in self.needs or not stems:
            return self.name
        stem = max(stems, key=len)
        rest = self.name.removeprefix(f"{stem}_")
        is_method = self.added is not None and f"{stem}.{rest}" in self.added.usage.methods
        return f"{stem}.{rest}" if is_method else f"{stem} ({rest.replace('_', ' ')})"

    @property
    def is_claim(self) -> bool:
        return self.signature is None

    @property
    def subjects(self) -> tuple[str, ...]:
        """The items that a claim is about, and earns nothing without."""
        return tuple(name for name in self.tests if name not in self.tools)

    @property
    def parts(self) -> tuple[str, ...]:
        """What it is the mark for, as finely as that is known: of a class, the methods such as "GP.predict"."""
        methods = self.added.usage.methods if self.added else {}
        own = (name for name, answers in methods.items() if answers and name.partition(".")[0] in self.defines)
        return tuple(own) or self.defines

    def earned(self, status: Status) -> float | None:
        share = {"passed": 1.0, "edge_only": self.edge_share}.get(status, 0.0)
        return None if status == "not_graded" else round(self.points * share, 6)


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
    waits_for: tuple[str, ...] = ()  # faulty functions that it calls, which it takes the solution to replace
    leans_on: tuple[str, ...] = ()  # it would earn more with these replaced, but the solution does without them
    blemishes: tuple[Blemish, ...] = ()  # in right values; if it passed, they were forgiven

    @property
    def shortfall(self) -> str:
        """Why it earns only a part of its points."""
        if self.status != "edge_only":
            return ""
        sentences = []
        if self.blemishes:
            sentences.append(f"Its values are right, but {listed(BLEMISHES[each] for each in self.blemishes)}.")
        if self.edges:
            sentences.append(f"It fails on {listed(self.edges)}.")
        return " ".join(sentences if self.blemishes else ["It is right on ordinary inputs.", *sentences])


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
