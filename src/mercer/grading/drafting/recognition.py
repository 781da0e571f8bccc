"""Recognise the lecture's functions by what they return.

A function is the lecture's only if every one of its parameters is accounted for, its examples are of the kind that the
lecture passes, and it keeps the whole contract.
"""

import copy
import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations, permutations, product
from types import UnionType
from typing import Any

import numpy as np

from mercer.grading.drafting.recording import Data
from mercer.grading.drafting.solution import EMPTY, Solution, header
from mercer.grading.drafting.trials import CALL_SECONDS, MAX_SLOW_CALLS
from mercer.properties.catalogue import everything
from mercer.properties.domain import OPTIONAL, SIGNATURES
from mercer.properties.edges import edges_of
from mercer.properties.forms import FIXABLE, Constant, Form, choices, omissible
from mercer.properties.model import Case, Failure, Property, try_case
from mercer.properties.narrowing import Narrowing
from mercer.properties.runners.cases import cases_for
from mercer.properties.translation import translate
from mercer.runtime.limits import TimedOut, call_within

MAX_PARAMETERS = 6  # the lecture's longest list has four
MAX_CHOICES = 16  # combinations of words and flags that are tried one by one
MAX_UNREAD = 2  # parameters that a form passes and the function ignores
UNREAD = "unread"

_OTHER_VALUES = (2, 3, 0.37)  # for a parameter that seems to be unread
# A product of two matrices is the linear kernel, a code and a reconstruction at once. Only an example tells which.
_PRODUCTS = ("pca_encode", "pca_decode", "linear_kernel")
# No two lengths or numbers are equal, so that no exchange of arguments or axes goes unseen.
_LENGTHS = {"n": 5, "m": 4, "d": 3, "l": 2}
_NUMBERS = {"sigma": 1.3, "r": 2.1, "c": 0.7, "a": 0.4, "lam": 0.6, "lr": 0.03}
_COUNTS = {"degree": 3, "n_terms": 4, "n_steps": 6, "n_components": 2}

Example = Mapping[str, Data]


@dataclass(frozen=True)
class Match:
    form: Form
    without: tuple[str, ...] = ()  # the edges at which the solution itself breaks down
    points: float = 1


def recognise(name: str, solution: Solution, examples: Sequence[Example]) -> list[Match]:
    """One of the lecture's functions for each choice of its words and flags, or else none."""
    function = solution.namespace[name]
    parameters = list(inspect.signature(function).parameters.values())
    options = {each.name: found for each in parameters if (found := _options(each, name, solution, examples))}
    chosen = [dict(zip(options, values, strict=True)) for values in product(*options.values())]
    is_variadic = any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters)
    if is_variadic or len(chosen) > MAX_CHOICES or len(parameters) > MAX_PARAMETERS:
        return []
    text = header(function, solution.statements)
    distinct: dict[str, tuple[Match, dict[str, Constant]]] = {}
    for each in chosen:
        if (match := _Recogniser(name, function, text, parameters, examples, each).match()) is None:
            return []
        # A flag that changes nothing, such as `verbose`, earns no points of its own.
        distinct.setdefault(_without(bool, match), (match, each))
    if len(distinct) == 1:
        return [match for match, _ in distinct.values()]
    synonyms = Counter(_without(str | bool, match) for match, _ in distinct.values())
    return [
        Match(replace(match.form, label=_label(name, each)), match.without, 1 / synonyms[_without(str | bool, match)])
        for match, each in distinct.values()
    ]


def _options(parameter: inspect.Parameter, name: str, solution: Solution, examples: Sequence[Example]) -> list[Any]:
    given = (each[parameter.name].value for each in examples if parameter.name in each)
    values = [*given, parameter.default, *solution.options([name], parameter.name)]
    if any(isinstance(each, bool) for each in values):
        return [parameter.default is True, parameter.default is not True]
    return list(dict.fromkeys(each for each in values if isinstance(each, str)))


def _without(kind: type | UnionType, match: Match) -> str:
    """The form as text, less the fixed values of this kind."""
    fixed = {key: value for key, value in match.form.fixed.items() if not isinstance(value, kind)}
    return repr(replace(match.form, fixed=fixed))


def _label(name: str, chosen: Mapping[str, Constant]) -> str:
    words = (value if isinstance(value, str) else f"{key}_{value}".lower() for key, value in chosen.items())
    return re.sub(r"\W", "_", "_".join([name, *words]))


