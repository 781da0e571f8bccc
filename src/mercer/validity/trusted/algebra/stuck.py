"""The ways in which an attempt at a proof can come to nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from mercer.runtime.limits import Attempt, OutOfTime, attempt


class Stuck(Exception):
    """This line of reasoning does not go through. The message says what is missing."""


class Undefined(Stuck):
    """A value such as 1/0 or √−1."""


@contextmanager
def trying(seconds: float) -> Iterator[Attempt]:
    """An attempt that may come to nothing. What broke it off is noted on it, and on those around it."""
    with attempt(seconds) as current:
        try:
            yield current
        except Stuck:
            pass
        except OutOfTime:
            current.out_of_time = True
        except RecursionError:
            current.too_deep = True
