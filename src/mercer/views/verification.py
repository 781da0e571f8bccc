"""The report of `mercer verify`, in words."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mercer.grading.flaws import listed
from mercer.grading.self_check import Line, Report
from mercer.properties.catalogue import TITLES
from mercer.properties.expressions import INVALID_KERNELS
from mercer.properties.model import Failure
from mercer.properties.runners.wording import explain, shown
from mercer.status import Status
from mercer.views.terminal import console, plain, table

WIDTH = 100  # of the lists of names

_LOOKS: dict[Status, tuple[str, str]] = {
    "passed": ("passed", "green"),
    "edge_only": ("fails at edges", "yellow"),
    "blocked": ("needs its functions", "yellow"),
    "inconclusive": ("not checked", "yellow"),
}


@dataclass(frozen=True)
class Explanation:
    heading: str
    text: str
    hint: str = ""
    others: str = ""  # the properties that fail with it


def show(report: Report, out: Console | None = None) -> None:
    out = out or console()
    for heading, lines in tables(report).items():
        out.print(_table(heading, lines, report), soft_wrap=False)
        out.print()
    for text in _counterexamples(report):
        out.print(text)
    for each in explanations(report):
        out.print(Text(plain(each.heading), "bold red"))
        out.print(plain(each.text))
        if each.hint:
            out.print(Text(plain(f"  Likely mistake: {each.hint}"), "yellow"))
        out.print(plain(f"  It also fails: {each.others}\n") if each.others else "")
    for note in remarks(report):
        out.print(plain(textwrap.fill(note, WIDTH, subsequent_indent="  ")))
    out.print(Text(plain(summary(report)), "bold"))


def as_text(report: Report) -> str:
    out = Console(
        width=WIDTH, color_system=None, markup=False, emoji=False, highlight=False, soft_wrap=True, force_jupyter=False
    )
    with out.capture() as captured:
        show(report, out)
    return captured.get().rstrip()


def tables(report: Report) -> dict[str, list[Line]]:
    """By heading. What is not written yet, and the claims that wait for it, are only listed afterwards."""
    begun = [line for line in report.lines if line.status != "missing" and not _is_waiting(line)]
    found = {
        heading: [it for it in begun if (it.name in TITLES) == (heading == "Claim")]
        for heading in ("Function", "Claim")
    }
    return {heading: lines for heading, lines in found.items() if lines}


def columns(line: Line, report: Report) -> dict[str, str]:
    """The numbers in a line of a table."""
    held, cases = sum(it.status == "passed" for it in line.results), sum(it.cases for it in line.results)
    points = "" if line.points is None else f"{'?' if line.earned is None else f'{line.earned:g}'}/{line.points:g}"
    return {
        "Held": f"{held}/{len(line.results)}",
        "Cases": str(cases),
        **({"Points": points} if report.max_score else {}),
    }


def title(line: Line) -> str:
    return f"{line.name.removeprefix('claim ')}. {TITLES[line.name]}" if line.name in TITLES else line.name


def look(line: Line) -> tuple[str, str]:
    """The result in a few words, and its colour."""
    if line.status == "passed" and line.mark.helpers:
        return f"right once {listed(line.mark.helpers)} is", "yellow"
    if line.rests_on and line.status in ("failed", "blocked"):
        return f"needs {listed(line.rests_on)}", "bold red"
    return _LOOKS.get(line.status, (line.status.replace("_", " ").upper(), "bold red"))


def explanations(report: Report) -> Iterator[Explanation]:
    """One failure for each wrong function, with the properties that it takes along; then any other failure."""
    failed = [(result, result.failure) for result in report.results if result.failure]
    wrong = [line for line in report.lines if line.name not in TITLES and any(it.failure for it in line.results)]
    for line in (line for line in wrong if line.status not in ("missing", "passed")):
        if line.mark.helpers or line.status == "broken":
            yield _from_mark(line)
            continue
        own = [pair for pair in failed if pair[0].group == line.name]
        # A failure that needs unlisted earlier calls has no snippet that reproduces it.
        result, failure = min(own, key=lambda it: (bool(it[0].edges), it[1].kind == "history" and not it[1].calls[1:]))
        edges = f"It is right on ordinary inputs. It fails on {listed(line.mark.edges)}.\n" if line.mark.edges else ""
        others = [
            it.property for it, seen in failed if it is not result and _is_caused_by(line, it.group, seen, failure)
        ]
        text = f"{edges}{result.statement}\n{explain(failure, report.target)}"
        yield Explanation(f"FAILED {result.property}", text, line.mark.hint, ", ".join(others))
    unexplained = [
        line.name for line in report.lines if line.name in TITLES and not (line.rests_on or line.mark.helpers)
    ]
    for result, failure in (pair for pair in failed if pair[0].group in unexplained):
        yield Explanation(f"FAILED {result.property}", f"{result.statement}\n{explain(failure, report.target)}")


def remarks(report: Report) -> Iterator[str]:
    if helped := [line for line in report.lines if line.status == "passed" and line.mark.helpers]:
        helpers = listed(dict.fromkeys(name for line in helped for name in line.mark.helpers))
        callers = listed(line.name for line in helped)
        yield f"Mend {helpers} first. Nothing else is wrong with {callers}, so no points are lost there."
    if unwritten := [line.name for line in report.lines if line.status == "missing"]:
        yield f"Left to write: {', '.join(unwritten)}."
    yield from (
        f"{line.name}: {line.mark.hint}" for line in report.lines if line.status == "missing" and line.mark.hint
    )
    if waiting := [line.name.removeprefix("claim ") for line in report.lines if _is_waiting(line)]:
        yield f"Claims that wait for unwritten functions: {', '.join(waiting)}."
    yield from report.notes


def summary(report: Report) -> str:
    run = f"{report.profile} profile, seed {report.seed}"
    open_points = sum(line.points or 0 for line in report.lines if line.earned is None)
    more = f", and {open_points:g} that only the grader can judge" if open_points else ""
    points = f"{report.score:g} of {report.max_score:g} points{more}"
    if report.passed:
        cases = sum(result.cases for result in report.results)
        held = f"{report.target}: all {len(report.results)} properties held on {cases:,} cases ({run})."
        return f"{held} Evidence, not a proof." + (f"\nThat earns {points}." if report.max_score else "")
    verdict = "could not be checked in full" if report.is_undecided else "does not pass"
    return f"{report.target} {verdict}{f': {points}' if report.max_score else ''} ({run})."


def _is_waiting(line: Line) -> bool:
    return line.status == "blocked" and any(result.status == "missing" for result in line.results)


def _from_mark(line: Line) -> Explanation:
    """A run with a faulty helper shows nothing about the caller, so this tells what the marking found."""
    mark = line.mark
    if mark.status == "broken":
        return Explanation(f"FAILED {line.name}", mark.message)
    text = f"It calls {listed(mark.helpers)}: mend that first. Even with a right one, {mark.message}"
    given = "".join(f"\n  {name} = {value}" for name, value in mark.example.arguments) if mark.example else ""
    return Explanation(f"FAILED {line.name}", text + given, mark.hint)


def _is_caused_by(line: Line, group: str, seen: Failure, own: Failure) -> bool:
    return group == line.name or (group in TITLES and any(call.function == own.function for call in seen.calls))


def _table(heading: str, lines: Sequence[Line], report: Report) -> Table:
    numbers = list(columns(lines[0], report))
    grid = table(heading, *numbers, "Result", right=numbers)
    for line in lines:
        words, colour = look(line)
        grid.add_row(plain(title(line)), *columns(line, report).values(), Text(plain(words), colour))
    return grid


def _counterexamples(report: Report) -> Iterator[str]:
    witnesses = {result.property: result.witness for result in report.results}
    found = [(kernel, witnesses.get(f"claim5.{kernel.name}_has_counterexample")) for kernel in INVALID_KERNELS]
    if lines := [(kernel, witness["X"]) for kernel, witness in found if witness]:
        yield "Counterexamples for claim 5, on the line:"
        for kernel, X in lines:
            yield f"  {kernel.title}: Hypothesis found x = {shown(X.ravel())}"
            if (result := kernel.search()).proved:
                points, weights = shown(result.points.ravel()), shown(result.weights)
                yield f"    proved: vᵀKv = {result.value:.4g} at x = {points} with v = {weights}"
        yield ""
