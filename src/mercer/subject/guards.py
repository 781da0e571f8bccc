"""Read the guards in the formula that code computes, and give the formula without them.

A guard is a constant that stands in for a limit: 1e-8 for 0, 0.9999 for 1, 700 for infinity, 1.732 for √3. Without
the guard, the constant is at that limit. Its place in the formula proposes it, and it counts only if that change is
negligible between ordinary points. Anything else is part of the kernel.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from mercer.formulas.evaluation import Exactly, Formula, OnFloats
from mercer.formulas.on_balls import exact
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node, call, number, rewritten
from mercer.subject.domains import Array, Domain
from mercer.subject.result import ROUNDED, Guard
from mercer.subject.thresholds import (
    ACCIDENT,
    FAR_CAP,
    GUARD_CEILING,
    GUARD_CHANGE,
    GUARD_EQUALITY,
    GUARD_FLOOR,
    GUARD_JUMP,
    GUARD_SERIES,
    GUARD_SIZE,
    LAST_BITS,
    LEAST_ROUNDED_DIGITS,
    SAME_CODE,
)

CLOSE, DIVISOR = "between nearly equal points", "where a norm or another divisor is small"
FLOOR, CEILING = "as a floor or a cut-off where values fade", "as a ceiling on its values"

_VANISHING = Fraction(1, 2**100)  # of a guard: far below any violation, and it still turns 0/0 into its limit
_BITS = 1024  # enough for a series that cancels to the fifth order in what is then left of the guard
_ANCHORS = 7  # ordinary points; it takes most of them to reject a guard, since one may lie near a divisor's zero
_RUNGS = 64  # from each, so close together that a Gaussian's tail falls by less than ten between two
_BEYOND = np.geomspace(1, 1e6, 96)  # times the way to another point, since a cut-off may lie outside the domain
_NEARER = np.geomspace(1, 1e-10, 100)  # times the way to another point, or to the origin
_MOST_ON_BALLS = 100  # entries, besides a few for each point
_LARGEST_DENOMINATOR = 120  # 5!, as in the series of the sine
_UNKNOWN = Node("parameter", name="…")
_ZERO = number(0)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_SINGULAR = {"/": 1, "besselk": 1, "sqrt": 0, "log": 0, "gamma": 0, "arccosh": 0, "^": 0}  # in which argument
_OF_A_COSINE = ("arccos", "arcsin")


class Edit(NamedTuple):
    """What takes a node's place without the guard, and with a vanishing one."""

    bare: Node
    vanishing: Node
    generic: Node | None = None  # if it differs from `bare`: the same away from a divisor's zeros


@dataclass(frozen=True)
class Site:
    """One use of a constant that may be a guard."""

    node: Node
    edit: Edit
    size: float  # uses of one size are one guard, as in (a + ε) / (b + ε)
    code: str
    place: str
    tolerance: float = GUARD_CHANGE  # of the kernel's values; infinite if its place in the formula is proof enough


