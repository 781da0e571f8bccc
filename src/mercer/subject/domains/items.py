"""Any Python objects as a domain: a list of them, or a Hypothesis strategy that makes more as they are needed."""

import itertools
import pickle
import random
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.domains import Array, Box

if TYPE_CHECKING:
    from mercer.runtime.drawing import Drawn

MAX_ITEMS = 1_000_000
_MISSES = 30  # draws in a row that give nothing new, after which a strategy is taken to have no more
_FIRST_DRAWS = 1000  # a strategy whose filters reject this many has no items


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

    def roundings(self, points: Array) -> Iterator[Array]:
        return iter(())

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
