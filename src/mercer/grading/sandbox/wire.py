"""The sandbox's messages. What comes back is a line of JSON, then raw float64 values: never a pickle."""

import json
import math
import struct
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from mercer.grading.sandbox.stops import Garbled
from mercer.runtime.calls import Call, Fault, Outcome

Inputs = Mapping[str, Sequence[Sequence[Call]]]  # what goes in: for each function or claim, each case's calls

LENGTH = struct.Struct("<Q")  # precedes each message
MAX_MESSAGE_BYTES = 64 << 20  # the right answers to all of one function's cases take a few megabytes
MAX_HEADER_BYTES = 4 << 20
MAX_DETAIL = 700


def encode(outcomes: Sequence[Outcome]) -> bytes:
    header = [{each.fault: each.detail} if each.value is None else each.value.shape for each in outcomes]
    values = [each.value.data for each in outcomes if each.value is not None]
    text = json.dumps(header).encode()
    return b"".join([text, b" " * (-(len(text) + 1) % 8), b"\n", *values])  # padded, so that the values are aligned


def decode(message: bytes | bytearray, count: int) -> list[Outcome]:
    """Exactly `count` outcomes, whatever the message holds."""
    try:
        start = message.index(b"\n", 0, MAX_HEADER_BYTES) + 1
        header, values = json.loads(message[:start]), np.frombuffer(message, np.float64, offset=start)
        outcomes, used = [], 0
        for entry in header:
            if isinstance(entry, dict):
                ((fault, detail),) = entry.items()
                if fault not in get_args(Fault):
                    raise Garbled
                outcomes.append(Outcome(fault=fault, detail=str(detail)[:MAX_DETAIL]))
            else:
                if len(entry) > 32 or not all(type(length) is int and length >= 0 for length in entry):
                    raise Garbled
                size = math.prod(entry)
                outcomes.append(Outcome(values[used : used + size].reshape(entry)))
                used += size
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise Garbled from None
    if len(outcomes) != count:
        raise Garbled
    return outcomes
