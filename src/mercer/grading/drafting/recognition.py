"""Recognise the lecture's functions by what they return.

A function is the lecture's only if every one of its parameters is accounted for, and it keeps the whole contract.
"""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from mercer.grading.drafting.examples import Calls
from mercer.grading.drafting.outline import EMPTY
from mercer.grading.drafting.parameters import Parameter
from mercer.grading.drafting.probes import UNREAD, arrangements, contract, departures, graded_cases, probe, settings
from mercer.grading.drafting.solution import Patience
from mercer.properties.domain import SIGNATURES
from mercer.properties.edges import edges_of
from mercer.properties.forms import Constant, Form
from mercer.properties.model import Case, Failure, Property, try_case
from mercer.properties.translation import translate

MAX_PARAMETERS = 6  # the lecture's longest list has four
_OTHER_VALUES = (2, 3, 0.37)  # for a parameter that seems to be unread

# A product of two matrices is the linear kernel, a code and a reconstruction at once. Only its names tell which.
_WORDS = {
    "linear_kernel": r"kernel|linear|gram|inner|dot",
    "pca_encode": r"encod|project|(?<!inverse_)transform|(?<!de)compress|reduc|\bX [DUVW]\b",
    "pca_decode": r"decod|reconstr|recover|inverse|decompress|restor|\b([CZY]|codes|scores) ([DUVW]\b|comp|basis|dir)",
}
# Nor does behaviour tell a product from a prediction, or a distance from the size of an error.
_ELEMENTARY = (*_WORDS, "sq_dists")
_OTHER_PURPOSES = r"predict|decision|loss|err|resid|hat\b|alpha|coef|weight|\bK(_\w+)?\b.* "


@dataclass(frozen=True)
class Match:
    form: Form
    without: tuple[str, ...] = ()  # the edges at which the solution itself breaks down
    parts: int = 1  # of its result
    notes: tuple[str, ...] = ()
    twins: int = 1  # the forms that differ from it only in the word that chooses them, itself among them

    @property
    def points(self) -> float:
        """The rest of a tuple is compared with the solution's, for the other half."""
        shares = self.twins * min(self.parts, 2)
        return 1 if shares == 1 else 1 / shares


