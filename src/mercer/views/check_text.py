"""A check report as text, for the terminal and for assertion messages."""

import os
import sys
import textwrap
from collections import Counter
from typing import Any

import numpy as np

from mercer.checks.report import Failure, Report
from mercer.status import Status
from mercer.subject.domains import Rows, columns_used
from mercer.subject.domains.items import source_of
from mercer.views.terminal import console, plain

_MARKS: dict[Status, tuple[str, str]] = {  # in the order of the summary
    "failed": ("FAILED", "bold red"),
    "blocked": ("blocked", "yellow"),
    "inconclusive": ("INCONCLUSIVE", "bold yellow"),
    "passed": ("passed", "green"),
    "not applicable": ("n/a", "dim"),
}
_LONGEST_SCRIPT = 4000  # characters; a longer one would bury the report
_NO_SETUP = "# Define `kernel` as it was given to Mercer."

Styled = list[tuple[str, str]]  # pieces of text, each with its style


def report(report: Report, setup: str = _NO_SETUP) -> Styled:
    """`setup` is the source that binds `kernel`, to head each script."""
    pieces = [(_title(report), "bold"), ("\n\n", "")]
    width = max(len(verdict.check) for verdict in report.verdicts)
    mark_width = max(len("passed"), *(len(_MARKS[verdict.status][0]) for verdict in report.verdicts))
    for verdict in report.verdicts:
        mark, style = _MARKS[verdict.status]
        line = plain(f"{verdict.check:<{width}}  {verdict.note or verdict.statement}\n")
        pieces += [(f"  {mark:<{mark_width}}  ", style), (line, "")]
    columns = columns_used(report.domain.columns) if isinstance(report.domain, Rows) else []
    pieces += [(plain(f"\n{remark}\n"), "") for remark in (*columns, *report.remarks)]
    for failure in report.failures:
        pieces += [("\n", ""), *_failure(failure, setup), ("\n", "")]
    return [*pieces, (f"\n{_summary(report)}", "")]


def failure_in(report: Report, failure: Failure) -> str:
    return f"{unstyled(_failure(failure, _NO_SETUP))}\n\n{_title(report)}"


def unstyled(pieces: Styled) -> str:
    return "".join(text for text, _ in pieces)


def show(pieces: Styled) -> None:
    """Rich is loaded only where there may be colours."""
    if sys.stdout.isatty() or os.environ.get("FORCE_COLOR"):
        from rich.text import Text

        console().print(Text.assemble(*pieces))
    else:
        print(unstyled(pieces), flush=True)


def _title(report: Report) -> str:
    traits = [
        report.style,
        *[f"{report.outputs} outputs"] * (report.outputs > 1),
        *[report.kind] * (report.kind != "kernel"),
    ]
    return plain(f"{report.kernel} ({', '.join(traits)}) on {report.domain}, seed {report.seed}")


def _summary(report: Report) -> str:
    counts = Counter(verdict.status for verdict in report.verdicts)
    tally = ", ".join(f"{counts[status]} {status}" for status in _MARKS if counts[status])
    return f"{tally}." + " Nothing was found wrong, which is not a proof." * report.passed


def _failure(failure: Failure, setup: str) -> Styled:
    lines = [_named(name, value, ".10g") for name, value in failure.values.items() if value is not None]
    if len(failure.script) <= _LONGEST_SCRIPT:
        lines += ["", "Reproduce with:", textwrap.indent(f"{setup}\n{failure.script}", "  ")]
    else:
        lines += ["", "The script that reproduces this is long; it is in the failure's `script`, and in --json."]
    inputs = [_named(name, value, "") for name, value in failure.inputs.items() if len(value)]
    body = textwrap.indent("\n".join([*inputs, *lines]), "  ")
    return [(plain(str(failure)), "bold red"), (f"\n\n{plain(body)}", "")]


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
