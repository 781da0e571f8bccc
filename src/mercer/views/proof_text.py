"""An answer of `prove` or `valid_range` in words. The notebook view is made from the same parts."""

import re
import textwrap
from fractions import Fraction

from mercer.formulas.printing import number_text
from mercer.validity.answers import Dims, Inquiry, Proved, Split, Stretch
from mercer.validity.trusted.derivation import Proof
from mercer.validity.trusted.question import Scope
from mercer.views.terminal import plain

_WIDTH = 100
_MOST_ROWS = 12
_MOST_COORDINATES = 6
_MOST_STEPS = 40
_LONGEST_FORMULA = 400
_OMITTED = {"origin": "the origin", "zeros": "points with a zero coordinate"}


def short(formula: str) -> str:
    """A long formula's ends, and the first digits of a long number."""
    formula = re.sub(r"(\d\.\d{9})\d{3,}", r"\1…", formula)
    return formula if len(formula) <= _LONGEST_FORMULA else f"{formula[: _LONGEST_FORMULA - 60]} … {formula[-50:]}"


def dims_text(spans: list[Dims], lowest: int = 1) -> str:
    def one(low: int, high: int | None) -> str:
        if high is None:
            return "in every dimension" if low <= lowest else f"from dimension {low}"
        if low == high:
            return f"in dimension {low}"
        return f"up to dimension {high}" if low <= lowest else f"in dimensions {low} to {high}"

    return " and ".join(one(*span) for span in spans)


def domain_text(scope: Scope) -> str:
    if scope.radius is not None:
        return f" on the sphere of radius {number_text(scope.radius)}"
    if scope.unbounded:
        return ""
    count = max(len(scope.low or "1"), len(scope.high or "1"))
    spans = [scope.interval(axis) for axis in range(min(count, _MOST_COORDINATES))]
    sides = [
        f"{f'[{number_text(s.low)}' if scope.low else '(−∞'}, {f'{number_text(s.high)}]' if scope.high else '∞)'}"
        for s in spans
    ]
    if count == 1 and scope.most != 1:
        return f" with coordinates in {sides[0]}"
    return f" on {' × '.join(sides)}{' × …' * (count > len(sides))}"


def subject(answer: Inquiry) -> str:
    parameters = answer.question.parameters if answer.question else {}
    values = ", ".join(f"{name} = {number_text(value)}" for name, value in parameters.items())
    return short(f"{answer.name} with {values}" if values else answer.name)


def headline(answer: Proved | Split) -> str:
    scope, lowest = answer.scope, 2 if answer.scope.radius else 1
    asked, where = dims_text([(scope.fewest, scope.most)], lowest), domain_text(scope)
    name, what = subject(answer), f"a {answer.kind}{where}{',' * bool(where)}"
    if isinstance(answer, Split):
        return f"{name} as {what} {asked}:"
    if answer.verdict == "invalid":
        dims = asked if scope.fewest == scope.most else dims_text(answer.invalid_dims, lowest).replace("every", "any")
        name += ", with its white noise left out," if answer.has_white_noise else ""
        how = "proved" if answer.witness is None or answer.witness.proved else "numerical"
        return f"INVALID ({how}): {name} is not {what} {dims}."
    if answer.verdict == "unknown":
        return f"UNKNOWN: no proof either way that {name} is {what} {dims_text(answer.unknown_dims, lowest)}."
    reach = dims_text(answer.valid_dims, lowest)
    return f"VALID (proved): {name} is {what} {reach}{_exception(answer.proofs)}."


def _exception(proofs: tuple[Proof, ...]) -> str:
    omitted = next((proof.scope.omitted for proof in proofs if proof.scope.omitted), "")
    return f", except at {_OMITTED[omitted]}, where it is not defined" if omitted else ""


def summary(answer: Proved) -> list[str]:
    """By dimension, where more than one was asked about and they differ."""
    groups = {"Valid": answer.valid_dims, "Invalid": answer.invalid_dims, "Undecided": answer.unknown_dims}
    lines = [f"{word} {dims_text(spans, 2 if answer.scope.radius else 1)}." for word, spans in groups.items() if spans]
    return [" ".join(lines)] if len(lines) > 1 and answer.scope.fewest != answer.scope.most else []


def about_code(answer: Inquiry) -> list[str]:
    if not answer.is_code or answer.question is None:
        return []
    lines = [
        f"The code computes {short(answer.formula)}.",
        "Any proof is about that formula; mercer check tests the code itself.",
    ]
    if answer.has_white_noise:
        lines.append("Its white noise was left out. That cannot spoil a valid kernel, but may hide a fault from k(X).")
    readings = [f"{value} as {meaning}" for value, meaning in answer.float_readings.items()]
    if readings:
        lines.append(f"Floats are read as what they stand for: {', '.join(readings[:4])}{', …' * (len(readings) > 4)}.")
    if not answer.question.is_exact:
        lines.append("Other long floats are read as their decimals, and a refutation must survive their rounding.")
    return lines