@dataclass(frozen=True, eq=False)
class Removal:
    """A formula, and the same with some of its guards taken out."""

    written: Node
    edits: Mapping[Node, Edit]
    parameters: Mapping[str, Fraction]

    @cached_property
    def bare(self) -> Node:
        """It may be 0/0 where the guard gave it a value."""
        return rewritten(replaced(self.written, {node: edit.bare for node, edit in self.edits.items()}), _simpler)

    @cached_property
    def generic(self) -> Node:
        """Without the branches for a divisor of exactly 0 either."""
        edits = {node: edit.generic or edit.bare for node, edit in self.edits.items()}
        return rewritten(replaced(self.written, edits), _simpler)

    @cached_property
    def _vanishing(self) -> Node:
        tree = replaced(self.written, {node: edit.vanishing for node, edit in self.edits.items()})
        return rewritten(tree, lambda node: replace(node, rounded=False))

    def grams(self, points: Array) -> tuple[Array, Array]:
        """As written and bare, in floats."""
        written = Formula("", self.parameters, self.written)(points, points)
        return written, Formula("", self.parameters, self.bare)(points, points) if self.edits else written

    def on_balls(self, x: Array, z: Array) -> float:
        """One bare value. Floats fail just where a guard was needed, so this takes the limit in high precision."""
        left, right = (np.array([[exact(Fraction(each)) for each in point.tolist()]], dtype=object) for point in (x, z))
        values = {name: exact(value) for name, value in self.parameters.items()}
        with ctx.workprec(_BITS):
            return float(arb(Exactly(left, right, values).number(self._vanishing)[0]).mid())

    def exact_gram(self, points: Array) -> Array:
        """The bare matrix, with the entries that the guards change most taken on balls."""
        written, bare = self.grams(points)
        changes = np.triu(np.nan_to_num(np.abs(bare - written), nan=np.inf))
        worst = np.argsort(-changes, axis=None)[: _MOST_ON_BALLS + 4 * len(points)]
        for i, j in zip(*np.unravel_index(worst, changes.shape), strict=True):
            if changes[i, j] > SAME_CODE * abs(written[i, j]):
                value = self.on_balls(points[i], points[j])
                bare[i, j] = bare[j, i] = written[i, j] if math.isnan(value) else value
        return bare

    def largest_change(self, x: Array, z: Array, enough: float = 0.0) -> float:
        """Among these pairs, one to a row. A change that floats put above `enough` is taken again on balls."""
        written, bare = map(OnFloats(x, z, self.parameters).number, (self.written, self.bare))
        changes = np.where(np.isfinite(written), np.nan_to_num(np.abs(bare - written), nan=np.inf), 0.0)
        largest = 0.0
        for at in np.argsort(-changes)[:_MOST_ON_BALLS]:
            if changes[at] <= max(largest, enough):
                return max(largest, float(changes[at]))
            change = abs(self.on_balls(x[at], z[at]) - written[at])
            largest = largest if math.isnan(change) else max(largest, float(change))
        return largest


@dataclass(frozen=True, eq=False)
class Guarded:
    """What was read in a formula. Each guard comes with the removal of that one alone."""

    given: Node
    written: Node  # the same function, with each branch narrowed to the part that it chooses
    probes: "Probes"
    protecting: Mapping[Guard, Removal]
    roundings: Mapping[Guard, Removal]

    def agrees_at_equal_points(self, tree: Node) -> bool:
        with np.errstate(all="ignore"):
            gaps = np.abs(self.probes.values(tree) - self.probes.values(self.written))[:, 0, 0]
            return bool((gaps <= GUARD_CHANGE * self.probes.sizes(self.written)).mean() > 1 / 2)

    @cached_property
    def asymmetry(self) -> float:
        """The most that k(x, z) and k(z, x) differ by, if only guards make them differ, as in ‖x − z + ε‖."""
        with np.errstate(all="ignore"):
            if self.probes.asymmetry(self.without_any.bare) > SAME_CODE * self.probes.sizes(self.written).max():
                return 0.0
            return self.probes.asymmetry(self.written)

    def without(self, *groups: Mapping[Guard, Removal]) -> Removal:
        edits = {node: edit for group in groups for each in group.values() for node, edit in each.edits.items()}
        return Removal(self.written, edits, self.probes.parameters)

    @cached_property
    def without_any(self) -> Removal:
        return self.without(self.protecting, self.roundings)


