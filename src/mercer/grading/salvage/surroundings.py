"""What surrounds a submission's top-level code: a time limit, no keyboard, no screen, and no way out."""

import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import NoReturn

from mercer.grading.salvage.inert import Inert

_RETRY_SECONDS = 0.1


class Interruption(BaseException):
    """A statement has used up its time."""


@contextlib.contextmanager
def registered(module: ModuleType) -> Iterator[None]:
    """A dataclass looks its module up as it is defined. Left there, the module's literals would reach Hypothesis."""
    name, is_new = module.__name__, module.__name__ not in sys.modules
    sys.modules.setdefault(name, module)
    try:
        yield
    finally:
        if is_new:
            sys.modules.pop(name, None)


def no_keyboard(prompt: object = "") -> NoReturn:
    raise EOFError("input() has no keyboard to read while the code is being checked")


def can_interrupt() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


def execute(code: CodeType, module: ModuleType, seconds: float) -> None:
    """Raises `Interruption` after this much CPU time, where the system has a timer for it."""
    if not can_interrupt():
        _run(code, module)
        return
    handler = signal.signal(signal.SIGPROF, _interrupt)
    outer = signal.setitimer(signal.ITIMER_PROF, seconds, _RETRY_SECONDS)  # an import's, when this is a sibling module
    try:
        _run(code, module)
    finally:
        signal.setitimer(signal.ITIMER_PROF, *outer)
        signal.signal(signal.SIGPROF, handler)


def _run(code: CodeType, module: ModuleType) -> None:
    """A frame of its own, so that a late tick cannot interrupt the timer's removal."""
    exec(code, vars(module))


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Wait for the next tick while a library is being imported: half an import would break its later users."""
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_code is _run.__code__:
            raise Interruption
        if caller.f_code is execute.__code__ or caller.f_code.co_filename.startswith("<frozen importlib"):
            return


@contextlib.contextmanager
def contained(folder: Path, name: str) -> Iterator[None]:
    """Run in `folder` as `python name` would, but so that top-level code can neither sleep nor end the process."""
    saved = Path.cwd(), sys.argv, time.sleep, os._exit, sys.dont_write_bytecode
    os.chdir(folder)
    sys.argv = [name]
    time.sleep, os._exit, sys.dont_write_bytecode = Inert(), sys.exit, True  # type: ignore[assignment]
    try:
        yield
    finally:
        before, sys.argv, time.sleep, os._exit, sys.dont_write_bytecode = saved
        os.chdir(before)
