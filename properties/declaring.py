"""Short ways to write a property down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.runtime.hypothesis_driver import falsify

from .model import Case, Experiment, Property, try_case

Design = Callable[..., Experiment]

WITNESS_EXAMPLES = 2000  # the search stops at the first witness, which takes a few examples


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
        share: float = 0.12,
        name: str = "",
    ) -> Callable[[Design], Design]:
        """Declare the decorated design as a property. `needs` names its functions, apart by spaces.

        A property that needs none is mathematics beyond the students' domain, and runs on the reference.
        """

        def declare(design: Design) -> Design:
            full_name, fixed = f"{self.name.replace(' ', '')}.{name or design.__name__}", tuple(corners)
            prop = Property(full_name, self.name, statement, tuple(needs.split()), given, design, lambda: fixed, share)
            self.properties.append(replace(prop, witness=partial(_witness, prop)) if existential else prop)
            return design

        return declare


def _witness(prop: Property, seed: int) -> Case | None:
    """The smallest case that Hypothesis finds on which the property holds for the reference."""

    def if_it_holds(case: Case) -> Case | None:
        return None if try_case(prop, vars(kernels), case) else case

    return falsify(prop.strategy, if_it_holds, examples=WITNESS_EXAMPLES, seed=seed)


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
