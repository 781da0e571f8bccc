"""The report on the checks of a kernel or an estimator."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.checks.report import Failure
from mercer.checks.report import Report as Checks
from mercer.status import Status
from mercer.subject.domains import Rows, columns_used
from mercer.subject.domains.items import Items, as_json, source_of
from mercer.views.report import Fault, Headline, Line, Report, Section, Table
from mercer.views.text import as_text

_MARKS: dict[Status, Line] = {  # in the order of the summary
    "failed": Line("FAILED", "bad"),
    "blocked": Line("blocked", "doubtful"),
    "inconclusive": Line("INCONCLUSIVE", "doubtful"),
    "passed": Line("passed", "good"),
    "not applicable": Line("n/a", "faint"),
}
_LONGEST_SCRIPT = 4000  # characters; a longer one would bury the report


@dataclass(frozen=True, eq=False, repr=False)
class Checked(Checks):
    setup: str = ""  # the source that binds `kernel` or `estimator`, if it is known


def status(checks: Checked) -> Status:
    if checks.failures:
        return "failed"
    return "passed" if checks.passed else "inconclusive"


def report(checks: Checked) -> Report:
    rows = [(_MARKS[each.status], each.check, each.note or each.statement) for each in checks.verdicts]
    columns = columns_used(checks.domain.columns) if isinstance(checks.domain, Rows) else []
    sections: list[Section] = [[Headline(_title(checks), status(checks))], [Table(rows)]]
    sections += [[Line(remark)] for remark in (*columns, *checks.remarks)]
    sections += [[_fault(checks, failure, checks.setup)] for failure in checks.failures]
    return [*sections, [Line(_summary(checks))]]


def failure_in(checks: Checks, failure: Failure) -> str:
    """The message of one failed test."""
    return as_text([[_fault(checks, failure, "")], [Line(_title(checks))]])


def _title(checks: Checks) -> str:
    traits = [checks.style]
    if checks.outputs > 1:
        traits.append(f"{checks.outputs} outputs")
    if checks.kind != "kernel":
        traits.append(checks.kind)
    return f"{checks.kernel} ({', '.join(traits)}) on {checks.scope or checks.domain}, seed {checks.seed}"


def _summary(checks: Checks) -> str:
    counts = Counter(verdict.status for verdict in checks.verdicts)
    tally = ", ".join(f"{counts[status]} {status}" for status in _MARKS if counts[status])
    return f"{tally}. Nothing was found wrong, which is not a proof." if checks.passed else f"{tally}."


def _script(checks: Checks, failure: Failure, setup: str) -> str:
    names = "`kernel` as it was"
    if checks.method:
        names = (
            "`estimator` and `kernel` as they were"
            if re.search(r"\bk = .*\bkernel\b(?<!\.kernel)", failure.script)
            else "`estimator` as it was"
        )
    return f"{setup or f'# Define {names} given to Mercer.'}\n{failure.script}"


def _fault(checks: Checks, failure: Failure, setup: str) -> Fault:
    lines = [f"The claim: {checks[failure.check].statement}.", ""] if checks.method else [""]
    lines += [_named(name, value, "") for name, value in failure.inputs.items() if len(value)]
    lines += [_named(name, value, ".10g") for name, value in failure.values.items() if value is not None]
    if len(failure.script) <= _LONGEST_SCRIPT:
        lines += ["", "Reproduce with:", textwrap.indent(_script(checks, failure, setup), "  ")]
    else:
        lines += ["", "The script that reproduces this is long; it is in the failure's `script`, and in --json."]
    return Fault(str(failure), textwrap.indent("\n".join(lines), "  "), failure.hint)


def _named(name: str, value: Any, form: str) -> str:
    """Long arrays are cut short. An empty `form` keeps every digit, since inputs may differ in the last alone."""
    prefix = f"{name} = "
    if isinstance(value, list):  # items
        return prefix + f"[{', '.join(map(source_of, value))}]"[:_LONGEST_SCRIPT]
    shown = np.array2string(
        np.asarray(value),
        max_line_width=116,
        separator=", ",
        prefix=prefix,
        threshold=64,
        edgeitems=2,
        formatter={"float_kind": lambda number: format(number, form).removesuffix(".0")},
    )
    return prefix + shown


def data(checks: Checked) -> dict[str, Any]:
    hull = checks.box.closure or checks.box
    box = {"dim": hull.dim, "low": hull.low, "high": hull.high}
    if isinstance(checks.domain, Items):
        box = dict.fromkeys(box)
    verdicts = [
        {
            "name": verdict.check,
            "statement": verdict.statement,
            "status": verdict.status,
            "note": verdict.note,
            "failure": _failure_data(checks, verdict.failure) if verdict.failure else None,
        }
        for verdict in checks.verdicts
    ]
    return {
        "version": 1,
        "kernel": checks.kernel,
        "style": checks.style,
        "method": checks.method,
        **box,
        "seed": checks.seed,
        "domain": checks.domain.encode(),
        "kind": checks.kind,
        "outputs": checks.outputs,
        "precision": checks.precision,
        "remarks": checks.remarks,
        "passed": checks.passed,
        "checks": verdicts,
    }


def _failure_data(checks: Checked, failure: Failure) -> dict[str, Any]:
    inputs = {name: as_json(value) if isinstance(value, list) else value for name, value in failure.inputs.items()}
    return {
        "kind": failure.kind,
        "message": failure.message,
        "parameters": failure.parameters,
        "inputs": inputs,
        "values": failure.values,
        "proved": failure.counterexample is not None and failure.counterexample.proved,
        "script": _script(checks, failure, checks.setup),
        "hint": failure.hint or None,
    }
