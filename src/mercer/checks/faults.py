"""How a judge says that an example shows a fault, or shows nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mercer.counterexamples.result import Result as SearchResult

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


@dataclass(eq=False)
class Fault(Exception):
    """Raised by a judge. The keys of `values` are Python expressions in `inputs` and the kernel `k`."""

    kind: str
    message: str
    inputs: Mapping[str, Any]
    values: Mapping[str, Any]  # None where the expression gave no value
    prelude: tuple[str, ...] = ()  # statements that the expressions need
    counterexample: SearchResult | None = None
    entry: tuple[int, ...] = ()  # where in the matrix it shows most


class Unsuited(Exception):
    """Raised by a judge for an example that says nothing either way. The message says why."""


class Swamped(Unsuited):
    """The sides differ grossly, but so noisily that rounding may be the cause."""
