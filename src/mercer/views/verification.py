"""The report of `mercer verify`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from mercer.properties.catalogue import TITLES
from mercer.properties.claims.invalid import INVALID_KERNELS
from mercer.properties.model import Failure
from mercer.properties.runners.snippets import argument_names, reproduce
from mercer.properties.runners.verifying import Report
from mercer.properties.runners.wording import explain, shown
from mercer.properties.running import PropertyResult
from mercer.views.terminal import console, plain, table

FORMAT = 1
_RELEASED: dict[str, str] = {"missing": "not_implemented", "blocked": "not_run"}

_LOOKS: dict[str, tuple[str, str]] = {  # the worst first
    "failed": ("FAILED", "bold red"),
    "not_implemented": ("not implemented", "yellow"),
    "missing": ("not implemented", "yellow"),
    "blocked": ("not run", "yellow"),
    "not_run": ("not run", "yellow"),
    "passed": ("passed", "green"),
}


def show(report: Report) -> None:
    out = console()
    for heading, is_claim in (("Function", False), ("Claim", True)):
        if groups := {name: group for name, group in report.groups.items() if (name in TITLES) == is_claim}:
            out.print(_table(heading, groups), soft_wrap=False)
            out.print()
    for line in _counterexamples(report):
        out.print(line)
    for verdict, failure, others in _failures(report):
        out.print(Text(plain(f"FAILED {verdict.property}"), "bold red"))
        out.print(plain(f"{verdict.statement}\n{explain(failure, report.target)}"))
        if verdict.hint:
            out.print(Text(plain(f"  Likely mistake: {verdict.hint}"), "yellow"))
        out.print(plain(f"  It also fails: {', '.join(others)}\n") if others else "")
    for note in report.notes:
        out.print(plain(note))
    out.print(Text(plain(_summary(report)), "bold"))


def as_json(report: Report) -> str:
    properties = [
        {
            "name": verdict.property,
            "group": verdict.group,
            "statement": verdict.statement,
            "status": _RELEASED.get(verdict.status, verdict.status),
            "cases": verdict.cases,
            "missing": verdict.missing,
            "hint": verdict.hint or None,
            "witness": verdict.witness and {name: _data(value) for name, value in verdict.witness.items()},
            "failure": verdict.failure and _failure_data(verdict.failure, report.target),
        }
        for verdict in report.verdicts
    ]
    head = {"format": FORMAT, "target": report.target, "profile": report.profile, "seed": report.seed}
    statuses = {name: _RELEASED.get(_worst(group), _worst(group)) for name, group in report.groups.items()}
    functions = {name: status for name, status in statuses.items() if name not in TITLES}
    claims = {name: status for name, status in statuses.items() if name in TITLES}
    body = {
        "passed": report.passed,
        "functions": functions,
        "claims": claims,
        "notes": report.notes,
        "properties": properties,
    }
    return json.dumps(head | body, indent=2, allow_nan=False)


def _worst(verdicts: Sequence[PropertyResult]) -> str:
    return next(status for status in _LOOKS if any(verdict.status == status for verdict in verdicts))


def _table(heading: str, groups: dict[str, list[PropertyResult]]) -> Table:
    grid = table(heading, "Held", "Cases", "Result", right=("Held", "Cases"))
    for name, verdicts in groups.items():
        title = f"{name.removeprefix('claim ')}. {TITLES[name]}" if name in TITLES else plain(name)
        held = f"{sum(verdict.status == 'passed' for verdict in verdicts)}/{len(verdicts)}"
        grid.add_row(title, held, str(sum(verdict.cases for verdict in verdicts)), Text(*_LOOKS[_worst(verdicts)]))
    return grid


def _counterexamples(report: Report) -> Iterator[str]:
    witnesses = {verdict.property: verdict.witness for verdict in report.verdicts}
    found = [(kernel, witnesses.get(f"claim5.{kernel.name}_has_counterexample")) for kernel in INVALID_KERNELS]
    if lines := [(kernel, witness["X"]) for kernel, witness in found if witness]:
        yield "Counterexamples for claim 5, on the line:"
        for kernel, X in lines:
            yield f"  {kernel.title}: Hypothesis found x = {shown(X.ravel())}"
            if (result := kernel.search()).proved:
                points, weights = shown(result.points.ravel()), shown(result.weights)
                yield f"    proved: vᵀKv = {result.value:.4g} at x = {points} with v = {weights}"
        yield ""


def _failures(report: Report) -> Iterator[tuple[PropertyResult, Failure, list[str]]]:
    """One failure for each wrong function, with the properties that it takes along; then any other failure."""
    failed = [(verdict, verdict.failure) for verdict in report.verdicts if verdict.failure]
    wrong = [name for name, group in report.groups.items() if name not in TITLES and _worst(group) == "failed"]
    for name in wrong:
        own = [pair for pair in failed if pair[0].group == name]
        # A failure that needs unlisted earlier calls has no snippet that reproduces it.
        verdict, failure = min(own, key=lambda pair: pair[1].kind == "history" and len(pair[1].calls) == 1)
        others = [other.property for other, seen in failed if other is not verdict and name in _called(seen)]
        yield verdict, failure, others
    for verdict, failure in failed:
        if verdict.group in TITLES and _called(failure).isdisjoint(wrong):
            yield verdict, failure, []


def _called(failure: Failure) -> set[str]:
    return {call.function for call in failure.calls}


def _summary(report: Report) -> str:
    total, cases = len(report.verdicts), sum(verdict.cases for verdict in report.verdicts)
    run = f"{report.profile} profile, seed {report.seed}"
    if report.passed:
        return f"{report.target}: all {total} properties held on {cases:,} cases ({run}). Evidence, not a proof."
    counts = {status: sum(verdict.status == status for verdict in report.verdicts) for status in _LOOKS}
    tally = ", ".join(f"{count} {_LOOKS[status][0].lower()}" for status, count in counts.items() if count)
    missing = dict.fromkeys(
        name for v in report.verdicts if _RELEASED.get(v.status, v.status) == "not_implemented" for name in v.missing
    )
    note = f"Not implemented: {', '.join(missing)}\n" if missing else ""
    return f"{note}{report.target} does not pass. Of {total} properties: {tally} ({run})."


def _failure_data(failure: Failure, target: str) -> dict[str, Any]:
    calls = [
        {"function": call.function, "arguments": dict(zip(argument_names(call), map(_data, call.args), strict=True))}
        for call in failure.calls
    ]
    return {
        "function": failure.function,
        "kind": failure.kind,
        "message": failure.message,
        "calls": calls,
        "expected": _data(failure.expected),
        "actual": _data(failure.actual),
        "snippet": reproduce(failure, target),
    }


def _data(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become strings."""
    if not isinstance(value, np.ndarray | np.generic):
        return value
    return np.where(np.isfinite(value), np.asarray(value, dtype=object), np.asarray(value, dtype=str)).tolist()
