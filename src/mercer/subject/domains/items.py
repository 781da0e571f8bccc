"""Any Python objects as a domain: a list of them, or a Hypothesis strategy, and their text."""

import ast
import itertools
import pickle
import random
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.domains import Array, Box

if TYPE_CHECKING:
    from mercer.runtime.drawing import Drawn

MAX_ITEMS = 1_000_000
_MISSES = 30  # draws in a row that give nothing new, after which a strategy is taken to have no more
_FIRST_DRAWS = 1000  # a strategy whose filters reject this many has no items


class NotPlain(Exception):
    """The item is not made only of numbers, strings, arrays and the built-in containers."""


def literal_of(item: Any) -> str:
    """Source that gives the same item, with `np` and `Fraction` in scope; or `NotPlain`."""
    kind = type(item)
    if kind is float and not np.isfinite(item):
        return f"float('{item}')"
    if kind in (bool, int, float, str, bytes, Fraction, type(None)):
        return repr(item)
    if isinstance(item, np.generic) and item.dtype.kind in "biufU":
        return literal_of(item.item())
    if kind is np.ndarray and item.dtype.kind in "biufU":
        usual = np.array(item.tolist()).dtype == item.dtype
        array = f"np.array({literal_of(item.tolist())}{'' if usual else f', {item.dtype.name!r}'})"
        if (item.size or item.ndim == 1) and (usual or item.dtype.kind != "U"):
            return array
    if kind is dict:
        return f"{{{', '.join(f'{literal_of(key)}: {literal_of(value)}' for key, value in item.items())}}}"
    if kind in (set, frozenset):
        members = f"{{{', '.join(sorted(map(literal_of, item), key=lambda text: (len(text), text)))}}}" * bool(item)
        return members if kind is set and item else f"{kind.__name__}({members})"
    if kind in (list, tuple):
        members = ", ".join(map(literal_of, item))
        return f"[{members}]" if kind is list else f"({members}{',' * (len(item) == 1)})"
    raise NotPlain


def source_of(item: Any) -> str:
    """The literal if there is one, and otherwise the best description on one line."""
    try:
        return literal_of(item)
    except NotPlain:
        if hasattr(item, "nodes") and hasattr(item, "edges"):  # a graph's repr is only its address
            edges = " ".join(f"{edge[0]}–{edge[1]}" for edge in item.edges)
            return f"{type(item).__name__}({len(item.nodes)} nodes: {edges or 'no edges'})"
        if hasattr(item, "iloc"):  # pandas prints a table
            return f"{type(item).__name__}({item.to_dict()})"
        is_bare = " object at 0x" in repr(item) and hasattr(item, "__dict__")
        return " ".join((f"{type(item).__name__}({vars(item)})" if is_bare else repr(item)).split())


def as_json(item: Any) -> Any:
    """Numbers and strings as they are, containers as lists, and anything else as its source."""
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if isinstance(item, list | tuple | set | frozenset):
        return list(map(as_json, sorted(item, key=source_of) if isinstance(item, set | frozenset) else item))
    is_native = item is None or isinstance(item, str | int) or (isinstance(item, float) and np.isfinite(item))
    return item if is_native else source_of(item)


def _fraction(numerator: int, denominator: int) -> Fraction:
    return Fraction(numerator, denominator)  # never from text, where a short exponent could ask for gigabytes


def _array(values: Any, dtype: str | None = None) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "biuf":
        raise ValueError
    return np.array(values, dtype)


_MAKERS: dict[str, Any] = {
    "np.array": _array,
    "Fraction": _fraction,
    "float": float,
    "set": set,
    "frozenset": frozenset,
}
_CONTAINERS: dict[type, Any] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}


def from_literal(source: str) -> Any:
    try:
        return _value(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError, RecursionError, MemoryError):
        raise InputError(f"{source[:60]!r} is not a plain value") from None


def _value(node: Any) -> Any:
    if isinstance(node, ast.Call) and not node.keywords:
        return _MAKERS[ast.unparse(node.func)](*map(_value, node.args))
    if isinstance(node, ast.Dict):
        return dict(zip(map(_value, node.keys), map(_value, node.values), strict=True))
    return _CONTAINERS[type(node)](map(_value, node.elts)) if type(node) in _CONTAINERS else ast.literal_eval(node)


