"""Short ways to write a property down."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from . import oracles
from .bounds import require_shape
from .domain import SIGNATURES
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
        An existential one must hold on some case, and the code under test must agree wherever the reference has it so.
        """

        def declare(design: Design) -> Design:
            full_name = f"{self.name.replace(' ', '')}.{name or design.__name__}"
            fixed = tuple(corners)
            checked = partial(_with_shapes_checked, design)
            prop = of_lecture(Property(full_name, self.name, statement, tuple(needs.split()), given, checked))
            is_witness = partial(_holds_on_reference, prop) if existential else None
            self.properties.append(replace(prop, corners=lambda: fixed, is_witness=is_witness))
            return design

        return declare


def of_lecture(prop: Property) -> Property:
    """Mark the design as written in the lecture's own terms, which a course's conventions may later replace."""
    return replace(prop, lecture_calls=lambda case: prop.design(**case).calls)


def _with_shapes_checked(design: Design, /, **case: Any) -> Experiment:
    """So that a judge can take the shapes of the lecture's results for granted."""
    experiment = design(**case)
    shapes = [_result_shape(call) for call in experiment.calls]

    def judge(*results: Array) -> None:
        for position, (result, shape) in enumerate(zip(results, shapes, strict=True)):
            if shape is not None and result.shape != shape:
                require_shape(result, shape, position)
        experiment.judge(*results)

    return Experiment(experiment.calls, judge)


def _result_shape(call: Call) -> tuple[int | None, ...] | None:
    function = SIGNATURES.get(call.function)
    return function.result_shape(call.args) if function else None


def _holds_on_reference(prop: Property, case: Case) -> bool:
    """By the oracles where there are any: they are as right, and spare a grading run the import of SciPy."""
    functions = {name: partial(_right_value, name) for name in prop.needs}
    return try_case(prop, functions, case) is None


def _right_value(function: str, *arguments: Any) -> Any:
    oracle = getattr(oracles, function, None)
    return oracle(*arguments).value if oracle else getattr(kernels, function)(*arguments)


def cases(
    pairs: SearchStrategy[tuple[Array, Array]] | None = None, **named: SearchStrategy[Any]
) -> SearchStrategy[Case]:
    """Cases with these keys, after X and Z from `pairs`."""
    return _cases(None, pairs, named)


def extended(base: SearchStrategy[Case], **named: SearchStrategy[Any]) -> SearchStrategy[Case]:
    """The cases of `base`, with these keys added in order."""
    return _cases(base, None, named)


@st.composite
def _cases(
    draw: DrawFn,
    base: SearchStrategy[Case] | None,
    pairs: SearchStrategy[tuple[Array, Array]] | None,
    named: Mapping[str, SearchStrategy[Any]],
) -> Case:
    added = {name: draw(strategy) for name, strategy in named.items()}
    # The arrays come last: when one shrinks, the draws after it lose their places.
    if pairs is not None:
        return dict(zip("XZ", draw(pairs), strict=True)) | added
    return added if base is None else {**draw(base), **added}
