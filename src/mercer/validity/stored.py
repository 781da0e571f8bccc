"""Derivations as JSON files, and their replay. A file is data: its formulas are parsed, and nothing is run."""

from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from mercer.errors import InputError
from mercer.formulas.parser import VARIABLES, parse
from mercer.formulas.printing import as_text, number_text
from mercer.subject.result import Guard
from mercer.validity.answers import Proved, Split
from mercer.validity.trusted.algebra.intervals import Interval, between
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.checker import DEEPEST, checked
from mercer.validity.trusted.derivation import Part, Proof, Step
from mercer.validity.trusted.point_sets import PointSet
from mercer.validity.trusted.question import Omitted, Question, Scope, is_matrix

FORMAT = "mercer-derivation"
MAX_BYTES = 1 << 26
Number = Annotated[str, Field(pattern=r"^-?[0-9]+(/[1-9][0-9]*|(\.[0-9]+)?(e-?[0-9]{1,3})?)$", max_length=4000)]
Dim = Annotated[int, Field(ge=1, le=10_000)]


@dataclass(frozen=True)
class _Domain:
    fewest: Dim
    most: Dim | None
    low: list[Number] | None = None
    high: list[Number] | None = None
    radius: Number | None = None
    omitted: Omitted = ""
    by_axis: bool = False


@dataclass(frozen=True)
class _Proof:
    valid: bool
    domain: _Domain
    steps: list[Step]
    points: list[list[Number]] | None = None
    weights: list[Number] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    values: dict[str, Number] = field(default_factory=dict)


@dataclass(frozen=True)
class _Part:
    low: Number
    high: Number
    proof: _Proof | None


@dataclass(frozen=True)
class _Guard:
    code: str
    place: str
    cost: Annotated[float, Field(ge=0)] | None


@dataclass(frozen=True)
class _File:
    format: Literal["mercer-derivation"]
    version: Literal[1, 2]  # 2 only if it has `for_all` or several outputs, so that earlier releases open the others
    name: str
    formula: str
    kind: Literal["kernel", "variogram"]
    parameters: dict[str, Number]
    domain: _Domain
    proofs: list[_Proof] = field(default_factory=list)
    varied: str = ""
    parts: list[_Part] = field(default_factory=list)
    is_code: bool = False
    guards: list[_Guard] = field(default_factory=list)  # that the code has, and `formula` has not
    for_all: dict[str, tuple[Number | None, Number | None]] = field(default_factory=dict)  # None where there is no end


def _texts(values: Any) -> Any:
    if values is None:
        return None
    return number_text(values) if isinstance(values, Fraction) else list(map(_texts, values))


def _numbers(texts: Any) -> Any:
    if texts is None:
        return None
    return Fraction(texts) if isinstance(texts, str) else tuple(map(_numbers, texts))


def _stored_domain(scope: Scope) -> _Domain:
    low, high, radius = map(_texts, (scope.low, scope.high, scope.radius))
    return _Domain(scope.fewest, scope.most, low, high, radius, scope.omitted, scope.by_axis)


def _scope(domain: _Domain) -> Scope:
    low, high, radius = map(_numbers, (domain.low, domain.high, domain.radius))
    return Scope(domain.fewest, domain.most, low, high, radius, domain.omitted, domain.by_axis).validated()


def _stored_proof(proof: Proof) -> _Proof:
    values = {name: number_text(value) for name, value in proof.values.items()}
    stored = _Proof(proof.valid, _stored_domain(proof.scope), list(proof.steps), values=values)
    if (found := proof.points) is None:
        return stored
    return replace(stored, points=_texts(found.points), weights=_texts(found.weights), outputs=list(found.outputs))


def _end(end: Any) -> Any:
    return None if abs(end) == inf else number_text(end)


def _span(low: str | None, high: str | None) -> Interval:
    span = between(-inf if low is None else Fraction(low), inf if high is None else Fraction(high))
    if span.low >= span.high:
        raise Stuck("a parameter's interval is empty")
    return span