class Items:
    """A point is one coordinate: the item's number in `objects`. Of equal items only the first is used."""

    dim = 1
    discrete = True

    def __init__(self, objects: Iterable[Any] = (), strategy: Any = None, spelling: str = "") -> None:
        self.objects, self.strategy = list(objects), strategy
        self.spelling = spelling or "list(items)[{}]"  # source that picks one from the user's `items`, by its place
        self.drawn: list[Drawn] = []  # how the strategy made each object
        self._numbers: dict[Hashable, int] = {}
        self._by_choices: dict[str, int] = {}
        for number, item in enumerate(self.objects):
            self._numbers.setdefault(_identity(item), number)
        self.numbers = list(self._numbers.values())  # of the different items so far
        self.is_exhausted = False  # has the strategy stopped giving new ones?

    @classmethod
    def of(cls, items: Any) -> "Items":
        if isinstance(items, Items):
            return items
        if hasattr(items, "do_draw"):  # a strategy, known without importing Hypothesis
            domain, rng = cls(strategy=items), random.Random(0)
            if all(domain.draw(rng) is None for _ in range(_FIRST_DRAWS)):
                raise InputError(f"the strategy for the items gave none in {_FIRST_DRAWS:,} tries")
            return domain
        is_dict = isinstance(items, Mapping) and not isinstance(items, Set)  # a graph's nodes are both
        if isinstance(items, str | bytes) or is_dict or not isinstance(items, Iterable):
            advice = "; give its keys() or its values()" if is_dict else "; call it to get one" * callable(items)
            raise InputError(f"items must be a list or a Hypothesis strategy, not a {type(items).__name__}{advice}")
        spelling = ""
        if hasattr(items, "iterrows"):  # a data frame would give its columns' names
            items, spelling = (row for _, row in items.iterrows()), "items.iloc[{}]"
        elif hasattr(items, "columns"):
            items, spelling = np.asarray(items), "np.asarray(items)[{}]"
        elif isinstance(items, set | frozenset):  # the order of a set of strings differs from run to run
            items, spelling = sorted(items, key=repr), "sorted(items, key=repr)[{}]"
        objects = list(itertools.islice(items, MAX_ITEMS + 1))
        if not 0 < len(objects) <= MAX_ITEMS:
            raise InputError(f"the list of items must hold from 1 to {MAX_ITEMS:,}")
        return cls(objects, spelling=spelling)

    def at(self, points: Array) -> list[Any]:
        return [self.objects[number] for number in numbers_of(points)]

    def positions(self, items: Sequence[Any]) -> tuple[int, ...]:
        """The number of each of these items."""
        known = {id(item): number for number, item in reversed(list(enumerate(self.objects)))}
        return tuple(known[id(item)] for item in items)

    def draw(self, rng: random.Random, choices: Sequence[Any] = ()) -> int | None:
        """The number of the item that the strategy makes from these choices and then random ones, if it makes one."""
        from mercer.runtime.drawing import draw

        if (drawn := draw(self.strategy, rng, choices)) is None:
            return None
        if (key := repr(drawn.choices)) not in self._by_choices:
            self._by_choices[key] = self._numbers.setdefault(_identity(drawn.value), len(self.objects))
            if self._by_choices[key] == len(self.objects):
                self.numbers.append(len(self.objects))
                self.objects.append(drawn.value)
                self.drawn.append(drawn)
        return self._by_choices[key]

    def redraw(self, number: int, rng: random.Random, choices: Sequence[Any]) -> int | None:
        """The same, for choices that were made from this item's."""
        return self.draw(rng, choices)

    def stream(self, rng: np.random.Generator) -> Iterator[int]:
        """Different items in random order, for as long as there are any."""
        if self.strategy is None:
            yield from rng.permutation(self.numbers).tolist()
            return
        seen, misses, source = set[int](), 0, random.Random(int(rng.integers(1 << 62)))
        while misses < _MISSES + len(seen):  # the more have been seen, the longer the wait for a new one
            if (number := self.draw(source)) is None or number in seen:
                misses += 1
            else:
                misses = 0
                seen.add(number)
                yield number
        self.is_exhausted = True
        yield from (number for number in self.numbers if number not in seen)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Different items, so fewer than `count` if there are no more."""
        return points_of(itertools.islice(self.stream(rng), count))

    @property
    def hull(self) -> Box:
        return Box(np.zeros(1), np.full(1, len(self.objects) - 1.0))

    @property
    def widths(self) -> Array:
        return self.hull.widths

    def project(self, points: Array) -> Array:
        return self.hull.project(np.rint(points))

    def encode(self) -> dict[str, Any]:
        return {"kind": "items", "count": len(self.objects) if self.strategy is None else None}

    def __str__(self) -> str:
        return f"the list of {len(self.objects):,} items" if self.strategy is None else "the strategy's items"


class ItemOutputs(Items):
    """For a kernel with p outputs, number i·p + a stands for output a of item i."""

    def __init__(self, items: Items, outputs: int) -> None:
        super().__init__(strategy=items.strategy)
        self.items, self.outputs = items, outputs
        self._catch_up()

    def _catch_up(self) -> None:
        items, p = self.items, self.outputs
        self.objects += [item for item in items.objects[len(self.objects) // p :] for _ in range(p)]
        self.drawn += [drawn for drawn in items.drawn[len(self.drawn) // p :] for _ in range(p)]
        self.numbers += self.whole(number * p for number in items.numbers[len(self.numbers) // p :])

    def whole(self, numbers: Iterable[int]) -> list[int]:
        """Every output of these items."""
        p = self.outputs
        return [item * p + output for item in dict.fromkeys(each // p for each in numbers) for output in range(p)]

    def outputs_at(self, points: Array) -> tuple[int, ...]:
        return tuple(number % self.outputs for number in numbers_of(points))

    def draw(self, rng: random.Random, choices: Sequence[Any] = ()) -> int | None:
        return self.redraw(rng.randrange(self.outputs), rng, choices)

    def redraw(self, number: int, rng: random.Random, choices: Sequence[Any]) -> int | None:
        item = self.items.draw(rng, choices)
        self._catch_up()
        return None if item is None else item * self.outputs + number % self.outputs

    def stream(self, rng: np.random.Generator) -> Iterator[int]:
        for item in self.items.stream(rng):
            self._catch_up()
            yield from self.whole([item * self.outputs])
        self.is_exhausted = self.items.is_exhausted


def points_of(numbers: Iterable[int]) -> Array:
    return np.fromiter(numbers, float)[:, None]


def numbers_of(points: Array) -> list[int]:
    return list(map(int, np.ravel(points).tolist()))


def _identity(item: Any) -> Any:
    """The same for equal items, as far as that can be told without comparing them all."""
    if isinstance(item, np.ndarray) and item.dtype != object:
        return item.shape, item.dtype.str, item.tobytes()
    try:
        return hash(item), type(item), item
    except TypeError:
        pass
    try:
        return pickle.dumps(item)
    except Exception:  # any object's own refusal
        return id(item)
