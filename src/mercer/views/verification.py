"""The report of `mercer verify`."""

from collections.abc import Iterator, Sequence
from typing import Any

from mercer.grading.flaws import Flaw
from mercer.grading.results import listed
from mercer.grading.self_check import Line as Entry
from mercer.grading.self_check import PropertyResult
from mercer.grading.self_check import Report as Verified
from mercer.properties.catalogue import TITLES
from mercer.properties.expressions import INVALID_KERNELS
from mercer.properties.model import Failure
from mercer.properties.runners.wording import argument_names, explain, reproduce, shown
from mercer.status import Status
from mercer.views.report import Code, Fault, Headline, Line, Paragraph, Report, Section, Table

_MARKS: dict[Status, Line] = {
    "passed": Line("passed", "good"),
    "edge_only": Line("fails at edges", "doubtful"),
    "blocked": Line("needs its functions", "doubtful"),
    "inconclusive": Line("not checked", "doubtful"),
}

# The spellings of the JSON's format 1. Under "marks", a status is spelled as in the grader's results.json.
_SPELLINGS: dict[Status, str] = {
    "missing": "not_implemented",
    "blocked": "not_run",
    "crashed": "failed",
    "timed_out": "failed",
    "over_limit": "failed",
    "broken": "failed",
}


def status(verified: Verified) -> Status:
    if verified.passed:
        return "passed"
    return "inconclusive" if verified.is_undecided else "failed"


def report(verified: Verified) -> Report:
    """What is not written yet, and the claims that wait for it, have no row: the remarks list them."""
    begun = [entry for entry in verified.lines if entry.status != "missing" and not _is_waiting(entry)]
    remarks = [Paragraph(remark, hang=2) for remark in _remarks(verified)]
    return [
        _table("Function", [entry for entry in begun if not _is_claim(entry)], verified),
        _table("Claim", [entry for entry in begun if _is_claim(entry)], verified),
        _counterexamples(verified),
        *([fault] for fault in _faults(verified)),
        [*remarks, Headline(_summary(verified), status(verified))],
    ]


def _is_claim(entry: Entry) -> bool:
    return entry.name in TITLES


def _is_waiting(entry: Entry) -> bool:
    return (
        _is_claim(entry) and entry.status == "blocked" and any(result.status == "missing" for result in entry.results)
    )


def _table(heading: str, entries: Sequence[Entry], verified: Verified) -> Section:
    if not entries:
        return []
    numbers = ["Held", "Cases", "Points"] if verified.max_score else ["Held", "Cases"]
    rows = []
    for entry in entries:
        held = sum(result.status == "passed" for result in entry.results)
        cases = sum(result.cases for result in entry.results)
        row: list[str | Line] = [_title(entry), f"{held}/{len(entry.results)}", str(cases)]
        if verified.max_score:
            row.append(_points(entry))
        rows.append([*row, _mark(entry)])
    return [Table(rows, [heading, *numbers, "Result"], right=range(1, 1 + len(numbers)), is_ruled=True)]


def _title(entry: Entry) -> str:
    return f"{entry.name.removeprefix('claim ')}. {TITLES[entry.name]}" if _is_claim(entry) else entry.heading


def _points(entry: Entry) -> str:
    if entry.points is None:
        return ""
    earned = "?" if entry.earned is None else f"{entry.earned:g}"
    return f"{earned}/{entry.points:g}"


def _mark(entry: Entry) -> Line:
    if entry.status == "passed" and entry.mark.helpers:
        return Line(f"right once {listed(entry.mark.helpers)} is", "doubtful")
    if entry.rests_on and entry.status in ("failed", "blocked"):
        return Line(f"needs {listed(entry.rests_on)}", "bad")
    if entry.status == "edge_only" and entry.mark.blemishes:
        return Line("nearly right", "doubtful")
    if entry.status == "blocked" and not _is_claim(entry):
        return Line(f"needs {listed(entry.mark.waits_for + entry.mark.leans_on)}", "bad")
    return _MARKS.get(entry.status, Line(entry.status.replace("_", " ").upper(), "bad"))


def _counterexamples(verified: Verified) -> Section:
    witnesses = {result.property: result.witness for result in verified.results}
    lines = []
    for kernel in INVALID_KERNELS:
        witness = witnesses.get(f"claim5.{kernel.name}_has_counterexample")
        if not witness:
            continue
        lines.append(f"  {kernel.title}: Hypothesis found x = {shown(witness['X'].ravel())}")
        if refutation := kernel.refutation(witness["X"]):
            lines.append(f"    proved: vᵀKv = {refutation[1]:.4g} with v = {shown(refutation[0])}")
    if not lines:
        return []
    return [Line("Counterexamples for claim 5, on the line:"), Code("\n".join(lines))]


def _faults(verified: Verified) -> Iterator[Fault]:
    """One failure for each wrong function, with the properties that it takes along; then any other failure."""
    for entry in verified.lines:
        if entry.status in ("missing", "passed") or entry.rests_on:
            continue
        if entry.status == "broken" or (entry.flaw and entry.mark.helpers):
            yield _fault_from_mark(entry)
        elif entry.flaw:
            yield _fault(entry, entry.flaw, verified)


