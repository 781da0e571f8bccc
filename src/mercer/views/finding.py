"""The report on a search."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from mercer.status import Status
from mercer.subject.domains import Array, Box, Rows, Sphere, columns_used
from mercer.subject.domains.items import Items, as_json, source_of
from mercer.subject.result import Outcome, about_guards
from mercer.subject.thresholds import MARGIN
from mercer.views.finding_model import Described, faintness, is_too_faint_for_floats
from mercer.views.regression_test import has_test, regression_test
from mercer.views.report import Headline, Paragraph, Report, Table
from mercer.views.wording import counted, paragraphs, sentence

MOST_ROWS = 24  # a larger set is not printed
_MOST_GRAM = 10  # nor is a larger matrix
_MOST_COORDINATES = 8
_WIDEST = 72  # characters for a point, so that a row fits in 100
_LONGEST_FRACTION = 39  # characters
_ZERO = 1e-6  # of the largest entry: a distance from a point to itself, computed as the root of a rounding error


def status(finding: Described) -> Status:
    if finding.faulty:
        return "failed"
    if finding.effort.interrupted or finding.outcome is Outcome.INCONCLUSIVE:
        return "inconclusive"
    return "passed"


def report(finding: Described) -> Report:
    if finding.answer is None and finding.argument is None:
        tables = [[table] for table in _tables(finding)]
        return [[Headline(headline(finding), status(finding))], *tables, paragraphs(_explanation(finding))]
    from mercer.views import proof  # the prover is slow to load

    if finding.answer is not None:
        return proof.report(finding.answer)
    return [*proof.report(finding.argument), [Paragraph(_points_beside_argument(finding))]]


def data(finding: Described) -> dict[str, Any]:
    is_weighted = len(finding.weights) > 0
    derivation = finding.argument if finding.answer is None else finding.answer
    return {
        "version": 1,
        "kernel": finding.subject.name,
        "kind": finding.kind,
        "outcome": finding.outcome.value,
        "found": finding.found,
        "proved": finding.proved,
        "domain": finding.domain.encode(),
        "invalid_from": finding.invalid_from,
        "points": as_json(finding.points) if isinstance(finding.domain, Items) else finding.points,
        "rows": _positions(finding),
        "outputs": finding.outputs if finding.subject.outputs > 1 else None,
        "smallest": finding.smallest,
        "weights": finding.weights,
        "gram": finding.gram,
        "value": finding.value if is_weighted and math.isfinite(finding.value) else None,
        "noise": finding.noise if is_weighted and math.isfinite(finding.noise) else None,
        "guard": finding.guard or None,
        "guards": [guard.as_dict() for guard in finding.guards],
        "imprecise": finding.imprecise,
        "enclosure": finding.enclosure or None,
        "detail": finding.detail or None,
        "advice": list(_advice(finding)),
        "regression_test": regression_test(finding) if has_test(finding) else None,
        "derivation": None if derivation is None else derivation.as_dict(),
        "seed": finding.seed,
        "effort": asdict(finding.effort),
    }


def headline(finding: Described) -> str:
    name, domain = _name(finding), finding.domain
    if finding.found:
        return f"INVALID ({'proved' if finding.proved else 'numerical'}): {name} is not a {finding.kind} on {domain}."
    if finding.outcome is Outcome.IMPRECISE:
        return f"IMPRECISE: {name} errs by {_depth(finding):.1e} or more on {domain}, far beyond float32's rounding."
    if finding.faulty:
        return f"{finding.outcome.name.replace('_', ' ')}: {name} fails on {domain}."
    if finding.outcome is Outcome.INCONCLUSIVE:
        return f"INCONCLUSIVE: {name} could not be searched on {_searched(finding)}."
    start = "NOISE ONLY" if finding.outcome is Outcome.NOISE else "NONE FOUND"
    role = "" if finding.kind == "kernel" else " as a variogram"
    return f"{start}: no counterexample to {name}{role} on {_searched(finding)}."


def _name(finding: Described) -> str:
    about = finding.subject
    if about.formula is None or not about.parameters:
        return about.name
    values = ", ".join(f"{name} = {value}" for name, value in about.parameters.items())
    return f"{about.name} with {values}"


def _searched(finding: Described) -> str:
    domain, dims = finding.domain, list(finding.effort.dims)
    if len(dims) > 1 and isinstance(domain, Sphere):
        return f"the sphere of radius {domain.radius:.12g} in {_dims(dims)}"
    if len(dims) > 1 and isinstance(domain, Box):
        return f"{str(domain).partition('^')[0]}^d in {_dims(dims)}"
    return str(domain)


def _dims(dims: list[int]) -> str:
    if len(dims) == 1:
        return f"dimension {dims[0]}"
    is_run = len(dims) > 2 and dims[-1] - dims[0] == len(dims) - 1
    return f"dimensions {dims[0]} to {dims[-1]}" if is_run else f"dimensions {', '.join(map(str, dims))}"


def quadratic_form(finding: Described) -> str:
    return "vᵀΓv" if finding.kind == "variogram" else "vᵀKv"


def matrix_name(finding: Described) -> str:
    return "Variogram matrix Γ" if finding.kind == "variogram" else "Gram matrix K"


def size_text(finding: Described) -> str:
    return counted(len(finding.points), "item" if isinstance(finding.domain, Items) else "point")


def _value(finding: Described) -> str:
    return f"{quadratic_form(finding)} = {finding.value:.6g}"


def _depth(finding: Described) -> float:
    """If the kernel is valid, some entry is wrong by at least this."""
    return abs(finding.value) / float(np.abs(finding.weights).sum()) ** 2


def _explanation(finding: Described) -> Iterator[str]:
    if finding.found:
        yield from _about_counterexample(finding)
    elif finding.outcome is Outcome.IMPRECISE:
        yield (
            f"On {size_text(finding)} {_value(finding)}, which has the wrong sign. The values are too coarse "
            "to tell whether the formula is at fault too. Look for rounding, a table, or digits that cancel."
        )
    elif finding.outcome is Outcome.NOISE:
        yield _about_noise(finding)
    elif finding.detail:
        yield sentence(finding.detail)
    elif len(finding.weights):
        wrong = "positive" if finding.kind == "variogram" else "negative"
        yield f"On the certificate's points {_value(finding)}, which is not {wrong}."
    if isinstance(finding.domain, Rows):
        yield from columns_used(finding.domain.columns)
    yield from _effort(finding)
    yield from _advice(finding)


def _about_counterexample(finding: Described) -> Iterator[str]:
    sign = "> 0" if finding.kind == "variogram" else "< 0"
    where = f"On {size_text(finding)}, too many to print, " if len(finding.points) > MOST_ROWS else ""
    yield f"{where}{_value(finding)} {sign}. {_why(finding)}"
    yield _how_sure(finding)
    if finding.guards:
        yield f"The violation remains without the code's guards: {'; '.join(each.code for each in finding.guards)}."
    if finding.smallest and len(finding.points) > 1:
        yield "No smaller subset of the list fails."


def _why(finding: Described) -> str:
    """The plainest reason why no feature map gives this matrix."""
    gram = finding.gram
    if finding.kind == "variogram":
        return (
            "The weights sum to zero, so for a variogram −vᵀΓv is the variance of Σ vᵢ Z(xᵢ), which cannot be negative."
        )
    if len(gram) == 1:
        return "Here k(x, x) is negative, but for a kernel it is a squared length, ‖φ(x)‖²."
    if len(gram) == 2 and np.diagonal(gram).min() >= 0:
        return "Here k(x, z)² > k(x, x) k(z, z), which no inner product allows (Cauchy–Schwarz)."
    return "For a kernel it is a squared length, ‖Σ vᵢ φ(xᵢ)‖², so no feature map φ gives this matrix."


def _how_sure(finding: Described) -> str:
    form = quadratic_form(finding)
    if not finding.proved:
        return f"{_against_noise(finding)} Not proved: {finding.detail.replace('vᵀKv', form)}."
    if finding.enclosure.startswith("["):
        return f"Proved in ball arithmetic: the formula's exact {form} lies in {finding.enclosure}."
    exact = f": {form} = {finding.enclosure}" if len(finding.enclosure) <= _LONGEST_FRACTION else ""
    return f"Proved in exact arithmetic, since the values are integers or fractions{exact}."


def _about_noise(finding: Described) -> str:
    if finding.guard:
        cost = -abs(finding.value) / float(finding.weights @ finding.weights)
        return about_guards(finding.guards, f"on {size_text(finding)} there is an eigenvalue of {cost:.2g} or less")
    cause = f"For the worst, {finding.detail}." if finding.refuted else _against_noise(finding)
    return f"Negative eigenvalues appeared, but none clear of the code's own error. {cause}"


def _against_noise(finding: Described) -> str:
    which = "this" if finding.found else "the worst"
    need = f"To explain {which}, entries must err by {_depth(finding):.1e}"
    if isinstance(finding.domain, Items):
        return f"{need}; rounding may account for {finding.noise:.1e}."
    need += f"; the noise measured there is {finding.noise:.1e}."
    if finding.found or MARGIN * finding.noise >= _depth(finding):
        return need
    return f"{need} That is too faint, or too like the noise met elsewhere, to count without a proof."


def _effort(finding: Described) -> Iterator[str]:
    effort = finding.effort
    if finding.found and (lower := [dim for dim in effort.dims if dim < finding.dim]):
        yield f"A shorter search in {_dims(lower)} found nothing, which proves nothing."
    if not finding.faulty and effort.candidates:
        sets, members = ("set", "items") if isinstance(finding.domain, Items) else ("point set", "points")
        tried = f"{counted(effort.candidates, sets)} of up to {effort.largest:,} {members}"
        yield f"Tried {tried} in {effort.seconds:.1f} s: {', '.join(effort.families)}."
        yield f"This does not prove the {finding.kind} valid."
    if effort.interrupted:
        yield "The search was interrupted; this is the best so far."


def _advice(finding: Described) -> Iterator[str]:
    """What to try next."""
    gram = finding.gram
    has_zero_diagonal = len(gram) > 1 and np.abs(gram.diagonal()).max() <= _ZERO * np.abs(gram).max()
    if finding.found and finding.kind == "kernel" and has_zero_diagonal and not finding.outputs:
        which = "it" if gram.sum() > 0 else "its negative"
        yield (
            f"The diagonal is zero, as for a distance. If {which} is meant as a variogram or a squared distance, "
            'test that with --variogram, or kind="variogram".'
        )
    if finding.found and finding.kind == "variogram" and (gram.diagonal() >= gram.max(axis=1)).all() and gram.max() > 0:
        yield "It is largest where x = z, as a covariance is. To test it as one, leave out the variogram option."
    if finding.cholesky_fails and not finding.faulty:
        yield "Cholesky fails on these rows all the same. `mercer diagnose` with the same --data says why."
    if finding.outcome is Outcome.INCONCLUSIVE:
        yield "If the kernel is only slow, raise the budget."


def _points_beside_argument(finding: Described) -> str:
    found = f"The search found {size_text(finding)} in {finding.domain} with {_value(finding)}, too many to print."
    if finding.invalid_from == finding.dim:
        return found
    return f"{found} In dimension {finding.invalid_from} it found none."


def _tables(finding: Described) -> Iterator[Table]:
    count = len(finding.points)
    if not (finding.faulty or finding.outcome is Outcome.INCONCLUSIVE) or not 0 < count <= MOST_ROWS:
        return
    yield _points_table(finding)
    if finding.found and count <= _MOST_GRAM and not is_too_faint_for_floats(finding):
        yield _gram_table(finding)


def _points_table(finding: Described) -> Table:
    columns = {"i": [str(i) for i in range(len(finding.points))]}
    if isinstance(finding.domain, Items):
        columns["item"] = [item_text(item) for item in finding.points]
        place = "place in list (from 0)"
    else:
        columns["point"] = [_point(point) for point in finding.points]
        place = "data row (from 0)"
    positions = _positions(finding)
    if positions and finding.effort.candidates:  # a certificate holds only its own
        columns[place] = [str(position) for position in positions]
    if finding.outputs:
        columns["output"] = output_names(finding)
    if len(finding.weights):
        columns["weight v"] = [_number(weight) for weight in finding.weights]
    rows = list(zip(*columns.values(), strict=True))
    return Table(rows, list(columns), caption=size_text(finding), right=range(len(columns)))


def _gram_table(finding: Described) -> Table:
    """It has two digits more than the violation needs, so that the printed matrix is itself a counterexample."""
    digits = max(4, int(2.5 - np.log10(min(faintness(finding), 1))))
    header = ["", *map(str, range(len(finding.gram)))]
    rows = [[str(i), *(f"{entry + 0.0:.{digits}g}" for entry in row)] for i, row in enumerate(finding.gram)]
    return Table(rows, header, caption=matrix_name(finding), right=range(len(header)))


def _positions(finding: Described) -> list[int] | None:
    """Where the points stand in the user's data or list."""
    domain = finding.domain
    if isinstance(domain, Rows) or (isinstance(domain, Items) and domain.strategy is None):
        return list(domain.positions(finding.points))
    return None


def output_names(finding: Described) -> list[str]:
    names = finding.subject.output_names
    return [f"{output}: {names[output]}" if names else str(output) for output in finding.outputs]


def item_text(item: object, widest: int = _WIDEST) -> str:
    text = source_of(item)
    if len(text) > widest and isinstance(item, np.ndarray) and item.dtype.kind == "f":
        rounded = np.array2string(item, formatter={"all": "{:.3g}".format}, separator=", ")
        text = f"≈ {' '.join(rounded.split())}"
    return text if len(text) <= widest else f"{text[: widest - 1]}…"


def _number(value: float) -> str:
    """Exact: these digits read back as the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _point(point: Array) -> str:
    """Coordinates that do not fit are left out, never rounded."""
    axes = np.flatnonzero(point)
    if len(point) > _MOST_COORDINATES >= len(axes):
        named = [f"x[{axis}] = {_number(point[axis])}" for axis in axes]
        sparse = ", ".join([*named, "rest 0"]) if named else "all 0"
        if len(sparse) <= _WIDEST:
            return sparse
    coordinates = ", ".join(map(_number, point[:_WIDEST]))
    return f"({textwrap.shorten(coordinates, _WIDEST - 2, placeholder=' …')})"
