"""The answer to a question that the algebra may be unable to settle."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn


@dataclass(frozen=True, slots=True)
class Truth:
    """Shown, refuted or neither. It is no boolean, since `not` would pass off a failed attempt as a refutation."""

    shown: bool = False
    refuted: bool = False

    def __bool__(self) -> NoReturn:
        raise TypeError("what is not shown need not be false: ask for .shown or .refuted")


SHOWN, REFUTED, UNSETTLED = Truth(shown=True), Truth(refuted=True), Truth()


def shown_if(succeeded: bool) -> Truth:
    """For an argument whose failure shows nothing."""
    return SHOWN if succeeded else UNSETTLED


def every(answers: Iterable[Truth]) -> Truth:
    """The first that is not shown, if there is one."""
    return next((answer for answer in answers if not answer.shown), SHOWN)