def _fault(entry: Entry, flaw: Flaw, verified: Verified) -> Fault:
    failure = flaw.failure
    others = []
    for result in verified.results:
        calls = result.failure.calls if result.failure and result.group in TITLES else ()
        is_caused = not _is_claim(entry) and any(call.function == failure.function for call in calls)
        if result.failure and result.property != failure.property and (result.group == entry.name or is_caused):
            others.append(result.property)
    words = explain(failure, verified.target, entry.mark.message if entry.mark.example else "")
    evidence = "\n".join(filter(None, (entry.mark.shortfall, flaw.step.prop.statement, words)))
    heading, *others = (name.replace(f"{entry.name}.", f"{entry.heading}.", 1) for name in (failure.property, *others))
    return Fault(f"FAILED {heading}", evidence, entry.mark.hint or flaw.finding.hint, ", ".join(others))


def _fault_from_mark(entry: Entry) -> Fault:
    """A run with a faulty helper shows nothing about the caller, so this tells what the marking found."""
    mark = entry.mark
    if mark.status == "broken":
        return Fault(f"FAILED {entry.heading}", mark.message)
    lines = [f"It calls {listed(mark.helpers)}: mend that first. Even with a right one, {mark.message}"]
    if mark.example:
        lines += [f"  {name} = {value}" for name, value in mark.example.arguments]
    return Fault(f"FAILED {entry.heading}", "\n".join(lines), mark.hint)


def _remarks(verified: Verified) -> Iterator[str]:
    if helped := [entry for entry in verified.lines if entry.status == "passed" and entry.mark.helpers]:
        helpers = listed(dict.fromkeys(name for entry in helped for name in entry.mark.helpers))
        callers = listed(entry.heading for entry in helped)
        yield f"Mend {helpers} first. Nothing else is wrong with {callers}, so no points are lost there."
    for entry in verified.lines:
        if entry.holds and entry.mark.blemishes:
            yield f"{entry.heading}: {entry.mark.message}"
    if unwritten := [entry for entry in verified.lines if entry.status == "missing"]:
        yield f"Left to write: {', '.join(entry.heading for entry in unwritten)}."
        yield from (f"{entry.heading}: {entry.mark.hint}" for entry in unwritten if entry.mark.hint)
    if waiting := [entry.name.removeprefix("claim ") for entry in verified.lines if _is_waiting(entry)]:
        yield f"Claims that wait for unwritten functions: {', '.join(waiting)}."
    yield from verified.notes


def _summary(verified: Verified) -> str:
    run = f"{verified.profile} profile, seed {verified.seed}"
    points = f"{verified.score:g} of {verified.max_score:g} points"
    if open_points := sum(entry.points or 0 for entry in verified.lines if entry.earned is None):
        points += f", and {open_points:g} that only the grader can judge"
    if verified.passed:
        cases = sum(result.cases for result in verified.results)
        held = f"all {len(verified.results)} properties held on {cases:,} cases"
        earned = f"\nThat earns {points}." if verified.max_score else ""
        return f"{verified.target}: {held} ({run}). Evidence, not a proof.{earned}"
    verdict = "could not be checked in full" if verified.is_undecided else "does not pass"
    if verified.max_score:
        verdict += f": {points}"
    return f"{verified.target} {verdict} ({run})."


def data(verified: Verified) -> dict[str, Any]:
    entries = verified.lines
    return {
        "format": 1,
        "target": verified.target,
        "profile": verified.profile,
        "seed": verified.seed,
        "passed": verified.passed,
        "score": verified.score if verified.max_score else None,
        "max_score": verified.max_score or None,
        "functions": {entry.name: _spelled_status(entry) for entry in entries if not _is_claim(entry)},
        "claims": {entry.name: _spelled_status(entry) for entry in entries if _is_claim(entry)},
        "marks": {entry.name: _mark_data(entry) for entry in entries if entry.points is not None},
        "notes": verified.notes,
        "properties": [_property_data(result, entry, verified.target) for entry in entries for result in entry.results],
    }


def _spelled_status(entry: Entry) -> str:
    if _is_waiting(entry):
        return _SPELLINGS["missing"]
    return _SPELLINGS.get(entry.status, entry.status)


def _mark_data(entry: Entry) -> dict[str, Any]:
    return {
        "status": entry.mark.status,
        "earned": entry.earned,
        "points": entry.points,
        "hint": entry.mark.hint or None,
        "helpers": entry.mark.helpers,
        "blemishes": entry.mark.blemishes,
    }


def _property_data(result: PropertyResult, entry: Entry, target: str) -> dict[str, Any]:
    return {
        "name": result.property,
        "group": result.group,
        "statement": result.statement,
        "status": _SPELLINGS.get(result.status, result.status),
        "cases": result.cases,
        "missing": result.missing,
        "hint": entry.mark.hint if result.failure and entry.mark.hint else None,
        "witness": result.witness,
        "failure": _failure_data(result.failure, target) if result.failure else None,
    }


def _failure_data(failure: Failure, target: str) -> dict[str, Any]:
    calls = [
        {"function": call.function, "arguments": dict(zip(argument_names(call), call.args, strict=True))}
        for call in failure.calls
    ]
    return {
        "function": failure.function,
        "kind": "timeout" if failure.kind == "timed_out" else failure.kind,
        "message": failure.message,
        "calls": calls,
        "expected": failure.expected,
        "actual": failure.actual,
        "snippet": reproduce(failure, target),
    }
