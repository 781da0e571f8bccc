"""Short ways to write a property down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer import kernels
from mercer.kernels.arguments import Array

from .model import Case, Experiment, Property, try_case

Design = Callable[..., Experiment]


@dataclass(frozen=True)
class Group:
    """Properties that earn points together: one claim, or one function's contract."""

    name: str
    title: str
    properties: list[Property] = field(default_factory=list)

    def states(
        self,
        statement: str,
        needs: str,
        given: SearchStrategy[Case],
        *,
        corners: Iterable[Case] = (),
        existential: bool = False,
        name: str = "",
    ) -> Callable[[Design], Design]:
        """Declare the decorated design as a property. `needs` names its functions, apart by spaces.

        A property that needs none is mathematics beyond the students' domain, and runs on the reference.
        """

        def declare(design: Design) -> Design:
            full_name, fixed = f"{self.name.replace(' ', '')}.{name or design.__name__}", tuple(corners)
            prop = of_lecture(Property(full_name, self.name, statement, tuple(needs.split()), given, design))
            is_witness = partial(_holds_on_reference, prop) if existential else None
            self.properties.append(replace(prop, corners=lambda: fixed, is_witness=is_witness))
            return design

        return declare


def of_lecture(prop: Property) -> Property:
    """Mark the design as written in the lecture's own terms, which a course's conventions may later replace."""
    return replace(prop, lecture_calls=lambda case: prop.design(**case).calls)


def _holds_on_reference(prop: Property, case: Case) -> bool:
    return try_case(prop, vars(kernels), case) is None


def cases(
    pairs: SearchStrategy[tuple[Array, Array]] | None = None, **named: SearchStrategy[Any]
) -> SearchStrategy[Case]:
    """Cases with these keys, after X and Z from `pairs`."""
    return extended(st.just({}) if pairs is None else pairs.map(lambda pair: {"X": pair[0], "Z": pair[1]}), **named)


def extended(base: SearchStrategy[Case], **named: SearchStrategy[Any]) -> SearchStrategy[Case]:
    """The cases of `base`, with these keys added in order."""
    # `base` is drawn last: when an array shrinks, the draws after it lose their places.
    drawn = st.tuples(*named.values(), base)
    return drawn.map(lambda values: {**values[-1], **dict(zip(named, values[:-1], strict=True))})
