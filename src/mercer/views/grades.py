"""A class's grades in the terminal."""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from mercer.grading.assignment import Assignment
from mercer.grading.export.gradebook import Filled, Gradebook
from mercer.grading.export.tables import number
from mercer.grading.results import ClassReport, Mistake
from mercer.views.terminal import console, plain

_LISTED_STUDENTS = 12
_LISTED_NOTES = 20
_LISTED_MISTAKES = 5


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """A bar with no thread of its own, since the workers are forked while it shows."""
    screen = console(stderr=True)
    columns = ("Grading", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    try:
        with Progress(
            *columns, console=screen, auto_refresh=False, transient=True, disable=not screen.is_terminal
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.update(task, advance=1, refresh=True)
    except KeyboardInterrupt:
        screen.print("Interrupted. Run the same command again to resume.")
        raise


def show(report: ClassReport, assignment: Assignment, out: Path) -> None:
    rows, scores, maximum = report.rows, report.scores, number(assignment.max_score)
    source = "" if report.layout in ("plain", "one") else f" from {report.layout.title()}"
    unchanged = f" ({report.reused} unchanged)" if report.reused else ""
    lines = [
        f"Graded {len(scores)} of {len(rows)} submissions{source}{unchanged}, by {assignment.path or 'the lecture'}."
    ]
    if report.widespread:
        heading = "Most of the class fails in the same way, so check the assignment and the handout first"
        lines = [*_section(heading, _counted(report.widespread), _LISTED_MISTAKES)[1:], "", *lines]
    if assignment.path is None and Path("assignment.toml").exists():
        lines.append("assignment.toml was not used: to grade by it, pass --assignment assignment.toml")
    if len(rows) <= _LISTED_STUDENTS:
        width = max(len(row.id) for row in rows)
        marks = ["could not grade" if row.score is None else f"{number(row.score):>4} / {maximum}" for row in rows]
        lines += [f"  {row.id:{width}}  {mark}{'  late' * row.late}" for row, mark in zip(rows, marks, strict=True)]
    if len(scores) > 1:
        lines.append(
            f"Mean {statistics.fmean(scores):.1f}, median {number(statistics.median(scores))}, out of {maximum}."
        )
    lines += _section("Commonest mistakes", _counted(report.mistakes[:_LISTED_MISTAKES]))
    lines += _section("Could not grade", [f"{row.id}: {'; '.join(row.notes)}" for row in rows if row.score is None])
    noted = [f"{row.id}: {'; '.join(row.notes)}" for row in rows if row.notes and row.score is not None]
    lines += _section("Worth a look", noted)
    changes = [f"{row.id}: {each.points:+g}, {each.reason}" for row in rows for each in row.adjustments]
    lines += _section("Adjusted", changes)
    lines += _section("Not taken for submissions", report.ignored)
    dropped = [", ".join(report.dropped[:_LISTED_NOTES]) + ", …" * (len(report.dropped) > _LISTED_NOTES)]
    if report.dropped:
        dropped.append("Grade them into this folder again to bring them back; their marks are kept.")
        lines += _section(f"No longer listed, since PATH does not hold them ({len(report.dropped)})", dropped)
    lacking = ", ".join(name for name, held in report.protections.items() if not held)
    lines += ["", f"Run as trusted code, with no protection for: {lacking}." if lacking else "Every protection held."]
    lines.append(f"Open {out / 'index.html'}. Beside it are grades.csv, results.json, feedback/ and adjustments.csv.")
    say(*lines)


def show_gradebook(path: Path, sheet: Gradebook, filled: Filled) -> None:
    scale = f", scaled to {sheet.maximum} points" if sheet.maximum else ""
    left_out = _section("Left as they were in the sheet", filled.left_out, limit=len(filled.left_out))
    say(f"Filled in {filled.count} grades under {sheet.heading} in {path}{scale}.", *left_out)


def _counted(mistakes: Sequence[Mistake]) -> list[str]:
    return [f"{each.students} × {each.item}: {each.description}" for each in mistakes]


def _section(heading: str, entries: Sequence[str], limit: int = _LISTED_NOTES) -> list[str]:
    more = [f"… and {len(entries) - limit} more, in index.html"] if len(entries) > limit else []
    return ["", f"{heading}:", *(f"  {entry}" for entry in [*entries[:limit], *more])] if entries else []


def say(*lines: str) -> None:
    console().print("\n".join(plain(line.replace("\n", "\\n")) for line in lines))  # a name cannot forge a line
