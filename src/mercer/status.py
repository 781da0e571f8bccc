"""How a test ended, in the same words for a check on a kernel, a property of the lecture and a graded item."""

from collections.abc import Iterable
from typing import Literal, get_args

# The worst comes first. Results are stored with these spellings, so they cannot change.
Status = Literal[
    "failed",  # a wrong result, or an exception
    "crashed",  # it took its process down
    "timed_out",
    "over_limit",  # memory, threads or files
    "broken",  # its definition did not compile or run
    "edge_only",  # wrong only on extreme inputs, such as a single row
    "missing",  # not defined, or still as in the starter file
    "blocked",  # something that it needs is at fault
    "inconclusive",  # it could not do enough of its work to pass
    "not_graded",  # the grader was at fault, so there is no score
    "passed",
    "not applicable",
]


def worst(statuses: Iterable[Status]) -> Status:
    """The status of a group: that of its worst member."""
    return min(statuses, key=get_args(Status).index)


def is_success(status: Status) -> bool:
    """A test that could not run has not passed, unless there was nothing for it to test."""
    return status in ("passed", "not applicable")
