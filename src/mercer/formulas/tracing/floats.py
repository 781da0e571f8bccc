"""What a float in code stands for: 0.1 for a tenth, 2.23606797749979 for √5."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.formulas.evaluation import ROUNDING
from mercer.formulas.parser import parse
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node, call, number

_TYPED_DIGITS = 10  # a float with no more significant digits was typed, or is exact
_ULPS = 4  # by which a computed float may miss what it stands for
_SIMPLE = 10**9  # the most that p·q may be; among so few fractions, a match to 15 digits is no accident
_FACTORS = {"1": 1.0, "pi": math.pi, "1/pi": 1 / math.pi, "pi^2": math.pi**2, "1/pi^2": math.pi**-2}
_POWERS = (1, 2, -1, -2, 3, 4, -3, -4)
_MOST_BASES = 12  # earlier floats to which a new one is compared
_MANY_FLOATS = 100  # so many are a network's weights, which are no powers of one another
_SIMPLE_BESIDE_BASE = 10**5  # less, since there are about a hundred powers of earlier floats to match by accident
_MODERATE = (1e-60, 1e60)  # the fourth powers and ratios of such floats stay in range


class FloatReader:
    """`readings` says how each float that was not taken as typed has been read."""

    def __init__(self) -> None:
        self.readings: dict[str, str] = {}
        self._nodes: dict[float, Node] = {}
        self._bases: list[tuple[float, Node]] = []

    def read(self, value: float) -> Node:
        if value < 0:
            return call("negative", self.read(-value))
        if value not in self._nodes:
            self._nodes[value] = self._first_reading(value)
        return self._nodes[value]

    def matrix(self, values: Any) -> Any:
        """A computed matrix that is symmetric or semidefinite but for its rounding, made exactly so."""
        size = len(values)
        if values.shape != (size, size):
            return values
        # The slack goes with an entry's own row and column, so that a large axis excuses nothing on a small one.
        scales = np.sqrt(np.abs(values.diagonal()))
        if not (np.abs(values - values.T) <= ROUNDING * np.outer(scales, scales)).all():
            return values
        if not any(part.rounded for value in values.ravel().tolist() for part in self.read(value).walk()):
            return values
        symmetric = (values + values.T) / 2
        units = np.where(scales > 0, scales, 1)
        is_singular = abs(np.linalg.eigvalsh(symmetric / np.outer(units, units))[0]) <= ROUNDING
        if is_singular or (symmetric != values).any():
            quality = "semidefinite" if is_singular else "symmetric"
            nearness = f"within {2 * ROUNDING:.0e} of it, at a unit diagonal"
            self.readings[f"a {size} × {size} matrix"] = f"a {quality} one that is {nearness}"
        return symmetric + 2 * ROUNDING * np.diag(scales**2) if is_singular else symmetric

    def _first_reading(self, value: float) -> Node:
        if float(f"{value:.{_TYPED_DIGITS}g}") == value:
            return number(Fraction(repr(value)))
        if (node := next(self._closed_forms(value), None)) is not None:
            self.readings[repr(value)] = as_text(node)
            return node
        node = Node("number", number=Fraction(repr(value)), rounded=True)
        self._bases.append((value, node))
        return node

    def _closed_forms(self, value: float) -> Iterator[Node]:
        """A fraction or its root, times a power of π or of an earlier float, as 3·l² is of a fitted length l."""
        factors = [(size, parse(text), _SIMPLE) for text, size in _FACTORS.items()]
        least, greatest = _MODERATE
        for base, node in self._bases[-_MOST_BASES:] if len(self._bases) < _MANY_FLOATS else ():
            if least < value < greatest and least < base < greatest:
                for k in _POWERS:
                    raised = node if k == 1 else call("^", node, number(k))
                    factors.append((base**k, raised, _SIMPLE_BESIDE_BASE))
        for size, factor, most in factors:
            if ratio := _fraction(value / size, most):
                yield _times(number(ratio), factor)
            if size == 1 or size in (math.pi, 1 / math.pi):
                if square := _fraction(value * value / size, most):
                    yield call("sqrt", _times(number(square), factor))
            elif square := _fraction((value / size) * (value / size), most):
                yield _times(call("sqrt", number(square)), factor)


def _fraction(value: float, most: int) -> Fraction | None:
    if not 1 / most < value < most:
        return None
    p, q = math.floor(value), 1
    before = (1, 0)
    rest = value % 1
    while p * q <= most:  # the convergents of its continued fraction
        if abs(p / q - value) <= _ULPS * math.ulp(value):
            return Fraction(p, q)
        whole, rest = divmod(1 / rest if rest else most, 1)
        before, (p, q) = (p, q), (int(whole) * p + before[0], int(whole) * q + before[1])
    return None


def _times(first: Node, second: Node) -> Node:
    if first == number(1):
        return second
    return first if second == number(1) else call("*", first, second)