class Probes:
    """Pairs of ordinary points. Each anchor is paired with itself, and then with ever further points on a line."""

    def __init__(self, domain: Domain, parameters: Mapping[str, Fraction]) -> None:
        self.parameters, self._domain = parameters, domain
        self.x = domain.sample(np.random.default_rng(0), _ANCHORS)[:, None]
        gaps = np.abs(self.x - self.x[:, 0]).max(axis=2)
        self._way = self.x[gaps.argmax(axis=1)] - self.x
        nearest = GUARD_EQUALITY * min(1.0, float(domain.widths.max()))
        self._first = nearest / np.maximum(gaps.max(axis=1), nearest or 1.0)
        shares = np.geomspace(np.where(self._first > 0, self._first, 1.0), 1, _RUNGS, axis=1)
        self.z = np.concatenate([self.x, self._inside(self.x + shares[..., None] * self._way)], axis=1)
        self.further = np.concatenate([self.z, self.x + _BEYOND[:, None] * self._way], axis=1)

    def _inside(self, points: Array) -> Array:
        return self._domain.project(points.reshape(-1, points.shape[-1])).reshape(points.shape)

    def values(self, node: Node, *, further: bool = False) -> Array:
        """By anchor, pair and coordinate."""
        z = self.further if further else self.z
        value = OnFloats(self.x, z, self.parameters).value(node)
        return np.broadcast_to(value, (*z.shape[:2], np.shape(value)[-1] if np.ndim(value) else 1))

    def sizes(self, tree: Node) -> Array:
        """Of the values at each anchor: k(x, x) or, as for a variogram, those with distant points."""
        values = np.nan_to_num(np.abs(self.values(tree)[..., 0]), posinf=0)
        return np.asarray(np.maximum(values[:, 0], np.median(values[:, -1])))

    def asymmetry(self, tree: Node) -> float:
        swapped = OnFloats(self.z, self.x, self.parameters).number(tree)
        return float(np.nan_to_num(np.abs(self.values(tree)[..., 0] - swapped), posinf=0).max())

    def is_negligible(self, removal: Removal, tolerance: float) -> bool:
        """A jump must be negligible on every line, even beyond the domain. Any other change, on most."""
        is_jump = tolerance == GUARD_JUMP
        lines = zip(self.x, self.further if is_jump else self.z, tolerance * self.sizes(removal.written), strict=True)
        fails = sum(removal.largest_change(np.broadcast_to(x, z.shape), z, most) > most for x, z, most in lines)
        return fails <= (0 if is_jump else len(self.x) // 2)

    def cost(self, removal: Removal) -> float:
        """The largest change, where guards act too: between closer points, and towards the origin."""
        closer = self._inside(self.x[:1] + _NEARER[:, None] * self._first[0] * self._way[:1])[0]
        far_apart = np.stack([self.x[0], self.x[0] + self._way[0]])
        smaller = self._inside(far_apart * _NEARER[:, None])
        anchors, first = np.broadcast_to(self.x, self.z.shape), np.broadcast_to(self.x[0], closer.shape)
        x, z = np.vstack([*anchors, first, smaller[0], smaller[0]]), np.vstack([*self.z, closer, *smaller])
        return removal.largest_change(x, z)


def read_guards(tree: Node, domain: Domain, parameters: Mapping[str, Fraction] | None = None) -> Guarded:
    with np.errstate(all="ignore"):
        probes = Probes(domain, parameters or {})
        written = rewritten(tree, _narrowed)
        by_size = defaultdict(list)
        for site in _Reader(written, probes).sites():
            by_size[site.size, site.tolerance].append(site)
        protecting = dict(filter(None, (_as_guard(written, sites, probes) for sites in by_size.values())))
        taken = {arg for removal in protecting.values() for node in removal.edits for arg in node.args}
        roundings = dict(_roundings(written, probes, taken))
    return Guarded(tree, written, probes, protecting, roundings)


def _as_guard(written: Node, sites: list[Site], probes: Probes) -> tuple[Guard, Removal] | None:
    removal = Removal(written, {site.node: site.edit for site in sites}, probes.parameters)
    first = min(sites, key=lambda site: [CLOSE, CEILING, FLOOR, DIVISOR].index(site.place))
    if not probes.is_negligible(removal, min(site.tolerance for site in sites)):
        return None
    return Guard(first.code, first.place, math.inf if first.place == CEILING else probes.cost(removal)), removal


# ---- One spelling for a branch


def _narrowed(node: Node) -> Node:
    """Code that branches gives a whole formula for each outcome. This finds the one part in which they differ."""
    if node.op != "where":
        return node
    test, then, otherwise = node.args
    differences = set(_differences(then, otherwise, set()))
    if len(differences) != 1:
        return node
    [(first, second)] = differences
    choice = _as_clamp(test, first, second) or call("where", test, first, second)
    if second.op == "/" and second.args[0] == first:  # a divisor of 1, which tracing leaves out
        choice = call("/", first, call("where", test, number(1), second.args[1]))
    return _merged(then, otherwise, choice, {})


def _as_clamp(test: Node, then: Node, otherwise: Node) -> Node | None:
    """where(u < c, f(c), f(u)) is f(max(u, c)), also if the code has worked f(c) out."""
    found = _threshold(test)
    if found is None or found.op in ("==", "!=") or (_value(then) is None) == (_value(otherwise) is None):
        return None
    is_held_if_true = _value(then) is not None
    held, free = (then, otherwise) if is_held_if_true else (otherwise, then)
    at_bound = _value(replaced(free, {found.operand: found.bound}))
    if at_bound is None or not math.isclose(at_bound, _value(held) or 0.0, rel_tol=SAME_CODE):
        return None
    op = "max" if found.op.startswith("<") == is_held_if_true else "min"
    return replaced(free, {found.operand: call(op, found.operand, found.bound)})


def _is_alike(first: Node, second: Node) -> bool:
    """Are they one operation, which works on each coordinate apart?"""
    is_fold = first.op in ("dot", "norm") or (first.op in ("sum", "prod", "max", "min") and len(first.args) == 1)
    if is_fold or first.op in ("slice", "spread", "vector") or len(first.args) != len(second.args):
        return False
    return replace(first, args=()) == replace(second, args=())


def _differences(first: Node, second: Node, seen: set[tuple[Node, Node]]) -> Iterator[tuple[Node, Node]]:
    if first == second or (first, second) in seen:
        return
    seen.add((first, second))
    if not _is_alike(first, second):
        yield first, second
        return
    for pair in zip(first.args, second.args, strict=True):
        yield from _differences(*pair, seen)


def _merged(first: Node, second: Node, choice: Node, done: dict[tuple[Node, Node], Node]) -> Node:
    if first == second:
        return first
    if not _is_alike(first, second):
        return choice
    if (first, second) not in done:
        pairs = zip(first.args, second.args, strict=True)
        done[first, second] = replace(first, args=tuple(_merged(a, b, choice, done) for a, b in pairs))
    return done[first, second]


class _Threshold(NamedTuple):
    """`operand op bound`, with a constant bound."""

    operand: Node
    op: str
    bound: Node
    value: float


def _threshold(node: Node) -> _Threshold | None:
    """Of a comparison, a clamp or a sum: the argument that varies, and the constant."""
    if len(node.args) != 2:
        return None
    left, right = node.args
    first, second = _value(left), _value(right)
    if first is None and second is not None:
        return _Threshold(left, node.op, right, second)
    if second is None and first is not None:
        return _Threshold(right, _MIRRORED.get(node.op, node.op), left, first)
    return None


def _value(node: Node) -> float | None:
    """If it is one constant number."""
    if node.uses("x", "z", "r", "parameter", "vector", "spread"):
        return None
    with np.errstate(all="ignore"):
        return float(OnFloats(None, None, {}).value(node))


def limit_near(value: float) -> int | None:
    """The 0, 1 or −1 that this is very near to."""
    return next((limit for limit in (0, 1, -1) if 0 < abs(value - limit) <= GUARD_SIZE * (1 + SAME_CODE)), None)


# ---- Where a constant may be a guard


class _Reader:
    def __init__(self, tree: Node, probes: Probes) -> None:
        self._tree, self._probes = tree, probes
        self._nodes = list(tree.walk())
        self._in_a_cosine = _below(node.args[0] for node in self._nodes if node.op in _OF_A_COSINE)
        singular = (node for node in self._nodes if node.op in _SINGULAR and not _is_polynomial(node))
        self._protected = self._in_a_cosine | _below(node.args[_SINGULAR[node.op]] for node in singular)
        self._for_a_divisor: set[Node] = set()
        for node in self._nodes:
            if node.op == "/":
                self._for_a_divisor.update(node.args[1].walk(), _padded_as_the_divisor(*node.args))
        self._protected |= self._for_a_divisor

    def sites(self) -> Iterator[Site]:
        for node in self._nodes:
            if node.op == "where":
                site = self._stand_in(node)
            elif (found := _threshold(node)) is None:
                site = self._relative_tolerance(node)
            elif node.op in ("max", "min"):
                site = self._clamp(node, found)
            elif node.op in ("<", "<=", ">", ">="):
                site = self._comparison(node, found)
            else:
                site = self._padding(node, found)
            if site is not None:
                yield site

    def _holds(self, operand: Node, op: str, bound: Node, *, further: bool = False) -> Any:
        """For each anchor and each pair, on any axis."""
        return self._probes.values(call(op, operand, bound), further=further).any(axis=2)

    def _place(self, found: _Threshold, limit: int) -> str:
        """Where the operand is between the constant and its limit, or beyond."""
        acts = self._holds(found.operand, "<=" if found.value >= limit else ">=", found.bound)
        if acts[:, 0].all() or limit:
            return CLOSE
        has_faded = self._holds(call("abs", found.operand), "<=", found.bound, further=True)[:, -1]
        return FLOOR if (acts.any() or has_faded.all()) and not acts[:, 0].any() else DIVISOR

    def _may_protect(self, node: Node, operand: Node) -> bool:
        """Does it lead to a division, a root or a logarithm, or keep a distance from being 0?"""
        if node in self._protected:
            return True
        return _is_never_negative(operand) and not self._probes.values(operand)[:, 0].any()

    def _is_in_the_tail(self, found: _Threshold, share: float) -> bool:
        return bool(abs(found.value) <= share * (1 + SAME_CODE) * np.median(self._probes.sizes(found.operand)))

    def _padding(self, node: Node, found: _Threshold) -> Site | None:
        """sqrt(t + 1e-12), t / (norm + 1e-8), arccos(0.999999 * t) or sqrt(1.000001 − t²)."""
        limit = limit_near(found.value)
        if node in self._in_a_cosine:
            is_guard = node.op in ("+", "-") or (node.op in ("*", "/") and limit == 1)
        else:
            is_added = node.op == "+" or (node.op == "-" and node.args[0] == found.bound and limit == 1)
            is_guard = is_added and found.value > (limit or 0) and self._may_protect(node, found.operand)
        if limit is None or not is_guard:
            return None
        is_for_a_divisor = node in self._for_a_divisor and self._place(found, limit) != CLOSE
        return _moved(node, found, limit, DIVISOR if is_for_a_divisor else CLOSE)

    def _clamp(self, node: Node, found: _Threshold) -> Site | None:
        """max(t, 1e-8), min(cosine, 0.9999) or exp(−min(t, 50))."""
        limit = limit_near(found.value)
        if limit is None:
            return self._cap(node, found)
        if (found.value > limit) != (node.op == "max"):
            return None
        place = self._place(found, limit)
        if place == FLOOR and not self._is_in_the_tail(found, GUARD_FLOOR):
            return None
        return _moved(node, found, limit, place)

    def _cap(self, node: Node, found: _Threshold) -> Site | None:
        """It is huge, or holds an exponential at a value that is tiny or huge."""
        place = CEILING if abs(found.value) >= GUARD_CEILING and (found.value > 0) == (node.op == "min") else ""
        for outer in self._nodes:
            if outer.op == "exp" and node in _below(outer.args):
                held = self._probes.values(replaced(outer, {node: found.bound}))
                if held.min() >= GUARD_CEILING:
                    place = CEILING
                elif held.max() <= min(GUARD_FLOOR, GUARD_SIZE * self._probes.values(outer).max()):
                    place = place or FLOOR
        if not place or abs(found.value) in (0, 1):
            return None
        return Site(node, Edit(found.operand, found.operand), found.value, _spelling(node, found), place, math.inf)

    def _comparison(self, node: Node, found: _Threshold) -> Site | None:
        """t < 1e-8, a series for t < 0.01, or a tail that is cut off from t > 700."""
        holds, limit = self._holds(found.operand, found.op, found.bound, further=True), limit_near(found.value)
        if limit is not None:
            place = self._place(found, limit)
            if place == FLOOR and not self._is_in_the_tail(found, GUARD_JUMP):
                return None
            # White noise may take nearly equal points for equal, but no others.
            is_noise = place == CLOSE and self._without(node, holds) == "differs"
            site = _tightened(node, found, limit, place, place == DIVISOR and found.operand in self._protected)
            return replace(site, tolerance=GUARD_JUMP if is_noise else GUARD_CHANGE)
        if len(set(holds[:, 0].tolist())) > 1:
            return None
        is_near_zero = 0 < found.value <= GUARD_SERIES and holds[0, 0] == found.op.startswith("<")
        if is_near_zero and self._without(node, holds) == "is undefined":
            return replace(_tightened(node, found, 0, CLOSE), tolerance=GUARD_FLOOR)
        usual = number(int(holds[0, 0]))
        if found.value and (holds[:, -1] != holds[:, 0]).all() and node.uses("x", "r") and node.uses("z", "r"):
            return Site(node, Edit(usual, usual), found.value, _spelling(node, found), FLOOR, GUARD_JUMP)
        return None

    def _without(self, test: Node, holds: Any) -> str:
        """What becomes of k(x, x) if the test comes out the other way there."""
        own = self._probes.values(self._tree)[:, 0]
        other = self._probes.values(replaced(self._tree, {test: number(int(not holds[0, 0]))}))[:, 0]
        if not np.isfinite(other).any():
            return "is undefined"
        return "stays" if np.allclose(own, other, rtol=GUARD_JUMP, atol=0) else "differs"

    def _relative_tolerance(self, node: Node) -> Site | None:
        """|x − z| <= 1e-8 + 1e-5 |z|, as in `isclose`."""
        if node.op not in ("<", "<=") or not _is_tiny(tolerance := node.args[1]):
            return None
        vanishing = call("<=", node.args[0], call("*", number(_VANISHING), tolerance))
        code = f"… {node.op} {as_text(tolerance)}"
        return Site(node, Edit(call("<=", node.args[0], _ZERO), vanishing), 0.0, code, CLOSE, GUARD_JUMP)

    def _stand_in(self, node: Node) -> Site | None:
        """where(t == 0, 1e-8, t), or a formula's value at such a stand-in, as the code worked it out."""
        test, then, otherwise = node.args
        found = _threshold(test)
        if found is None or test.op not in _MIRRORED or not (found.value == 0 or limit_near(found.value) == 0):
            return None
        is_if_true = found.op in ("==", "<", "<=")
        special, usual = (then, otherwise) if is_if_true else (otherwise, then)
        value = _value(special)
        is_tiny = value is not None and value > 0 and limit_near(value) == 0 and self._may_protect(node, usual)
        if not (is_tiny and usual == found.operand):
            is_computed = value is not None and any(part.rounded for part in special.walk())
            if not is_computed or np.isfinite(self._probes.values(usual)[:, 0]).any():
                return None
        near = replaced(usual, {found.operand: number(_VANISHING**2)})
        vanishing = call("where", test, *((near, usual) if is_if_true else (usual, near)))
        place = self._place(found, 0)
        code = f"{as_text(special)} where … {found.op if is_if_true else '<='} {as_text(found.bound)}"
        return Site(node, Edit(usual, vanishing), value or 0.0, code, CLOSE if place == CLOSE else DIVISOR)


def _padded_as_the_divisor(numerator: Node, divisor: Node) -> list[Node]:
    """In (a + ε) / (b + ε), the first sum belongs to the guard too: it gives 0/0 the value 1."""
    in_the_divisor = set(_paddings(divisor).values())
    return [node for node, constant in _paddings(numerator).items() if constant in in_the_divisor]


def _paddings(tree: Node) -> dict[Node, float]:
    """Each sum with a tiny constant, and that constant."""
    sums = {node: _threshold(node) for node in tree.walk() if node.op == "+"}
    return {node: found.value for node, found in sums.items() if found and limit_near(found.value) == 0}


def _is_polynomial(node: Node) -> bool:
    exponent = _value(node.args[1]) if node.op == "^" else None
    return exponent is not None and exponent >= 0 and exponent.is_integer()


def _is_never_negative(node: Node) -> bool:
    """As a distance or a norm is, by the look of it."""
    if node.op == "^":
        return _is_never_negative(node.args[0]) or (_value(node.args[1]) or 1) % 2 == 0
    if node.op == "*" and node.args[0] == node.args[1]:
        return True
    if node.op in ("+", "*", "/", "sum", "max"):
        return (any if node.op == "max" else all)(map(_is_never_negative, node.args))
    return node.op in ("sqrt", "abs", "norm", "r", "exp") or (node.op == "number" and node.number >= 0)


def _is_tiny(node: Node) -> bool:
    """A tiny constant, a multiple of one, or a sum of such terms."""
    if node.op == "+":
        return all(map(_is_tiny, node.args))
    if node.op == "*" and _value(node) is None:
        return any(map(_is_tiny, node.args))
    return limit_near(_value(node) or 0.0) == 0


def _spelling(node: Node, found: _Threshold) -> str:
    return as_text(replace(node, args=tuple(_UNKNOWN if arg == found.operand else arg for arg in node.args)))


def _near_limit(found: _Threshold, limit: int) -> Node:
    return number(limit + (Fraction(found.value) - limit) * _VANISHING)


def _moved(node: Node, found: _Threshold, limit: int, place: str) -> Site:
    bare, vanishing = (
        replace(node, args=tuple(bound if arg == found.bound else arg for arg in node.args))
        for bound in (number(limit), _near_limit(found, limit))
    )
    return Site(node, Edit(bare, vanishing), abs(found.value), _spelling(node, found), place)


def _tightened(node: Node, found: _Threshold, limit: int, place: str, is_of_a_divisor: bool = False) -> Site:
    """The branch stays, for the exact case alone: t < 1e-8 becomes t <= 0."""
    is_less = found.op.startswith("<")
    op = found.op[0] + ("=" if is_less == (found.value > limit) else "")
    usual = number(int(is_less != (found.value > limit))) if is_of_a_divisor else None
    edit = Edit(call(op, found.operand, number(limit)), call(found.op, found.operand, _near_limit(found, limit)), usual)
    return Site(node, edit, abs(found.value), _spelling(node, found), place)


def has_unread_guard(tree: Node) -> bool:
    """Is a constant left that may only protect the arithmetic, in some way that is not understood?"""
    caps = (_threshold(node) for node in tree.walk() if node.op in ("max", "min"))
    is_far = any(found and abs(found.value) >= FAR_CAP for found in caps)
    return is_far or any(limit_near(float(node.number)) is not None for node in tree.walk())


# ---- Typed constants


def typed_range(node: Node) -> tuple[Fraction, Fraction] | None:
    """The numbers that give this one when they are rounded or cut off, if it has enough digits to be such a one."""
    typed = abs(node.number)
    if node.op != "number" or typed.denominator == 1 or Fraction(repr(float(typed))) != typed:
        return None
    _, digits, exponent = Decimal(repr(float(typed))).as_tuple()
    if len(digits) < LEAST_ROUNDED_DIGITS:
        return None
    unit = Fraction(10) ** int(exponent)
    return typed - unit / 2, typed + unit


def _roundings(written: Node, probes: Probes, taken: set[Node]) -> Iterator[tuple[Guard, Removal]]:
    for node in written.walk():
        ends = typed_range(node)
        if ends and node.number > 0 and node not in taken and (meant := _simplest_within(*ends, node.number)):
            removal = Removal(written, {node: Edit(meant, meant)}, probes.parameters)
            yield Guard(f"{as_text(node)} for {as_text(meant)}", ROUNDED, probes.cost(removal)), removal


def _simplest_within(low: Fraction, high: Fraction, typed: Fraction) -> Node | None:
    """A fraction, its root, or its product or quotient with π. It must be too simple to lie there by accident."""
    pi = Node("pi")
    forms: list[tuple[Callable[[float], float], Callable[[Node], Node]]] = [
        (lambda t: t, lambda ratio: ratio),
        (lambda t: t * t, lambda ratio: call("sqrt", ratio)),
        (lambda t: t / math.pi, lambda ratio: pi if ratio == number(1) else call("*", ratio, pi)),
        (lambda t: t * math.pi, lambda ratio: call("/", ratio, pi)),
    ]
    for denominator in range(1, _LARGEST_DENOMINATOR + 1):
        for undone, form in forms:
            start, end = undone(float(low)), undone(float(high))
            ratio = Fraction(math.ceil(start * denominator), denominator)
            is_rare = denominator**2 * (end - start) < ACCIDENT and ratio.numerator <= _LARGEST_DENOMINATOR
            if is_rare and ratio < end * (1 - SAME_CODE):
                meant = form(number(ratio))
                return None if math.isclose(_value(meant) or 0.0, typed, rel_tol=LAST_BITS) else meant
    return None


# ---- Rewriting a formula, with each shared part done once


def _below(roots: Iterable[Node]) -> set[Node]:
    return {part for root in set(roots) for part in root.walk()}


def replaced(tree: Node, replacements: Mapping[Node, Node]) -> Node:
    """Replacements apply within a replacement too, except to the node that it stands for."""
    done: dict[Node, Node] = {}

    def visit(node: Node) -> Node:
        if node not in done:
            done[node] = node
            new = replacements.get(node, node)
            is_a_part = new != node and new in replacements
            done[node] = visit(new) if is_a_part else new.with_args(tuple(map(visit, new.args)))
        return done[node]

    return visit(tree)


def _simpler(node: Node) -> Node:
    """Without what a constant at its limit leaves behind."""
    if node.op == "+" and _ZERO in node.args:
        return node.args[node.args[0] == _ZERO]
    if node.op == "max" and len(node.args) == 2 and _ZERO in node.args:
        other = node.args[node.args[0] == _ZERO]
        return other if _is_never_negative(other) else node
    if node.op == "where" and node.args[0].op == "number":
        return node.args[1 if node.args[0].number else 2]
    if node.op == "where" and node.args[1] == node.args[2]:
        return node.args[1]
    return node
