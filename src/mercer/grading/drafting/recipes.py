"""How to draw arguments like the recorded ones, as source for checks.py.

Each argument gets a few ways to draw it, the boldest first. All of them keep what the examples show.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations, product
from typing import Any

import numpy as np

from mercer.grading.drafting.plans import fresh, shape_of
from mercer.grading.drafting.recording import Data, Event
from mercer.grading.drafting.structures import (
    COINCIDENCE,
    SPECIAL,
    UNIT_DIAGONAL,
    are_blocks,
    gram_way,
    is_partition,
    is_real_matrix,
    is_symmetric,
    labels_of,
    spread_ways,
    structures_of,
    symmetric_ways,
)

# The least and the most of a length: one that no matrix compares with another, and those of a matrix, shortest first.
ALONE = (3, 8)
TIERS = {2: [(2, 5), (6, 10)], 3: [(2, 3), (4, 6), (7, 10)]}
WIDE = [(2, 7), (3, 10)]

SMALL = 12  # a whole number up to this is a count, such as a degree, and not an amount, such as a number of steps
MAX_LETTERS = 4
MAX_PARTS = 8  # of a container whose parts are drawn one by one

_SLOT = re.compile(r"«(\d+)»")  # stands for the length of one axis of one argument
_NAMES = ("draw", "st", "inputs", "np", "solution")

Slots = frozenset[int]


@dataclass(frozen=True)
class Count:
    """A whole number that stays below the lengths that it was below."""

    low: int
    high: int
    below: Slots = frozenset()
    at_most: Slots = frozenset()
    is_odd: bool = False

    def source(self, names: Mapping[int, str], ranges: Mapping[int, tuple[int, int]]) -> str:
        below = sorted(slot for slot in self.below if ranges[slot][0] <= self.high)
        at_most = sorted(slot for slot in self.at_most if ranges[slot][0] < self.high)
        bounds = list(dict.fromkeys([*(f"{names[it]} - 1" for it in below), *(names[it] for it in at_most)]))
        if all(ranges[slot][1] - (slot in below) > self.high for slot in (*below, *at_most)):
            bounds.append(str(self.high))
        high = bounds[0] if len(bounds) == 1 else f"min({', '.join(bounds)})"
        if self.is_odd:
            return f"draw(st.sampled_from(range({self.low}, {high} + 1, 2)))"
        return f"draw(st.integers({self.low}, {high}))"


@dataclass
class Variable:
    name: str
    ways: Sequence[str | Count]  # each line of one is assigned in turn
    slots: tuple[int, ...] = ()
    is_setting: bool = False  # its last way is the example's own value
    shown: str = ""  # what the examples show of it, in words


@dataclass
class Recipe:
    variables: list[Variable] = field(default_factory=list)  # in the order in which they are drawn
    arguments: dict[str, str] = field(default_factory=dict)  # for each of the scenario's, the variable that holds it
    lengths: list[int] = field(default_factory=list)  # of each slot, in the example
    least: dict[int, int] = field(default_factory=dict)  # for a slot that must have room for each label twice
    taken: set[str] = field(default_factory=lambda: set(_NAMES))

    @property
    def equal_slots(self) -> list[Slots]:
        lengths = dict.fromkeys(self.lengths)
        return [frozenset(slot for slot, it in enumerate(self.lengths) if it == length) for length in lengths]

    def samples_across(self, one: Slots, other: Slots) -> list[tuple[str, str]]:
        """The pairs of arrays of one shape, not square, that have one axis among each of these slots."""
        shapes = {each.name: [self.lengths[slot] for slot in each.slots] for each in self.variables}

        def along(slots: Slots) -> list[str]:
            return [each.name for each in self.variables if sum(slot in slots for slot in each.slots) == 1]

        pairs = product(along(one), along(other))
        return [(first, second) for first, second in pairs if first != second and shapes[first] == shapes[second]]


@dataclass(frozen=True)
class Inputs:
    """A recipe with every choice made."""

    recipe: Recipe
    picks: Mapping[str, int]  # by variable; the first way unless it is given
    groups: Sequence[Slots]  # the slots that have one length
    fixed: Mapping[Slots, int] = field(default_factory=dict)
    is_wide: bool = False

    def source(self, name: str) -> str:
        names, ranges = self._lengths()
        lines = [f"{names[min(it)]} = draw(st.integers{ranges[min(it)]})" for it in self.groups if it not in self.fixed]
        for each in self.recipe.variables:
            way = self.way(each)
            text = way.source(names, ranges) if isinstance(way, Count) else way
            lines += [f"{each.name} = {_SLOT.sub(lambda it: names[int(it[1])], line)}" for line in text.split("\n")]
        entries = ", ".join(f'"{key}": {variable}' for key, variable in self.recipe.arguments.items())
        parameters = "draw, solution" if any("= solution." in line for line in lines) else "draw"
        return "\n    ".join([f"@st.composite\ndef {name}({parameters}):", *lines, f"return {{{entries}}}"])

    def way(self, variable: Variable) -> str | Count:
        return variable.ways[self.picks.get(variable.name, 0)]

    def described(self) -> str:
        """For the instructor to check against the handout."""
        names = self._lengths()[0]
        variables = {each.name: each for each in self.recipe.variables}
        parts = []
        for key, name in self.recipe.arguments.items():
            axes = [names[slot] for slot in variables[name].slots]
            shape = f"({axes[0]},)" if len(axes) == 1 else f"({', '.join(axes)})"
            shown = "" if self.picks.get(name) else variables[name].shown
            parts.append(" ".join(filter(None, [key, shape if axes else "", shown])))
        return ", ".join(parts)

    def tiers(self) -> dict[Slots, int]:
        """For each length that a matrix compares with another, how many lie below it."""
        group_of = {slot: group for group in self.groups if group not in self.fixed for slot in group}

        def rank(group: Slots) -> tuple[int, int]:
            """Of two equal lengths, the rows count as the longer."""
            return self.recipe.lengths[min(group)], -min(group)

        pairs = [pair for each in self.recipe.variables for pair in permutations(each.slots, 2)]
        known = [(group_of[a], group_of[b]) for a, b in pairs if {a, b} <= group_of.keys()]
        shorter = [(a, b) for a, b in known if rank(a) < rank(b)]
        tiers: dict[Slots, int] = {}
        for group in sorted({group for pair in shorter for group in pair}, key=rank):
            tiers[group] = max((min(tiers[a] + 1, max(TIERS) - 1) for a, b in shorter if b == group), default=0)
        return tiers

    def _lengths(self) -> tuple[dict[int, str], dict[int, tuple[int, int]]]:
        """The name and the range of each slot."""
        tiers = self.tiers()
        ladder = WIDE if self.is_wide else TIERS.get(max(tiers.values(), default=0) + 1, [])
        taken = set(self.recipe.taken)
        names: dict[int, str] = {}
        ranges: dict[int, tuple[int, int]] = {}
        for group in self.groups:
            if group in self.fixed:
                name, low, high = str(self.fixed[group]), self.fixed[group], self.fixed[group]
            else:
                low, high = ladder[tiers[group]] if group in tiers else ALONE
                is_long = group not in tiers or tiers[group] == len(ladder) - 1
                name = fresh(next((it for it in ("nm" if is_long else "dpq") if it not in taken), "size"), taken)
                raised = max(max(self.recipe.least.get(slot, 0) for slot in group) - low, 0) if is_long else 0
                low, high = low + raised, high + raised
            names |= dict.fromkeys(group, name)
            ranges |= dict.fromkeys(group, (low, high))
        return names, ranges


def kind_of(data: Data) -> object:
    """Examples whose arguments are of the same kinds are varied together."""

    def kind(value: Any) -> object:
        if isinstance(value, bool | str):
            return type(value)
        if isinstance(value, int | float):
            return type(value), (value > 0) - (value < 0)
        if (shape := shape_of(value)) is not None:
            return len(shape), 0 in shape
        if isinstance(value, dict):
            return tuple((key, kind(each)) for key, each in value.items())
        if isinstance(value, tuple):
            return tuple(map(kind, value))
        return type(value), frozenset(map(kind, value)) if isinstance(value, list | set) else None

    return kind(data.value)


@dataclass
class Describer:
    """Makes the recipe for examples of one kind."""

    strings: Collection[str]  # those that may be written down, since the instructor's code spells them out
    words: Collection[str]  # the variables whose strings choose between behaviours
    pinned: Collection[str]  # the variables whose numbers do
    amounts: Collection[str]  # those whose whole numbers might as well be fractions, and so count nothing
    ends: Sequence[tuple[str, str]]  # pairs of numbers that keep their order
    has_vote: bool  # among neighbours. Right methods break a tie differently, so there must be none.
    follows_makers: bool
    recipe: Recipe = field(default_factory=Recipe)
    _known: dict[object, str] = field(default_factory=dict)
    _whole: list[tuple[Variable, Sequence[int]]] = field(default_factory=list)
    _indices: list[tuple[Variable, int]] = field(default_factory=list)
    _classes: int = 0

    def describe(self, examples: Sequence[Mapping[str, Data]]) -> Recipe:
        self.recipe.taken |= examples[0].keys()
        names = {key: f"{key}_" if key in _NAMES else key for key in examples[0]}
        self.recipe.arguments = names
        made = [key for key in names if self._maker([each[key] for each in examples])]
        for key in (key for key in names if key not in made):
            self._variable(names[key], [each[key].value for each in examples])
            self._known.setdefault(_identity(names[key], examples[0][key].value), names[key])
        for low, high in self.ends:
            both = f"{names[low]}, {names[high]}"
            self.recipe.variables.append(Variable(both, [f"sorted([{both}])"]))
        self._join_blocks({names[key]: [each[key].value for each in examples] for key in names if key not in made})
        given = set()
        for key in sorted(made, key=lambda key: getattr(examples[0][key].maker, "time", 0)):
            if (value := id(examples[0][key].value)) in given:  # k(X, X): the second set of points is drawn anew
                self._known = {}
            given.add(value)
            self._made(names[key], examples[0][key])
        for variable, largest in self._indices:
            self._add_indices(variable, largest)
        for variable, values in self._whole:
            variable.ways = list(self._whole_ways(variable.name, values))
        return self.recipe

    def _join_blocks(self, values: Mapping[str, Sequence[Any]]) -> None:
        """Kernel matrices on two sets of points are cut from one. Drawn apart, they would give negative variances."""
        variables = {each.name: each for each in self.recipe.variables}
        matrices = [name for name, seen in values.items() if all(map(is_real_matrix, seen))]
        squares = [name for name in matrices if variables[name].shown.startswith("positive definite")]
        crosses = [name for name in matrices if variables[name].shown in ("", "positive")]
        choices = [*permutations(squares, 2), *((name, None) for name in squares)]
        for (first, second), cross, is_turned in product(choices, crosses, (False, True)):
            across = [each.T if is_turned else each for each in values[cross]]
            lasts = values[second] if second else [None] * len(across)
            if not all(map(are_blocks, values[first], across, lasts)):
                continue
            slots = variables[cross].slots
            rows, columns = (_listed([slot]) for slot in (slots[::-1] if is_turned else slots))
            whole = fresh("joint", self.recipe.taken)
            lines = [gram_way([*values[first], *across], f"{rows} + {columns}")]
            if UNIT_DIAGONAL in structures_of(values[first]):
                lines.append(UNIT_DIAGONAL.format(whole))
            self.recipe.variables.insert(0, Variable(whole, ["\n".join(lines)]))
            old, new = f":{rows}", f"{rows}:"
            variables[first].ways = [f"{whole}[{old}, {old}]"]
            variables[cross].ways = [f"{whole}[{new}, {old}]" if is_turned else f"{whole}[{old}, {new}]"]
            variables[cross].shown = f"from one kernel with {first}"
            if second:
                variables[second].ways = [f"{whole}[{new}, {new}]"]
            return

    def _maker(self, examples: Sequence[Data]) -> Event | None:
        """The solution's function that made each of them, from arrays and other plain data."""
        event = examples[0].maker
        if not self.follows_makers or event is None or event.receiver or examples[0].form != "plain":
            return None
        if isinstance(value := examples[0].value, np.ndarray) and value.size and labels_of([value]):
            return None  # drawn directly, so that every class is there
        given = list((event.arguments or {}).values())
        is_plain = all(isinstance(each, Data) and each.form != "tensor" for each in given)
        if not is_plain or not any(shape_of(getattr(each, "value", None)) for each in given):
            return None
        return event if all(each.maker and each.maker.name == event.name for each in examples) else None

    def _made(self, name: str, data: Data) -> None:
        assert data.maker is not None
        listed = []
        for parameter, each in (data.maker.arguments or {}).items():
            if isinstance(each, Data) and not each.is_default:
                listed.append(f"{parameter}={self._source_of(parameter, each)}")
        part = "" if data.part is None else f"[{data.part}]"
        way = f"solution.{data.maker.name}({', '.join(listed)}){part}"
        self.recipe.variables.append(Variable(name, [way], shown=f"from {data.maker.name}"))
        self._known[id(data.value)] = name

    def _source_of(self, parameter: str, data: Data) -> str:
        if data.form == "function":
            return f"solution.{data.value}"
        if (key := _identity(parameter, data.value)) not in self._known:
            name = fresh(parameter, self.recipe.taken)
            if self._maker([data]):
                self._made(name, data)
            else:
                self._variable(name, [data.value])
            self._known[key] = name
        return self._known[key]

    def _variable(self, name: str, values: Sequence[Any]) -> None:
        first = values[0]
        shape = shape_of(first)
        if all(map(is_partition, values)):
            variable = self._partition(name, first)
        elif shape and 0 not in shape:
            arrays = [np.array(each) for each in values]
            if len(shape) == 3 and all(is_symmetric(matrix) for each in arrays for matrix in each):
                variable = self._stack(name, arrays)
            else:
                variable = self._array(name, arrays)
            if isinstance(first, list):
                variable.ways = [_as_list(name, str(way), first) for way in variable.ways]
        elif isinstance(first, str) and name not in self.words:
            slots = self._slots([len(first)])
            own = [repr(first)] if first in self.strings else []
            variable = Variable(name, [_text(values, _listed(slots)), *own], slots, shown="text")
        elif first is None or isinstance(first, bool | str) or name in self.pinned:
            allowed = [each for each in values if not isinstance(each, str) or each in self.strings]
            choices = [[True, False], allowed] if isinstance(first, bool) else [allowed, allowed[:1]]
            variable = Variable(name, list(dict.fromkeys(map(_one_of, choices))), is_setting=True)
        elif isinstance(first, float):
            variable = Variable(name, list(self._float_ways(values)), is_setting=True)
        elif isinstance(first, int):
            self._whole.append((variable := Variable(name, [], is_setting=True), values))
        else:
            variable = self._container(name, first)
        self.recipe.variables.append(variable)

    def _slots(self, shape: Sequence[int]) -> tuple[int, ...]:
        start = len(self.recipe.lengths)
        self.recipe.lengths += shape
        return tuple(range(start, start + len(shape)))

    def _container(self, name: str, value: Any) -> Variable:
        def part(hint: object, values: Sequence[Any]) -> str:
            self._variable(inner := fresh(re.sub(r"\W", "_", f"{name}_{hint}"), self.recipe.taken), values)
            return inner

        if isinstance(value, np.ndarray):
            return Variable(name, [f"np.zeros({value.shape})"])
        if isinstance(value, dict):
            keys = [key for key in value if not isinstance(key, str) or key in self.strings][:MAX_PARTS]
            return Variable(name, [f"{{{', '.join(f'{key!r}: {part(key, [value[key]])}' for key in keys)}}}"])
        kind = type(value).__name__
        if value and all(isinstance(each, str) for each in value):
            (slot,) = self._slots([len(value)])
            lengths = sorted(map(len, value))
            low, high = min(lengths[0], SMALL // 2), min(lengths[-1], SMALL)
            one = _text(list(value), f"draw(st.integers({low}, {high}))")
            return Variable(name, [f"{kind}([{one} for _ in range(«{slot}»)])"], (slot,), shown="texts")
        if isinstance(value, set | frozenset):
            return Variable(name, [f"{kind}(draw(inputs.subset({SMALL})))"], shown="a set")
        if isinstance(value, list) and value and all(isinstance(each, tuple | list) for each in value):
            columns: list[Any] = [list(column) for column in zip(*value, strict=False)]
            if len(set(map(len, value))) == 1 and all(map(shape_of, columns)):
                columns = [np.array(each) if isinstance(each[0], np.ndarray) else each for each in columns]
                return Variable(name, [f"list(zip({', '.join(part(i, [it]) for i, it in enumerate(columns))}))"])
        listed = "".join(f"{part(i, [each])}, " for i, each in enumerate(value[:MAX_PARTS]))
        return Variable(name, [f"({listed})" if isinstance(value, tuple) else f"[{listed}]"])

    def _float_ways(self, values: Sequence[float]) -> Iterator[str]:
        sizes = sorted(map(abs, values))
        sign = "-" if values[0] < 0 else ""
        if not np.isfinite(sizes).all():
            yield f'float("{values[0]}")'
            return
        ranges = [(sizes[0] / 2, sizes[-1] * 2), (sizes[0] / 2, sizes[-1]), (sizes[0], sizes[-1] * 2)]
        if sizes[-1] < 1:  # perhaps a share
            ranges[::2] = [(low, min(high, (1 + sizes[-1]) / 2)) for low, high in ranges[::2]]
        if sizes[0] == 0:
            yield "draw(st.sampled_from([0.0, 0.3, 0.8]))"
        else:
            yield from (f"{sign}draw(inputs.number({low:.3g}, {high:.3g}))" for low, high in ranges)
        yield repr(values[0])

    def _whole_ways(self, name: str, values: Sequence[int]) -> Iterator[str | Count]:
        value, most = values[0], max(values)
        lengths = [] if name in self.amounts else self.recipe.lengths
        equal = [slot for slot, length in enumerate(lengths) if length == value > 1]
        below = frozenset(slot for slot, length in enumerate(lengths) if length > max(value, 1))
        ways: list[str | Count] = [f"«{slot}»" for slot in equal[:1] if value > COINCIDENCE]
        if value == 0:
            ways += [Count(0, 2), Count(0, 1)]
        elif value > SMALL and not below:
            ways.append(Count(min(values) // 2, most))
        elif value > 0:
            # With labels about, an odd number may be what keeps a vote from a tie.
            were_odd = value > 1 and all(each % 2 for each in values)
            is_odd = bool(self._classes and lengths) and (were_odd or self.has_vote)
            lows = [1] if is_odd else [1, 2]
            if lengths and value == self._classes and not self.has_vote:  # perhaps the number of classes
                lows = [value]
                below = frozenset(slot for slot in below if slot in self.recipe.least)
            ways += [Count(low, min(most, SMALL) + 2, below, frozenset(equal), is_odd) for low in lows]
        ways += [f"«{slot}»" for slot in equal[:1]]
        yield from ways
        yield str(value)

    def _array(self, name: str, arrays: Sequence[Any]) -> Variable:
        first = arrays[0]
        are_symmetric = all(map(is_symmetric, arrays))
        if not are_symmetric and (special := self._special(name, arrays)):
            return special
        if are_symmetric:
            slots = self._slots(first.shape[:1]) * 2
            shown, ways = symmetric_ways(arrays, _listed(slots[:1]))
        else:
            slots = self._slots(first.shape)
            shown, ways = spread_ways(arrays, _listed(slots))
        kept = [each.format(name) for each in structures_of(arrays)]
        if any(".mean(" in line for line in kept):
            shown = "centred"
        if UNIT_DIAGONAL.format(name) in kept:
            shown += " with a unit diagonal"
        variable = Variable(name, ["\n".join([way, *kept]) for way in ways], slots, shown=shown)
        if all(each.dtype.kind in "iu" for each in arrays) and not kept:
            whole = f"np.rint({ways[0]}).astype(int)"
            has_repeats = first.ndim == 1 and len(np.unique(first)) < len(first)
            variable.ways = [whole, *ways] if has_repeats else [*ways, whole]
        if first.dtype.kind in "iu" and first.ndim == 1 and first.min() >= 0:
            self._indices.append((variable, int(first.max())))
        return variable

    def _partition(self, name: str, folds: Sequence[Any]) -> Variable:
        slots = self._slots([sum(map(len, folds))])
        self.recipe.least[slots[0]] = 2 * len(folds)
        way = f"np.array_split(draw(inputs.indices({_listed(slots * 2)})), {len(folds)})"
        return Variable(name, [way], slots, shown=f"in {len(folds)} folds")

    def _stack(self, name: str, stacks: Sequence[Any]) -> Variable:
        """Symmetric matrices, such as the kernels to combine, are drawn one by one."""
        (count,) = self._slots([len(stacks[0])])
        one = self._array(fresh("one", self.recipe.taken), [matrix for each in stacks for matrix in each])
        ways = []
        for way in one.ways:
            drawn, *kept = str(way).split("\n")
            lines = [f"np.array([{drawn} for _ in range(«{count}»)])"]
            lines += [f"np.array([{line} for {one.name} in {name}])" for line in kept]
            ways.append("\n".join(lines))
        return Variable(name, ways, (count, *one.slots), shown=one.shown)

    def _special(self, name: str, arrays: Sequence[Any]) -> Variable | None:
        """For arrays whose entries are not free numbers."""
        first = arrays[0]
        if (values := labels_of(arrays)) is not None:
            slots = self._slots(first.shape)
            self._classes = len(values)
            self.recipe.least[slots[int(np.argmax(first.shape))]] = 2 * len(values)
            if first.dtype.kind == "U" and not all(each in self.strings for each in values):
                values = [f"class {number}" for number in range(len(values))]
            drawn = _one_of(list(combinations(values[:COINCIDENCE], 2))) if self.has_vote else values
            return Variable(name, [f"draw(inputs.labels({drawn}, {_listed(slots)}))"], slots, shown="labels")
        for shown, (holds, way) in SPECIAL.items():
            if all(map(holds, arrays)):
                slots = self._slots(first.shape[:1]) * 2 if "triangular" in shown else self._slots(first.shape)
                return Variable(name, [way.format(*(_listed([each]) for each in slots))], slots, shown=shown)
        return None

    def _add_indices(self, variable: Variable, largest: int) -> None:
        """Whole numbers may be positions along an axis of another argument."""
        lengths = self.recipe.lengths
        longer = [slot for slot, length in enumerate(lengths) if length > largest and slot not in variable.slots]
        suffix = ".tolist()" if str(variable.ways[0]).endswith(".tolist()") else ""
        limits = {lengths[slot]: slot for slot in longer[::-1]}
        ways = [f"draw(inputs.indices(«{variable.slots[0]}», «{slot}»)){suffix}" for slot in sorted(limits.values())]
        variable.ways = [variable.ways[0], *ways, *variable.ways[1:]]


def _identity(name: str, value: Any) -> object:
    """Where two calls were given the same array, or the same count, they are given the same again."""
    if isinstance(value, float | bool | str | None) or (isinstance(value, int) and value <= 1):
        return name, value
    return id(value)


def _listed(slots: Sequence[int]) -> str:
    return ", ".join(f"«{slot}»" for slot in slots)


def _as_list(name: str, way: str, example: Sequence[Any]) -> str:
    if isinstance(example[0], np.ndarray):
        return f"{way}\nlist({name})"
    return f"{way}\n{name}.tolist()" if "\n" in way or not way.startswith("draw(") else f"{way}.tolist()"


def _one_of(values: Sequence[Any]) -> str:
    distinct = list(dict.fromkeys(values))
    return repr(distinct[0]) if len(distinct) == 1 else f"draw(st.sampled_from({distinct}))"


def _text(examples: Sequence[str], length: str) -> str:
    """Over few letters, so that two texts have parts in common."""
    letters = sorted(letter for letter, _ in Counter("".join(examples) or "ab").most_common(MAX_LETTERS))
    return f"draw(inputs.text({''.join(letters)!r}, {length}))"