@dataclass
class _Recogniser:
    name: str
    function: Callable[..., Any]
    header: str
    parameters: Sequence[inspect.Parameter]
    examples: Sequence[Example]
    chosen: Mapping[str, Constant]  # for the words and flags among the parameters
    _slow_calls: int = 0

    def match(self) -> Match | None:
        fitting = (form for form in self._forms() if all(self._fits(form, each) for each in self.examples))
        passing = [form for form in fitting if self._probed(form) is None and self._ignores_the_rest(form)]
        if named := [form for form in passing if form.lecture == self.name]:
            passing = named
        elif not self.examples and not _is_plain_without_example(passing):
            return None
        likely = sorted(passing, key=lambda form: (form.lecture == "linear_kernel", _departures(form)))
        # A function that breaks its likeliest contract is not tried on a narrower one, which might miss the difference.
        # Only random features leave the width open after one case.
        for form in (form for form in likely if replace(form, bandwidth=likely[0].bandwidth) == likely[0]):
            if (without := self._edges_to_leave_out(form)) is not None:
                return Match(form, without)
        return None

    def _forms(self) -> Iterator[Form]:
        free = [each for each in self.parameters if each.name not in self.chosen]
        may_ignore = [bool(self.chosen) or isinstance(each.default, int | float) for each in free]
        for lecture, function in SIGNATURES.items():
            for order, pinned in _arrangements(lecture, may_ignore):
                roles = dict(zip((each.name for each in free), order, strict=True))
                fixed = dict(pinned)
                arguments = []
                for each in self.parameters:
                    if (role := roles.get(each.name, UNREAD)) == UNREAD:
                        role = f"{each.name}_" if each.name in function.parameters else each.name
                        fixed[role] = self.chosen.get(each.name, 1 if each.default in (EMPTY, None) else each.default)
                    arguments.append(role)
                settings = choices(lecture)
                for values in product(*settings.values()):
                    if "pairs" not in values or "Z" in arguments:
                        conventions = dict(zip(settings, values, strict=True))
                        yield Form(lecture, self.name, self.name, tuple(arguments), self.header, fixed, **conventions)

    def _fits(self, form: Form, example: Example) -> bool:
        """Students are graded on what the course uses: vectors or matrices, and centred data if it is given that."""
        given = {role: example[each.name] for role, each in zip(form.arguments, self.parameters, strict=True)}
        for role, data in given.items():
            if role not in form.function.arrays:
                if not isinstance(data.value, int | float | str) and role not in form.fixed:
                    return False
            elif (
                not isinstance(data.value, np.ndarray)
                or data.value.ndim != len(form.shape(role))
                or not _is_like_the_lectures(form, role, data.value.T if form.turns(role) else data.value)
            ):
                return False
        return True

    def _probed(self, form: Form) -> Failure | None:
        prop = translate(_contract(form.lecture)[0], {form.lecture: form})
        return try_case(prop, {form.name: self._on_copies}, _probe(form.lecture))

    def _on_copies(self, *arguments: Any, **keywords: Any) -> Any:
        """Arguments in the wrong order can send a right function into an endless loop."""
        if self._slow_calls < MAX_SLOW_CALLS:
            try:
                return call_within(CALL_SECONDS, partial(self.function, *map(copy.copy, arguments), **keywords))
            except TimedOut:
                self._slow_calls += 1
        raise TimeoutError

    def _ignores_the_rest(self, form: Form) -> bool:
        unread = [role for role in form.fixed if role not in form.function.parameters]
        changed = [role for role in unread if not isinstance(form.fixed[role], str | bool)]
        others = (replace(form, fixed={**form.fixed, role: value}) for role in changed for value in _OTHER_VALUES)
        # One that raises on a fraction, as a block size does, has not changed the answer.
        return all(failure is None or failure.error == "TypeError" for failure in map(self._probed, others))

    def _edges_to_leave_out(self, form: Form) -> tuple[str, ...] | None:
        """None if the function breaks the contract in a way that makes it another function."""
        without: list[str] = []
        while True:
            edges: Counter[str] = Counter()
            for prop, cases in _graded_cases(form.lecture, frozenset(without)):
                translated = translate(prop, {form.lecture: form})
                for case in cases:
                    if failure := try_case(translated, {form.name: self._on_copies}, case):
                        if not (found := _excuses(form, prop, case, failure).difference(without)):
                            return None
                        edges.update(found)
            if not edges:
                return tuple(sorted(without))
            without.append(max(sorted(edges), key=edges.__getitem__))


