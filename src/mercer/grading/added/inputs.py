"""The inputs that an instructor draws for an added function, and which of them lie at an edge."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hypothesis.strategies import DrawFn, SearchStrategy, composite

from mercer.errors import InputError
from mercer.grading.added.contracts import Setting
from mercer.properties.edges import USUAL, Place, places_in
from mercer.properties.model import Case, Property
from mercer.properties.runners.cases import drawn_cases
from mercer.runtime.calls import describe
from mercer.runtime.hypothesis_driver import sample

SAMPLES = 30  # enough to see whether the keys keep their order, and which edges nearly every case has
ORDINARY_CASES = 20  # drawn on purpose, since Hypothesis favours edges


@dataclass(frozen=True)
class Inputs:
    strategy: SearchStrategy[Case]
    samples: Sequence[Case]

    @classmethod
    def of(cls, found: Any, reference: str, course: Setting) -> "Inputs":
        """`found` is a strategy, or a composite that takes no arguments."""
        try:
            with course():
                given = found() if callable(found) else found
            strategy = _drawn_in(course, given)
            samples = sample(strategy, examples=SAMPLES, seed=0) if isinstance(given, SearchStrategy) else []
        except Exception as error:  # the instructor's own code
            raise InputError(f"{reference} raised {describe(error)}") from None
        if not samples or not all(isinstance(each, Mapping) and all(map(_is_name, each)) for each in samples):
            raise InputError(f"{reference} must be a Hypothesis strategy that draws a dict of the arguments, by name")
        return cls(strategy, samples)

    @cached_property
    def _usual(self) -> set[Place]:
        counts = Counter(place for case in self.samples for place in places_in(case))
        return {place for place, count in counts.items() if count > USUAL * len(self.samples)}

    def ordinary_cases(self, prop: Property, seed: int) -> list[Case]:
        def is_ordinary(case: Case) -> bool:
            return places_in(case) <= self._usual and (prop.admits is None or prop.admits(case))

        return drawn_cases(replace(prop, admits=is_ordinary, examples=ORDINARY_CASES), seed)

    def avoids(self, edges: Collection[str], case: Case) -> bool:
        """An edge that nearly every case has cannot be left out."""
        return not any(place.edge in edges for place in places_in(case) - self._usual)

    def bound_to(self, function: Callable[..., Any] | None, skipped: int = 0) -> tuple[tuple[str, ...], int]:
        """The keys in the order of the function's parameters, and how many of the last must be passed by name.

        Keys that do not name its parameters are taken in their own order, provided that they have one.
        """
        keys = tuple(self.samples[0])
        parameters = _parameters(function)[skipped:]
        named = [each for each in parameters if each.name in keys]
        if len(named) == len(keys):
            if absent := [each.name for each in parameters if each.default is each.empty and each.name not in keys]:
                raise InputError(f"its inputs lack {absent[0]}")
            in_place = [a is b and a.kind != a.KEYWORD_ONLY for a, b in zip(named, parameters, strict=False)]
            return tuple(each.name for each in named), in_place.count(False)
        if function is not None and any(tuple(case) != keys for case in self.samples):
            raise InputError(
                f"its inputs come in no fixed order, so their keys ({', '.join(sorted(keys))}) must be "
                f"the names of its parameters ({', '.join(each.name for each in parameters)})"
            )
        return keys, 0


@composite
def _drawn_in(draw: DrawFn, course: Setting, strategy: SearchStrategy[Case]) -> Case:
    """A strategy is the instructor's code too, and may call the solution."""
    with course():
        return draw(strategy)


def _is_name(key: object) -> bool:
    return isinstance(key, str)


def _parameters(function: Callable[..., Any] | None) -> list[inspect.Parameter]:
    try:
        parameters: Collection[inspect.Parameter] = inspect.signature(function).parameters.values() if function else ()
    except ValueError:  # some compiled functions have no signature
        return []
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
