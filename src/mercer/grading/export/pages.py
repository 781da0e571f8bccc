"""A self-contained feedback page for each student, and the instructor's overview."""

import statistics
from collections import Counter
from functools import cache
from pathlib import Path

import jinja2

from mercer.grading.assignment import Assignment
from mercer.grading.export.tables import number, visible
from mercer.grading.results import ClassReport, Marking, Row, listed
from mercer.writing import write_output

_BANDS = 10
_SHOWN_MISTAKES = 15


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "number": number,
        "listed": listed,
        "signed": lambda points: f"+{number(points)}" if points >= 0 else number(points),
    }
    return environment


def write_feedback(folder: Path, assignment: Assignment, row: Row, marking: Marking) -> None:
    helped = {
        item.name: [
            each.heading for each in assignment.functions if set(item.parts) & set(marking.marks[each.name].helpers)
        ]
        for item in assignment.functions
        if marking.marks[item.name].status != "passed"
    }
    page = (
        templates().get_template("feedback.html").render(assignment=assignment, row=row, marking=marking, helped=helped)
    )
    write_output(folder / row.page, page)


def write_overview(path: Path, assignment: Assignment, report: ClassReport) -> None:
    scores = report.scores
    bands = Counter(min(int(_BANDS * score / assignment.max_score + 1e-9), _BANDS - 1) for score in scores)
    graded = [row for row in report.rows if row.score is not None]
    page = templates().get_template("overview.html")
    text = page.render(
        assignment=assignment,
        report=report,
        mean=statistics.fmean(scores) if scores else None,
        median=statistics.median(scores) if scores else None,
        bands=[bands[band] for band in range(_BANDS)],
        passes=[sum(row.statuses[i] == "passed" for row in graded) for i in range(len(assignment.items))],
        mistakes=report.mistakes[:_SHOWN_MISTAKES],
    )
    write_output(path, text)