def as_data(answer: Proved | Split) -> dict[str, Any]:
    if (question := answer.question) is None:
        raise InputError("there is no derivation to save, since the code's formula could not be recovered")
    parameters = {name: number_text(value) for name, value in question.parameters.items()}
    scope = answer.features.space if answer.features else answer.scope
    about = answer.name, as_text(question.tree), answer.kind, parameters, _stored_domain(scope)
    for_all = {name: (_end(span.low), _end(span.high)) for name, span in question.spans.items()}
    version: Literal[1, 2] = 2 if for_all or question.outputs > 1 else 1
    guards = [_Guard(**guard.as_dict()) for guard in answer.guards]
    file = _File("mercer-derivation", version, *about, is_code=answer.is_code, guards=guards, for_all=for_all)
    if isinstance(answer, Proved):
        return asdict(replace(file, proofs=list(map(_stored_proof, answer.proofs))))
    parts = [
        _Part(_texts(each.low), _texts(each.high), _stored_proof(each.proof) if each.proof else None)
        for each in answer.parts
    ]
    return asdict(replace(file, varied=question.varied, parts=parts))


def replayed(path: Path) -> Proved | Split:
    """What the file proves, once every step of it has been checked. `InputError` names the first that fails."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a derivation")
    try:
        return _replayed(TypeAdapter(_File).validate_json(path.read_text(encoding="utf-8-sig", errors="replace")))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path} is not a version 1 or 2 derivation ({'.'.join(map(str, first['loc']))}: {first['msg']})"
        ) from None
    except (Stuck, InputError, RecursionError) as error:
        raise InputError(f"{path} is REJECTED: {error}") from None


def _is_about(proof: Proof, stated: Scope, *, is_range: bool) -> bool:
    """A refutation must lie within the stated domain. A proof of validity must cover it, in some of its dimensions."""
    if not proof.valid:
        return stated.covers(proof.scope)
    if is_range:
        return proof.scope.covers(stated)
    overlaps = stated.fewest <= (proof.scope.most or inf) and proof.scope.fewest <= (stated.most or inf)
    return overlaps and proof.scope.covers(replace(stated, fewest=proof.scope.fewest, most=proof.scope.most))


def _replayed(file: _File) -> Proved | Split:
    """The file's `name`, `is_code` and `guards` cannot be checked, so the answer is about the formula."""
    tree = parse(file.formula, [*file.parameters, *file.for_all, file.varied], DEEPEST)
    used = {node.name for node in tree.walk() if node.op == "parameter"}
    parameters = {name: Fraction(value) for name, value in file.parameters.items() if name in used}
    spans = {name: _span(*ends) for name, ends in file.for_all.items()}
    question, scope = Question(tree, file.kind, parameters, file.varied, spans), _scope(file.domain)
    if any(file.varied or name in (*parameters, *VARIABLES) or not name.isidentifier() for name in spans):
        raise Stuck("a parameter with an interval must have a name of its own, and no value")
    if is_matrix(tree) and (file.kind != "kernel" or question.outputs == 1):
        raise Stuck("a matrix must be a kernel with two outputs or more")
    if file.varied and (file.varied in parameters or not file.varied.isidentifier() or scope.fewest != scope.most):
        raise Stuck("a range needs one dimension, and one parameter that has no value")

    def verified(stored: _Proof, asked: Question) -> Proof:
        points = (
            PointSet(_numbers(stored.points), _numbers(stored.weights), tuple(stored.outputs))
            if stored.points
            else None
        )
        values = {name: Fraction(value) for name, value in stored.values.items()}
        proof = Proof(stored.valid, _scope(stored.domain), tuple(stored.steps), points, values=values)
        if not _is_about(proof, scope, is_range=bool(file.varied)):
            raise Stuck("a proof is about another domain than the one stated")
        return checked(asked, proof)

    about = as_text(tree), file.kind, scope, question, as_text(tree)
    guards = tuple(Guard(each.code, each.place, inf if each.cost is None else each.cost) for each in file.guards)
    if not file.varied:
        if not file.proofs:
            raise Stuck("it holds no proof")
        return Proved(*about, guards=guards, proofs=tuple(verified(each, question) for each in file.proofs))
    ends = [(Fraction(part.low), Fraction(part.high)) for part in file.parts]
    if not ends or any(low > high for low, high in ends) or any(a[1] != b[0] or a == b for a, b in pairwise(ends)):
        raise Stuck("its parts do not join up")
    if any((low == high) != (at % 2 == 0) for at, (low, high) in enumerate(ends)):
        raise Stuck("its parts do not alternate between single values and intervals")
    parts = (
        Part(*pair, verified(part.proof, question.about(*pair)) if part.proof else None)
        for pair, part in zip(ends, file.parts, strict=True)
    )
    return Split(*about, guards=guards, parameter=file.varied, parts=tuple(parts))
