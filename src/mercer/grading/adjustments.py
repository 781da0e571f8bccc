"""The instructor's own changes to scores: a table of students, points and reasons in the results folder."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.export.gradebook import squashed
from mercer.grading.intake.layouts import Submission
from mercer.grading.results import Adjustment, Row
from mercer.grading.sheets import plain, readings

HEADINGS = ("student", "points", "reason")

_POINTS = re.compile(r"(?P<sets>set )?(?P<number>[-+]?(\d{1,6}([.,]\d*)?|[.,]\d+))")


@dataclass(frozen=True)
class Instruction:
    points: float
    sets_score: bool  # in place of adding to it
    reason: str


def read_adjustments(path: Path, submissions: Sequence[Submission]) -> dict[str, list[Instruction]]:
    """By the student's ID. A line that cannot be applied stops the run, or a promised change would be missed."""
    found: dict[str, list[Instruction]] = defaultdict(list)
    if not path.exists() or not path.stat().st_size:
        return found
    sheet = next((each for each in readings(path) if set(HEADINGS) <= set(each.headings)), None)
    if sheet is None:
        raise InputError(f"{path} needs a header with the columns {', '.join(HEADINGS)}")
    for row in sheet.rows:
        student, points, reason = (sheet.cell(row, sheet.headings.index(heading)) for heading in HEADINGS)
        where = f"{path}, row {row + 1}"
        amount = _POINTS.fullmatch(plain(points).replace("−", "-"))
        if any(map(str.strip, sheet.cells[row][len(sheet.headings) :])):
            raise InputError(f"{where} has more cells than the header: put quotes around one with {sheet.delimiter!r}")
        if amount is None:
            raise InputError(f"{where}: write the points as 1.5, -2 or set 7, not {points!r}")
        if not reason:
            raise InputError(f"{where} gives no reason, which the student's page must show")
        instruction = Instruction(float(amount["number"].replace(",", ".")), bool(amount["sets"]), reason)
        found[_identify(student, submissions, where)].append(instruction)
    return found


def _identify(student: str, submissions: Sequence[Submission], where: str) -> str:
    exact = [each.id for each in submissions if each.id == student]
    key = squashed(student)  # as Canvas writes a name into a download
    loose = [each.id for each in submissions if key and key in map(squashed, (each.id, each.name, each.system_id))]
    if student and len(matches := exact or loose) == 1:
        return matches[0]
    if loose:
        raise InputError(f"{where}: {student} may be {' or '.join(loose)}: write one of these")
    close = difflib.get_close_matches(student, [each.id for each in submissions], n=1)
    advice = f"Did you mean {close[0]}?" if close else "Use the id in grades.csv."
    raise InputError(f"{where}: no submission is from {student!r}. {advice}")


def adjusted(row: Row, instructions: Sequence[Instruction]) -> Row:
    """Apply them in order. A score never goes below 0, and a student who has none keeps none until one is set."""
    for each in instructions:
        if row.score is None and not each.sets_score:
            row = replace(row, notes=(*row.notes, f"the adjustment of {each.points:+g} waits for a score"))
            continue
        before = row.score or 0.0
        score = round(max(each.points + (0.0 if each.sets_score else before), 0.0), 6)
        row = replace(
            row, score=score, adjustments=(*row.adjustments, Adjustment(round(score - before, 6), each.reason))
        )
    return row
