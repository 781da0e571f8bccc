"""A finding's points and matrix as tables of text."""

import textwrap

import numpy as np

from mercer.subject.domains import Array, Rows
from mercer.subject.domains.items import Items, source_of
from mercer.subject.result import Outcome
from mercer.views.finding_model import Described

MOST_ROWS = 24  # a larger set is not printed
_MOST_GRAM = 10
_MOST_COORDINATES = 8
_FAINTEST = 1e-13
_WIDEST = 72  # characters for a point, so that a row fits in 100
Table = list[list[str]]


def symbol(finding: Described) -> str:
    return "Γ" if finding.kind == "variogram" else "K"


def counted(finding: Described) -> str:
    count = len(finding.points)
    return f"{count:,} {'item' if isinstance(finding.domain, Items) else 'point'}{'s' * (count != 1)}"


def positions(finding: Described) -> list[int] | None:
    """Where the points stand in the user's data or list."""
    domain = finding.domain
    if isinstance(domain, Rows) or (isinstance(domain, Items) and domain.strategy is None):
        return list(domain.positions(finding.points))
    return None


def output_names(finding: Described) -> list[str]:
    names = finding.subject.output_names
    return [f"{output}: {names[output]}" if names else str(output) for output in finding.outputs]


def depth(finding: Described) -> float:
    """If the kernel is valid, some entry is wrong by at least this."""
    return abs(finding.value) / float(np.abs(finding.weights).sum()) ** 2


def _faintness(finding: Described) -> float:
    """The share by which the entries that count must change to undo the violation."""
    sizes = np.abs(finding.weights) / np.abs(finding.weights).max()
    return float(abs(finding.value) / np.abs(finding.weights).max() ** 2 / (sizes @ np.abs(finding.gram) @ sizes))


def is_too_faint_for_floats(finding: Described) -> bool:
    """As a violation among exact values may be."""
    return finding.proved and _faintness(finding) < _FAINTEST


def tables(finding: Described) -> dict[str, Table]:
    """By caption; the first row of each is its header."""
    count, is_items = len(finding.points), isinstance(finding.domain, Items)
    if not (finding.faulty or finding.outcome is Outcome.INCONCLUSIVE) or not 0 < count <= MOST_ROWS:
        return {}
    columns = {"i": list(map(str, range(count)))}
    columns["item" if is_items else "point"] = list(map(item_text if is_items else _point, finding.points))
    if (places := positions(finding)) and finding.effort.candidates:  # a certificate holds only its own
        columns[f"{'place in list' if is_items else 'data row'} (from 0)"] = list(map(str, places))
    if finding.outputs:
        columns["output"] = output_names(finding)
    if len(finding.weights):
        columns["weight v"] = list(map(_number, finding.weights))
    result = {counted(finding): [list(columns), *map(list, zip(*columns.values(), strict=True))]}
    if finding.found and count <= _MOST_GRAM and not is_too_faint_for_floats(finding):
        # Enough digits that the printed matrix is itself a counterexample.
        digits = max(4, int(2.5 - np.log10(min(_faintness(finding), 1))))
        rows = [[str(i), *(f"{entry + 0.0:.{digits}g}" for entry in row)] for i, row in enumerate(finding.gram)]
        result["Variogram matrix Γ" if finding.kind == "variogram" else "Gram matrix K"] = [["", *columns["i"]], *rows]
    return result


def item_text(item: object, widest: int = _WIDEST) -> str:
    text = source_of(item)
    if len(text) > widest and isinstance(item, np.ndarray) and item.dtype.kind == "f":
        text = f"≈ {' '.join(np.array2string(item, formatter={'all': '{:.3g}'.format}, separator=', ').split())}"
    return text if len(text) <= widest else f"{text[: widest - 1]}…"


def _number(value: float) -> str:
    """Exact: these digits read back as the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _point(point: Array) -> str:
    """Coordinates that do not fit are left out, never rounded."""
    axes = np.flatnonzero(point)
    if len(point) > _MOST_COORDINATES >= len(axes):
        named = ", ".join(
            [*(f"x[{axis}] = {_number(point[axis])}" for axis in axes), "rest 0" if len(axes) else "all 0"]
        )
        if len(named) <= _WIDEST:
            return named
    return f"({textwrap.shorten(', '.join(map(_number, point[:_WIDEST])), _WIDEST - 2, placeholder=' …')})"
