"""How a check is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.faults import Example
from mercer.subject.domains import Array


def as_drawn(subject: CheckedKernel, X: Array, Z: Array) -> Iterable[Example]:
    return [{"X": X, "Z": Z}]


def as_one_set(subject: CheckedKernel, X: Array, Z: Array) -> Iterable[Example]:
    return [{"X": X if Z is X else np.vstack([X, Z])}]


@dataclass(frozen=True)
class Check:
    """A property of a kernel on any two point sets.

    Hypothesis takes far longer to draw a pair of sets than a kernel takes to run, so all checks share the draws.
    """

    name: str
    statement: str
    judge: Callable[..., None]  # takes the subject, and an example as keywords
    corners: Callable[[CheckedKernel], Iterable[Example]]  # tried after the generated examples, on every seed
    examples: Callable[[CheckedKernel, Array, Array], Iterable[Example]] = as_drawn  # made from one drawn pair
    needs: tuple[str, ...] = ()  # if one of these fails, this check would only repeat the news
    obstacle: Callable[[CheckedKernel], str] = lambda subject: ""  # why it does not apply to this kernel
    search: Callable[[CheckedKernel], str] | None = None  # runs first, and returns what it tried
    scope: Callable[[CheckedKernel], str] = lambda subject: ""  # what a pass covered
    request: str = ""  # the setting that turns it on, if it is off by default
    default: bool = True  # else it runs only when it is named