def _is_plain_without_example(forms: Sequence[Form]) -> bool:
    """The distance of two vectors is also the size of an error, and `x.T @ z` serves for vectors and for columns."""
    is_elementary = any(it.lecture in _PRODUCTS or (it.lecture, it.layout) == ("sq_dists", "pairs") for it in forms)
    layouts = {form.layout for form in forms}
    return not is_elementary and (len(layouts) == 1 or "rows" in layouts)


def _is_like_the_lectures(form: Form, role: str, array: Any) -> bool:
    if array.dtype.kind not in "iuf":
        return False
    is_square = array.ndim == 2 and len(array) == array.shape[1]
    if role == "D":
        is_typed_identity = is_square and np.isin(array, (0, 1)).all()
        return not is_typed_identity and np.allclose(array.T @ array, np.eye(array.shape[1]))
    if role == "K" and form.lecture != "gram_min_eig":
        return is_square and np.allclose(array, array.T)
    if form.lecture == "pca_fit" and not form.centred:
        return not np.allclose(array.mean(axis=0), 0)
    return True


def _excuses(form: Form, prop: Property, case: Case, failure: Failure) -> frozenset[str]:
    """A solution may break down at an edge. One that gives another value there may mean to."""
    is_breakdown = failure.kind in ("raised", "not_finite", "not_numbers", "wrong_shape") or form.lecture == "pca_fit"
    return edges_of(prop, case, failure) if is_breakdown else frozenset()


@cache
def _contract(lecture: str) -> tuple[Property, ...]:
    return tuple(prop for prop in everything(OPTIONAL) if prop.group == lecture)


@cache
def _graded_cases(lecture: str, without: frozenset[str]) -> list[tuple[Property, list[Case]]]:
    """Those that a drafted assignment will use, with these edges left out."""
    return [(prop, cases_for(Narrowing(without).apply(prop), seed=0)) for prop in _contract(lecture)]


@cache
def _probe(lecture: str) -> Case:
    """A case that tells the forms apart. D is not orthonormal, or least squares would pass for a product."""
    if lecture in OPTIONAL:
        return _contract(lecture)[0].corners()[0]
    function = SIGNATURES[lecture]
    rng = np.random.default_rng(0)
    shapes = {**function.arrays, **({"Z": ("m", "d")} if lecture == "poly2_features" else {})}
    case = {role: rng.normal(0.3, 1, [_LENGTHS[axis] for axis in axes]) for role, axes in shapes.items()}
    if "K" in case and lecture != "gram_min_eig":
        case["K"] = case["K"] @ case["K"].T
    return {**case, **{role: (_NUMBERS | _COUNTS)[role] for role in function.parameters if role not in case}}


def _arrangements(lecture: str, may_ignore: Sequence[bool]) -> Iterator[tuple[tuple[str, ...], dict[str, Constant]]]:
    """Each order of the arguments, with the values of those of the lecture's that it leaves out."""
    roles = SIGNATURES[lecture].parameters
    spare = [role for role in roles if role in FIXABLE or role in omissible(lecture)]
    for left_out in (chosen for size in range(len(spare) + 1) for chosen in combinations(spare, size)):
        kept = [role for role in roles if role not in left_out]
        unread = len(may_ignore) - len(kept)
        if not 0 <= unread <= min(MAX_UNREAD, sum(may_ignore)):
            continue
        pinned = [role for role in left_out if role in FIXABLE]
        for order in dict.fromkeys(permutations([*kept, *[UNREAD] * unread])):
            if all(allowed for role, allowed in zip(order, may_ignore, strict=True) if role == UNREAD):
                for values in product(*(FIXABLE[role].usual for role in pinned)):
                    yield order, dict(zip(pinned, values, strict=True))


def _departures(form: Form) -> int:
    """In how many ways the form differs from the lecture's own."""
    roles = [role for role in form.arguments if role in form.function.parameters]
    changed = sum(getattr(form, key) != values[0] for key, values in choices(form.lecture).items())
    is_reordered = roles != sorted(roles, key=form.function.parameters.index)
    return changed + is_reordered + 2 * (len(form.function.parameters) - len(roles))
