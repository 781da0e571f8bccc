"""`grades.csv` and `results.json`."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from mercer.grading.assignment import Assignment
from mercer.grading.results import ClassReport, Item, Mark, Marking, Row
from mercer.installation import VERSION

RESULTS_VERSION = 1

_ADJUSTED = ("adjustment", "reason")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # those that move or reorder text
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_HARMLESS = re.compile(r"[-+]?[\d.,]*")  # a number, or Moodle's lone dash


def visible(text: str) -> str:
    """With control characters spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def as_text(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    cell = visible(cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def number(points: float | None) -> str:
    return "" if points is None else f"{points:.10g}"


def grades_text(assignment: Assignment, report: ClassReport) -> str:
    """One line for each student. Where there is no score the cells are empty, never 0."""
    table = csv.writer(text := io.StringIO())
    items = [item.name for item in assignment.items]
    table.writerow(["id", "name", "score", "max_score", "status", "late", *items, "notes", "feedback", *_ADJUSTED])
    for row in report.rows:
        earned = [item.earned(status) for item, status in zip(assignment.items, row.statuses, strict=True)]
        change = sum(each.points for each in row.adjustments) if row.adjustments else None
        cells = [
            *(row.id, row.name, number(row.score), number(assignment.max_score), _status(row)),
            *("yes" if row.late else "", *map(number, earned), "; ".join(row.notes), row.page),
            *(number(change), "; ".join(each.reason for each in row.adjustments)),
        ]
        table.writerow(map(as_text, cells))
    # Without the mark, Excel reads other scripts' names as Latin letters.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def results_text(assignment: Assignment, report: ClassReport, markings: Iterable[Marking]) -> str:
    """A line for each student."""
    heading = {
        "version": RESULTS_VERSION,
        "mercer": VERSION,
        "title": assignment.title,
        "max_score": assignment.max_score,
        "seed": report.seed,
        "layout": report.layout,
        "protections": report.protections,
        "ignored": report.ignored,
        "mistakes": list(map(asdict, report.mistakes)),
        "widespread": list(map(asdict, report.widespread)),
    }
    students = ",\n".join(
        f"    {json.dumps(row.id)}: {json.dumps(_student(assignment, row, marking))}"
        for row, marking in zip(report.rows, markings, strict=True)
    )
    return json.dumps(heading, indent=2).removesuffix("\n}") + f',\n  "students": {{\n{students}\n  }}\n}}\n'


def _status(row: Row) -> str:
    return "could not grade" if row.score is None else "graded"


def _student(assignment: Assignment, row: Row, marking: Marking) -> dict[str, Any]:
    def entries(items: Iterable[Item]) -> dict[str, Any]:
        return {item.name: _entry(item, marking.marks[item.name]) for item in items}

    return {
        "name": row.name,
        "score": row.score,
        "status": _status(row),
        "late": row.late,
        "notes": row.notes,
        "adjustments": list(map(asdict, row.adjustments)),
        "files": marking.files,
        "feedback": row.page,
        "problems": list(map(asdict, marking.problems)),
        "functions": entries(assignment.functions),
        "claims": entries(assignment.claims),
    }


def _entry(item: Item, mark: Mark) -> dict[str, Any]:
    details = {"message": mark.message, "hint": mark.hint, "helpers": mark.helpers, "edges": mark.edges}
    details["blemishes"] = mark.blemishes
    counts = {"failed_cases": mark.failed_cases, "cases": mark.cases} if mark.failed_cases else {}
    filled = {key: value for key, value in details.items() if value}
    return {"status": mark.status, "points": item.earned(mark.status), **filled, **counts}
