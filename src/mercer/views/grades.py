"""The report on a class's grades."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from mercer.grading.assignment import Assignment
from mercer.grading.export.gradebook import Filled, Gradebook
from mercer.grading.export.tables import number
from mercer.grading.results import ClassReport, Mistake, Row
from mercer.views.report import Line, Report, Section, Table
from mercer.views.wording import first_few

_LISTED_STUDENTS = 12
_LISTED_NOTES = 20
_LISTED_MISTAKES = 5
_WIDESPREAD = "Most of the class fails in the same way, so check the assignment and the handout first"


def report(grades: ClassReport, assignment: Assignment, out: Path) -> Report:
    rows = grades.rows
    lacking = ", ".join(name for name, held in grades.protections.items() if not held)
    protection = f"Run as trusted code, with no protection for: {lacking}." if lacking else "Every protection held."
    files = f"Open {out / 'index.html'}. Beside it are grades.csv, results.json, feedback/ and adjustments.csv."
    changes = [f"{row.id}: {each.points:+g}, {each.reason}" for row in rows for each in row.adjustments]
    return [
        _listing(_WIDESPREAD, _mistakes(grades.widespread), _LISTED_MISTAKES),
        _scores(grades, assignment),
        _listing("Commonest mistakes", _mistakes(grades.mistakes[:_LISTED_MISTAKES])),
        _listing("Could not grade", [_notes(row) for row in rows if row.score is None]),
        _listing("Worth a look", [_notes(row) for row in rows if row.notes and row.score is not None]),
        _listing("Adjusted", changes),
        _listing("Not taken for submissions", grades.ignored),
        _dropped(grades.dropped),
        [Line(protection), _line(files)],
    ]


def gradebook_report(path: Path, sheet: Gradebook, filled: Filled) -> Report:
    scale = f", scaled to {sheet.maximum} points" if sheet.maximum else ""
    return [
        [_line(f"Filled in {filled.count} grades under {sheet.heading} in {path}{scale}.")],
        _listing("Left as they were in the sheet", filled.left_out, limit=len(filled.left_out)),
    ]


def _scores(grades: ClassReport, assignment: Assignment) -> Section:
    rows, scores, maximum = grades.rows, grades.scores, number(assignment.max_score)
    source = "" if grades.layout in ("plain", "one") else f" from {grades.layout.title()}"
    unchanged = f" ({grades.reused} unchanged)" if grades.reused else ""
    rules = assignment.path or "the lecture"
    parts: list[Line | Table] = [
        _line(f"Graded {len(scores)} of {len(rows)} submissions{source}{unchanged}, by {rules}.")
    ]
    if assignment.path is None and Path("assignment.toml").exists():
        parts.append(Line("assignment.toml was not used: to grade by it, pass --assignment assignment.toml"))
    if len(rows) <= _LISTED_STUDENTS:
        parts.append(Table([(_line(row.id), _mark(row, maximum)) for row in rows]))
    if len(scores) > 1:
        mean, median = statistics.fmean(scores), statistics.median(scores)
        parts.append(Line(f"Mean {mean:.1f}, median {number(median)}, out of {maximum}."))
    return parts


def _mark(row: Row, maximum: str) -> str:
    mark = "could not grade" if row.score is None else f"{number(row.score):>4} / {maximum}"
    return f"{mark}  late" if row.late else mark


def _notes(row: Row) -> str:
    return f"{row.id}: {'; '.join(row.notes)}"


def _mistakes(mistakes: Sequence[Mistake]) -> list[str]:
    return [f"{each.students} × {each.item}: {each.description}" for each in mistakes]


def _dropped(names: Sequence[str]) -> Section:
    if not names:
        return []
    advice = "Grade them into this folder again to bring them back; their marks are kept."
    heading = f"No longer listed, since PATH does not hold them ({len(names)})"
    return _listing(heading, [first_few(names, _LISTED_NOTES), advice])


def _listing(heading: str, entries: Sequence[str], limit: int = _LISTED_NOTES) -> Section:
    if not entries:
        return []
    shown = list(entries[:limit])
    if len(entries) > limit:
        shown.append(f"… and {len(entries) - limit} more, in index.html")
    return [Line(f"{heading}:"), *(_line(f"  {entry}") for entry in shown)]


def _line(text: str) -> Line:
    return Line(text.replace("\n", "\\n"))  # a student's name cannot forge a line
