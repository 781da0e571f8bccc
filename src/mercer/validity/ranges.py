"""Split a parameter's span into parts that are each proved for every value in them.

An open interval is tried with the parameter as a symbol. A side condition that changes sign inside it gives an exact
place to split; failing that, it is split at a plain value near its middle. Points that refute that value are
widened to an interval around it.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import count, islice, pairwise

from mercer.runtime.limits import attempt, seconds_left
from mercer.validity.deriving import Deriver
from mercer.validity.methods import Methods, PointSearch
from mercer.validity.tactics.order import ENDS_FIRST
from mercer.validity.trusted.algebra.constants import turning_points
from mercer.validity.trusted.algebra.display import text
from mercer.validity.trusted.algebra.intervals import simplest
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.checker import checked
from mercer.validity.trusted.claims import RULES
from mercer.validity.trusted.derivation import Part, Proof
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.reading import read
from mercer.validity.trusted.rules import closure, variograms

_FINEST = Fraction(1, 10**6)  # of the span: no narrower part is split blindly
_SLIVER = Fraction(1, 10**4)  # of the span: undecided parts this close are one, with the values between them
_EFFORT = 300  # moves, for an interval
_FOR_ENDS = {
    closure.mean,
    closure.product,
    closure.multiple,
    variograms.exponential,
    variograms.root,
    variograms.squared_distance,
}
_SIMPLE = 1000  # the largest denominator of a fraction that is worth a split
_MOST_WITNESSES = 4
_MOST_HALVINGS = 7  # in looking for the value at which some points stop failing
_MOST_NARROWINGS = 3
_MOST_SPLITS = 12  # at once

Method = Callable[[], Proof | None]


class _Splitter:
    def __init__(self, question: Question, scope: Scope, width: Fraction, search: PointSearch) -> None:
        self.question, self.scope, self.width, self.search = question, scope, width, search
        self.values: dict[Fraction, Proof | None] = {}
        self.witnesses: list[Proof] = []  # the refutations that were found afresh
        self.widened: dict[tuple[Fraction, Fraction], Proof] = {}
        self.has_only_points = False  # no argument has refuted an interval that points did

    def parts(self, start: Fraction, end: Fraction) -> Iterator[Part]:
        queue = [(start - end, start, end)]  # the widest first
        yield from (Part(value, value, self._value(value)) for value in (start, end))
        while queue:
            _, low, high = heapq.heappop(queue)
            if (low, high) in self.widened:
                yield Part(low, high, self.widened[low, high])
                continue
            proof, cuts = self._interval(low, high) if seconds_left() > 0 else (None, [])
            if proof or not cuts:
                yield Part(low, high, proof)
                continue
            yield from (Part(cut, cut, self._value(cut, afresh=False)) for cut in cuts)
            for a, b in pairwise([low, *cuts, high]):
                heapq.heappush(queue, (a - b, a, b))

    def _value(self, value: Fraction, *, afresh: bool = True) -> Proof | None:
        if value not in self.values:
            question = self.question.about(value, value)
            with attempt(seconds_left() / 6):
                proof = None if afresh else _first(self._reusing(question, []))[0]
                if proof is None:
                    proof = Methods(question, self.scope, self.search, points_first=True).run(with_points=False).proof
                    if proof and not proof.valid:
                        self.witnesses.append(proof)
            self.values[value] = proof
        return self.values[value]

    def _interval(self, low: Fraction, high: Fraction) -> tuple[Proof | None, list[Fraction]]:
        """A proof for the whole interval, or else where to split it."""
        question, middle = self.question.about(low, high), plain_value(low, high)
        known = [self._value(middle), self.values[low], self.values[high]]
        with attempt(seconds_left() / 4):
            if self.has_only_points and (cuts := self._widened(known[0], low, middle, high)) is not None:
                return self.widened.get((low, high)), cuts
            proof, turns = _first(self._methods(question, known))
            if proof is None:  # a witness fails up to a place of its own, which seldom is the true end
                proof, ends = _first(self._reusing(question, known))
                turns = turns or {end for end in ends if end.denominator <= _SIMPLE}
        if proof is None and not turns and (cuts := self._widened(known[0], low, middle, high)) is not None:
            self.has_only_points = True
            return self.widened.get((low, high)), cuts
        if turns and high - low > _FINEST**2 * self.width:
            return proof, sorted(sorted(turns, key=lambda each: each.denominator)[:_MOST_SPLITS])
        return proof, [middle] if high - low > _FINEST * self.width else []

    def _widened(self, witness: Proof | None, low: Fraction, middle: Fraction, high: Fraction) -> list[Fraction] | None:
        """The ends, inside this interval, of a stretch around `middle` on which the same points refute every value."""
        if witness is None or witness.points is None or high - low < _SLIVER * self.width:
            return None
        with attempt(seconds_left() / 4):
            start, end = (self._reach(witness, middle, far) for far in (low, high))
            for _ in range(_MOST_NARROWINGS):
                with trying(seconds_left() / 2):
                    proof = _reused(self.question.about(start, end), witness)
                    if start < end:
                        self.widened[start, end] = proof
                        cuts = [each for each in (start, end) if low < each < high]
                        for cut in cuts:
                            self.values[cut] = _reused(self.question.about(cut, cut), witness)
                        return cuts
                if not start < middle < end:
                    break
                start, end = plain_value(start, middle, 1), plain_value(middle, end, 1)
        return None

    def _reach(self, witness: Proof, near: Fraction, far: Fraction) -> Fraction:
        """About how far from `near` towards `far` its points go on failing."""
        trial = far
        for _ in range(_MOST_HALVINGS):
            is_refuted = False
            with trying(seconds_left()):
                is_refuted = bool(_reused(self.question.about(trial, trial), witness))
            if is_refuted and trial == far:
                return far
            near, far = (trial, far) if is_refuted else (near, trial)
            trial = plain_value(min(near, far), max(near, far), 1)
        return near

    def _methods(self, question: Question, known: list[Proof | None]) -> Iterator[Method]:
        """`known` is for a value inside and the two ends. What served there is tried first, since it is quick."""
        deriver, sample = Deriver(question), known[0]
        valid = [each for each in known if each and each.valid]
        rules = {RULES[step.rule] for proof in valid for step in proof.steps}
        if len(valid) < len(known):
            yield partial(deriver.refutation, self.scope)
        if len(valid) > 1 and not any(each and not each.valid for each in known):
            yield partial(deriver.validity, self.scope, _EFFORT, rules | _FOR_ENDS, tactics=ENDS_FIRST)
        elif valid and (sample is None or sample.valid):
            yield partial(deriver.validity, self.scope, _EFFORT, rules)
        if sample is None or len(valid) == len(known):
            yield partial(deriver.validity, self.scope, _EFFORT)

    def _reusing(self, question: Question, known: list[Proof | None]) -> Iterator[Method]:
        """What refutes one value may refute others."""
        witnesses = {id(each): each for each in (*known, *self.witnesses[::-1]) if each and not each.valid}
        return (partial(_reused, question, each) for each in islice(witnesses.values(), _MOST_WITNESSES))


def plain_value(low: Fraction, high: Fraction, largest_denominator: int = _SIMPLE) -> Fraction:
    """Near the middle: a simple fraction, which may be a range's exact end, or else a short decimal."""
    margin = (high - low) / 5
    if (fraction := simplest(low + margin, high - margin)).denominator <= largest_denominator:
        return fraction
    decimals = (round((low + high) / 2, places) for places in count())
    return next(each for each in decimals if low + margin <= each <= high - margin)