@dataclass
class Recogniser:
    name: str
    function: Callable[..., Any]
    header: str
    parameters: Sequence[Parameter]
    calls: Calls
    chosen: Mapping[str, Constant]  # for the words and flags among the parameters
    _patience: Patience = field(default_factory=Patience)
    _parts: int = 1
    _last_parts: int = 0  # of the latest result, if it was a tuple

    def match(self) -> Match | None:
        if len(self.parameters) > MAX_PARAMETERS:
            return None
        likely = sorted(filter(self._ignores_the_rest, self._passing_the_probe()), key=self._unlikeliness)
        # A function that breaks its likeliest contract is not tried on a narrower one, which might miss the difference.
        # Only random features leave the width open after one case.
        for form in (form for form in likely if replace(form, bandwidth=likely[0].bandwidth) == likely[0]):
            if (without := self._edges_to_leave_out(form)) is not None:
                return Match(form, without, self._parts, tuple(self._notes(form, likely)))
        return None

    def _passing_the_probe(self) -> Iterator[Form]:
        for form in filter(self._suits_its_use, self._forms()):
            if self._patience.has_run_out:
                return
            self._last_parts = 0
            if self._passes_the_probe(form):
                yield form
            for position in range(parts := self._last_parts):
                if self._passes_the_probe(inside := replace(form, result=position)):
                    self._parts = parts
                    yield inside

    def _forms(self) -> Iterator[Form]:
        free = [each for each in self.parameters if each.name not in self.chosen]
        may_ignore = [bool(self.chosen) or isinstance(each.default, int | float) for each in free]
        for lecture, function in SIGNATURES.items():
            for order, pinned in arrangements(lecture, len(free), may_ignore):
                roles, fixed, arguments = dict(zip((each.name for each in free), order, strict=True)), dict(pinned), []
                for each in self.parameters:
                    if (role := roles.get(each.name, UNREAD)) == UNREAD:
                        role = each.name + "_" * (each.name in function.parameters)
                        fixed[role] = self.chosen.get(each.name, 1 if each.default in (EMPTY, None) else each.default)
                    arguments.append(role)
                for conventions in settings(lecture, arguments):
                    yield Form(lecture, self.name, self.name, tuple(arguments), self.header, fixed, **conventions)

    @cached_property
    def _names(self) -> str:
        return " ".join([self.name, *(each.name for each in self.parameters)])

    def _suits_its_use(self, form: Form) -> bool:
        """The same code can serve for vectors and for matrices. Students are graded on what the course uses."""
        if form.lecture in _ELEMENTARY and re.search(_OTHER_PURPOSES, self._names):
            return False
        if (
            form.lecture == "linear_kernel"
            and form.layout == "pairs"
            and not self.calls
            and all(self._unlikeliness(form)[:2])
        ):
            return False  # any product of two matrices is an inner product when it is given two vectors
        roles = dict(zip((each.name for each in self.parameters), form.arguments, strict=True))
        arrays = [[(name, it) for name, it in call.items() if it.shape and name in roles] for call in self.calls]
        return not arrays or any(
            all(len(it.shape) == len(form.shape(roles[name])) for name, it in call) for call in arrays
        )

    def _passes_the_probe(self, form: Form) -> bool:
        return _probed(form, partial(self._patience.call, self._on_copies)) is None

    def _on_copies(self, *arguments: Any, **keywords: Any) -> Any:
        result = self.function(*map(copy.copy, arguments), **keywords)
        self._last_parts = len(result) if isinstance(result, tuple) else 0
        return result

    def _ignores_the_rest(self, form: Form) -> bool:
        unread = [role for role in form.fixed if role not in form.function.parameters]
        changed = [role for role in unread if not isinstance(form.fixed[role], str | bool)]
        others = (replace(form, fixed={**form.fixed, role: value}) for role in changed for value in _OTHER_VALUES)
        # One that raises on a fraction, as a block size does, has not changed the answer.
        failures = (_probed(other, self._on_copies) for other in others)
        return all(failure is None or failure.error == "TypeError" for failure in failures)

    def _unlikeliness(self, form: Form) -> tuple[bool, bool, int]:
        is_named = re.search(_WORDS.get(form.lecture, "$^"), self._names, re.IGNORECASE) is not None
        first = self.parameters[form.arguments.index(form.function.parameters[0])]
        # By custom, x is a vector and X a matrix.
        documented = first.documented_shape
        takes_vectors = len(documented) == 1 if documented else re.fullmatch(r"[a-z]_?\w?", first.name)
        is_out_of_custom = bool(takes_vectors) != (form.layout in ("pairs", "flat"))
        return not is_named, is_out_of_custom, departures(form)

    def _edges_to_leave_out(self, form: Form) -> tuple[str, ...] | None:
        """None if the function breaks the contract in a way that makes it another function."""
        functions = {form.name: self._on_copies if self._changes(form) else self.function}
        without: list[str] = []
        while True:
            edges: Counter[str] = Counter()
            for prop, cases in graded_cases(form.lecture, frozenset(without)):
                translated = translate(prop, {form.lecture: form})
                for case in cases:
                    if failure := try_case(translated, functions, case):
                        if not (found := _excuses(form, prop, case, failure).difference(without)):
                            return None
                        edges.update(found)
            if not edges:
                return tuple(sorted(without))
            without.append(max(sorted(edges), key=edges.__getitem__))

    def _changes(self, form: Form) -> bool:
        failure = _probed(form, self.function)
        return failure is not None and failure.kind == "changed_argument"

    def _is_optional(self, form: Form, role: str) -> bool:
        return role in form.arguments and self.parameters[form.arguments.index(role)].default is None

    def _notes(self, form: Form, likely: Sequence[Form]) -> Iterator[str]:
        if self._changes(form):
            yield "It changes an argument in place, which would cost a student the points. Mend it before you grade."
        if self._is_optional(form, "Z"):
            yield "It is always given both sets of points, so what it does with one alone is not tested."
        rivals = [other.layout for other in likely if other.lecture == form.lecture and other.layout != form.layout]
        if not self.calls and "rows" in rivals and form.layout in ("pairs", "flat"):
            yield 'It also takes matrices of points. If students must handle those, write layout = "rows".'


def _probed(form: Form, function: Callable[..., Any]) -> Failure | None:
    prop = translate(contract(form.lecture)[0], {form.lecture: form})
    return try_case(prop, {form.name: function}, probe(form.lecture))


def _excuses(form: Form, prop: Property, case: Case, failure: Failure) -> frozenset[str]:
    """A solution may break down at an edge. One that gives another value there may mean to."""
    is_breakdown = failure.kind in ("raised", "not_finite", "not_numbers", "wrong_shape") or form.lecture == "pca_fit"
    return edges_of(prop, case, failure) if is_breakdown else frozenset()
