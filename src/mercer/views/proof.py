"""The report on an answer of `prove` or `valid_range`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from fractions import Fraction
from math import inf
from typing import Any

from mercer.formulas.printing import number_text
from mercer.status import Status
from mercer.subject.result import ROUNDED
from mercer.validity.answers import Counterexample, Dims, Inquiry, Proved, Split, Stretch
from mercer.validity.trusted.claims import RULES
from mercer.validity.trusted.derivation import Proof
from mercer.validity.trusted.point_sets import PointSet
from mercer.validity.trusted.question import Scope
from mercer.views.report import Headline, Line, Paragraph, Report, Section, Steps, Table
from mercer.views.wording import first_few, paragraphs, sentence, short

_MOST_ROWS = 12
_MOST_COORDINATES = 6
_MOST_READINGS = 4
_MOST_VALUES = 12
_MOST_UNDECIDED = 1e-3  # of a range that has done its job
_OMITTED = {"origin": "the origin", "zeros": "points with a zero coordinate"}
_STATUSES: dict[str, Status] = {"valid": "passed", "invalid": "failed", "unknown": "inconclusive"}
_MARKS = {
    "valid": Line("VALID (proved)", "good"),
    "invalid": Line("INVALID (proved)", "bad"),
    "unknown": Line("UNKNOWN", "doubtful"),
}


def status(answer: Proved | Split) -> Status:
    if isinstance(answer, Proved):
        return _STATUSES[answer.verdict]
    undecided = sum(high - low for low, high in answer.unknown)
    span = answer.parts[-1].high - answer.parts[0].low
    return "inconclusive" if undecided > _MOST_UNDECIDED * span else "passed"


def report(answer: Proved | Split) -> Report:
    title = Headline(headline(answer), status(answer))
    about_code = paragraphs(_about_code(answer))
    if isinstance(answer, Split):
        return [[title], about_code, [_range_table(answer)], closing(answer)]
    return [
        [title, *_by_dimension(answer), *paragraphs(_about_values(answer))],
        about_code,
        *_proofs(answer),
        closing(answer),
    ]


def data(answer: Proved | Split) -> dict[str, Any]:
    about = {
        "version": 1,
        "kernel": answer.name,
        "formula": answer.formula or None,
        "kind": answer.kind,
        "obstacle": answer.obstacle or None,
        "white_noise_left_out": answer.has_white_noise,
        "guards": [guard.as_dict() for guard in answer.guards],
    }
    if isinstance(answer, Split):
        parts = [
            {"verdict": each.verdict, "ends": list(map(number_text, each.ends)), "closed": each.closed}
            for each in answer.stretches
        ]
        spans = {"valid": answer.valid, "invalid": answer.invalid, "unknown": answer.unknown}
        return {**about, "parameter": answer.parameter, **spans, "parts": parts}
    found = answer.counterexample
    return {
        **about,
        "verdict": answer.verdict,
        "dimensions": {"valid": answer.valid_dims, "invalid": answer.invalid_dims, "unknown": answer.unknown_dims},
        "steps": [{**asdict(step), "source": RULES[step.rule].source} for step in answer.steps],
        "counterexample": None if found is None else _counterexample_data(found),
        "for_all": _intervals(answer),
        "values": answer.values,
        "other_values": _other_values(answer.other_values),
        "suggestion": answer.suggestion or None,
        "tried": answer.tried,
    }


def _counterexample_data(found: Counterexample) -> dict[str, Any]:
    return {
        "points": found.points,
        "weights": found.weights,
        "exact_points": [list(map(number_text, point)) for point in found.exact_points],
        "exact_weights": list(map(number_text, found.exact_weights)),
        "enclosure": found.enclosure,
        "outputs": found.outputs,
    }


def _other_values(answer: Proved | None) -> dict[str, Any] | None:
    return (
        None if answer is None else {"verdict": answer.verdict, "for_all": _intervals(answer), "values": answer.values}
    )


def _intervals(answer: Proved) -> dict[str, list[float | None]]:
    """JSON has no infinity, so a missing end is null."""
    spans = answer.question.spans if answer.question else {}
    return {
        name: [None if abs(end) == inf else float(end) for end in (span.low, span.high)] for name, span in spans.items()
    }


def headline(answer: Proved | Split) -> str:
    scope, name, lowest = answer.scope, _name(answer), _lowest_dim(answer.scope)
    asked = _dims([(scope.fewest, scope.most)], lowest)
    domain = _domain(scope)
    what = f"a {answer.kind}"
    if answer.question and answer.question.outputs > 1:
        what += f" with {answer.question.outputs} outputs"
    if domain:
        what += f" {domain},"
    if answer.guards and answer.is_code:
        is_refuted = isinstance(answer, Proved) and answer.verdict == "invalid"
        name += f", {'even without' if is_refuted else 'apart from'} its {_guards(answer)},"
    if isinstance(answer, Split):
        return f"{name} as {what} {asked}:"
    if answer.verdict == "invalid":
        dims = asked if scope.fewest == scope.most else _dims(answer.invalid_dims, lowest).replace("every", "any")
        if answer.has_white_noise:
            name += ", with its white noise left out,"
        how = "proved" if answer.witness is None or answer.witness.proved else "numerical"
        return f"INVALID ({how}): {name} is not {what} {dims}."
    if answer.verdict == "unknown":
        dims = _dims(answer.unknown_dims, lowest)
        return f"UNKNOWN: no proof either way that {name} is {what} {dims}{_for_all(answer)}."
    dims = _dims(answer.valid_dims, lowest)
    return f"VALID (proved): {name} is {what} {dims}{_for_all(answer)}{_exception(answer.proofs)}."


def _for_all(answer: Inquiry) -> str:
    spans = answer.question.spans if answer.question else {}
    conditions = [_condition(name, span.low, span.high) for name, span in spans.items()]
    return f", for all {first_few(conditions, _MOST_VALUES)}" if conditions else ""


def _condition(name: str, low: Any, high: Any) -> str:
    if high == inf:
        return name if low == -inf else f"{name} > {number_text(low)}"
    return f"{name} < {number_text(high)}" if low == -inf else f"{number_text(low)} < {name} < {number_text(high)}"


def _name(answer: Inquiry) -> str:
    parameters = dict(answer.question.parameters if answer.question else {})
    if isinstance(answer, Proved) and answer.refutation:
        parameters |= answer.refutation.values
    elif isinstance(answer, Proved) and answer.witness:
        parameters |= answer.run_at
    return f"{short(answer.name)} with {_values(parameters)}" if parameters else short(answer.name)


def _values(parameters: Mapping[str, Fraction]) -> str:
    return first_few([short(f"{name} = {number_text(value)}") for name, value in parameters.items()], _MOST_VALUES)


def _lowest_dim(scope: Scope) -> int:
    return 2 if scope.radius else 1


def _dims(spans: list[Dims], lowest: int = 1) -> str:
    def one(low: int, high: int | None) -> str:
        if high is None:
            return "in every dimension" if low <= lowest else f"from dimension {low}"
        if low == high:
            return f"in dimension {low}"
        return f"up to dimension {high}" if low <= lowest else f"in dimensions {low} to {high}"

    return " and ".join(one(*span) for span in spans)


def _domain(scope: Scope) -> str:
    if scope.radius is not None:
        return f"on the sphere of radius {number_text(scope.radius)}"
    if scope.unbounded:
        return ""
    count = max(len(scope.low or ()), len(scope.high or ()), 1)
    sides = [_side(scope, axis) for axis in range(min(count, _MOST_COORDINATES))]
    if count == 1 and scope.most != 1:
        return f"with coordinates in {sides[0]}"
    if count > len(sides):
        sides.append("…")
    return f"on {' × '.join(sides)}"


def _side(scope: Scope, axis: int) -> str:
    span = scope.interval(axis)
    start = f"[{number_text(span.low)}" if scope.low else "(−∞"
    end = f"{number_text(span.high)}]" if scope.high else "∞)"
    return f"{start}, {end}"


def _exception(proofs: Sequence[Proof]) -> str:
    omitted = next((proof.scope.omitted for proof in proofs if proof.scope.omitted), "")
    return f", except at {_OMITTED[omitted]}, where it is not defined" if omitted else ""


def _by_dimension(answer: Proved) -> Section:
    """Where more than one was asked about and they differ."""
    groups = {"Valid": answer.valid_dims, "Invalid": answer.invalid_dims, "Undecided": answer.unknown_dims}
    verdicts = [f"{word} {_dims(spans, _lowest_dim(answer.scope))}." for word, spans in groups.items() if spans]
    if len(verdicts) > 1 and answer.scope.fewest != answer.scope.most:
        return [Paragraph(" ".join(verdicts))]
    return []


def _guards(answer: Inquiry) -> str:
    noun = "rounding" if all(guard.place == ROUNDED for guard in answer.guards) else "guard"
    return noun if len(answer.guards) == 1 else f"{noun}s"


def _about_values(answer: Proved) -> Iterator[str]:
    if not answer.is_about_present_values:
        return
    yield "That is about the present values of its hyperparameters."
    others = answer.other_values
    if others is not None and others.refutation is not None:
        yield f"It is INVALID with {_values(others.refutation.values)}, which its library allows."
    elif others is not None and others.verdict == "valid":
        yield f"It also holds{_for_all(others).removeprefix(',')}."
    elif answer.verdict == "valid":
        yield "To ask about the others, give for_all=True, or --for-all."


def _about_code(answer: Inquiry) -> Iterator[str]:
    if answer.guards and not answer.is_code:
        yield f"The file says that code computes this formula without its {_guards(answer)}. That was not checked."
        yield from (f"{guard}." for guard in answer.guards)
    if not answer.is_code or answer.question is None:
        return
    subject = f"Without its {_guards(answer)}, the code" if answer.guards else "The code"
    yield f"{subject} computes {short(answer.formula)}."
    if answer.features is not None:
        width = answer.features.space.fewest
        yield f"There x and z stand for g(x) and g(z), the {width:,} values that it works out from each point alone."
        yield "A proof holds for every such g, wherever that is defined."
    yield from (f"{guard}." for guard in answer.guards)
    yield "Any proof is about that formula; mercer check tests the code itself."
    if answer.has_white_noise:
        yield "Its white noise was left out. That cannot spoil a valid kernel, but may hide a fault from k(X)."
    if readings := [f"{value} as {meaning}" for value, meaning in answer.float_readings.items()]:
        yield f"Floats are read as what they stand for: {first_few(readings, _MOST_READINGS)}."
    if not answer.question.is_exact:
        yield "Other long floats are read as their decimals, and a refutation must survive their rounding."


def _proofs(answer: Proved) -> Iterator[Section]:
    """The refutation and the proof that reaches furthest, with a heading unless one of them says it all."""
    proofs = [proof for proof in answer.proofs if proof.valid][-1:]
    if answer.refutation:
        proofs.insert(0, answer.refutation)
    for proof in proofs:
        if len(proofs) > 1 or answer.verdict == "unknown":
            dims = _dims([(proof.scope.fewest, proof.scope.most)])
            yield [Line(f"Why it {'holds' if proof.valid else 'fails'} {dims}:")]
        if proof.steps:
            yield [Steps([(step.expression, step.justification) for step in proof.steps])]
        if proof.points:
            yield _points_table(proof.points)
            yield [Paragraph(_about_points(proof, answer.kind))]


def _points_table(found: PointSet) -> Section:
    if len(found.points) > _MOST_ROWS:
        return []
    columns = {
        "point": list(map(_point, found.points)),
        "output": list(map(str, found.outputs)),
        "weight v": list(map(number_text, found.weights)),
    }
    used = {title: cells for title, cells in columns.items() if cells}
    return [Table(list(zip(*used.values(), strict=True)), list(used))]


def _point(point: tuple[Fraction, ...]) -> str:
    """A long point is given without the zeros at its end."""
    used = len(point)
    if used > _MOST_COORDINATES:
        used = max((at + 1 for at, value in enumerate(point) if value), default=1)
    coordinates = first_few([number_text(value) for value in point[:used]], 2 * _MOST_COORDINATES)
    if used < len(point) and used <= 2 * _MOST_COORDINATES:
        coordinates += ", 0, …, 0"
    return f"({coordinates})"


def _about_points(proof: Proof, kind: str) -> str:
    assert proof.points is not None
    count = len(proof.points.points)
    if count == 1:
        which = "this point"
    elif count <= _MOST_ROWS:
        which = f"these {count} points"
    else:
        which = f"{count:,} points, which --json and --save give,"
    if proof.scope.radius is not None:
        which += ", scaled onto the sphere,"
    if not proof.points.weights:
        return f"On {which} it is not symmetric: k(x, z) and k(z, x) differ."
    if kind == "kernel":
        return f"On {which} vᵀKv lies in {proof.enclosure}, below 0."
    return f"On {which} Σv = 0, yet vᵀΓv lies in {proof.enclosure}, above 0."


def closing(answer: Proved | Split) -> Section:
    """What stood in the prover's way, and what it tried."""
    if isinstance(answer, Split):
        remarks = [answer.obstacle] if answer.unknown else []
    elif answer.witness is not None:
        remarks = [short(answer.obstacle)]
    elif answer.verdict == "unknown":
        remarks = [short(answer.obstacle)]
        if answer.tried:
            remarks.append(f"tried {', '.join(answer.tried)}")
    else:
        remarks = []
    if isinstance(answer, Proved) and (found := answer.suggest()):
        remarks.append(f"{found.change} it is {short(found.formula)}, which is proved to be a {answer.kind}")
    return [Paragraph(sentence(remark)) for remark in remarks if remark]


def stretch_text(stretch: Stretch, name: str) -> str:
    low, high = map(number_text, stretch.ends)
    if low == high:
        return f"{name} = {low}"
    above, below = ("≤" if is_closed else "<" for is_closed in stretch.closed)
    return f"{low} {above} {name} {below} {high}"


def _range_table(answer: Split) -> Table:
    rows = [(stretch_text(each, answer.parameter), _MARKS[each.verdict], _method(each)) for each in answer.stretches]
    return Table(rows)


def _method(stretch: Stretch) -> str:
    """The proofs for single values count only where the stretch is nothing more."""
    parts = [part for part in stretch.parts if part.low < part.high or len(stretch.parts) == 1]
    proofs = [part.proof for part in parts if part.proof]
    rules = dict.fromkeys(_decisive(proof) for proof in proofs)
    return f"by {', '.join(rules)}{_exception(proofs)}" if rules else ""


def _decisive(proof: Proof) -> str:
    steps = [step for step in proof.steps if step.kind == "profile"] or proof.steps
    return f"the {steps[-1].rule} rule" if steps else "points"
