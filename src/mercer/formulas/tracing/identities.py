"""Tell that two graphs are the same function, though one of them adds and subtracts the mean of its batch.

A fingerprint is a graph's value modulo a large prime, at a random point. Sums, products and quotients are worked out,
and any other function is a random table of its arguments. Different functions so agree with a chance of about their
degree over the prime. Equal functions may still differ, as exp(a)·exp(b) and exp(a + b) do, which only loses a proof.
"""

import math
import random
from collections.abc import Mapping
from fractions import Fraction

from mercer.formulas.function_table import COMPARISONS, FUNCTIONS
from mercer.formulas.tree import Node

_PRIME = 2**255 - 19
_HIGHEST_POWER = 1000  # that is worked out, so that the degree stays far below the prime


class Fingerprints:
    def __init__(self) -> None:
        self._random = random.Random(0)
        self._table: dict[tuple[object, ...], int] = {}
        self._done: dict[object, dict[Node, int]] = {}
        self._numbers = {0: Fraction(0), 1: Fraction(1)}  # the fingerprints that are known to be of numbers
        self._squares: dict[int, int] = {}  # for that of a root, that of its argument
        self._floors: dict[int, tuple[int, Fraction]] = {}  # for that of max(a, number), that of a and the number

    def of(self, graph: Node, renamed: Mapping[str, str] | None = None, equal: Mapping[int, int] | None = None) -> int:
        """`renamed` gives some points other names. `equal` pairs the fingerprints of values that are taken as equal."""
        renamed, equal = renamed or {}, equal or {}
        done = self._done.setdefault((*renamed.items(), *equal.items()), {})
        for node in graph.upwards(done):
            if node.op in ("x", "z"):
                name = node.name or node.op
                done[node] = self._drawn("point", renamed.get(name, name))
            elif node.op == "number":
                done[node] = self._number(node.number)
            else:
                value = self._step(node, [done[arg] for arg in node.args]) % _PRIME
                done[node] = equal.get(value, value)
        return done[graph]

    def _step(self, node: Node, args: list[int]) -> int:
        match node.op, args:
            case "+", [a, b]:
                return a + b
            case "-", [a, b]:
                return a - b
            case "negative", [a]:
                return -a
            case "*", [a, b]:
                return a * b
            case "/", [a, b] if b:
                return a * pow(b, -1, _PRIME)
            case "^", [a, b] if a and self._is_small_and_whole(b):
                return pow(a, int(self._numbers[b]), _PRIME)
            case "^", [0, b] if self._numbers.get(b, 0) > 0:
                return 0
        return self._choice(node, args)

    def _choice(self, node: Node, args: list[int]) -> int:
        match node.op, args:
            case ("<" | ">=") as op, [a, b]:
                return self._is_below(a, b) if op == "<" else 1 - self._is_below(a, b)
            case (">" | "<=") as op, [a, b]:
                return self._is_below(b, a) if op == ">" else 1 - self._is_below(b, a)
            case ("==" | "!=") as op, [a, b]:
                return self._is_equal(a, b) if op == "==" else 1 - self._is_equal(a, b)
            case "where", [test, a, b]:
                holds = test if node.args[0].op in COMPARISONS else 1 - self._is_equal(test, 0)
                return a * holds + b * (1 - holds)
            case "max", [a, b]:
                return self._larger(a, b)
            case "min", [a, b]:
                return a + b - self._larger(a, b)
            case "sqrt", [a]:
                return self._root(a)
            case op, [a] if op in FUNCTIONS and (parity := FUNCTIONS[op].facts.parity):
                return self._drawn(op, a * a % _PRIME) * (a if parity == "odd" else 1)
        return self._drawn(node.op, node.name, node.span, *args)

    def _drawn(self, *key: object) -> int:
        if key not in self._table:
            self._table[key] = self._random.randrange(_PRIME)
        return self._table[key]

    def _number(self, value: Fraction) -> int:
        fingerprint = value.numerator * pow(value.denominator, -1, _PRIME) % _PRIME
        self._numbers[fingerprint] = value
        return fingerprint

    def _is_small_and_whole(self, exponent: int) -> bool:
        value = self._numbers.get(exponent)
        return value is not None and value.denominator == 1 and abs(value) <= _HIGHEST_POWER

    def _is_below(self, a: int, b: int) -> int:
        if a in self._numbers and b in self._numbers:
            return int(self._numbers[a] < self._numbers[b])
        return self._drawn("<", (b - a) % _PRIME)

    def _is_equal(self, a: int, b: int) -> int:
        if a == b or (a in self._numbers and b in self._numbers):
            return int(a == b)
        return self._drawn("==", (b - a) ** 2 % _PRIME)

    def _root(self, square: int) -> int:
        if (value := self._numbers.get(square, Fraction(-1))) >= 0:
            exact = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
            if exact**2 == value:
                return self._number(exact)
        root = self._drawn("sqrt", square)
        self._squares[root] = square
        return root

    def _larger(self, a: int, b: int) -> int:
        """A floor is the same before a root and after it, and of two floors only the higher counts."""
        if a in self._numbers and b in self._numbers:
            return self._number(max(self._numbers[a], self._numbers[b]))
        if a in self._numbers:
            a, b = b, a
        if b not in self._numbers:
            return self._drawn("max", *sorted((a, b)))
        floor = self._numbers[b]
        if a in self._squares and floor >= 0:
            return self._root(self._larger(self._squares[a], self._number(floor**2)))
        inner, lower = self._floors.get(a, (a, floor))
        floor = max(floor, lower)
        larger = self._drawn("floor", inner, floor)
        self._floors[larger] = inner, floor
        return larger
