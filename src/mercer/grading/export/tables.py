"""`grades.csv` and `results.json`."""

import csv
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mercer.grading.assignment import Assignment, Item
from mercer.grading.results import ClassReport, Marking, Row, Verdict
from mercer.writing import writing

RESULTS_VERSION = 1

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


def write_grades(path: Path, assignment: Assignment, report: ClassReport) -> None:
    """One line for each student. Where there is no score the cells are empty, never 0."""
    texts = (text for row in report.rows for text in (row.id, row.name, *row.notes))
    # Without the mark, Excel reads other scripts' names as Latin letters.
    with writing(path) as file:
        file.write("" if all(map(str.isascii, texts)) else "\ufeff")
        table = csv.writer(file)
        items = [item.name for item in assignment.items]
        table.writerow(["id", "name", "score", "max_score", "status", "late", *items, "notes", "feedback"])
        for row in report.rows:
            earned = [item.earned(status) for item, status in zip(assignment.items, row.statuses, strict=True)]
            cells = [
                *(row.id, row.name, number(row.score), number(assignment.max_score), _status(row)),
                *("yes" if row.late else "", *map(number, earned), "; ".join(row.notes), row.page),
            ]
            table.writerow(map(as_text, cells))


def write_results(path: Path, assignment: Assignment, report: ClassReport, markings: Iterable[Marking]) -> None:
    """Written one student at a time, so that memory does not grow with the class."""
    heading = {
        "version": RESULTS_VERSION,
        "mercer": version("mercer"),
        "title": assignment.title,
        "max_score": assignment.max_score,
        "seed": report.seed,
        "layout": report.layout,
        "protections": report.protections,
        "ignored": report.ignored,
        "mistakes": list(map(asdict, report.mistakes)),
    }
    with writing(path) as file:
        file.write(json.dumps(heading, indent=2).removesuffix("\n}") + ',\n  "students": {')
        for position, (row, marking) in enumerate(zip(report.rows, markings, strict=True)):
            record = json.dumps(_student(assignment, row, marking))
            file.write(f"{',' if position else ''}\n    {json.dumps(row.id)}: {record}")
        file.write("\n  }\n}\n")


def _status(row: Row) -> str:
    return "could not grade" if row.score is None else "graded"


def _student(assignment: Assignment, row: Row, marking: Marking) -> dict[str, Any]:
    def entries(items: Iterable[Item]) -> dict[str, Any]:
        return {item.name: _entry(item, marking.verdicts[item.name]) for item in items}

    return {
        "name": row.name,
        "score": row.score,
        "status": _status(row),
        "late": row.late,
        "notes": row.notes,
        "files": marking.files,
        "feedback": row.page,
        "problems": list(map(asdict, marking.problems)),
        "functions": entries(assignment.functions),
        "claims": entries(assignment.claims),
    }


def _entry(item: Item, verdict: Verdict) -> dict[str, Any]:
    words = {key: text for key, text in (("message", verdict.message), ("hint", verdict.hint)) if text}
    return {"status": verdict.status, "points": item.earned(verdict.status), **words}
