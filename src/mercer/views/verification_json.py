"""`mercer verify --json`."""

import json
import math
from typing import Any

import numpy as np

from mercer.grading.self_check import Line, Report
from mercer.properties.catalogue import TITLES
from mercer.properties.model import Failure
from mercer.properties.runners.wording import argument_names, reproduce
from mercer.properties.running import PropertyResult
from mercer.status import Status

FORMAT = 1

# The spellings of format 1. Under "marks", a status is spelled as in the grader's results.json.
_SPELLINGS: dict[Status, str] = {
    "missing": "not_implemented",
    "blocked": "not_run",
    "crashed": "failed",
    "timed_out": "failed",
    "over_limit": "failed",
    "broken": "failed",
}


def as_json(report: Report) -> str:
    statuses = {line.name: _status(line) for line in report.lines}
    data = {
        "format": FORMAT,
        "target": report.target,
        "profile": report.profile,
        "seed": report.seed,
        "passed": report.passed,
        "score": report.score if report.max_score else None,
        "max_score": report.max_score or None,
        "functions": {name: status for name, status in statuses.items() if name not in TITLES},
        "claims": {name: status for name, status in statuses.items() if name in TITLES},
        "marks": {line.name: _mark(line) for line in report.lines if line.points is not None},
        "notes": report.notes,
        "properties": [_property(result, line, report.target) for line in report.lines for result in line.results],
    }
    return json.dumps(data, indent=2, allow_nan=False)


def _status(line: Line) -> str:
    lacks_function = line.status == "blocked" and any(result.status == "missing" for result in line.results)
    return _spelled("missing" if lacks_function else line.status)


def _spelled(status: Status) -> str:
    return _SPELLINGS.get(status, status)


def _mark(line: Line) -> dict[str, Any]:
    mark = line.mark
    return {
        "status": mark.status,
        "earned": line.earned,
        "points": line.points,
        "hint": mark.hint or None,
        "helpers": mark.helpers,
    }


def _property(result: PropertyResult, line: Line, target: str) -> dict[str, Any]:
    return {
        "name": result.property,
        "group": result.group,
        "statement": result.statement,
        "status": _spelled(result.status),
        "cases": result.cases,
        "missing": result.missing,
        "hint": (result.failure and line.mark.hint) or None,
        "witness": _data(result.witness),
        "failure": result.failure and _failure(result.failure, target),
    }


def _failure(failure: Failure, target: str) -> dict[str, Any]:
    calls = [
        {"function": call.function, "arguments": _data(dict(zip(argument_names(call), call.args, strict=True)))}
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
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _data(part) for key, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_data, value))
    is_plain = value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value)
