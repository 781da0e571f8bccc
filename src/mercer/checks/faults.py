"""How a judge says that an example shows a fault, or shows nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array

Example = Mapping[str, Any]  # point sets as arrays, sizes as ints, and choices as anything else

# These faults can turn up in any check, and are reported under the one that states them.
HOMES = {
    "raised": "shape",
    "not_numbers": "shape",
    "wrong_shape": "shape",
    "changed_argument": "arguments",
    "aliased": "arguments",
    "overwritten": "repeatable",
    "not_repeatable": "repeatable",
    "not_finite": "finite",
    "unstable": "stable",
    "order": "order",
    "asymmetric": "symmetric",
}
TAMPERING = ("changed_argument", "aliased")

_MEANINGS = {
    "not_repeatable": "the same call gave two answers",
    "stale": "arrays refilled in place got a stale answer",
    "unstable": "unstable code",
    "order": "entries depend on the order of the rows",
    "batch": "an entry depends on the other rows in the batch",
    "asymmetric": "not symmetric",
    "size": "entries change with the size of the set",
    "dtype": "the input's dtype changes the answer",
    "diag": "diag disagrees with the matrix",
    "gram": "one set gives another matrix than two equal sets",
    "gradient": "the gradient disagrees with finite differences",
    "input_gradient": "the gradient in x disagrees with finite differences",
    "derivatives": "the kernel disagrees with finite differences",
    "beside": "the matrix returned with the gradient is not the one returned without it",
    "reference": "the kernel disagrees with the reference",
    "features": "the kernel disagrees with the feature map",
    "not_stationary": "not stationary",
}


class Unsuited(Exception):
    """Raised by a judge for an example that says nothing either way. The message says why."""


class NotApplicable(Unsuited):
    """The kernel does not offer what the example asks for. If that goes for every example, the check is n/a."""


class Swamped(Unsuited):
    """The sides differ grossly, but so noisily that rounding may be the cause."""


class Inconclusive(Exception):
    """Raised by a check that could not do enough of its work to pass. The message says why."""


def mismatch(
    kind: str,
    inputs: Mapping[str, Array],
    values: Mapping[str, Array],
    prelude: tuple[str, ...] = (),
    among: Any = True,
) -> KernelFault:
    """Describe where two expressions' values differ most, with the digits that it takes to see it.

    `among` is a mask of the entries to choose from.
    """
    (left, actual), (right, expected) = values.items()
    index = tuple(map(int, np.unravel_index((np.abs(actual - expected) * among).argmax(), actual.shape)))
    got, wanted = float(actual[index]), float(expected[index])
    digits = next((digits + 1 for digits in range(3, 16) if f"{got:.{digits}g}" != f"{wanted:.{digits}g}"), 17)
    entry = f" at {list(index)}" if actual.size > 1 else ""
    message = f"{_MEANINGS[kind]}: {left} is {got:.{digits}g}{entry}, but {right} is {wanted:.{digits}g}"
    return KernelFault(kind, message, inputs, values, prelude, entry=index)
