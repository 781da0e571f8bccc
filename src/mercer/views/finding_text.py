"""A finding in words and plain tables. The notebook view is made from the same parts."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from mercer.counterexamples.confirm.confirmation import MARGIN
from mercer.counterexamples.result import Outcome
from mercer.domains import Array, Rows
from mercer.views.terminal import plain

if TYPE_CHECKING:
    from mercer.api.finding import Finding

_MOST_ROWS = 16
_MOST_GRAM = 10
_MOST_COORDINATES = 8
Table = list[list[str]]


def headline(finding: "Finding") -> str:
    name, domain = " ".join([finding.subject.name, *_settings(finding)]), finding.domain
    if finding.found:
        return f"INVALID ({'proved' if finding.proved else 'numerical'}): {name} is not a kernel on {domain}."
    if finding.faulty:
        return f"{finding.outcome.name.replace('_', ' ')}: {name} fails on {domain}."
    if finding.outcome is Outcome.NOISE:
        return f"NOISE ONLY: no counterexample to {name} on {domain}."
    return f"NONE FOUND: no counterexample to {name} on {domain}."


def _settings(finding: "Finding") -> list[str]:
    parameters = finding.subject.parameters if finding.subject.formula else {}
    return [f"with {', '.join(f'{name} = {value}' for name, value in parameters.items())}"] if parameters else []


def tables(finding: "Finding") -> dict[str, Table]:
    """By caption; the first row of each is its header."""
    count = len(finding.points)
    if not finding.faulty or not count:
        return {}
    shown = range(min(count, _MOST_ROWS))
    columns = {"i": [str(i) for i in shown], "point": [_point(point) for point in finding.points[:_MOST_ROWS]]}
    if isinstance(finding.domain, Rows):
        columns["data row (from 0)"] = list(map(str, finding.domain.positions(finding.points[:_MOST_ROWS])))
    if finding.found:
        columns["weight v"] = [_number(weight) for weight in finding.weights[:_MOST_ROWS]]
    caption = f"{count} point{'s' * (count > 1)}" + (f" (the first {_MOST_ROWS})" if count > _MOST_ROWS else "")
    result = {caption: [list(columns), *map(list, zip(*columns.values(), strict=True))]}
    if finding.found and count <= _MOST_GRAM:
        # Enough digits that the printed matrix is itself a counterexample.
        depth = -finding.value / np.abs(finding.weights).sum() ** 2 / np.abs(finding.gram).max()
        digits = max(4, int(2.5 - np.log10(depth)))
        rows = [[str(i), *(f"{entry + 0.0:.{digits}g}" for entry in row)] for i, row in enumerate(finding.gram)]
        result["Gram matrix K"] = [["", *map(str, shown)], *rows]
    return result


def _number(value: float) -> str:
    """Exact: these digits read back as the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _point(point: Array) -> str:
    if len(point) <= _MOST_COORDINATES:
        return f"({', '.join(map(_number, point))})"
    axes = np.flatnonzero(point)
    if len(axes) <= _MOST_COORDINATES:
        named = [f"x[{axis}] = {_number(point[axis])}" for axis in axes]
        return ", ".join([*named, "rest 0"]) if named else "all 0"
    return f"({', '.join(map(_number, point[:4]))}, … {len(point) - 4} more)"


def explanation(finding: "Finding") -> list[str]:
    """Paragraphs."""
    if finding.found:
        lines = [f"vᵀKv = {finding.value:.6g} < 0. {_why(finding.gram)}"]
        if finding.proved:
            lines.append(f"Proved in ball arithmetic: the formula's exact vᵀKv lies in {finding.enclosure}.")
        else:
            lines.append(f"{_against_noise(finding)} Not proved: {finding.detail}.")
    elif finding.faulty:
        lines = [f"{finding.detail[:1].upper()}{finding.detail[1:]}."]
    elif finding.outcome is Outcome.NOISE:
        cause = f"For the worst, {finding.detail}." if finding.refuted else _against_noise(finding)
        lines = [f"Negative eigenvalues appeared, but none clear of the code's own error. {cause}"]
    elif len(finding.weights):
        lines = [f"On the certificate's points vᵀKv = {finding.value:.6g}, which is not negative."]
    else:
        lines = []
    return lines + _effort(finding)


def _why(gram: Array) -> str:
    """The plainest reason why no feature map gives this matrix."""
    if len(gram) == 1:
        return "Here k(x, x) is negative, but for a kernel it is a squared length, ‖φ(x)‖²."
    if len(gram) == 2 and np.diagonal(gram).min() >= 0:
        return "Here k(x, z)² > k(x, x) k(z, z), which no inner product allows (Cauchy–Schwarz)."
    return "For a kernel it is a squared length, ‖Σ vᵢ φ(xᵢ)‖², so no feature map φ gives this matrix."


def _against_noise(finding: "Finding") -> str:
    depth = -finding.value / np.abs(finding.weights).sum() ** 2
    subject = "this" if finding.found else "the worst"
    need = f"To explain {subject}, entries must err by {depth:.1e}; the noise measured there is {finding.noise:.1e}."
    if finding.found or MARGIN * finding.noise >= depth:
        return need
    return f"{need} That is too faint, or too like the noise met elsewhere, to count without a proof."


def _effort(finding: "Finding") -> list[str]:
    effort, lines = finding.effort, []
    if finding.found and (lower := [dim for dim in effort.dims if dim < finding.dim]):
        lines.append(f"A shorter search in {_dims(lower)} found nothing, which proves nothing.")
    if not finding.faulty and effort.seconds:
        tried = f"{effort.candidates:,} point sets of up to {effort.largest:,} points"
        where = f" in {_dims(list(effort.dims))}" if len(effort.dims) > 1 else ""
        families = ", ".join(effort.families) or "the budget was too short for any"
        lines.append(f"Tried {tried}{where} in {effort.seconds:.1f} s: {families}.")
        lines.append("This does not prove the kernel valid.")
    if effort.interrupted:
        lines.append("The search was interrupted; this is the best so far.")
    return lines


def _dims(dims: list[int]) -> str:
    if len(dims) == 1:
        return f"dimension {dims[0]}"
    consecutive = len(dims) > 2 and dims[-1] - dims[0] == len(dims) - 1
    return f"dimensions {dims[0]} to {dims[-1]}" if consecutive else f"dimensions {', '.join(map(str, dims))}"


def as_text(finding: "Finding") -> str:
    blocks = [headline(finding), *(f"{caption}\n{_aligned(table)}" for caption, table in tables(finding).items())]
    return plain("\n\n".join([*blocks, "\n".join(textwrap.fill(line, 100) for line in explanation(finding))]))


def _aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)) for row in table)
