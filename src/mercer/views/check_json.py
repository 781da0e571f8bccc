"""A check report as JSON. Numbers that JSON lacks are the strings "nan", "inf" and "-inf"."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mercer.checks.report import Failure, Report
from mercer.subject.domains.items import Items, as_json

VERSION = 1


def report(report: Report, setup: str) -> str:
    checks = [
        {
            "name": verdict.check,
            "statement": verdict.statement,
            "status": verdict.status,
            "note": verdict.note,
            "failure": verdict.failure and _failure(verdict.failure, setup),
        }
        for verdict in report.verdicts
    ]
    hull = report.box.closure or report.box
    box = {"dim": hull.dim, "low": hull.low, "high": hull.high}
    box = dict.fromkeys(box) if isinstance(report.domain, Items) else box
    more = {name: getattr(report, name) for name in ("kind", "outputs", "precision", "remarks")}
    about = {"version": VERSION, "kernel": report.kernel, "style": report.style, **box, "seed": report.seed}
    return json.dumps(
        _data({**about, "domain": report.domain.encode(), **more, "passed": report.passed, "checks": checks}),
        allow_nan=False,
    )


def cut_short(stuck: bool, detail: str) -> str:
    """For a run whose process did not live to report. Any call that does not return a matrix belongs to `shape`."""
    check = {"name": "shape", "status": "inconclusive" if stuck else "failed", "note": detail, "failure": None}
    return json.dumps({"version": VERSION, "passed": False, "checks": [check]})


def _failure(failure: Failure, setup: str) -> dict[str, Any]:
    return {
        "kind": failure.kind,
        "message": failure.message,
        "parameters": failure.parameters,
        "inputs": {
            name: as_json(value) if isinstance(value, list) else value for name, value in failure.inputs.items()
        },
        "values": failure.values,
        "proved": bool(failure.counterexample and failure.counterexample.proved),
        "script": f"{setup}\n{failure.script}",
    }


def _data(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _data(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_data(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else repr(value)
