"""A second opinion before "valid" is printed: the formula as it was written, on point sets at many scales.

This uses no normal form, bound or rule, so a fault in one of those cannot hide from it. Floats pick out the suspect
sets, and ball arithmetic confirms them. If it ever objects, the prover has a bug.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from flint import arb, ctx

from mercer.errors import InputError
from mercer.formulas.evaluation import OnFloats, as_written
from mercer.formulas.printing import as_text
from mercer.validity.answers import Proved, Split
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.derivation import Part, Proof
from mercer.validity.trusted.point_sets import Point, PointSet, gram, refuting_value
from mercer.validity.trusted.question import Question, Scope, entries_of

LOG = logging.getLogger("mercer.referee")

_SIZE = 15  # points in a set; odd, so that a centred line passes through the centre
_SCALES = 10.0 ** (np.arange(-8, 11) / 2)  # from 1e-4 to 1e5
_PLAINLY = 1e-7  # an eigenvalue of the scaled matrix: above the √eps that a root or an arccos may lose
_MOST_CONFIRMED = 6  # sets; a formula that cancels looks wrong in floats at many small scales
_HIGH_DIM = 8  # stands for the dimensions beyond it, unless one of those was asked for
_MOST_NUMBERS = 1 << 22  # in one array, which thins out the sets from some hundreds of dimensions
_IN_A_RANGE = Fraction(1, 1000), Fraction(1, 2), Fraction(999, 1000)
_VALUES_EACH = 4  # more settings of the parameters, for each one that a proof covers
_BITS = (128, 1024)


@dataclass(frozen=True)
class Objection:
    reason: str
    refutation: Proof | None = None  # none if the fault is that the formula has no value somewhere


def refereed(answer: Proved) -> Proved:
    """The answer without any proof of validity that is objected to. A confirmed violation takes its place."""
    if (question := answer.question) is None:
        return answer
    proofs, obstacle = [], answer.obstacle
    for proof in answer.proofs:
        if not proof.valid or (found := objection(question, answer.scope, proof.scope)) is None:
            proofs.append(proof)
            continue
        obstacle = found.reason
        if found.refutation and answer.scope.covers(found.refutation.scope):
            proofs.append(found.refutation)
    return replace(answer, proofs=tuple(proofs), obstacle=obstacle)


def refereed_range(answer: Split) -> Split:
    """An interval that is objected to is undecided, apart from the value at which it fails."""
    if (question := answer.question) is None:
        return answer
    parts, obstacle = list[Part](), answer.obstacle
    for part in answer.parts:
        pieces = [part]
        for value in dict.fromkeys(part.low + share * (part.high - part.low) for share in _IN_A_RANGE):
            if part.proof is None or not part.proof.valid:
                break
            if found := objection(question.about(value, value), answer.scope, part.proof.scope, reach=False):
                obstacle, pieces = found.reason, [Part(value, value, found.refutation)]
                if part.low < part.high:
                    pieces = [Part(part.low, value), *pieces, Part(value, part.high)]
                break
        parts += pieces
    return replace(answer, parts=tuple(parts), obstacle=obstacle)


def objection(question: Question, asked: Scope, proved: Scope, *, reach: bool = True) -> Objection | None:
    """To a proof about `proved`, on the domain that was `asked` about. With `reach`, in other dimensions too."""
    dims = _dimensions(question, asked, proved) if reach else [asked.fewest]
    for values, dim in product(question.trials(_VALUES_EACH * len(question.spans) + 1), dims):
        if found := _objection_in(question.at(values), asked.in_dimension(dim), omits_zeros=bool(proved.omitted)):
            LOG.error("A derivation for %s was overruled. This is a bug in Mercer.", as_text(question.tree))
            return replace(found, refutation=found.refutation and replace(found.refutation, values=values))
    return None


def _dimensions(question: Question, asked: Scope, proved: Scope) -> list[int]:
    """The one that was asked about, and the ends of the proof's reach."""
    if asked.has_axes:
        return [asked.fewest]
    own = min(max(asked.fewest, proved.fewest), proved.most or np.inf)
    highest = max(min(proved.most or _HIGH_DIM, _HIGH_DIM), proved.fewest)
    if question.in_distance is not None:  # a low dimension lies inside a higher one
        return list(dict.fromkeys([int(own), max(highest, int(own))]))
    return list(dict.fromkeys([int(own), max(proved.fewest, 2 if asked.radius else 1), highest]))


