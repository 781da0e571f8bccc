"""A finding in words. The notebook view is made from the same parts."""

import textwrap

import numpy as np

from mercer.subject.domains import Box, Rows, Sphere, columns_used
from mercer.subject.domains.items import Items
from mercer.subject.result import Outcome
from mercer.subject.thresholds import MARGIN
from mercer.views.finding_model import Described
from mercer.views.finding_tables import MOST_ROWS, Table, counted, depth, symbol, tables
from mercer.views.terminal import plain

_ZERO = 1e-6  # of the largest entry: a distance from a point to itself, computed as the root of a rounding error


def headline(finding: Described) -> str:
    name, domain = " ".join([finding.subject.name, *_settings(finding)]), finding.domain
    if finding.found:
        return f"INVALID ({'proved' if finding.proved else 'numerical'}): {name} is not a {finding.kind} on {domain}."
    if finding.outcome is Outcome.IMPRECISE:
        return f"IMPRECISE: {name} errs by {depth(finding):.1e} or more on {domain}, far beyond float32's rounding."
    if finding.faulty:
        return f"{finding.outcome.name.replace('_', ' ')}: {name} fails on {domain}."
    if finding.outcome is Outcome.INCONCLUSIVE:
        return f"INCONCLUSIVE: {name} could not be searched on {_searched(finding)}."
    start = "NOISE ONLY" if finding.outcome is Outcome.NOISE else "NONE FOUND"
    return (
        f"{start}: no counterexample to {name}{' as a variogram' * (finding.kind != 'kernel')} on {_searched(finding)}."
    )


def _settings(finding: Described) -> list[str]:
    parameters = finding.subject.parameters if finding.subject.formula else {}
    return [f"with {', '.join(f'{name} = {value}' for name, value in parameters.items())}"] if parameters else []


def _searched(finding: Described) -> str:
    domain, dims = finding.domain, list(finding.effort.dims)
    if len(dims) > 1 and isinstance(domain, Sphere):
        return f"the sphere of radius {domain.radius:.12g} in {_dims(dims)}"
    if len(dims) > 1 and isinstance(domain, Box):
        return f"{str(domain).partition('^')[0]}^d in {_dims(dims)}"
    return str(domain)


def explanation(finding: Described) -> list[str]:
    """Paragraphs."""
    form = f"vᵀ{symbol(finding)}v"
    if finding.found:
        sign = "> 0" if finding.kind == "variogram" else "< 0"
        where = f"On {counted(finding)}, too many to print, " * (len(finding.points) > MOST_ROWS)
        lines = [f"{where}{form} = {finding.value:.6g} {sign}. {_why(finding)}", _how_sure(finding, form)]
        lines += ["No smaller subset of the list fails."] * (finding.smallest and len(finding.points) > 1)
    elif finding.outcome is Outcome.IMPRECISE:
        lines = [
            f"On {counted(finding)} {form} = {finding.value:.6g}, which has the wrong sign. The values are too coarse "
            "to tell whether the formula is at fault too. Look for rounding, a table, or digits that cancel."
        ]
    elif finding.outcome is Outcome.NOISE:
        lines = [_about_noise(finding)]
    elif finding.detail:
        lines = [f"{finding.detail[:1].upper()}{finding.detail[1:]}."]
    elif len(finding.weights):
        wrong = "positive" if finding.kind == "variogram" else "negative"
        lines = [f"On the certificate's points {form} = {finding.value:.6g}, which is not {wrong}."]
    else:
        lines = []
    if isinstance(finding.domain, Rows):
        lines += columns_used(finding.domain.columns)
    return lines + _effort(finding) + advice(finding)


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


def _how_sure(finding: Described, form: str) -> str:
    if not finding.proved:
        return f"{_against_noise(finding)} Not proved: {finding.detail.replace('vᵀKv', form)}."
    if finding.enclosure.startswith("["):
        return f"Proved in ball arithmetic: the formula's exact {form} lies in {finding.enclosure}."
    exact = f": {form} = {finding.enclosure}" * (len(finding.enclosure) < 40)
    return f"Proved in exact arithmetic, since the values are integers or fractions{exact}."


