"""Decide a question in one dimension, with the cheapest methods first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import chain, combinations, islice, product
from math import inf
from typing import Any

from mercer.runtime.limits import check_time, seconds_left
from mercer.validity.deriving import Deriver
from mercer.validity.grids import from_floats, on_grids
from mercer.validity.small_sets import among_small_sets, at_many_scales
from mercer.validity.tactics.order import ENDS_FIRST, SLOW_TACTICS
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.checker import checked
from mercer.validity.trusted.derivation import Proof
from mercer.validity.trusted.point_sets import PointSet
from mercer.validity.trusted.question import Question, Scope

QUICK_EFFORT = 120  # moves; most derivations take a few dozen
_FULL_EFFORT = 4000
_BRIEF_SEARCH, _LONG_SEARCH = 0.06, 0.8  # work, as the search counts it
_NEAR, _FAR = 3.0, 100.0  # how far the coordinates reach where the domain has no end
_MOST_SEARCHED_DIMS = 8  # for a formula in r alone, whose points can be padded with zeros
_FIRST_VALUES, _MOST_VALUES = 16, 200  # of the parameters, at which a claim for all is tried before a proof, and in all
_NEAR_AN_END = Fraction(1, 10**4)  # of an interval's width, or of 1 if that is less
_SMALL = Fraction(
    1, 10
)  # stands for the end 0, as its inverse does for infinity, since faults at extreme scales are faint
_LOCAL_RULES = (
    "behaviour at zero",
    "negative Taylor coefficient",
    "negative Gegenbauer coefficient",
    "indefinite coefficients",
)

# Takes the work allowed, and how far to reach. Gives points and weights in floats, or empty arrays, and the outputs.
PointSearch = Callable[[Question, Scope, float, float], tuple[Any, Any, tuple[int, ...]]]
Values = dict[str, Fraction]
Method = tuple[str, Callable[[], Proof | None]]


@dataclass
class Methods:
    question: Question
    scope: Scope
    search: PointSearch | None = None
    points_first: bool = False  # for one value among many, since the rules are slow to give up on a faint fault
    proof: Proof | None = None
    tried: dict[str, None] = field(default_factory=dict)
    out_of_time: bool = False

    def __post_init__(self) -> None:
        self.deriver = Deriver(self.question)

    def run(self, *, quickly: bool = False, with_points: bool = True) -> "Methods":
        """`quickly` leaves out what is slow. `with_points` looks for points even after an argument has refuted it."""
        self.proof = self._first(self._methods(quickly))
        if with_points and self.proof and not self.proof.valid and not self.proof.points and not self.question.spans:
            with_both = self._first(self._for_points(self.proof))
            self.proof = (
                replace(self.proof, points=with_both.points, enclosure=with_both.enclosure) if with_both else self.proof
            )
        return self

    def argued(self) -> "Methods":
        spectrum = "the spectrum", partial(self.deriver.refutation, self.scope, SLOW_TACTICS)
        self.proof = self._first(chain(self._methods(quickly=True), [spectrum]))
        return self

    def beyond_floats(self) -> Proof | None:
        small = (("small sets", partial(self._small_sets, thorough=each)) for each in (False, True))
        return self._first(iter([*small, ("the spectrum", self._grids)]))

    @property
    def obstacle(self) -> str:
        return self.deriver.obstacles.get((self.scope.low, self.scope.high, self.scope.radius), "")

    def _first(self, methods: Iterator[Method]) -> Proof | None:
        for name, method in methods:
            self.tried[name] = None
            with trying(seconds_left() * 0.6) as turn:  # so that later ones get a turn
                if proof := method():
                    return proof
            self.out_of_time |= turn.out_of_time
        return None

    def _methods(self, quickly: bool) -> Iterator[Method]:
        deriver, scope = self.deriver, self.scope
        if self.question.spans:
            yield from self._for_all_values(quickly)
            return
        yield from self._at_a_glance()
        yield "the rules of validity", partial(deriver.validity, scope, _FULL_EFFORT)
        if quickly:
            return
        yield "the search for points", partial(self._search, _BRIEF_SEARCH)
        yield "small sets in high precision", partial(self._small_sets, thorough=True)
        yield "the spectrum", partial(deriver.refutation, scope, SLOW_TACTICS)
        yield "the spectrum", self._grids
        yield "the search for points", partial(self._search, _LONG_SEARCH)
        if scope.radius is None and not scope.interval(None).finite:
            yield "the search for points", partial(self._search, _LONG_SEARCH / 2, _FAR)

    def _at_a_glance(self) -> Iterator[Method]:
        rules = "the rules of validity", self._quick_validity
        small_sets = "small sets in high precision", partial(self._small_sets, thorough=False)
        if self.points_first:
            yield from (("sets at many scales", self._many_scales), small_sets, rules)
        else:
            yield from (rules, small_sets)
        yield "necessary conditions", partial(self.deriver.refutation, self.scope)

    def _quick_validity(self) -> Proof | None:
        terms = sum(node.op == "+" for node in self.question.tree.walk())
        return self.deriver.validity(self.scope, max(QUICK_EFFORT, terms) * self.question.outputs)

    def _for_all_values(self, quickly: bool) -> Iterator[Method]:
        """A proof has the parameters as symbols. A refutation needs only one value of each."""
        name, undecided = "single values of the parameters", list[Values]()
        trials = self.question.trials(_MOST_VALUES)
        yield name, partial(self._sifted_values, trials[:_FIRST_VALUES])
        yield "the rules of validity", self._quick_validity
        yield name, partial(self._sifted_values, trials[_FIRST_VALUES:])
        yield name, partial(self._values_at_a_glance, undecided)
        yield "the rules of validity", partial(self.deriver.validity, self.scope, QUICK_EFFORT, tactics=ENDS_FIRST)
        yield "the rules of validity", partial(self.deriver.validity, self.scope, _FULL_EFFORT)
        if not quickly:
            yield from ((name, partial(self._value_in_full, values)) for values in undecided)

    def _at(self, values: Values) -> "Methods":
        return Methods(self.question.at(values), self.scope, self.search, points_first=True)

    def _sifted_values(self, trials: list[Values]) -> Proof | None:
        for values in trials:
            check_time()
            if proof := self._at(values)._many_scales():
                return replace(proof, values=values)
        return None

    def _values_at_a_glance(self, undecided: list[Values]) -> Proof | None:
        for values in islice(_towards_the_corners(self.question), _MOST_VALUES):
            check_time()
            fixed = self._at(values)
            if (proof := fixed._first(fixed._at_a_glance())) is None:
                undecided.append(values)
            elif not proof.valid:
                return replace(proof, values=values)
        return None

    def _value_in_full(self, values: Values) -> Proof | None:
        proof = self._at(values).run().proof
        return replace(proof, values=values) if proof and not proof.valid else None

    def _for_points(self, argument: Proof) -> Iterator[Method]:
        if argument.steps[-1].rule in _LOCAL_RULES:
            yield "small sets in high precision", partial(self._small_sets, thorough=True)
        yield "the search for points", partial(self._search, _BRIEF_SEARCH)
        yield "the spectrum", self._grids

    def _proved(self, found: PointSet | None) -> Proof | None:
        if found is None:
            return None
        padding = (Fraction(0),) * (self.scope.fewest - found.dim)
        padded = replace(found, points=tuple((*point, *padding) for point in found.points))
        return checked(self.question, Proof(False, self.scope, points=padded))

    @property
    def _searched(self) -> Scope:
        may_pad = self.question.in_distance is not None and self.scope.unbounded
        return self.scope.in_dimension(min(self.scope.fewest, _MOST_SEARCHED_DIMS)) if may_pad else self.scope

    def _small_sets(self, *, thorough: bool) -> Proof | None:
        return self._proved(among_small_sets(self.question, self._searched, thorough=thorough))

    def _many_scales(self) -> Proof | None:
        return self._proved(at_many_scales(self.question, self._searched))

    def _search(self, work: float, reach: float = _NEAR) -> Proof | None:
        if self.search is None:
            return None
        check_time()
        found = self.search(self.question, self._searched, work, reach)
        return self._proved(from_floats(self.question, self._searched, *found))

    def _grids(self) -> Proof | None:
        if self.question.in_distance is None or self.scope.radius is not None:
            return None
        return self._proved(on_grids(self.question, self._searched))


def _towards_the_corners(question: Question) -> Iterator[Values]:
    """Plain values; then with one parameter near an end of its interval; then with two, and so on."""
    [plain] = question.trials(1)
    ends = {}
    for name, span in question.spans.items():
        width = min(span.high - span.low, Fraction(1))
        ends[name] = [
            plain[name] - side / _SMALL if abs(end) == inf else end + side * width * (_NEAR_AN_END if end else _SMALL)
            for end, side in ((span.low, 1), (span.high, -1))
        ]
    for count in range(len(ends) + 1):
        for names in combinations(ends, count):
            yield from (
                plain | dict(zip(names, values, strict=True)) for values in product(*(ends[each] for each in names))
            )
