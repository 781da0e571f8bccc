"""The sandbox's messages. What comes back is a line of JSON, then raw float64 values: never a pickle."""

import json
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from mercer.runtime import plain_data
from mercer.runtime.calls import Call, Fault, Outcome

Inputs = Mapping[str, Sequence[Sequence[Call]]]  # what goes in: for each function or claim, each case's calls

LENGTH = struct.Struct("<Q")  # precedes each message
MAX_MESSAGE_BYTES = 64 << 20  # the right answers to all of one function's cases take a few megabytes
MAX_HEADER_BYTES = 4 << 20
MAX_DETAIL = 700
PATIENCE = 3  # times the limit on time, for code that waits on the grader for its helpers' results
HELPER_CALL = b"?"  # starts a message that asks for a helper's result, in the midst of answering
RETURNED = b"!"  # starts one that holds the result of a callback

Exchange = Callable[[bytes], bytes]  # sends a pickled `Callback`, and returns the message that answers it
Serve = Callable[[bytes, Exchange], bytes]  # the pickled reply to a call: a tuple of the result, empty if there is none


class Stopped(Exception):
    """The submission broke a limit or died. The message follows a function's name: "started 65 threads"."""

    def __init__(self, status: str, message: str, *, had_threads: bool = False) -> None:
        super().__init__(message)
        self.status, self.had_threads = status, had_threads
        self.position = 0  # of the statement or case that was running


class Garbled(Stopped):
    """A message is not one that Mercer's own code sent."""

    def __init__(self) -> None:
        super().__init__("crashed", "wrote over the grader's own messages")


class CannotGrade(Exception):
    """No fair score can be given to this submission. It never becomes a zero."""


class SandboxError(OSError):
    """The sandbox itself has failed, which ends the run."""


@dataclass(frozen=True)
class Callback:
    """The grader's helper calls a function that was passed to it, which exists only beside the student's code."""

    position: int  # among the functions that were passed
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


CallOut = Callable[[bytes, Callable[[Callback], bytes]], Any]  # sends a call to a helper, and returns the reply


@dataclass(frozen=True)
class Batch:
    """The cases that a loaded submission is asked to run."""

    cases: str | Sequence[Sequence[Call]]  # the name of a function or claim, or each case's calls
    helpers: tuple[str, ...] = ()  # functions whose results the grader gives, in place of the student's own
    forbidden: tuple[str, ...] = ()  # such as "numpy.linalg.svd"


def encode(outcomes: Sequence[Outcome]) -> bytes:
    values: list[Any] = [each.value for each in outcomes if each.value is not None]
    text = json.dumps(list(map(_entry, outcomes))).encode()
    return b"".join([text, b" " * (-(len(text) + 1) % 8), b"\n", *values])  # padded, so that the values are aligned


def _entry(outcome: Outcome) -> object:
    if outcome.value is None:
        return {"fault": outcome.fault, "detail": outcome.detail, "error": outcome.error}
    if outcome.fault:
        return {"changed": outcome.detail, "result": _entry(outcome._replace(fault=None))}
    return outcome.value.shape if outcome.layout is None else {"layout": plain_data.encode(outcome.layout)}


def decode(message: bytes | bytearray, count: int) -> list[Outcome]:
    """Exactly `count` outcomes, whatever the message holds."""
    try:
        start = message.index(b"\n", 0, MAX_HEADER_BYTES) + 1
        header = json.loads(message[:start])
        values = np.frombuffer(message, np.float64, offset=start)
        outcomes = []
        used = 0
        for entry in header:
            outcome = _outcome(entry, values[used:])
            outcomes.append(outcome)
            if outcome.value is not None:
                used += outcome.value.size
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise Garbled from None
    if len(outcomes) != count:
        raise Garbled
    return outcomes


def _outcome(entry: Any, values: Any) -> Outcome:
    """`values` start with this outcome's."""
    if not isinstance(entry, dict):
        return Outcome(values[: plain_data.size_of(entry)].reshape(entry))
    if "changed" in entry:
        detail = str(entry["changed"])[:MAX_DETAIL]
        return _outcome(entry["result"], values)._replace(fault="changed_argument", detail=detail)
    if "layout" in entry:
        layout = plain_data.decode(entry["layout"])
        size = sum(plain_data.size_of(shape) for _, shape in plain_data.parts(layout))
        return Outcome.of(plain_data.unflatten(values[:size], layout))
    if entry["fault"] not in get_args(Fault):
        raise Garbled
    return Outcome(None, entry["fault"], str(entry["detail"])[:MAX_DETAIL], str(entry["error"])[:MAX_DETAIL])