def _reused(question: Question, witness: Proof) -> Proof:
    if witness.points:
        return checked(question, replace(witness, steps=()))
    whole = text(read(question.tree, witness.scope, question.values).expr)
    return checked(question, replace(witness, steps=(replace(witness.steps[-1], expression=whole),)))


def _first(methods: Iterable[Method]) -> tuple[Proof | None, set[Fraction]]:
    """The first proof, or else the turning points of the first method that met any."""
    turns: set[Fraction] = set()
    for method in methods:
        with trying(seconds_left() / 2), turning_points() as met:
            if proof := method():
                return proof, set()
        turns = turns or met
    return None, turns


def split_span(question: Question, scope: Scope, low: Fraction, high: Fraction, search: PointSearch) -> list[Part]:
    """Open intervals and the values between them, in order. `question.varied` names the parameter."""
    parts: list[Part] = []
    found = _Splitter(question, scope, high - low, search).parts(low, high)
    for part in sorted(found, key=lambda each: (each.low, each.high)):
        start = parts[-2].low if len(parts) > 2 else low
        is_sliver = part.low < part.high and part.high - start < _SLIVER * (high - low)
        if is_sliver and len(parts) > 2 and not part.proof and not parts[-2].proof:
            parts[-2:] = [Part(start, part.high)]
        else:
            parts.append(part)
    return parts