def _about_noise(finding: Described) -> str:
    if finding.guard:
        cost = -abs(finding.value) / float(finding.weights @ finding.weights)
        return (
            f"A guard in the code, which acts {finding.guard}, costs definiteness: on {counted(finding)} "
            f"there is an eigenvalue of {cost:.2g} or less. The formula that it guards is not refuted."
        )
    cause = f"For the worst, {finding.detail}." if finding.refuted else _against_noise(finding)
    return f"Negative eigenvalues appeared, but none clear of the code's own error. {cause}"


def _against_noise(finding: Described) -> str:
    subject = "this" if finding.found else "the worst"
    need = f"To explain {subject}, entries must err by {depth(finding):.1e}"
    if isinstance(finding.domain, Items):
        return f"{need}; rounding may account for {finding.noise:.1e}."
    need += f"; the noise measured there is {finding.noise:.1e}."
    if finding.found or MARGIN * finding.noise >= depth(finding):
        return need
    return f"{need} That is too faint, or too like the noise met elsewhere, to count without a proof."


def _effort(finding: Described) -> list[str]:
    effort, lines = finding.effort, []
    if finding.found and (lower := [dim for dim in effort.dims if dim < finding.dim]):
        lines.append(f"A shorter search in {_dims(lower)} found nothing, which proves nothing.")
    if not finding.faulty and effort.candidates:
        sets, members = ("set", "items") if isinstance(finding.domain, Items) else ("point set", "points")
        tried = f"{effort.candidates:,} {sets}{'s' * (effort.candidates > 1)} of up to {effort.largest:,} {members}"
        lines.append(f"Tried {tried} in {effort.seconds:.1f} s: {', '.join(effort.families)}.")
        lines.append(f"This does not prove the {finding.kind} valid.")
    if effort.interrupted:
        lines.append("The search was interrupted; this is the best so far.")
    return lines


def advice(finding: Described) -> list[str]:
    """What to try next."""
    gram, lines = finding.gram, []
    has_zero_diagonal = len(gram) > 1 and np.abs(gram.diagonal()).max() <= _ZERO * np.abs(gram).max()
    if finding.found and finding.kind == "kernel" and has_zero_diagonal and not finding.outputs:
        which = "it" if gram.sum() > 0 else "its negative"
        lines.append(
            f"The diagonal is zero, as for a distance. If {which} is meant as a variogram or a squared distance, "
            'test that with --variogram, or kind="variogram".'
        )
    if finding.found and finding.kind == "variogram" and (gram.diagonal() >= gram.max(axis=1)).all() and gram.max() > 0:
        lines.append(
            "It is largest where x = z, as a covariance is. To test it as one, leave out the variogram option."
        )
    if finding.cholesky_fails and not finding.faulty:
        lines.append("Cholesky fails on these rows all the same. `mercer diagnose` with the same --data says why.")
    if finding.outcome is Outcome.INCONCLUSIVE:
        lines.append("If the kernel is only slow, raise the budget.")
    return lines


def _dims(dims: list[int]) -> str:
    if len(dims) == 1:
        return f"dimension {dims[0]}"
    consecutive = len(dims) > 2 and dims[-1] - dims[0] == len(dims) - 1
    return f"dimensions {dims[0]} to {dims[-1]}" if consecutive else f"dimensions {', '.join(map(str, dims))}"


def points_beside_argument(finding: Described) -> str:
    lower = f" In dimension {finding.invalid_from} it found none." * (finding.invalid_from != finding.dim)
    value = f"vᵀ{symbol(finding)}v = {finding.value:.6g}"
    return f"The search found {counted(finding)} in {finding.domain} with {value}, too many to print.{lower}"


def as_text(finding: Described) -> str:
    if finding.answer is not None:
        return repr(finding.answer)
    if finding.argument is not None:
        return f"{finding.argument!r}\n\n{plain(textwrap.fill(points_beside_argument(finding), 100))}"
    blocks = [headline(finding), *(f"{caption}\n{_aligned(table)}" for caption, table in tables(finding).items())]
    return plain("\n\n".join([*blocks, "\n".join(textwrap.fill(line, 100) for line in explanation(finding))]))


def _aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)) for row in table)
