"""A time limit on each call of a kernel, where no search or check keeps one."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

from mercer.runtime.time_limit import time_limit
from mercer.subject.libraries.model import Kernel

_LEEWAY = 20  # times what a call should take, going by a smaller one


def limited(kernel: Kernel, seconds: float) -> Kernel:
    """A call raises `TimedOut` once it is this many seconds overdue."""
    most, pace = 0, 0.0  # the entries of the largest call so far, and the seconds for each

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*sets: Any) -> Any:
            nonlocal most, pace
            entries, started = len(sets[0]) * len(sets[-1]), time.monotonic()
            with time_limit(seconds + _LEEWAY * pace * entries):
                result = function(*sets)
            if entries > most:
                most, pace = entries, (time.monotonic() - started) / entries
            return result

        return call

    def each_call(kernel: Kernel) -> Kernel:
        return dataclasses.replace(
            kernel,
            matrix=timed(kernel.matrix),
            gram=kernel.gram and timed(kernel.gram),
            single=kernel.single and each_call(kernel.single),
        )

    return each_call(kernel)