def _objection_in(question: Question, scope: Scope, omits_zeros: bool) -> Objection | None:
    sets = point_sets(scope)
    try:
        grams = grams_on(question, sets)
    except InputError as error:
        return Objection(str(error))
    for index, weights in suspects(grams, question.kind):
        if found := _confirmed(question, scope, sets[index], grams[index], weights):
            return Objection(f"a derivation was overruled by points in dimension {scope.fewest}", found)
    has_no_value = np.isnan(grams)
    if omits_zeros:
        is_included = sets.all(axis=2).repeat(question.outputs, axis=1)
        has_no_value &= is_included[:, :, None] & is_included[:, None]
    for index in np.flatnonzero(has_no_value.any(axis=(1, 2)))[:_MOST_CONFIRMED]:
        pair = sets[index][np.argwhere(has_no_value[index])[0] // question.outputs]
        if _is_undefined(question, scope, pair):
            x, z = (", ".join(f"{value:.6g}" for value in point[:_HIGH_DIM]) for point in pair)
            return Objection(f"it has no value at x = ({x}), z = ({z})")
    return None


def grams_on(question: Question, sets: Any) -> Any:
    """In floats. With several outputs, each point has a row for each."""
    pairs = OnFloats(sets[:, :, None], sets[:, None], question.parameters)
    entries = np.array([[pairs.number(entry) for entry in row] for row in entries_of(question.tree)])
    size = sets.shape[1] * len(entries)
    return entries.transpose(2, 3, 0, 4, 1).reshape(len(sets), size, size)


@lru_cache(maxsize=32)
def point_sets(scope: Scope) -> Any:
    """A stack of sets in one dimension: a cloud and a line at each scale, about the origin and at the domain's ends."""
    dim = scope.fewest
    cloud = np.random.default_rng(0).integers(0, 1001, (_SIZE, dim)) / 1000
    cloud[0] = 0
    line = np.linspace(0, 1, _SIZE)[:, None] * np.ones(dim)
    sets = np.array(list(_on_sphere(scope, cloud) if scope.radius else _in_box(scope, [cloud, line])))
    return sets[:: 1 + sets.size * _SIZE // _MOST_NUMBERS]


def _in_box(scope: Scope, shapes: list[Any]) -> Iterator[Any]:
    low = np.array(scope.low or [-np.inf], dtype=float)
    high = np.array(scope.high or [np.inf], dtype=float)
    scales = [scale for scale in _SCALES if scale < (high - low).max()]
    if scope.low and scope.high:
        scales += [high - low, (high - low) / 10]
    for scale in sorted(scales, key=lambda each: abs(np.log(np.max(each)))):  # the ordinary ones first
        for shape in shapes:
            placed = []
            if (low < 0).all() and (high > 0).all():
                placed.append((shape - 0.5) * scale)
            if scope.low:
                placed.append(low + shape * scale)
            if scope.high:
                placed.append(high - shape * scale)
            yield from np.clip(placed, low, high)


def _on_sphere(scope: Scope, cloud: Any) -> Iterator[Any]:
    dim, radius = scope.fewest, float(scope.radius or 1)
    pole, across = np.eye(2, dim)
    for scale in _SCALES[_SCALES < 20]:
        points = pole + (cloud - 0.5) * scale
        yield radius * points / np.linalg.norm(points, axis=1, keepdims=True)
        angles = np.arange(_SIZE)[:, None] / _SIZE * min(scale, 2 * np.pi)
        yield radius * (np.cos(angles) * pole + np.sin(angles) * across)


def suspects(grams: Any, kind: str) -> Iterator[tuple[int, Any]]:
    """The matrices of a stack that look worst: each one's place, with its lowest eigenvector or None if asymmetric."""
    with np.errstate(all="ignore"):
        has_value = np.isfinite(grams.diagonal(axis1=1, axis2=2))
        grams = np.where(has_value[:, :, None] & has_value[:, None], grams, 0.0)
        sizes = np.abs(grams).max(axis=2)
        if kind == "variogram":
            sizes = np.broadcast_to(sizes.max(axis=1, keepdims=True), sizes.shape)
        roots = np.sqrt(np.where(sizes > 0, sizes, 1.0))
        scaled = grams / roots[:, :, None] / roots[:, None]
    scaled[~np.isfinite(scaled).all(axis=(1, 2))] = 0.0
    asymmetry = np.abs(scaled - scaled.swapaxes(1, 2)).max(axis=(1, 2))
    if kind == "variogram":  # on weights that sum to zero, and leave out the points with no value
        share = has_value / np.maximum(has_value.sum(axis=1, keepdims=True), 1)
        centring = has_value[:, :, None] * (np.eye(grams.shape[1]) - share[:, None])
        scaled = -centring @ scaled @ centring
    flaws = np.maximum(-np.linalg.eigvalsh(scaled)[:, 0], asymmetry)
    for index in np.argsort(-flaws, kind="stable")[:_MOST_CONFIRMED].tolist():
        if flaws[index] <= _PLAINLY:
            return
        if flaws[index] == asymmetry[index]:
            yield index, None
        else:
            yield index, np.linalg.eigh(scaled[index])[1][:, 0] / roots[index] * has_value[index]


def _confirmed(question: Question, scope: Scope, points: Any, matrix: Any, weights: Any) -> Proof | None:
    if weights is None:
        pair = np.unravel_index(np.nan_to_num(np.abs(matrix - matrix.T)).argmax(), matrix.shape)
        found = PointSet.of_rows(question, exact_points(scope, points), list(map(int, pair)))
    else:
        exact = [as_written(f"{weight:.9g}") for weight in weights[weights != 0] / np.abs(weights).max()]
        if question.kind == "variogram":
            exact[0] -= sum(exact)
        found = PointSet.of_rows(question, exact_points(scope, points), np.flatnonzero(weights).tolist(), exact)
    with suppress(Stuck):
        return Proof(False, scope, points=found, enclosure=refuting_value(question, scope, found).str(8))
    return None


def exact_points(scope: Scope, points: Any) -> tuple[Point, ...]:
    """A float may lie a hair outside an end such as 1/3."""

    def inside(value: Fraction, axis: int) -> Fraction:
        if scope.low:
            value = max(value, scope.low[axis % len(scope.low)])
        if scope.high:
            value = min(value, scope.high[axis % len(scope.high)])
        return value

    return tuple(tuple(inside(as_written(value), axis) for axis, value in enumerate(row)) for row in points)


def _is_undefined(question: Question, scope: Scope, pair: Any) -> bool:
    """A NaN counts if no overflow led to it, and balls give no value either."""
    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            for row in entries_of(question.tree):
                list(map(OnFloats(pair[:1], pair[1:], question.parameters).value, row))
    except FloatingPointError:
        return False
    for bits in _BITS:
        with ctx.workprec(bits):
            across = gram(question, scope, exact_points(scope, pair))[: question.outputs, question.outputs :]
            if all(arb(entry).is_finite() for entry in across.flat):
                return False
    return True
