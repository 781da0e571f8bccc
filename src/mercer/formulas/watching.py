"""The state of one run of a kernel on balls: its settings, and what the code has done on the way."""

import gc
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from flint import ctx


class Unprovable(Exception):
    """The computation left ball arithmetic. The message says how."""


@dataclass
class Watch:
    """What is known about the evaluation under way."""

    deadline: float = math.inf
    rational: bool = False  # keep rational numbers exact, which is slower, but decides ties
    doubt: float = 0.0  # a further error in each computed constant, as a share of itself or of 1 if that is more
    guard_scale: float = 1.0
    refusal: str = ""
    guard: float = 0.0  # the largest tiny constant that the code has added
    may_be_guarded: bool = False  # has the code compared a value, or added a small constant?
    met_fractions: bool = False  # as a typed formula's constants are, and code's hardly ever


current = Watch()  # not local to a thread, since a kernel may start its own
_one_at_a_time = threading.RLock()


def refuse(reason: str) -> NoReturn:
    current.refusal = current.refusal or reason
    raise Unprovable(reason)


@contextmanager
def watched(watch: Watch, bits: int) -> Iterator[None]:
    """Raise `Unprovable` if the block fails, runs late, or meets a refusal, even one that it catches."""
    global current
    with _one_at_a_time, ctx.workprec(bits):
        current, collecting = watch, gc.isenabled()
        gc.disable()  # balls form no cycles, and looking for some would take a fifth of the time
        try:
            yield
        except (Exception, SystemExit):
            raise Unprovable(watch.refusal or "the kernel calls code that works only on floats") from None
        finally:
            current = Watch()
            if collecting:
                gc.enable()
    if watch.refusal:
        raise Unprovable(watch.refusal)
