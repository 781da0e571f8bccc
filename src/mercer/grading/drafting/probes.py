"""Every form that a function with given parameters might have, and one ordinary case that tells the forms apart."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, permutations, product
from typing import Any

import numpy as np

from mercer.properties.catalogue import everything
from mercer.properties.domain import OPTIONAL, SIGNATURES
from mercer.properties.forms import FIXABLE, Constant, Form, choices, omissible
from mercer.properties.model import Case, Property
from mercer.properties.narrowing import Narrowing
from mercer.properties.runners.cases import cases_for

MAX_UNREAD = 2  # parameters that a form passes and the function ignores
UNREAD = "unread"

# No two lengths or numbers are equal, so that no exchange of arguments or axes goes unseen.
_LENGTHS = {"n": 5, "m": 4, "d": 3, "l": 2}
_NUMBERS = {
    "sigma": 1.3,
    "r": 2.1,
    "c": 0.7,
    "a": 0.4,
    "lam": 0.6,
    "lr": 0.03,
    "degree": 3,
    "n_terms": 4,
    "n_steps": 6,
    "n_components": 2,
}


@cache
def contract(lecture: str) -> tuple[Property, ...]:
    return tuple(prop for prop in everything(OPTIONAL) if prop.group == lecture)


@cache
def graded_cases(lecture: str, without: frozenset[str]) -> list[tuple[Property, list[Case]]]:
    """Those that a drafted assignment will use, with these edges left out."""
    return [(prop, cases_for(Narrowing(without).apply(prop), seed=0)) for prop in contract(lecture)]


@cache
def probe(lecture: str) -> Case:
    """A case of the contract's first property."""
    if lecture in OPTIONAL:
        return contract(lecture)[0].corners()[0]
    function, rng = SIGNATURES[lecture], np.random.default_rng(0)
    shapes = {**function.arrays, **({"Z": ("m", "d")} if lecture == "poly2_features" else {})}
    case = {role: rng.normal(0.3, 1, [_LENGTHS[axis] for axis in axes]) for role, axes in shapes.items()}
    if "K" in case and lecture != "gram_min_eig":
        case["K"] = case["K"] @ case["K"].T
    if "D" in case:
        case["D"] = np.linalg.qr(case["D"])[0]
    return {**case, **{role: _NUMBERS[role] for role in function.parameters if role not in case}}


def arrangements(
    lecture: str, count: int, may_ignore: Sequence[bool]
) -> Iterator[tuple[tuple[str, ...], dict[str, Constant]]]:
    """Each order of arguments for `count` parameters, with the values of those of the lecture's that it leaves out."""
    roles = SIGNATURES[lecture].parameters
    spare = [role for role in roles if role in FIXABLE or role in omissible(lecture)]
    for left_out in (chosen for size in range(len(spare) + 1) for chosen in combinations(spare, size)):
        kept = [role for role in roles if role not in left_out]
        if not 0 <= count - len(kept) <= min(MAX_UNREAD, sum(may_ignore)):
            continue
        pinned = [role for role in left_out if role in FIXABLE]
        for order in dict.fromkeys(permutations([*kept, *[UNREAD] * (count - len(kept))])):
            if all(allowed for role, allowed in zip(order, may_ignore, strict=True) if role == UNREAD):
                for values in product(*(FIXABLE[role].usual for role in pinned)):
                    yield order, dict(zip(pinned, values, strict=True))


def settings(lecture: str, arguments: Sequence[str]) -> Iterator[Mapping[str, Any]]:
    """Each choice of conventions, the lecture's first."""
    options = choices(lecture)
    for values in product(*options.values()):
        if "pairs" not in values or "Z" in arguments:
            yield dict(zip(options, values, strict=True))


def departures(form: Form) -> int:
    """In how many ways the form differs from the lecture's own."""
    roles = [role for role in form.arguments if role in form.function.parameters]
    changed = sum(getattr(form, key) != values[0] for key, values in choices(form.lecture).items())
    is_reordered = roles != sorted(roles, key=form.function.parameters.index)
    return changed + is_reordered + 2 * (len(form.function.parameters) - len(roles))