def point_rows(proof: Proof) -> list[list[str]]:
    """A header and the points, unless there are too many to read."""
    if proof.points is None or len(proof.points.points) > _MOST_ROWS:
        return []
    weights = [number_text(weight) for weight in proof.points.weights] or ["", ""]
    return [
        ["point", "weight v" * bool(proof.points.weights)],
        *map(list, zip(map(_point, proof.points.points), weights, strict=True)),
    ]


def _point(point: tuple[Fraction, ...]) -> str:
    used = (
        max((at + 1 for at, value in enumerate(point) if value), default=1)
        if len(point) > _MOST_COORDINATES
        else len(point)
    )
    rest = ", …" if used > 2 * _MOST_COORDINATES else ", 0, …, 0" * (used < len(point))
    return f"({', '.join(map(number_text, point[: min(used, 2 * _MOST_COORDINATES)]))}{rest})"


def about_points(proof: Proof, kind: str) -> str:
    assert proof.points is not None
    count, scaled = len(proof.points.points), ", scaled onto the sphere," * (proof.scope.radius is not None)
    if not proof.points.weights:
        return f"On these 2 points{scaled} it is not symmetric: k(x, z) and k(z, x) differ."
    form = "vᵀKv lies in {}, below 0" if kind == "kernel" else "Σv = 0, yet vᵀΓv lies in {}, above 0"
    which = (
        f"these {count} points"
        if 1 < count <= _MOST_ROWS
        else "this point"
        if count == 1
        else f"{count:,} points, which --json and --save give,"
    )
    return f"On {which}{scaled} {form.format(proof.enclosure)}."


def closing(answer: Proved | Split) -> list[str]:
    if isinstance(answer, Split):
        return [f"{answer.obstacle[:1].upper()}{answer.obstacle[1:]}."] * bool(answer.obstacle and answer.unknown)
    if answer.witness is not None and answer.obstacle:
        return [f"{answer.obstacle[:1].upper()}{short(answer.obstacle[1:])}."]
    if answer.verdict != "unknown":
        return []
    tried = [f"Tried {', '.join(answer.tried)}."] * bool(answer.tried)
    remarks = filter(None, (answer.obstacle, answer.suggestion))
    return [*(f"{each[:1].upper()}{short(each[1:])}." for each in remarks), *tried]


def stretch_text(stretch: Stretch, name: str) -> str:
    (low, high), (closed_low, closed_high) = map(number_text, stretch.ends), stretch.closed
    return (
        f"{name} = {low}"
        if low == high
        else f"{low} {'≤' if closed_low else '<'} {name} {'≤' if closed_high else '<'} {high}"
    )


def range_rows(answer: Split) -> list[list[str]]:
    def method(stretch: Stretch) -> str:
        proofs = [
            part.proof for part in stretch.parts if part.proof and (part.low < part.high or len(stretch.parts) == 1)
        ]
        rules = dict.fromkeys(_decisive(proof) for proof in proofs)
        return f"by {', '.join(rules)}{_exception(tuple(proofs))}" if rules else ""

    words = {"valid": "VALID (proved)", "invalid": "INVALID (proved)", "unknown": "UNKNOWN"}
    return [[stretch_text(each, answer.parameter), words[each.verdict], method(each)] for each in answer.stretches]


def _decisive(proof: Proof) -> str:
    steps = [step for step in proof.steps if step.kind == "profile"] or proof.steps
    return f"the {steps[-1].rule} rule" if steps else "points"


def shown_proofs(answer: Proved) -> list[tuple[str, Proof]]:
    """The refutation and the proof that reaches furthest, with a heading if there are both."""
    valid = [proof for proof in answer.proofs if proof.valid][-1:]
    proofs = [*filter(None, [answer.refutation]), *valid]
    if len(proofs) == 1 and answer.verdict != "unknown":
        return [("", proofs[0])]
    return [
        (f"Why it {'holds' if each.valid else 'fails'} {dims_text([(each.scope.fewest, each.scope.most)])}:", each)
        for each in proofs
    ]


def as_text(answer: Proved | Split) -> str:
    blocks = [
        _filled([headline(answer), *(summary(answer) if isinstance(answer, Proved) else [])], first_whole=True),
        _filled(about_code(answer)),
    ]
    if isinstance(answer, Split):
        blocks.append(_aligned(range_rows(answer)))
    for heading, proof in shown_proofs(answer) if isinstance(answer, Proved) else ():
        steps = [f"{number}. {short(str(step))}" for number, step in enumerate(proof.steps, start=1)]
        steps = (
            steps if len(steps) <= _MOST_STEPS else [*steps[:10], "… (--json and --save give every step)", *steps[-10:]]
        )
        blocks += [
            heading,
            "\n".join(textwrap.fill(step, _WIDTH, subsequent_indent="   ", break_on_hyphens=False) for step in steps),
        ]
        blocks += [_aligned(point_rows(proof)), _filled([about_points(proof, answer.kind)])] if proof.points else []
    return plain("\n\n".join(filter(None, [*blocks, _filled(closing(answer))])))


def _filled(lines: list[str], *, first_whole: bool = False) -> str:
    return "\n".join(line if first_whole and not at else textwrap.fill(line, _WIDTH) for at, line in enumerate(lines))


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "".join(f"  {cell:{width}}" for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    )
