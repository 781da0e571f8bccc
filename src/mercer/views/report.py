"""What a result says, apart from how it is laid out. Every string in a report is text, never markup."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from mercer.status import Status

Tone = Literal["plain", "good", "bad", "doubtful", "faint"]


@dataclass(frozen=True)
class Headline:
    """The verdict, which is never wrapped."""

    text: str
    status: Status

    @property
    def tone(self) -> Tone:
        if self.status == "passed":
            return "plain"  # not "good", since it mostly means that nothing was found
        return "doubtful" if self.status == "inconclusive" else "bad"


@dataclass(frozen=True)
class Paragraph:
    text: str
    hang: int = 0  # the indent of every line but the first


@dataclass(frozen=True)
class Line:
    """Words that are not wrapped: on a line of their own, or in a table's cell."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Code:
    """Text whose spacing matters."""

    text: str


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str | Line]]
    header: Sequence[str] = ()
    caption: str = ""
    right: Collection[int] = ()  # the columns that are aligned as numbers
    is_ruled: bool = False  # in text, it has a rule under its header in place of an indent

    @property
    def cells(self) -> list[list[Line]]:
        """Every row, with the header first if there is one."""
        rows = [self.header, *self.rows] if self.header else self.rows
        return [[Line(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


@dataclass(frozen=True)
class Steps:
    """A numbered derivation."""

    steps: Sequence[tuple[str, str]]  # a formula in the prover's syntax, and what is said of it


@dataclass(frozen=True)
class Fault:
    """One failure in full, which a notebook can fold away."""

    heading: str
    evidence: str  # laid out as code is
    hint: str = ""  # the likely mistake
    others: str = ""  # what fails with it


Part = Headline | Paragraph | Line | Code | Table | Steps | Fault
Section = Sequence[Part]
Report = Sequence[Section]  # in text, a blank line stands between sections, and an empty one is left out
